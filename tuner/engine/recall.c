#include "tuner/engine/recall.h"

typedef struct recaller {
    const kt_run *run;
    const kt_space *space;
    kt_task *task;
    ktune_error *err;
} recaller;

bool kt_config_parse(kt_choice *out, const kt_space *space, const char *config)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_settings settings;
    kt_point point;
    return kt_settings_parse(&settings, config, &scratch, NULL) == KTUNE_OK &&
           kt_point_set_config(&point, space, &settings, NULL) == KTUNE_OK &&
           kt_choices_from_point(out, space, &point);
}

static bool has_complete_search(const kt_task *task, const kt_run *run)
{
    return task->winners[KT_TIME].exists && !run->session->options.retunes &&
           !kt_run_is_shard(run) &&
           task->winners[KT_TIME].row.call_pattern == run->row.call_pattern &&
           task->winners[KT_TIME].row.settled_hash == kt_run_settled_hash(run);
}

bool kt_task_was_settled(const kt_task *task, const kt_run *run)
{
    return has_complete_search(task, run) &&
           task->winners[KT_TIME].row.verify_hash == run->backend->verify_hash;
}

/* For a winner that was not measured here, the hash covers the times themselves. */
bool kt_task_has_new_checks(const kt_task *task, const kt_run *run)
{
    return has_complete_search(task, run) && task->winners[KT_TIME].row.origin == KT_MEASURED &&
           task->winners[KT_TIME].row.verify_hash != run->backend->verify_hash;
}

/* Where the old trials still count, a search costs little, and tries their failures again. */
static bool may_renew(const kt_task *task, const kt_run *run)
{
    const kt_session_options *options = &run->session->options;
    const bool asks_for_search = options->has_strategy || options->budget_trials > 0 ||
                                 options->budget_fraction > 0 || options->budget_s > 0 ||
                                 options->objective != KT_TIME;
    bool has_times = false;
    for (size_t i = 0; i < task->trials.count; i++)
        has_times |= task->trials.results[i].outcome == KT_OUTCOME_OK;
    return task->former.exists && (options->renews || (!asks_for_search && !has_times &&
                                                       kt_task_has_new_checks(task, run)));
}

/* Winners. */

/* A provisional winner does not count: its trial competes as any other does. */
static void set_once(kt_task_winner *out, const recaller *r, const kt_winner_row *row)
{
    kt_choice config[KT_MAX_PARAMS];
    if (out->exists || row->is_provisional || !kt_config_parse(config, r->space, row->config))
        return;
    *out = (kt_task_winner){true, r->task->default_point, *row};
    out->row.strings = out->row.problem = out->row.config = out->row.started = NULL;
    kt_choices_to_point(&out->point, r->space, config);
}

static ktune_status take_winner(void *context, const kt_winner_row *found)
{
    const recaller *r = context;
    kt_winner_row row = *found;
    if (found->baselines)
        KT_TRY(KT_GOT(row.baselines = kt_arena_strdup(&r->run->session->arena, found->baselines),
                      r->err));
    if (row.space == r->run->row.space && row.origin == r->run->row.origin)
        set_once(&r->task->winners[row.objective], r, &row);
    if (row.objective == KT_TIME)
        set_once(&r->task->former, r, &row);
    return KTUNE_OK;
}

/* Trials. */

static bool had_other_toolchain(const kt_run_row *run, const kt_trial_row *trial)
{
    return trial->driver_version != run->driver_version || trial->compiler != run->compiler ||
           trial->compiler_version != run->compiler_version;
}

/* Whether a stored failure says nothing of how the config would fare in this run. */
static bool may_not_repeat(const recaller *r, const kt_trial_row *trial)
{
    const kt_backend *backend = r->run->backend;
    const kt_outcome outcome = trial->result.outcome;
    const kt_failure *failure = &trial->result.failure;
    const double limit_s =
        failure->cause == KT_CAUSE_RUN_LIMIT ? backend->timeout_s : backend->compile_timeout_s;
    if (outcome == KT_OUTCOME_OK || kt_outcome_is_unsafe(outcome))
        return false;
    if (outcome == KT_OUTCOME_NO_MEMORY ||
        (failure->limit_s > 0 && limit_s > 1.01 * failure->limit_s) ||
        (outcome == KT_OUTCOME_TIMED_OUT && (trial->run_marks & KT_MARK_BUSY)))
        return true;
    /* The display may have moved to another GPU since, and the toolkit's headers been installed. */
    if (failure->cause == KT_CAUSE_WATCHDOG || failure->cause == KT_CAUSE_MISSING_HEADER)
        return true;
    /* New constraints may rule out the size that it failed at. If not, it will fail there again. */
    if (failure->stage == KT_STAGE_AUDIT)
        return !kt_task_was_settled(r->task, r->run);
    /* Another compiler or driver may not have the limit, or the bug, that the config met. */
    return had_other_toolchain(&r->run->row, trial);
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    const recaller *r = context;
    kt_choice config[KT_MAX_PARAMS];
    /* Even a retuning must remember what compute-sanitizer rejected, since that runs well. */
    if ((r->run->session->options.retunes && !kt_outcome_is_unsafe(trial->result.outcome)) ||
        !kt_config_parse(config, r->space, trial->config))
        return KTUNE_OK;
    if (!may_not_repeat(r, trial))
        return kt_trials_put(&r->task->trials, config, &trial->result, r->err);
    /* If it failed in an audit or a playoff, its earlier time would keep it from being retried. */
    if (trial->result.failure.cause != KT_CAUSE_NONE)
        kt_trials_remove(&r->task->trials, config);
    return kt_trials_put(&r->task->retries, config, &trial->result, r->err);
}

/* A result that was wrong by the old checks may be right by the new ones. */
static ktune_status take_wrong_result(void *context, const kt_trial_row *trial)
{
    const recaller *r = context;
    kt_choice config[KT_MAX_PARAMS];
    if (trial->result.outcome != KT_OUTCOME_WRONG_RESULT ||
        !kt_config_parse(config, r->space, trial->config))
        return KTUNE_OK;
    return kt_trials_put(&r->task->retries, config, &trial->result, r->err);
}

static ktune_status recall_task(recaller *r, const kt_space_row *revisions, size_t revision_count)
{
    const kt_run *run = r->run;
    kt_task *task = r->task;
    kt_winner_filter filter = {
        .gpu = run->row.gpu, .problem = task->key, .objective = KT_ANY_OBJECTIVE};
    KT_TRY(KT_GOT(filter.strings =
                      kt_problem_strings(&task->default_point, r->space, &run->session->arena),
                  r->err));
    for (size_t i = 0; i < revision_count; i++) {
        filter.space = revisions[i].id;
        if (!task->former.exists || filter.space == run->row.space)
            KT_TRY(kt_db_each_winner(run->db, &filter, take_winner, r, r->err));
    }
    kt_series series = {run->row.space,       run->row.gpu,
                        run->row.origin,      task->winners[KT_TIME].row.series_hash,
                        .problem = task->key, .call_pattern = run->row.call_pattern};
    if (kt_task_has_new_checks(task, run))
        KT_TRY(kt_db_each_trial(run->db, &series, take_wrong_result, r, r->err));
    series.verify_hash = run->row.verify_hash;
    KT_TRY(kt_db_each_trial(run->db, &series, take_trial, r, r->err));
    task->renews = may_renew(task, run);
    return KTUNE_OK;
}

ktune_status kt_recall_trials(kt_trials *trials, const kt_run *run, const kt_series *series,
                              ktune_error *err)
{
    kt_task task = {.trials = *trials, .retries.width = trials->width};
    const ktune_status status = kt_db_each_trial(
        run->db, series, take_trial, &(recaller){run, run->session->space, &task, err}, err);
    *trials = task.trials;
    kt_trials_free(&task.retries);
    return status;
}

ktune_status kt_recall(const kt_run *run, ktune_error *err)
{
    const kt_space *space = run->session->space;
    kt_space_row *revisions;
    size_t count;
    KT_TRY(kt_db_list_spaces(run->db, &revisions, &count, space->name, &run->session->arena, err));
    for (size_t i = 0; i < run->task_count; i++)
        KT_TRY(recall_task(&(recaller){run, space, &run->tasks[i], err}, revisions, count));
    return KTUNE_OK;
}
