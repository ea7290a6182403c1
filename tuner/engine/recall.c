/* What earlier runs found for the same problems, on the same GPU, under the same revision. */
#include "tuner/engine/task.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/log.h"
#include "tuner/compile/time_limit.h"
#include "tuner/engine/audit.h"

typedef struct recaller {
    kt_tuning *tuning;
    kt_task *task;
    ktune_error *err;
} recaller;

bool kt_config_parse(kt_choice *out, const kt_space *space, const char *config)
{
    kt_arena scratch = {0};
    kt_settings settings;
    kt_point point;
    const bool is_known = kt_settings_parse(&settings, config, &scratch, NULL) == KTUNE_OK &&
                          kt_point_set_config(&point, space, &settings, NULL) == KTUNE_OK &&
                          kt_choices_from_point(out, space, &point);
    kt_arena_free(&scratch);
    return is_known;
}

bool kt_task_was_settled(const kt_tuning *tuning, const kt_task *task)
{
    return task->has_winner && !tuning->options.is_retune && !kt_tuning_is_shard(tuning) &&
           task->winner.verify_hash == tuning->backend->verify_hash &&
           task->winner.settled_hash == tuning->space->domain_hash;
}

static ktune_status take_winner(void *context, const kt_winner_row *winner)
{
    const recaller *r = context;
    kt_task *task = r->task;
    kt_choice config[KT_MAX_PARAMS];
    /* A provisional winner has no title to defend: its trial speaks for it, as any other's does. */
    if (winner->origin != r->tuning->backend->origin || winner->is_provisional ||
        !kt_config_parse(config, r->tuning->space, winner->config))
        return KTUNE_OK;
    task->has_winner = true;
    task->winner = *winner;
    task->winner.words = task->winner.problem = task->winner.config = NULL;
    task->winner_point = task->baseline;
    kt_choices_to_point(&task->winner_point, r->tuning->space, config);
    return KTUNE_OK;
}

static bool has_detail(const kt_result *result, const char *opening)
{
    return result->detail && kt_starts_with(result->detail, opening);
}

/* The detail gives the limit that the trial was held to, after its opening. */
static bool had_less_time(const kt_result *result, const char *opening, double limit_s)
{
    return has_detail(result, opening) &&
           limit_s > 1.01 * strtod(result->detail + strlen(opening), NULL);
}

static bool was_ended_by_watchdog(const kt_result *result)
{
    return result->detail && strstr(result->detail, KT_WATCHDOG_ERROR);
}

static bool had_other_toolchain(const kt_tuning *tuning, const kt_trial_row *trial)
{
    return trial->driver_version != tuning->backend->driver_version ||
           trial->compiler_version != tuning->backend->compiler_version ||
           (strstr(trial->run_settings, KT_NVCC_SETTING) != NULL) != kt_tuning_uses_nvcc(tuning);
}

/* Whether a stored failure says nothing of how the config would fare in this run. */
static bool may_not_repeat(const recaller *r, const kt_trial_row *trial)
{
    const kt_result *result = &trial->result;
    if (had_less_time(result, KT_TIMEOUT_DETAIL, r->tuning->options.timeout_s) ||
        had_less_time(result, KT_STALL_DETAIL, kt_compile_limit_s()) ||
        (result->outcome == KT_OUTCOME_TIMED_OUT && (trial->run_marks & KT_MARK_BUSY)))
        return true;
    /* The display may have moved to another GPU since. */
    if (was_ended_by_watchdog(result))
        return true;
    /* New constraints may rule out the size that it failed at. If not, it will fail there again. */
    if (has_detail(result, KT_AUDIT_DETAIL))
        return !kt_task_was_settled(r->tuning, r->task);
    /* Another compiler or driver may not have the limit, or the bug, that the config met. */
    if (result->outcome != KT_OUTCOME_OK && !kt_outcome_is_unsafe(result->outcome) &&
        had_other_toolchain(r->tuning, trial))
        return true;
    /* The toolkit's headers are no part of a revision, and may have been installed since. */
    if (result->outcome == KT_OUTCOME_COMPILE_FAILED)
        return result->detail && kt_log_misses_header(result->detail);
    return result->outcome == KT_OUTCOME_NO_MEMORY;
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    const recaller *r = context;
    kt_choice config[KT_MAX_PARAMS];
    if (!kt_config_parse(config, r->tuning->space, trial->config))
        return KTUNE_OK;
    /* If that was in an audit or a playoff, its earlier time would keep it from being retried. */
    if (was_ended_by_watchdog(&trial->result))
        kt_trials_remove(&r->task->trials, config);
    return kt_trials_put(may_not_repeat(r, trial) ? &r->task->retries : &r->task->trials, config,
                         &trial->result, r->err);
}

/* A retuning would crown again what compute-sanitizer has condemned, since that runs well. */
static ktune_status take_if_unsafe(void *context, const kt_trial_row *trial)
{
    return kt_outcome_is_unsafe(trial->result.outcome) ? take_trial(context, trial) : KTUNE_OK;
}

ktune_status kt_history_recall(kt_tuning *tuning, kt_db *db, const kt_run_row *run,
                               ktune_error *err)
{
    for (size_t i = 0; i < tuning->task_count; i++) {
        kt_task *task = &tuning->tasks[i];
        recaller r = {tuning, task, err};
        const char *words = kt_problem_strings(&task->baseline, tuning->space, &tuning->arena);
        KT_TRY(KT_GOT(words, err));
        const kt_winner_filter filter = {
            .space = run->space, .gpu = run->gpu, .words = words, .problem = task->key};
        const kt_series series = {run->space,       run->gpu,  run->origin,
                                  run->verify_hash, task->key, 0};
        KT_TRY(kt_db_each_winner(db, &filter, take_winner, &r, err));
        KT_TRY(kt_db_each_trial(db, &series,
                                tuning->options.is_retune ? take_if_unsafe : take_trial, &r, err));
    }
    const bool may_learn = tuning->options.is_auto || tuning->options.strategy == KT_STRATEGY_MODEL;
    return may_learn ? kt_lessons_recall(tuning, db, run, err) : KTUNE_OK;
}
