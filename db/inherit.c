/*
 * Revisions that differ only in comments, layout or reference code share their results. Trials are
 * read across them. Winners and cubins are copied, because every released library looks for those
 * under one revision.
 */
#include <assert.h>

#include "db/sql.h"

typedef struct copier {
    kt_db *db;
    int64_t into;
    const kt_space *space; /* of `into` */
    kt_space *source;
    kt_gpu_row *gpus;
    size_t gpu_count;
    ktune_error *err;
} copier;

/* The key of a cubin covers the sources' raw text, so it changes with the revision. */
static ktune_status copy_cubin(void *context, const kt_program *program)
{
    const copier *c = context;
    kt_program former = *program;
    former.sources = &c->source->sources;
    kt_program_finish(&former);
    const kt_sql copy =
        SQL("INSERT OR IGNORE INTO cubins (space, program, " KT_SQL_CUBIN_COLUMNS ")"
            " SELECT ?, ?, " KT_SQL_CUBIN_COLUMNS " FROM cubins WHERE program = ?",
            SQL_INT(c->into), SQL_HASH(program->key), SQL_HASH(former.key));
    return kt_sql_run(c->db, copy, c->err);
}

static ktune_status copy_cubins(void *context, const kt_winner_row *winner)
{
    const copier *c = context;
    const kt_gpu_row *gpu = kt_gpu_row_find(c->gpus, c->gpu_count, winner->gpu);
    if (!gpu || winner->origin != KT_MEASURED)
        return KTUNE_OK;
    return kt_winner_each_program(winner, c->space, &gpu->gpu, copy_cubin, context, c->err);
}

#define KEPT_COLUMNS                                                                               \
    "objective, words, gpu, problem, origin, config, first_origin, run, time_us, spread,"          \
    " default_us, bytes, flops, trial_count, settled_hash, is_provisional, bits_vary"

/*
 * Other reference code has not checked a winner, so it then gets a `verify_hash` of no checks. One
 * whose config has failed since was dropped for that, and must not come back.
 */
static ktune_status copy_winners(const copier *c, int64_t from)
{
    static const char copy[] =
        "INSERT INTO winners (space, verify_hash, " KEPT_COLUMNS ")"
        " SELECT ?1, iif(space IN" KT_SQL_SAME_CODE "OR first_origin = ?3,"
        "  verify_hash, " KT_SQL_UNVERIFIED "), " KEPT_COLUMNS " FROM winners AS w"
        " WHERE objective = 'time' AND space = ?2"
        " AND NOT EXISTS (SELECT 1 FROM winners WHERE objective = 'time' AND space = ?1"
        "  AND (words, gpu, problem, origin) = (w.words, w.gpu, w.problem, w.origin))"
        " AND NOT EXISTS (SELECT 1 FROM runs CROSS JOIN trials ON trials.run = runs.id"
        "  WHERE runs.space IN" KT_SQL_SAME_TIMED_CODE
        "  AND (gpu, origin, problem, config) = (w.gpu, w.origin, w.problem, w.config)"
        "  AND started > (SELECT started FROM runs WHERE id = w.run) AND outcome <> 'ok'"
        "  AND (outcome IN ('bad-access', 'race') OR runs.space IN" KT_SQL_SAME_CODE "))";
    const kt_sql insert = SQL(copy, SQL_INT(c->into), SQL_INT(from), SQL_INT(KT_REPLAYED));
    return kt_sql_run(c->db, insert, c->err);
}

static ktune_status inherit_from(void *context, kt_row *row)
{
    copier *c = context;
    const int64_t from = kt_row_int(row, 0);
    KT_TRY(copy_winners(c, from));
    if (sqlite3_changes(c->db->sqlite) == 0)
        return KTUNE_OK;
    KT_SCOPED(kt_arena) arena = {0};
    KT_TRY(kt_db_load_if_readable(c->db, &c->source, from, &arena, c->err));
    if (!c->source)
        return KTUNE_OK;
    KT_TRY(kt_db_list_gpus(c->db, &c->gpus, &c->gpu_count, &arena, c->err));
    return kt_db_each_winner(c->db, &(kt_winner_filter){.space = from}, copy_cubins, c, c->err);
}

static ktune_status put_fingerprint(kt_db *db, int64_t id, const kt_space *space, ktune_error *err)
{
    kt_fingerprint print;
    KT_TRY(kt_space_fingerprint(&print, space, err));
    const kt_sql update = SQL("UPDATE spaces SET timed_code = ?, all_code = ? WHERE id = ?",
                              SQL_HASH(print.timed_code), SQL_HASH(print.all_code), SQL_INT(id));
    return kt_sql_run(db, update, err);
}

/* A revision that this ktune cannot read gets none, and so shares nothing. */
static ktune_status add_fingerprint(void *db, kt_row *row)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_space *space;
    const int64_t id = kt_row_int(row, 0);
    KT_TRY(kt_db_load_if_readable(db, &space, id, &arena, row->err));
    return space ? put_fingerprint(db, id, space, row->err) : KTUNE_OK;
}

ktune_status kt_db_inherit(kt_db *db, int64_t id, const kt_space *space, ktune_error *err)
{
    assert(db->is_writer && !sqlite3_get_autocommit(db->sqlite));
    const kt_sql unknown =
        SQL("SELECT id FROM spaces WHERE name = ? AND timed_code IS NULL", SQL_TEXT(space->name));
    const kt_sql others =
        SQL("SELECT id FROM spaces WHERE id <> ?1 AND id IN" KT_SQL_SAME_TIMED_CODE
            "ORDER BY id IN" KT_SQL_SAME_CODE "DESC, recency DESC, revision",
            SQL_INT(id));
    KT_TRY(put_fingerprint(db, id, space, err));
    KT_TRY(kt_sql_each(db, unknown, add_fingerprint, db, err));
    return kt_sql_each(db, others, inherit_from, &(copier){db, id, space, .err = err}, err);
}
