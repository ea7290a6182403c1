#include "db/schema.h"
#include "db/sql.h"

#define KEY_COLUMNS "space, words, gpu, problem, fills_gaps, origin"
#define COLUMNS                                                                                    \
    KEY_COLUMNS ", regions, run, verify_hash, trial_count, settled_hash, is_provisional,"          \
                " held_out_sizes, mean_loss, worst_loss, winner_count, call_pattern"

#define KEY_OF(table)                                                                              \
    SQL_INT((table)->space), SQL_TEXT((table)->strings), SQL_INT((table)->gpu),                    \
        SQL_TEXT((table)->problem), SQL_INT((table)->fills_gaps), SQL_INT((table)->origin)

ktune_status kt_db_put_range_table(kt_db *db, const kt_range_table_row *table, ktune_error *err)
{
    const kt_sql replace = SQL(
        "REPLACE INTO range_tables (" COLUMNS ")"
        " VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        KEY_OF(table), SQL_TEXT(table->regions), SQL_INT(table->run), SQL_HASH(table->verify_hash),
        SQL_INT(table->trial_count), SQL_HASH(table->settled_hash), SQL_INT(table->is_provisional),
        SQL_INT(table->loss.sizes), SQL_REAL(table->loss.mean), SQL_REAL(table->loss.worst),
        SQL_INT(table->winner_count), SQL_CALL_PATTERN(table->call_pattern));
    return kt_sql_run(db, replace, err);
}

ktune_status kt_db_drop_range_table(kt_db *db, const kt_range_table_row *table, ktune_error *err)
{
    const kt_sql removal = SQL("DELETE FROM range_tables WHERE objective = 'time'"
                               " AND (" KEY_COLUMNS ") = (?, ?, ?, ?, ?, ?)",
                               KEY_OF(table));
    return kt_sql_run(db, removal, err);
}

static ktune_status read_table(void *out, kt_row *row)
{
    enum {
        SPACE,
        WORDS,
        GPU,
        PROBLEM,
        FILLS_GAPS,
        ORIGIN,
        REGIONS,
        RUN,
        VERIFY_HASH,
        TRIAL_COUNT,
        SETTLED_HASH,
        IS_PROVISIONAL,
        HELD_OUT_SIZES,
        MEAN_LOSS,
        WORST_LOSS,
        WINNER_COUNT,
        CALL_PATTERN,
        RUN_MARKS
    };
    *(kt_range_table_row *)out = (kt_range_table_row){
        .space = kt_row_int(row, SPACE),
        .strings = kt_row_text(row, WORDS),
        .gpu = kt_row_int(row, GPU),
        .problem = kt_row_text(row, PROBLEM),
        .fills_gaps = kt_row_int(row, FILLS_GAPS) != 0,
        .origin = kt_row_origin(row, ORIGIN),
        .regions = kt_row_text(row, REGIONS),
        .run = kt_row_int(row, RUN),
        .verify_hash = kt_row_hash(row, VERIFY_HASH),
        .trial_count = kt_row_int(row, TRIAL_COUNT),
        .settled_hash = kt_row_hash(row, SETTLED_HASH),
        .is_provisional = kt_row_int(row, IS_PROVISIONAL) != 0,
        .loss = {kt_row_int(row, HELD_OUT_SIZES), kt_row_real(row, MEAN_LOSS),
                 kt_row_real(row, WORST_LOSS)},
        .winner_count = kt_row_int(row, WINNER_COUNT),
        .call_pattern = kt_row_call_pattern(row, CALL_PATTERN),
        .run_marks = kt_marks_find(kt_row_optional_text(row, RUN_MARKS)),
    };
    return KTUNE_OK;
}

/* The bounds stand for "any", in a form that lets SQLite seek by the key. Blobs sort last. */
ktune_status kt_db_list_range_tables(kt_db *db, kt_range_table_row **out, size_t *count,
                                     const kt_winner_filter *filter, kt_arena *arena,
                                     ktune_error *err)
{
    int64_t level;
    *out = NULL;
    *count = 0;
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select =
        SQL("SELECT " COLUMNS ", (SELECT marks FROM runs WHERE runs.id = run) FROM range_tables"
            " WHERE objective = 'time' AND space BETWEEN ?1 AND ifnull(nullif(?1, 0), x'')"
            " AND (?2 IS NULL OR words = ?2) AND ?3 IN (0, gpu) ORDER BY " KEY_COLUMNS,
            SQL_INT(filter->space), SQL_TEXT(filter->strings), SQL_INT(filter->gpu));
    return level < 3 ? KTUNE_OK : KT_SQL_LIST(db, select, read_table, out, count, arena, err);
}
