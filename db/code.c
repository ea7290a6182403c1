#include "base/space/range.h"
#include "base/space/recipe.h"
#include "base/util/hash.h"
#include "db/sql.h"

ktune_status kt_db_put_code(kt_db *db, int64_t space, uint64_t key, int cc, const kt_code *code,
                            ktune_error *err)
{
    const kt_sql replace =
        SQL("REPLACE INTO cubins (program, gpu_cc, space, target_cc, nvrtc_version, symbols, hash,"
            " image) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            SQL_HASH(key), SQL_INT(cc), SQL_INT(space), SQL_INT(code->target.cc),
            SQL_INT(code->compiler_version), SQL_TEXT(code->symbols), SQL_HASH(code->hash),
            SQL_BLOB(code->image, code->size));
    return kt_sql_run(db, replace, err);
}

static ktune_status read_code(void *out, kt_row *row)
{
    enum { TARGET_CC, NVRTC_VERSION, SYMBOLS, HASH, IMAGE };
    kt_code *code = out;
    const void *image = sqlite3_column_blob(row->statement, IMAGE);
    const size_t size = (size_t)sqlite3_column_bytes(row->statement, IMAGE);
    *code = (kt_code){
        .image = kt_arena_copy(row->arena, image, size),
        .size = size,
        .hash = kt_row_hash(row, HASH),
        .symbols = kt_row_text(row, SYMBOLS),
        .target.cc = (int)kt_row_int(row, TARGET_CC),
        .compiler_version = (int)kt_row_int(row, NVRTC_VERSION),
    };
    return KT_GOT(code->image, row->err);
}

ktune_status kt_db_get_code(kt_db *db, kt_code *out, uint64_t key, int cc, kt_arena *arena,
                            ktune_error *err)
{
    kt_code *code;
    size_t count;
    const kt_sql select = SQL("SELECT target_cc, nvrtc_version, symbols, hash, image FROM cubins"
                              " WHERE program = ? AND gpu_cc = ?",
                              SQL_HASH(key), SQL_INT(cc));
    KT_TRY(KT_SQL_LIST(db, select, read_code, &code, &count, arena, err));
    if (count == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s: no code is stored for sm_%d", db->name, cc);
    if (kt_hash_bytes(0, code->image, code->size) != code->hash)
        return kt_db_damaged(db, err, "a compiled kernel does not match its hash");
    *out = *code;
    return KTUNE_OK;
}

typedef struct program_walk {
    const kt_space *space;
    kt_gpu_row *gpus;
    size_t gpu_count;
    kt_program_visitor visit;
    void *context;
    ktune_error *err;
} program_walk;

static ktune_status visit_program(const program_walk *w, const kt_point *point, const kt_gpu *gpu)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_recipe recipe;
    KT_TRY(kt_recipe_prepare(&recipe, w->space, &w->space->launch, point, &arena, w->err));
    return w->visit(w->context, &recipe.program, gpu);
}

/* No plan could launch what is invalid, so it needs no code. */
static ktune_status unless_invalid(ktune_status status)
{
    return status == KTUNE_ERROR_INVALID ? KTUNE_OK : status;
}

/* The programs of a config and of the default. `problem` is NULL if the point has it already. */
static ktune_status visit_config(const program_walk *w, kt_point point, int64_t gpu_id,
                                 const char *problem, const char *config)
{
    KT_SCOPED(kt_arena) arena = {0};
    const kt_gpu_row *gpu = kt_gpu_row_find(w->gpus, w->gpu_count, gpu_id);
    if (!gpu)
        return KTUNE_OK;
    kt_point_set_gpu(&point, &gpu->gpu);
    KT_TRY(kt_point_set_stored(&point, w->space, problem, config, &arena, w->err));
    KT_TRY(visit_program(w, &point, &gpu->gpu));
    return kt_point_set_default(&point, w->space) ? visit_program(w, &point, &gpu->gpu) : KTUNE_OK;
}

static ktune_status visit_winner(void *walk, const kt_winner_row *winner)
{
    return unless_invalid(
        visit_config(walk, (kt_point){0}, winner->gpu, winner->problem, winner->config));
}

static ktune_status visit_range_table(const program_walk *w, const kt_range_table_row *table)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_range range;
    kt_regions regions;
    KT_TRY(kt_range_parse(&range, w->space, table->problem, &arena, w->err));
    KT_TRY(kt_regions_parse(&regions, table->regions, &range, w->space, &arena, w->err));
    for (const kt_region *r = regions.items; r < regions.items + regions.count; r++) {
        range.box = r->box;
        KT_TRY(unless_invalid(
            visit_config(w, kt_range_first(&range, w->space), table->gpu, NULL, r->config)));
    }
    return KTUNE_OK;
}

ktune_status kt_db_each_program(kt_db *db, int64_t id, const kt_space *space,
                                kt_program_visitor visit, void *context, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const kt_winner_filter filter = {.space = id, .is_brief = true, .objective = KT_ANY_OBJECTIVE};
    program_walk walk = {space, .visit = visit, .context = context, .err = err};
    kt_range_table_row *tables;
    size_t count;
    KT_TRY(kt_db_list_gpus(db, &walk.gpus, &walk.gpu_count, &arena, err));
    KT_TRY(kt_db_list_range_tables(db, &tables, &count, &filter, &arena, err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(unless_invalid(visit_range_table(&walk, &tables[i])));
    return kt_db_each_winner(db, &filter, visit_winner, &walk, err);
}
