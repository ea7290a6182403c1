/*
 * Revisions that differ only in comments, layout or reference code share their results. Trials are
 * read across them. Winners, range tables and cubins are copied, because every released library
 * looks for those under one revision.
 */
#include <assert.h>

#include "db/sql.h"

typedef struct copier {
    kt_db *db;
    int64_t into;
    const kt_space *space; /* of `into` */
    kt_space *source;
    ktune_error *err;
} copier;

/* The key of a cubin covers the sources' raw text, so it changes with the revision. */
static ktune_status copy_cubin(void *context, const kt_program *program, const kt_gpu *gpu)
{
    (void)gpu;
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

#define KEPT_COLUMNS                                                                               \
    "objective, words, gpu, problem, origin, config, first_origin, run, time_us, spread,"          \
    " default_us, bytes, flops, trial_count, settled_hash, is_provisional, bits_vary, "            \
    "call_pattern, is_sustained, energy_uj, baselines"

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
        " WHERE objective IN (" KT_SQL_OBJECTIVES ") AND space = ?2"
        " AND NOT EXISTS (SELECT 1 FROM winners WHERE objective = w.objective AND space = ?1"
        "  AND (words, gpu, problem, origin) = (w.words, w.gpu, w.problem, w.origin))"
        " AND NOT EXISTS (SELECT 1 FROM runs CROSS JOIN trials ON trials.run = runs.id"
        "  WHERE runs.space IN" KT_SQL_SAME_TIMED_CODE
        "  AND (gpu, origin, problem, config) = (w.gpu, w.origin, w.problem, w.config)"
        "  AND started > (SELECT started FROM runs WHERE id = w.run) AND outcome <> 'ok'"
        "  AND (outcome IN ('bad-access', 'race') OR runs.space IN" KT_SQL_SAME_CODE "))";
    const kt_sql insert = SQL(copy, SQL_INT(c->into), SQL_INT(from), SQL_INT(KT_REPLAYED));
    return kt_sql_run(c->db, insert, c->err);
}

#define KEPT_TABLE_COLUMNS                                                                         \
    "objective, words, gpu, problem, fills_gaps, origin, regions, run, trial_count, settled_hash," \
    " is_provisional, held_out_sizes, mean_loss, worst_loss, winner_count, call_pattern"

/* As with winners, a table stays behind if one of its configs has since been found unsafe. */
static ktune_status copy_range_tables(const copier *c, int64_t from)
{
    static const char copy[] =
        "INSERT OR IGNORE INTO range_tables (space, verify_hash, " KEPT_TABLE_COLUMNS ")"
        " SELECT ?1, iif(space IN" KT_SQL_SAME_CODE ", verify_hash, " KT_SQL_UNVERIFIED
        "), " KEPT_TABLE_COLUMNS " FROM range_tables AS t WHERE space = ?2"
        " AND NOT EXISTS (SELECT 1 FROM runs CROSS JOIN trials ON trials.run = runs.id"
        "  WHERE runs.space IN" KT_SQL_SAME_TIMED_CODE
        "AND gpu = t.gpu AND instr(marks, 'sanitized')"
        "  AND outcome IN ('bad-access', 'race') AND" KT_SQL_TABLE_USES("trials") ")";
    return kt_sql_run(c->db, SQL(copy, SQL_INT(c->into), SQL_INT(from)), c->err);
}

static ktune_status inherit_from(void *context, kt_row *row)
{
    copier *c = context;
    const int64_t from = kt_row_int(row, 0);
    KT_TRY(copy_winners(c, from));
    const bool has_new_winners = sqlite3_changes(c->db->sqlite) > 0;
    KT_TRY(copy_range_tables(c, from));
    if (!has_new_winners && sqlite3_changes(c->db->sqlite) == 0)
        return KTUNE_OK;
    KT_SCOPED(kt_arena) arena = {0};
    KT_TRY(kt_db_load_if_readable(c->db, &c->source, from, &arena, c->err));
    if (!c->source)
        return KTUNE_OK;
    return kt_db_each_program(c->db, from, c->space, copy_cubin, c, c->err);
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
