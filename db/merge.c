/*
 * The union of two databases. Where both have a row of one key, the same one stays whichever file
 * it came from, so neither the order of merges nor their number matters.
 *
 * The source is read through a connection of its own: SQLite attaches only ten files to one
 * transaction, and would not validate them.
 */
#include <assert.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "base/util/text.h"
#include "db/schema.h"
#include "db/sql.h"

typedef struct merger {
    kt_db *into;
    kt_db *from;
    kt_arena *arena;
    ktune_error *err;
} merger;

enum { MAX_COLUMNS = 24, MAX_FOREIGN_KEYS = 3 };

/* How the rows of one table are copied. */
typedef struct table_copy {
    const merger *merger;
    const char *select;
    const char *insert; /* with a `?` for each column */
    kt_map
        *foreign_keys[MAX_FOREIGN_KEYS]; /* the `ids` of the tables that the first columns name */
    size_t *written;                     /* counts rows, if given */

    /* For a table that others refer to. The row's own id is then selected last. */
    kt_map *ids;        /* the target's, by the source's */
    const char *find;   /* selects the row's id in the target */
    size_t key_columns; /* how many of the first columns `find` is given */
} table_copy;

static kt_sql_value column_value(kt_row *row, int column)
{
    switch (sqlite3_column_type(row->statement, column)) {
    case SQLITE_INTEGER:
        return SQL_INT(kt_row_int(row, column));
    case SQLITE_FLOAT:
        return SQL_REAL(kt_row_real(row, column));
    case SQLITE_BLOB: {
        const void *bytes = sqlite3_column_blob(row->statement, column);
        return SQL_BLOB(bytes, sqlite3_column_bytes(row->statement, column));
    }
    default:
        return SQL_TEXT(kt_row_optional_text(row, column));
    }
}

static uint64_t key_of(const kt_sql_value *id)
{
    return kt_hash_number(0, (uint64_t)id->integer);
}

static ktune_status translate_ids(const table_copy *p, kt_sql_value *values)
{
    for (size_t i = 0; i < MAX_FOREIGN_KEYS && p->foreign_keys[i]; i++) {
        const int64_t *id = kt_map_get(p->foreign_keys[i], key_of(&values[i]));
        if (!id && (values[i].kind != KT_SQL_TEXT || values[i].bytes))
            return kt_db_damaged(p->merger->from, p->merger->err,
                                 "a row refers to one that is missing");
        values[i].integer = id ? *id : 0;
    }
    return KTUNE_OK;
}

static ktune_status copy_row(void *context, kt_row *row)
{
    const table_copy *p = context;
    const merger *m = p->merger;
    kt_sql_value values[MAX_COLUMNS] = {0};
    const size_t columns = (size_t)sqlite3_column_count(row->statement);
    assert(columns <= MAX_COLUMNS);
    for (size_t i = 0; i < columns; i++)
        values[i] = column_value(row, (int)i);
    KT_TRY(translate_ids(p, values));

    const kt_sql insert = {p->insert, values, columns - (p->ids != NULL)};
    const ktune_status status = kt_sql_run(m->into, insert, m->err);
    row->is_damaged |= status == KTUNE_ERROR_INVALID; /* it breaks a constraint of the schema */
    KT_TRY(status);
    if (p->written)
        *p->written += (size_t)sqlite3_changes(m->into->sqlite);
    if (!p->ids)
        return KTUNE_OK;
    int64_t *id;
    KT_TRY(KT_NEW(id, 1, m->arena, m->err));
    KT_TRY(kt_sql_int(m->into, id, (kt_sql){p->find, values, p->key_columns}, m->err));
    return kt_map_put(p->ids, key_of(&values[columns - 1]), id, m->err);
}

#define CODE_COLUMNS "space, program, " KT_SQL_CUBIN_COLUMNS
#define SPACE_COLUMNS "recency, document, verify_hash, ktune_version, path"
#define RUN_COLUMNS                                                                                \
    "space, gpu, uuid, origin, objective, verify_hash, started, ktune_version, driver_version,"    \
    " nvrtc_version, settings, marks, shard_index, shard_count, sweep_hash, is_finished"
#define TRIAL_COLUMNS                                                                              \
    "run, sequence, problem, config, outcome, time_us, spread, samples, registers, shared_bytes,"  \
    " detail"

#define SELECT_RUNS(later_columns) "SELECT " RUN_COLUMNS ", " later_columns ", id FROM runs"
#define SELECT_TRIALS(later_columns) "SELECT " TRIAL_COLUMNS ", " later_columns " FROM trials"
#define LATER_RUN_COLUMNS "compiler, is_exhaustive, call_pattern"
#define FAILURE_COLUMNS "stage, cause, limit_s, failed_problem"
#define LATER_TRIAL_COLUMNS FAILURE_COLUMNS ", sustained_us, energy_uj"
#define LATER_WINNER_COLUMNS "call_pattern, is_sustained, energy_uj, baselines"

#define WINNER_VALUES                                                                              \
    "run, config, first_origin, time_us, spread, default_us, bytes, flops, verify_hash,"           \
    " trial_count, settled_hash, is_provisional, bits_vary"
#define WINNER_COLUMNS "space, gpu, " WINNER_VALUES ", objective, words, problem, origin"
#define SELECT_WINNERS(later_columns) "SELECT " WINNER_COLUMNS ", " later_columns " FROM winners"

/*
 * The higher stays. Times from two playoffs differ by more than their winners may, so of two final
 * measured winners it is the one that beat more configs, and then the later. Else it is the better.
 */
#define IF_PLAYED_OFF(of, value) "iif(" of ".is_provisional OR " of ".origin <> 0, 0, " value ")"
#define OF_RUN(of, column) "ifnull((SELECT " column " FROM runs WHERE id = " of ".run), '')"
/* clang-format off */
#define COST(of)                                                                                   \
    "iif(" of ".objective = 'time', 1, ifnull(" of ".energy_uj, 9e999))"                           \
    " * iif(" of ".objective = 'energy', 1, " of ".time_us)"
#define WINNER_RANK(of)                                                                            \
    "(NOT " of ".is_provisional, "                                                                 \
    IF_PLAYED_OFF(of, of ".trial_count") ", " IF_PLAYED_OFF(of, OF_RUN(of, "started")) ", "        \
    "-" COST(of) ", " of ".trial_count, " of ".config, " OF_RUN(of, "uuid") ", "                   \
    of ".verify_hash, " of ".spread, " of ".first_origin)"
/* clang-format on */

#define RANGE_TABLE_VALUES                                                                         \
    "run, regions, verify_hash, trial_count, settled_hash, is_provisional, held_out_sizes,"        \
    " mean_loss, worst_loss, winner_count, call_pattern"
#define RANGE_TABLE_COLUMNS                                                                        \
    "space, gpu, " RANGE_TABLE_VALUES ", objective, words, problem, fills_gaps, origin"

/*
 * A table is kept or replaced whole, since its loss was measured for all of its regions together.
 */
/* clang-format off */
#define RANGE_TABLE_RANK(of)                                                                       \
    "(NOT " of ".is_provisional, " of ".trial_count, " OF_RUN(of, "started") ", "                  \
    of ".regions, " OF_RUN(of, "uuid") ", " of ".verify_hash, " of ".mean_loss)"
/* clang-format on */

static ktune_status copy_tables(const merger *m, size_t *new_trials)
{
    KT_SCOPED(kt_map) gpus = {0};
    KT_SCOPED(kt_map) spaces = {0};
    KT_SCOPED(kt_map) runs = {0};
    int64_t level;
    KT_TRY(kt_schema_level(m->from, &level, m->err));
    table_copy copies[] = {
        {m, "SELECT name, cc, sms, traits, id FROM gpus",
         "INSERT INTO gpus (name, cc, sms, traits) VALUES (?, ?, ?, ?)"
         " ON CONFLICT (name, cc, sms) DO UPDATE SET traits = max(traits, excluded.traits)",
         .ids = &gpus, .find = KT_SQL_FIND_GPU, .key_columns = 3},

        {m, "SELECT name, revision, " SPACE_COLUMNS ", id FROM spaces",
         "INSERT INTO spaces (name, revision, " SPACE_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
         .ids = &spaces, .find = KT_SQL_FIND_SPACE, .key_columns = 2},

        /* Within a revision the checks, constraints and values may differ: the latest stay. */
        {m, "SELECT id, " SPACE_COLUMNS " FROM spaces",
         "UPDATE spaces SET (" SPACE_COLUMNS ") = (?2, ?3, ?4, ?5, ?6) WHERE id = ?1"
         " AND (?2, ?3, ?4, ifnull(?6, '')) > (recency, document, verify_hash, ifnull(path, ''))",
         .foreign_keys = {&spaces}},

        /*
         * A revision fixes the sources' texts, but not their names, which the document must match.
         */
        {m,
         "SELECT space, position, sources.name, text, document FROM sources JOIN spaces ON id = "
         "space",
         "REPLACE INTO sources (space, position, name, text)"
         " SELECT ?1, ?2, ?3, ?4 FROM spaces WHERE id = ?1 AND document = ?5",
         .foreign_keys = {&spaces}},

        /*
         * Copies of a run differ only in how far it had got, and its marks only grow at their end.
         */
        {m,
         level < 2   ? SELECT_RUNS("NULL, NULL, NULL")
         : level < 3 ? SELECT_RUNS("compiler, is_exhaustive, NULL")
                     : SELECT_RUNS(LATER_RUN_COLUMNS),
         "INSERT INTO runs (" RUN_COLUMNS ", " LATER_RUN_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
         " ON CONFLICT (uuid) DO UPDATE SET marks = max(marks, excluded.marks),"
         "  is_finished = max(is_finished, excluded.is_finished)",
         .foreign_keys = {&spaces, &gpus}, .ids = &runs,
         .find = "SELECT id FROM runs WHERE uuid = ?3", .key_columns = 3},

        {m,
         level < 2   ? SELECT_TRIALS("NULL, NULL, NULL, NULL, NULL, NULL")
         : level < 4 ? SELECT_TRIALS(FAILURE_COLUMNS ", NULL, NULL")
                     : SELECT_TRIALS(LATER_TRIAL_COLUMNS),
         "INSERT INTO trials (" TRIAL_COLUMNS ", " LATER_TRIAL_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
         .foreign_keys = {&runs}, .written = new_trials},

        {m,
         level < 3   ? SELECT_WINNERS("NULL, NULL, NULL, NULL")
         : level < 4 ? SELECT_WINNERS("call_pattern, NULL, NULL, NULL")
                     : SELECT_WINNERS(LATER_WINNER_COLUMNS),
         "INSERT INTO winners (" WINNER_COLUMNS ", " LATER_WINNER_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
         " ON CONFLICT (objective, space, words, gpu, problem, origin) DO UPDATE"
         " SET (" WINNER_VALUES ", " LATER_WINNER_COLUMNS ")"
         "  = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?20, ?21, ?22, ?23)"
         " WHERE " WINNER_RANK("excluded") ">" WINNER_RANK("winners"),
         .foreign_keys = {&spaces, &gpus, &runs}},

        {m, level < 3 ? "SELECT 1 WHERE 0" : "SELECT " RANGE_TABLE_COLUMNS " FROM range_tables",
         "INSERT INTO range_tables (" RANGE_TABLE_COLUMNS ")"
         " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
         " ON CONFLICT (" KT_SQL_RANGE_TABLE_KEY ") DO UPDATE"
         " SET (" RANGE_TABLE_VALUES ") = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
         " WHERE " RANGE_TABLE_RANK("excluded") ">" RANGE_TABLE_RANK("range_tables"),
         .foreign_keys = {&spaces, &gpus, &runs}},

        {m, "SELECT " CODE_COLUMNS " FROM cubins",
         "REPLACE INTO cubins (" CODE_COLUMNS ") SELECT ?, ?, ?, ?, ?, ?, ?, ?"
         " WHERE NOT EXISTS (SELECT 1 FROM cubins WHERE program = ?2 AND gpu_cc = ?3"
         "  AND (nvrtc_version, hash) >= (?5, ?7))",
         .foreign_keys = {&spaces}},
    };
    for (size_t i = 0; i < KT_COUNT(copies); i++)
        KT_TRY(kt_sql_each(m->from, SQL_PLAIN(copies[i].select), copy_row, &copies[i], m->err));
    return KTUNE_OK;
}

static ktune_status validate_run(void *context, kt_row *row)
{
    enum { VERIFY_HASH, SHARD_INDEX, SHARD_COUNT };
    (void)context;
    const int64_t index = kt_row_int(row, SHARD_INDEX);
    const int64_t count = kt_row_int(row, SHARD_COUNT);
    kt_row_hash(row, VERIFY_HASH);
    row->is_damaged |= index < 0 || index >= count || count > KT_MAX_SHARDS;
    return KTUNE_OK;
}

/* Rows are copied as they are, so first read those whose damage would corrupt the target. */
static ktune_status validate(const merger *m)
{
    kt_space_row *spaces;
    size_t count;
    KT_TRY(kt_db_list_gpus(m->from, &(kt_gpu_row *){0}, &count, m->arena, m->err));
    KT_TRY(kt_db_list_spaces(m->from, &spaces, &count, NULL, m->arena, m->err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(kt_db_load_space(m->from, &(kt_space *){0}, spaces[i].id, m->arena, m->err));
    KT_TRY(kt_sql_each(m->from, SQL_PLAIN("SELECT verify_hash, shard_index, shard_count FROM runs"),
                       validate_run, NULL, m->err));
    KT_TRY(kt_db_list_range_tables(m->from, &(kt_range_table_row *){0}, &count,
                                   &(kt_winner_filter){0}, m->arena, m->err));
    return kt_db_list_winners(m->from, &(kt_winner_row *){0}, &count,
                              &(kt_winner_filter){.objective = KT_ANY_OBJECTIVE}, m->arena, m->err);
}

/* The revision that lookups prefer must answer for all that have its timed code. */
static ktune_status gather_winners(const merger *m)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(m->into, &rows, &count, NULL, m->arena, m->err));
    for (size_t i = 0; i + 1 < count; i++) {
        kt_space *space = NULL;
        const bool is_preferred = i == 0 || !kt_streq(rows[i].name, rows[i - 1].name);
        if (is_preferred && kt_streq(rows[i].name, rows[i + 1].name))
            KT_TRY(kt_db_load_if_readable(m->into, &space, rows[i].id, m->arena, m->err));
        if (space)
            KT_TRY(kt_db_inherit(m->into, rows[i].id, space, m->err));
    }
    return KTUNE_OK;
}

static ktune_status merge(kt_db *into, kt_db *from, size_t *new_trials, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const merger m = {into, from, &arena, err};
    KT_TRY(validate(&m));
    KT_TRY(copy_tables(&m, new_trials));
    KT_TRY(gather_winners(&m));
    return kt_schema_migrate(into, err); /* for the rows of an older ktune */
}

ktune_status kt_db_merge(kt_db *into, kt_db *from, size_t *new_trials, ktune_error *err)
{
    assert(into != from && !sqlite3_get_autocommit(into->sqlite));
    KT_TRY(kt_db_begin(from, err));
    return kt_db_end(from, merge(into, from, new_trials, err), err);
}

/* A config is as unsafe in every revision with the same timed code, verified there or not. */
#define UNSAFE_TRIALS                                                                              \
    " (SELECT b.id AS space, gpu, origin, ifnull(checks, runs.verify_hash) AS verify_hash, "       \
    "problem,"                                                                                     \
    "  config FROM runs CROSS JOIN trials ON run = runs.id JOIN spaces AS a ON a.id = runs.space"  \
    "  JOIN spaces AS b ON b.name = a.name AND (b.id = a.id OR b.timed_code = a.timed_code)"       \
    "  CROSS JOIN (SELECT NULL AS checks UNION SELECT " KT_SQL_UNVERIFIED ")"                      \
    "  WHERE instr(marks, ?) AND outcome IN (?, ?)) "

ktune_status kt_db_drop_unsafe_winners(kt_db *db, ktune_error *err)
{
    kt_sql removal = SQL("DELETE FROM winners WHERE (space, gpu, origin, verify_hash, problem, "
                         "config) IN" UNSAFE_TRIALS,
                         SQL_TEXT(kt_mark_name(KT_MARK_SANITIZED)),
                         SQL_TEXT(kt_outcome_name(KT_OUTCOME_BAD_ACCESS)),
                         SQL_TEXT(kt_outcome_name(KT_OUTCOME_RACE)));
    KT_TRY(kt_sql_run(db, removal, err));
    removal.text = "DELETE FROM range_tables WHERE rowid IN (SELECT t.rowid FROM" UNSAFE_TRIALS
                   "AS unsafe JOIN range_tables AS t USING (space, gpu, origin, verify_hash)"
                   " WHERE" KT_SQL_TABLE_USES("unsafe") ")";
    return kt_sql_run(db, removal, err);
}
