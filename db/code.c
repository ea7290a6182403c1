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

static ktune_status visit_program(const kt_space *space, const kt_point *point,
                                  kt_program_visitor visit, void *context, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_recipe recipe;
    KT_TRY(kt_recipe_prepare(&recipe, space, &space->launch, point, &arena, err));
    return visit(context, &recipe.program);
}

ktune_status kt_winner_each_program(const kt_winner_row *winner, const kt_space *space,
                                    const kt_gpu *gpu, kt_program_visitor visit, void *context,
                                    ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_point point = {0};
    kt_point_set_gpu(&point, gpu);
    ktune_status status =
        kt_point_set_stored(&point, space, winner->problem, winner->config, &arena, err);
    if (status == KTUNE_OK)
        status = visit_program(space, &point, visit, context, err);
    if (status == KTUNE_OK && kt_point_set_default(&point, space))
        status = visit_program(space, &point, visit, context, err);
    return status == KTUNE_ERROR_INVALID ? KTUNE_OK : status; /* no plan could launch it either */
}
