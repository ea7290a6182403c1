/* Runs and their trials. */
#include <assert.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "db/schema.h"
#include "db/sql.h"

/* A UUID of version 4: all random, but for six bits. */
#define FRESH_UUID                                                                                 \
    "printf('%08x-%04x-4%03x-%04x-%012x', random() & 0xFFFFFFFF, random() & 0xFFFF,"               \
    " random() & 0xFFF, random() & 0x3FFF | 0x8000, random() & 0xFFFFFFFFFFFF)"

/* Samples have their own objective, so that an earlier ktune does not take them for problems. */
static kt_sql_value objective(bool of_samples)
{
    return SQL_TEXT(of_samples ? "time-samples" : "time");
}

ktune_status kt_db_put_run(kt_db *db, int64_t *id, const kt_run_row *run, ktune_error *err)
{
    assert(run->shard.count == 0 || run->shard.index < run->shard.count);
    /* Merged runs bring the clocks of other machines with them, which may be ahead. */
    const kt_sql insert = SQL(
        "INSERT INTO runs (uuid, space, gpu, origin, verify_hash, driver_version,"
        "  nvrtc_version, settings, shard_index, shard_count, sweep_hash, ktune_version,"
        "  started, compiler, is_exhaustive, objective, call_pattern)"
        " SELECT " FRESH_UUID ", ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ifnull(?, ''), ?,"
        "  max(?, 1), ?, '" KTUNE_VERSION "', max(strftime(?11),"
        "   ifnull(strftime(?11, max(started), '+0.001 seconds'), '')), ?, ?, ?, ?"
        " FROM runs WHERE space = ?1 AND gpu = ?2",
        SQL_INT(run->space), SQL_INT(run->gpu), SQL_INT(run->origin), SQL_HASH(run->verify_hash),
        SQL_INT(run->driver_version), SQL_INT(run->compiler_version), SQL_TEXT(run->settings),
        SQL_INT((int64_t)run->shard.index), SQL_INT((int64_t)run->shard.count),
        run->shard.count > 0 ? SQL_HASH(run->sweep_hash) : SQL_TEXT(NULL),
        SQL_TEXT("%Y-%m-%dT%H:%M:%fZ"), SQL_TEXT(kt_compiler_key(run->compiler)),
        SQL_INT(run->is_exhaustive), objective(run->has_samples),
        SQL_CALL_PATTERN(run->call_pattern));
    KT_TRY(kt_sql_run(db, insert, err));
    *id = sqlite3_last_insert_rowid(db->sqlite);
    return KTUNE_OK;
}

ktune_status kt_db_mark_run(kt_db *db, int64_t id, kt_mark mark, ktune_error *err)
{
    const kt_sql update = SQL("UPDATE runs SET marks = trim(marks || ' ' || ?) WHERE id = ?",
                              SQL_TEXT(kt_mark_name(mark)), SQL_INT(id));
    return kt_sql_run(db, update, err);
}

ktune_status kt_db_set_run_exhaustive(kt_db *db, int64_t id, ktune_error *err)
{
    return kt_sql_run(db, SQL("UPDATE runs SET is_exhaustive = 1 WHERE id = ?", SQL_INT(id)), err);
}

ktune_status kt_db_put_trial(kt_db *db, const kt_trial_row *trial, ktune_error *err)
{
    const kt_result *result = &trial->result;
    const kt_failure *failure = &result->failure;
    const kt_sql insert =
        SQL("INSERT INTO trials (run, sequence, problem, config, outcome, time_us, spread,"
            "  samples, registers, shared_bytes, detail, stage, cause, limit_s, failed_problem,"
            "  sustained_us, energy_uj)"
            " VALUES (?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?,"
            "  nullif(?, 0), nullif(?, 0))",
            SQL_INT(trial->run), SQL_INT(trial->sequence), SQL_TEXT(trial->problem),
            SQL_TEXT(trial->config), SQL_TEXT(kt_outcome_name(result->outcome)),
            SQL_REAL(result->time_us), SQL_REAL(result->spread), SQL_INT(result->samples),
            SQL_INT(result->registers), SQL_INT(result->shared_bytes), SQL_TEXT(result->detail),
            SQL_TEXT(result->outcome == KT_OUTCOME_OK ? NULL : kt_stage_name(failure->stage)),
            SQL_TEXT(kt_cause_name(failure->cause)), SQL_REAL(failure->limit_s),
            SQL_TEXT(failure->problem), SQL_REAL(result->sustained.time_us),
            SQL_REAL(result->sustained.energy_uj));
    return kt_sql_run(db, insert, err);
}

static ktune_status read_series(void *out, kt_row *row)
{
    enum { SPACE, GPU, ORIGIN, VERIFY_HASH, PROBLEM, TRIAL_COUNT, RUNS, CALL_PATTERN };
    kt_series *item = out;
    *item = (kt_series){
        .space = kt_row_int(row, SPACE),
        .gpu = kt_row_int(row, GPU),
        .origin = kt_row_origin(row, ORIGIN),
        .verify_hash = kt_row_hash(row, VERIFY_HASH),
        .problem = kt_row_text(row, PROBLEM),
        .trial_count = (size_t)kt_row_int(row, TRIAL_COUNT),
        .runs = kt_row_text(row, RUNS),
        .call_pattern = kt_row_call_pattern(row, CALL_PATTERN),
    };
    return KTUNE_OK;
}

static uint64_t hash_without_revision(const kt_series *series)
{
    const uint64_t numbers[] = {(uint64_t)series->gpu, series->origin, series->verify_hash};
    return kt_hash_bytes(kt_hash_string(0, series->problem), numbers, sizeof numbers);
}

/* A series includes trials of other revisions, so those that differ only so share their runs. */
static ktune_status share_runs(kt_series *all, size_t count, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_map) lists = {0};
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = hash_without_revision(&all[i]);
        const char *before = kt_map_get(&lists, key);
        char *runs =
            kt_arena_printf(arena, "%s%s%s", before ? before : "", before ? "," : "", all[i].runs);
        KT_TRY(KT_GOT(runs, err));
        KT_TRY(kt_map_put(&lists, key, runs, err));
    }
    for (size_t i = 0; i < count; i++)
        all[i].runs = kt_map_get(&lists, hash_without_revision(&all[i]));
    return KTUNE_OK;
}

/* The inner query only counts its way along an index, which leaves little to sort. */
#define SELECT_SERIES(call_pattern)                                                                \
    "SELECT space, gpu, origin, verify_hash, problem, sum(trial_count), "                          \
    "group_concat(run), " call_pattern " AS pattern FROM ("                                        \
    "  SELECT run, problem, count(*) AS trial_count, max(sequence) AS last FROM trials"            \
    "  WHERE run IN (SELECT id FROM runs WHERE objective = ?"                                      \
    "   AND space IN (SELECT id FROM spaces WHERE name = ?))"                                      \
    "  GROUP BY run, problem) JOIN runs ON runs.id = run"                                          \
    " GROUP BY space, gpu, origin, verify_hash, problem, pattern"                                  \
    " ORDER BY max(printf('%s %20d %20d', started, run, last)) DESC"

static ktune_status list_series(kt_db *db, kt_series **out, size_t *count, const char *space_name,
                                bool of_samples, kt_arena *arena, ktune_error *err)
{
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    const kt_sql select = SQL(level < 3 ? SELECT_SERIES("NULL") : SELECT_SERIES("call_pattern"),
                              objective(of_samples), SQL_TEXT(space_name));
    KT_TRY(KT_SQL_LIST(db, select, read_series, out, count, arena, err));
    for (size_t i = 0; i < *count; i++)
        (*out)[i].is_sample = of_samples;
    return share_runs(*out, *count, arena, err);
}

ktune_status kt_db_list_series(kt_db *db, kt_series **out, size_t *count, const char *space_name,
                               kt_arena *arena, ktune_error *err)
{
    return list_series(db, out, count, space_name, false, arena, err);
}

ktune_status kt_db_list_samples(kt_db *db, kt_series **out, size_t *count, const char *space_name,
                                kt_arena *arena, ktune_error *err)
{
    return list_series(db, out, count, space_name, true, arena, err);
}

typedef struct trial_walk {
    kt_db *db;
    const char *select; /* the trials of one run */
    const char *problem;
    kt_trial_visitor visit;
    void *context;
} trial_walk;

static ktune_status visit_trial(void *context, kt_row *row)
{
    enum {
        RUN,
        SEQUENCE,
        CONFIG,
        OUTCOME,
        TIME,
        SPREAD,
        SAMPLES,
        REGISTERS,
        SHARED,
        DETAIL,
        MARKS,
        DRIVER_VERSION,
        COMPILER_VERSION,
        IS_NVCC,
        STAGE,
        CAUSE,
        LIMIT,
        FAILED_PROBLEM,
        SUSTAINED_TIME,
        ENERGY
    };
    const trial_walk *walk = context;
    const kt_trial_row trial = {
        .run = kt_row_int(row, RUN),
        .sequence = kt_row_int(row, SEQUENCE),
        .problem = walk->problem,
        .config = kt_row_text(row, CONFIG),
        .result.outcome = kt_outcome_find(kt_row_text(row, OUTCOME)),
        .result.time_us = kt_row_real(row, TIME),
        .result.spread = kt_row_real(row, SPREAD),
        .result.samples = (int)kt_row_int(row, SAMPLES),
        .result.registers = (int)kt_row_int(row, REGISTERS),
        .result.shared_bytes = (int)kt_row_int(row, SHARED),
        .result.detail = kt_row_optional_text(row, DETAIL),
        .result.failure.stage = kt_stage_find(kt_row_optional_text(row, STAGE)),
        .result.failure.cause = kt_cause_find(kt_row_optional_text(row, CAUSE)),
        .result.failure.limit_s = kt_row_real(row, LIMIT),
        .result.failure.problem = kt_row_optional_text(row, FAILED_PROBLEM),
        .result.sustained = {kt_row_real(row, SUSTAINED_TIME), kt_row_real(row, ENERGY)},
        .run_marks = kt_marks_find(kt_row_optional_text(row, MARKS)),
        .driver_version = (int)kt_row_int(row, DRIVER_VERSION),
        .compiler_version = (int)kt_row_int(row, COMPILER_VERSION),
        .compiler = kt_row_int(row, IS_NVCC) ? KT_NVCC : KT_NVRTC,
    };
    return row->is_damaged ? KTUNE_ERROR_CORRUPT : walk->visit(walk->context, &trial);
}

/* Splits the list in ?6, since json_each() is optional before SQLite 3.38. */
#define LISTED_RUNS                                                                                \
    "(WITH RECURSIVE split (listed, rest) AS (SELECT NULL, ?6 || ',' UNION ALL"                    \
    "  SELECT CAST(rest AS INTEGER), substr(rest, instr(rest, ',') + 1) FROM split"                \
    "  WHERE rest <> '') SELECT listed FROM split) CROSS JOIN runs NOT INDEXED ON id = listed"

#define SELECT_RUNS_FROM(runs, is_same_code, call_pattern, of_space)                               \
    "SELECT id, " is_same_code ", " call_pattern " IS ?8 FROM " runs " WHERE " of_space            \
    " AND objective = ?7 AND gpu = ?2 AND origin = ?3 AND verify_hash = ?4"                        \
    " AND EXISTS (SELECT 1 FROM trials WHERE run = id AND problem = ?5) ORDER BY started, uuid"

/* Probing every run for each of its problems would be quadratic, so a listing names the runs. */
#define SELECT_RUNS(is_same_code, call_pattern, of_space)                                          \
    (series->runs                                                                                  \
         ? SELECT_RUNS_FROM(LISTED_RUNS, is_same_code, call_pattern, of_space)                     \
         : SELECT_RUNS_FROM("runs", is_same_code, call_pattern, "?6 IS NULL AND " of_space))

#define SELECT_RELATED_RUNS(call_pattern)                                                          \
    SELECT_RUNS("space IN" KT_SQL_SAME_CODE, call_pattern, "space IN" KT_SQL_SAME_TIMED_CODE)

#define LEVEL_2_COLUMNS "compiler = 'nvcc', stage, cause, limit_s, failed_problem"
#define SELECT_TRIALS(later_columns)                                                               \
    "SELECT run, sequence, config, outcome, time_us, spread, samples, registers, shared_bytes,"    \
    "  detail, marks, driver_version, nvrtc_version, " later_columns                               \
    " FROM runs CROSS JOIN trials INDEXED BY trials_by_problem ON run = runs.id"                   \
    " WHERE run = ? AND problem = ? AND (? OR outcome IN ('ok', 'bad-access', 'race'))"            \
    " AND (? OR outcome <> 'ok') ORDER BY sequence"

static ktune_status visit_run(void *context, kt_row *row)
{
    enum { ID, IS_SAME_CODE, IS_SAME_PATTERN };
    const trial_walk *walk = context;
    const kt_sql select =
        SQL(walk->select, SQL_INT(kt_row_int(row, ID)), SQL_TEXT(walk->problem),
            SQL_INT(kt_row_int(row, IS_SAME_CODE)), SQL_INT(kt_row_int(row, IS_SAME_PATTERN)));
    return kt_sql_each(walk->db, select, visit_trial, context, row->err);
}

/* Only the runs are sorted: sorting their trials would take scratch space in proportion. */
ktune_status kt_db_each_trial(kt_db *db, const kt_series *series, kt_trial_visitor visit,
                              void *context, ktune_error *err)
{
    int64_t level;
    KT_TRY(kt_schema_level(db, &level, err));
    trial_walk walk = {db,
                       level < 2   ? SELECT_TRIALS("NULL, NULL, NULL, NULL, NULL, NULL, NULL")
                       : level < 4 ? SELECT_TRIALS(LEVEL_2_COLUMNS ", NULL, NULL")
                                   : SELECT_TRIALS(LEVEL_2_COLUMNS ", sustained_us, energy_uj"),
                       series->problem, visit, context};
    const kt_sql runs =
        SQL(level < 2   ? SELECT_RUNS("1", "NULL", "space = ?1")
            : level < 3 ? SELECT_RELATED_RUNS("NULL")
                        : SELECT_RELATED_RUNS("call_pattern"),
            SQL_INT(series->space), SQL_INT(series->gpu), SQL_INT(series->origin),
            SQL_HASH(series->verify_hash), SQL_TEXT(series->problem), SQL_TEXT(series->runs),
            objective(series->is_sample), SQL_CALL_PATTERN(series->call_pattern));
    return kt_sql_each(db, runs, visit_run, &walk, err);
}
