#include <stdio.h>

#include "db/schema.h"
#include "db/sql.h"

/* A brief row is the first few columns. */
#define BRIEF_COLUMNS "gpu, problem, config, origin, is_provisional, objective"
#define ALL_COLUMNS                                                                                \
    BRIEF_COLUMNS ", space, words, first_origin, run, time_us, spread, default_us, bytes, flops,"  \
                  " verify_hash, trial_count, settled_hash, bits_vary"
#define LATER_COLUMNS ", call_pattern, is_sustained, energy_uj, baselines"
#define OF_RUN(column) ", (SELECT " column " FROM runs WHERE runs.id = run)"
#define RUN_COLUMNS                                                                                \
    OF_RUN("marks")                                                                                \
    OF_RUN("driver_version") OF_RUN("nvrtc_version") OF_RUN("started") OF_RUN("verify_hash")

enum {
    GPU,
    PROBLEM,
    CONFIG,
    ORIGIN,
    IS_PROVISIONAL,
    OBJECTIVE,
    SPACE,
    WORDS,
    FIRST_ORIGIN,
    RUN,
    TIME,
    SPREAD,
    DEFAULT_TIME,
    BYTES,
    FLOPS,
    VERIFY_HASH,
    TRIAL_COUNT,
    SETTLED_HASH,
    BITS_VARY,
    RUN_MARKS,
    DRIVER_VERSION,
    NVRTC_VERSION,
    STARTED,
    SERIES_HASH,
    IS_EXHAUSTIVE,
    CALL_PATTERN,
    IS_SUSTAINED,
    ENERGY,
    BASELINES,
};

ktune_status kt_db_put_winner(kt_db *db, const kt_winner_row *winner, ktune_error *err)
{
    const kt_sql replace = SQL(
        "REPLACE INTO winners (" ALL_COLUMNS LATER_COLUMNS
        ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, nullif(?, 0), nullif(?, 0),"
        " nullif(?, 0), ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ?)",
        SQL_INT(winner->gpu), SQL_TEXT(winner->problem), SQL_TEXT(winner->config),
        SQL_INT(winner->origin), SQL_INT(winner->is_provisional), SQL_OBJECTIVE(winner->objective),
        SQL_INT(winner->space), SQL_TEXT(winner->strings), SQL_INT(winner->first_origin),
        SQL_INT(winner->run), SQL_REAL(winner->time_us), SQL_REAL(winner->spread),
        SQL_REAL(winner->default_us), SQL_REAL(winner->bytes), SQL_REAL(winner->flops),
        SQL_HASH(winner->verify_hash), SQL_INT(winner->trial_count), SQL_HASH(winner->settled_hash),
        SQL_INT(winner->bits_vary), SQL_CALL_PATTERN(winner->call_pattern),
        SQL_INT(winner->is_sustained), SQL_REAL(winner->energy_uj), SQL_TEXT(winner->baselines));
    return kt_sql_run(db, replace, err);
}

ktune_status kt_db_drop_winner(kt_db *db, const kt_winner_row *winner, ktune_error *err)
{
    const kt_sql removal =
        SQL("DELETE FROM winners WHERE objective = ? AND space = ? AND words = ? AND gpu = ?"
            " AND problem = ? AND origin = ? AND config = ?",
            SQL_OBJECTIVE(winner->objective), SQL_INT(winner->space), SQL_TEXT(winner->strings),
            SQL_INT(winner->gpu), SQL_TEXT(winner->problem), SQL_INT(winner->origin),
            SQL_TEXT(winner->config));
    return kt_sql_run(db, removal, err);
}

static ktune_status read_winner(void *out, kt_row *row)
{
    kt_winner_row *winner = out;
    winner->gpu = kt_row_int(row, GPU);
    winner->problem = kt_row_text(row, PROBLEM);
    winner->config = kt_row_text(row, CONFIG);
    winner->origin = kt_row_origin(row, ORIGIN);
    winner->is_provisional = kt_row_int(row, IS_PROVISIONAL) != 0;
    kt_objective_find(&winner->objective, kt_row_optional_text(row, OBJECTIVE));
    if (sqlite3_column_count(row->statement) <= SPACE) /* it is brief */
        return KTUNE_OK;
    winner->space = kt_row_int(row, SPACE);
    winner->strings = kt_row_text(row, WORDS);
    winner->first_origin = kt_row_origin(row, FIRST_ORIGIN);
    winner->run = kt_row_int(row, RUN);
    winner->time_us = kt_row_real(row, TIME);
    winner->spread = kt_row_real(row, SPREAD);
    winner->default_us = kt_row_real(row, DEFAULT_TIME);
    winner->bytes = kt_row_real(row, BYTES);
    winner->flops = kt_row_real(row, FLOPS);
    winner->verify_hash = kt_row_hash(row, VERIFY_HASH);
    winner->trial_count = kt_row_int(row, TRIAL_COUNT);
    winner->settled_hash = kt_row_hash(row, SETTLED_HASH);
    winner->bits_vary = kt_row_int(row, BITS_VARY) != 0;
    winner->run_marks = kt_marks_find(kt_row_optional_text(row, RUN_MARKS));
    winner->driver_version = (int)kt_row_int(row, DRIVER_VERSION);
    winner->compiler_version = (int)kt_row_int(row, NVRTC_VERSION);
    winner->started = kt_row_optional_text(row, STARTED);
    winner->series_hash =
        kt_row_hash(row, kt_row_optional_text(row, SERIES_HASH) ? SERIES_HASH : VERIFY_HASH);
    winner->is_exhaustive = kt_row_int(row, IS_EXHAUSTIVE) != 0;
    winner->call_pattern = kt_row_call_pattern(row, CALL_PATTERN);
    winner->is_sustained = kt_row_int(row, IS_SUSTAINED) != 0;
    winner->energy_uj = kt_row_real(row, ENERGY);
    winner->baselines = kt_row_optional_text(row, BASELINES);
    return KTUNE_OK;
}

enum { SELECT_BYTES = 1280 };

#define SELECT_WINNERS(text, filter)                                                               \
    SQL(text, SQL_INT((filter)->space), SQL_TEXT((filter)->strings), SQL_INT((filter)->gpu),       \
        SQL_TEXT((filter)->problem), SQL_OBJECTIVE((filter)->objective))

static ktune_status format_select(char text[SELECT_BYTES], kt_db *db,
                                  const kt_winner_filter *filter, ktune_error *err)
{
    int64_t level = 0;
    if (!filter->is_brief)
        KT_TRY(kt_schema_level(db, &level, err));
    const char *columns =
        filter->is_brief ? BRIEF_COLUMNS
        : level < 2
            ? ALL_COLUMNS RUN_COLUMNS OF_RUN(KT_LEVEL_1_IS_EXHAUSTIVE)
            : ALL_COLUMNS RUN_COLUMNS OF_RUN("ifnull(is_exhaustive, " KT_LEVEL_1_IS_EXHAUSTIVE ")");
    const char *later_columns = filter->is_brief ? ""
                                : level < 3      ? ", NULL, NULL, NULL, NULL"
                                : level < 4      ? ", call_pattern, NULL, NULL, NULL"
                                                 : LATER_COLUMNS;
    const char *objectives =
        filter->objective == KT_ANY_OBJECTIVE ? "IN (?5, " KT_SQL_OBJECTIVES ")" : "= ?5";
    /* A term that is left out, unlike one that is always true, lets SQLite seek by the others. */
    snprintf(text, SELECT_BYTES,
             "SELECT %s%s FROM winners WHERE objective %s %s %s %s %s"
             " ORDER BY space, words, gpu, problem, origin",
             columns, later_columns, objectives, filter->space ? "AND space = ?1" : "",
             filter->strings ? "AND words = ?2" : "", filter->gpu ? "AND gpu = ?3" : "",
             filter->problem ? "AND problem = ?4" : "");
    return KTUNE_OK;
}

ktune_status kt_db_list_winners(kt_db *db, kt_winner_row **out, size_t *count,
                                const kt_winner_filter *filter, kt_arena *arena, ktune_error *err)
{
    char text[SELECT_BYTES];
    KT_TRY(format_select(text, db, filter, err));
    return KT_SQL_LIST(db, SELECT_WINNERS(text, filter), read_winner, out, count, arena, err);
}

typedef struct winner_walk {
    kt_winner_visitor visit;
    void *context;
} winner_walk;

static ktune_status visit_winner(void *context, kt_row *row)
{
    const winner_walk *walk = context;
    kt_winner_row winner = {0};
    read_winner(&winner, row);
    return row->is_damaged ? KTUNE_ERROR_CORRUPT : walk->visit(walk->context, &winner);
}

ktune_status kt_db_each_winner(kt_db *db, const kt_winner_filter *filter, kt_winner_visitor visit,
                               void *context, ktune_error *err)
{
    char text[SELECT_BYTES];
    KT_TRY(format_select(text, db, filter, err));
    return kt_sql_each(db, SELECT_WINNERS(text, filter), visit_winner,
                       &(winner_walk){visit, context}, err);
}
