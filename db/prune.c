/*
 * Removing rows. Revisions share more than their keys show: they read each other's trials, an
 * inherited winner names another revision's run, and a cubin belongs to whichever stored it last.
 * So winners and trials go first, and then only what nothing refers to any more.
 */
#include <assert.h>

#include "db/schema.h"
#include "db/sql.h"

typedef struct pruner {
    kt_db *db;
    const kt_prune_request *request;
    kt_arena *arena;
    ktune_error *err;
} pruner;

/* Each statement with these takes the request's space as ?1, or its GPU as ?2. */
#define NAMED_SPACES "(SELECT id FROM spaces WHERE ?1 IS NULL OR name = ?1)"
#define NAMED_GPUS "(SELECT id FROM gpus WHERE ?2 IS NULL OR name = ?2)"
#define UNSAFE "('bad-access', 'race')"

static ktune_status run(const pruner *p, const char *statement)
{
    return kt_sql_run(p->db, SQL(statement, SQL_TEXT(p->request->space), SQL_TEXT(p->request->gpu)),
                      p->err);
}

/* Counting. */

static ktune_status read_counts(void *out, kt_row *row)
{
    enum { NAME, REVISION, WINNERS, TRIALS, RUNS, CUBINS };
    *(kt_pruned *)out = (kt_pruned){
        .space = kt_row_text(row, NAME),
        .revision = kt_row_hash(row, REVISION),
        .winners = kt_row_int(row, WINNERS),
        .trials = kt_row_int(row, TRIALS),
        .runs = kt_row_int(row, RUNS),
        .cubins = kt_row_int(row, CUBINS),
    };
    return KTUNE_OK;
}

static ktune_status count_rows(const pruner *p, kt_pruned **out, size_t *count)
{
    const kt_sql select =
        SQL("SELECT name, revision, sum(w), sum(t), sum(r), sum(c) FROM spaces LEFT JOIN ("
            "  SELECT space, count(*) AS w, 0 AS t, 0 AS r, 0 AS c FROM winners GROUP BY space"
            "  UNION ALL SELECT space, 1, 0, 0, 0 FROM range_tables WHERE regions <> ''"
            "  UNION ALL SELECT space, 0, (SELECT count(*) FROM trials WHERE run = id), 1, 0"
            "   FROM runs"
            "  UNION ALL SELECT space, 0, 0, 0, 1 FROM cubins) ON space = id"
            " WHERE id IN" NAMED_SPACES "GROUP BY id ORDER BY name, recency DESC, revision",
            SQL_TEXT(p->request->space));
    return KT_SQL_LIST(p->db, select, read_counts, out, count, p->arena, p->err);
}

/* Turn the counts from before into what was removed. Both lists are in the same order. */
static size_t subtract(kt_pruned *before, size_t count, const kt_pruned *after, size_t after_count)
{
    size_t changed = 0;
    for (size_t i = 0, j = 0; i < count; i++) {
        kt_pruned item = before[i];
        item.is_whole = j == after_count || after[j].revision != item.revision ||
                        !kt_streq(after[j].space, item.space);
        if (!item.is_whole) {
            item.winners -= after[j].winners;
            item.trials -= after[j].trials;
            item.runs -= after[j].runs;
            item.cubins = item.cubins > after[j].cubins ? item.cubins - after[j].cubins : 0;
            j++;
        }
        if (item.is_whole || item.winners + item.trials + item.runs + item.cubins > 0)
            before[changed++] = item;
    }
    return changed;
}

/* Choosing the revisions that lose their winners, as the table `chosen`. */

static ktune_status bequeath_to(void *db, kt_row *row)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_space *space;
    const int64_t id = kt_row_int(row, 0);
    KT_TRY(kt_db_load_if_readable(db, &space, id, &arena, row->err));
    return space ? kt_db_inherit(db, id, space, row->err) : KTUNE_OK;
}

static ktune_status choose_revisions(const pruner *p)
{
    const kt_prune_request *request = p->request;
    KT_TRY(kt_sql_script(p->db, "CREATE TEMP TABLE chosen (id INTEGER PRIMARY KEY)", p->err));
    if (request->takes_all)
        return run(p, "INSERT INTO chosen SELECT id FROM spaces WHERE id IN" NAMED_SPACES
                      "AND (?2 IS NULL OR id IN (SELECT space FROM runs WHERE gpu IN" NAMED_GPUS
                      " UNION SELECT space FROM" KT_SQL_ANSWERS "WHERE gpu IN" NAMED_GPUS "))");
    for (size_t i = 0; i < request->revision_count; i++)
        KT_TRY(kt_sql_run(
            p->db, SQL("INSERT INTO chosen VALUES (?)", SQL_INT(request->revisions[i])), p->err));
    /* The newest revision with the same timed code first gets the winners that it lacks. It is also
     * where the revisions that an earlier ktune stored get their fingerprints. */
    const kt_sql heirs = SQL_PLAIN(
        "SELECT id, max(recency) FROM spaces WHERE id NOT IN chosen"
        " AND id IN (SELECT space FROM" KT_SQL_ANSWERS ")"
        " AND name IN (SELECT name FROM spaces WHERE id IN chosen) GROUP BY name, timed_code");
    return kt_sql_each(p->db, heirs, bequeath_to, p->db, p->err);
}

/* Winners, trials and runs. */

/* Unless all is to go, the sanitizer's rejections stay: they bar a winner that a merge brings. */
static ktune_status remove_results(const pruner *p)
{
    KT_TRY(run(p, "DELETE FROM winners WHERE space IN chosen AND gpu IN" NAMED_GPUS));
    KT_TRY(run(p, "DELETE FROM range_tables WHERE space IN chosen AND gpu IN" NAMED_GPUS));
    KT_TRY(kt_sql_script(p->db, "CREATE TEMP TABLE unread (id INTEGER PRIMARY KEY)", p->err));
    const kt_sql unread =
        SQL("INSERT INTO unread SELECT id FROM runs WHERE gpu IN" NAMED_GPUS "AND space IN"
            " (SELECT id FROM spaces AS a WHERE id IN chosen AND (?1 OR NOT EXISTS (SELECT 1"
            "  FROM spaces WHERE name = a.name AND timed_code = a.timed_code"
            "  AND id NOT IN chosen)))",
            SQL_INT(p->request->takes_all), SQL_TEXT(p->request->gpu));
    KT_TRY(kt_sql_run(p->db, unread, p->err));
    return kt_sql_run(p->db,
                      SQL("DELETE FROM trials WHERE run IN unread AND (? OR outcome NOT IN" UNSAFE
                          ")",
                          SQL_INT(p->request->takes_all)),
                      p->err);
}

/*
 * Of a config's trials, the latest stays, and so does the latest time: an audit's failure follows
 * the time that it overrules, and may be tried again. The order is that of kt_db_each_trial().
 */
static ktune_status remove_superseded_trials(const pruner *p)
{
    KT_TRY(kt_sql_script(
        p->db, "CREATE TEMP TABLE ranked (id INTEGER PRIMARY KEY, series INTEGER, age INTEGER)",
        p->err));
    KT_TRY(run(p, "INSERT INTO ranked SELECT runs.id, dense_rank() OVER (ORDER BY name,"
                  "  ifnull(timed_code, space), all_code, gpu, origin, objective, runs.verify_hash,"
                  "  call_pattern),"
                  " row_number() OVER (ORDER BY started DESC, uuid DESC)"
                  " FROM runs JOIN spaces ON spaces.id = space"
                  " WHERE space IN" NAMED_SPACES "AND gpu IN" NAMED_GPUS));
    return kt_sql_script(
        p->db,
        "DELETE FROM trials WHERE rowid IN (SELECT trial FROM ("
        "  SELECT trials.rowid AS trial, outcome = 'ok' AS is_ok, count(*) OVER later AS place,"
        "   sum(outcome = 'ok') OVER later AS times"
        "  FROM ranked CROSS JOIN trials ON run = ranked.id WHERE outcome NOT IN" UNSAFE
        "  WINDOW later AS (PARTITION BY series, problem, config ORDER BY age, sequence DESC"
        "   ROWS UNBOUNDED PRECEDING))"
        " WHERE place > 1 AND NOT (is_ok AND times = 1));"
        /* A shard's run shows that its sweep is complete. The last one's id must not be reused,
         * since an earlier ktune that is still running would not notice. */
        "INSERT OR IGNORE INTO unread SELECT id FROM runs WHERE id IN (SELECT id FROM ranked)"
        " AND sweep_hash IS NULL AND id < (SELECT max(id) FROM runs);"
        "DROP TABLE ranked",
        p->err);
}

/* Cubins. */

typedef struct claimer {
    kt_db *db;
    int64_t id;
    ktune_error *err;
} claimer;

static ktune_status claim_cubin(void *context, const kt_program *program, const kt_gpu *gpu)
{
    const claimer *c = context;
    return kt_sql_run(c->db,
                      SQL("UPDATE unclaimed SET heir = ? WHERE program = ? AND gpu_cc = ?"
                          " AND heir IS NOT space",
                          SQL_INT(c->id), SQL_HASH(program->key), SQL_INT(gpu->traits[KT_GPU_CC])),
                      c->err);
}

static ktune_status claim_for_revision(void *context, kt_row *row)
{
    KT_SCOPED(kt_arena) arena = {0};
    claimer *c = context;
    c->id = kt_row_int(row, 0);
    kt_space *space;
    KT_TRY(kt_db_load_if_readable(c->db, &space, c->id, &arena, c->err));
    if (!space) /* there is no telling which of its cubins it needs */
        return kt_sql_run(c->db,
                          SQL("UPDATE unclaimed SET heir = space WHERE space = ?", SQL_INT(c->id)),
                          c->err);
    return kt_db_each_program(c->db, c->id, space, claim_cubin, c, c->err);
}

/* A cubin's key covers neither the launch nor the space's name, so any winner may need it. */
static ktune_status remove_cubins(const pruner *p)
{
    claimer c = {p->db, .err = p->err};
    KT_TRY(kt_sql_script(p->db,
                         "CREATE TEMP TABLE unclaimed (program TEXT, gpu_cc INTEGER, space INTEGER,"
                         " heir INTEGER, PRIMARY KEY (program, gpu_cc))",
                         p->err));
    KT_TRY(run(p, "INSERT INTO unclaimed SELECT program, gpu_cc, space, NULL FROM cubins"
                  " WHERE space IN chosen"
                  " AND (?2 IS NULL OR gpu_cc IN (SELECT cc FROM gpus WHERE name = ?2))"));
    if (sqlite3_changes(p->db->sqlite) > 0)
        KT_TRY(kt_sql_each(p->db, SQL_PLAIN("SELECT DISTINCT space FROM" KT_SQL_ANSWERS),
                           claim_for_revision, &c, p->err));
    return kt_sql_script(
        p->db,
        "DELETE FROM cubins WHERE (program, gpu_cc) IN"
        " (SELECT program, gpu_cc FROM unclaimed WHERE heir IS NULL);"
        "UPDATE cubins SET space = heir FROM unclaimed AS u"
        " WHERE (cubins.program, cubins.gpu_cc) = (u.program, u.gpu_cc) AND heir <> u.space;"
        "DROP TABLE unclaimed",
        p->err);
}

static ktune_status remove_unused_rows(const pruner *p)
{
    KT_TRY(kt_sql_script(
        p->db,
        "DELETE FROM runs WHERE id IN unread AND NOT EXISTS (SELECT 1 FROM trials WHERE run = id)"
        " AND id NOT IN (SELECT run FROM winners WHERE run IS NOT NULL"
        "  UNION SELECT run FROM range_tables WHERE run IS NOT NULL);"
        "DELETE FROM chosen WHERE id IN (SELECT space FROM runs UNION SELECT space FROM winners"
        " UNION SELECT space FROM range_tables UNION SELECT space FROM cubins);"
        "DELETE FROM sources WHERE space IN chosen;"
        "DELETE FROM spaces WHERE id IN chosen;"
        "DROP TABLE chosen; DROP TABLE unread",
        p->err));
    if (!p->request->takes_all)
        return KTUNE_OK;
    return run(p, "DELETE FROM gpus WHERE id IN" NAMED_GPUS
                  "AND id NOT IN (SELECT gpu FROM runs UNION SELECT gpu FROM" KT_SQL_ANSWERS ")");
}

static ktune_status prune(const pruner *p, kt_pruned **out, size_t *count)
{
    kt_pruned *after;
    size_t after_count;
    KT_TRY(choose_revisions(p));
    KT_TRY(count_rows(p, out, count));
    KT_TRY(remove_results(p));
    if (p->request->takes_superseded_trials)
        KT_TRY(remove_superseded_trials(p));
    KT_TRY(remove_cubins(p));
    KT_TRY(remove_unused_rows(p));
    KT_TRY(count_rows(p, &after, &after_count));
    *count = subtract(*out, *count, after, after_count);
    return KTUNE_OK;
}

ktune_status kt_db_prune(kt_db *db, kt_pruned **out, size_t *count, const kt_prune_request *request,
                         kt_arena *arena, ktune_error *err)
{
    assert(db->is_writer && !sqlite3_get_autocommit(db->sqlite));
    assert(!request->takes_all || request->space || request->gpu);
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    if (level > KT_SCHEMA_LEVEL) /* its tables may refer to any row */
        return kt_fail(err, KTUNE_ERROR_TOO_NEW,
                       "%s: a newer ktune has added to the database, so prune it with that one",
                       db->name);
    /* `winners.run` has no index, so checking the keys would scan the winners for each run. */
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FKEY, false, NULL);
    const ktune_status status = prune(&(pruner){db, request, arena, err}, out, count);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FKEY, true, NULL);
    return status;
}
