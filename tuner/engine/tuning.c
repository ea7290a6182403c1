#include "tuner/engine/tuning.h"

#include <assert.h>

#include "tuner/engine/recall.h"

/* The stages get a const task, so that every change to it is in this file. */
static kt_task *task_of(const kt_tuning *t)
{
    return (kt_task *)t->task;
}

const kt_result *kt_tuning_find(const kt_tuning *t, const kt_point *point)
{
    kt_choice config[KT_MAX_PARAMS];
    return kt_choices_from_point(config, t->space, point) ? kt_trials_find(&t->task->trials, config)
                                                          : NULL;
}

ktune_status kt_tuning_record(kt_tuning *t, const kt_point *point, const kt_result *result)
{
    kt_choice config[KT_MAX_PARAMS];
    if (!kt_choices_from_point(config, t->space, point))
        return KTUNE_OK; /* a default may have values that its params do not list */
    KT_TRY(kt_run_update_marks(t->run, t->err));
    KT_TRY(kt_trials_put(&task_of(t)->trials, config, result, t->err));
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_trial_row row = {.problem = t->task->key,
                              .config = kt_config_key(point, t->space, &scratch),
                              .result = *result};
    return row.config ? kt_db_writer_add_trial(t->run->writer, &row, t->task->range, t->err)
                      : kt_no_memory(t->err);
}

ktune_status kt_tuning_record_sustained(kt_tuning *t, const kt_point *point, kt_sustained sustained)
{
    const kt_result *trial = kt_tuning_find(t, point);
    if (!trial || trial->outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    kt_result result = *trial;
    result.sustained = sustained;
    return kt_tuning_record(t, point, &result);
}

/* Fill in a winner's key and config. */
static ktune_status name_winner(kt_tuning *t, kt_winner_row *row, const kt_point *point)
{
    row->strings = kt_problem_strings(point, t->space, &t->arena);
    row->problem = t->task->key;
    row->config = kt_config_key(point, t->space, &t->arena);
    return row->strings && row->config ? KTUNE_OK : kt_no_memory(t->err);
}

ktune_status kt_tuning_drop_winner(kt_tuning *t, kt_objective objective)
{
    kt_task_winner *winner = &task_of(t)->winners[objective];
    kt_winner_row row = winner->row;
    assert(winner->exists);
    winner->exists = false;
    KT_TRY(name_winner(t, &row, &winner->point));
    return kt_db_writer_drop_winner(t->run->writer, &row, t->err);
}

static ktune_status store_winner(kt_tuning *t, kt_objective objective,
                                 const kt_selection *selection, size_t trial_count, bool is_settled)
{
    kt_task *task = task_of(t);
    const kt_point *point = &selection->point;
    const bool is_provisional = kt_run_is_shard(t->run);
    if (selection->default_us > 0)
        KT_TRY(kt_run_store_default_code(t->run, point, t->err));
    KT_TRY(kt_run_store_code(t->run, point, t->err));
    /* A recording's rows are not stored, so only its run can tell that all were tried. */
    if (t->backend->origin == KT_REPLAYED &&
        (double)trial_count >= kt_domain_count(t->domain).configs)
        KT_TRY(kt_db_writer_set_exhaustive(t->run->writer, t->err));
    KT_TRY(kt_run_update_marks(t->run, t->err));
    kt_winner_row row = {.origin = t->backend->origin,
                         .first_origin = t->backend->origin,
                         .time_us = selection->result.time_us,
                         .spread = selection->result.spread,
                         .default_us = selection->default_us,
                         .verify_hash = t->backend->verify_hash,
                         .trial_count = (int64_t)trial_count,
                         .settled_hash =
                             is_settled && !is_provisional ? kt_run_settled_hash(t->run) : 0,
                         .bits_vary = selection->bits_vary,
                         .is_provisional = is_provisional,
                         .call_pattern = t->backend->call_pattern,
                         .objective = objective,
                         .is_sustained = selection->is_sustained,
                         .energy_uj = selection->result.sustained.energy_uj,
                         .run_marks = t->run->marks};
    KT_TRY(kt_formula_float(&row.bytes, &t->space->bytes, point->slots, 0, t->err));
    KT_TRY(kt_formula_float(&row.flops, &t->space->flops, point->slots, 0, t->err));
    KT_TRY(kt_baselines_format(&row.baselines, &selection->baselines, &t->run->session->arena,
                               t->err));
    task->winners[objective] = (kt_task_winner){true, *point, row};
    task->winner_number = ++t->run->winner_count;
    KT_TRY(name_winner(t, &row, point));
    return kt_db_writer_add_winner(t->run->writer, &row, t->err);
}

static ktune_status explore_and_select(kt_tuning *t, kt_exploration *exploration,
                                       kt_selection *selection, bool searches)
{
    const ktune_status status = kt_explore(exploration, t, searches);
    task_of(t)->reused = exploration->reused;
    KT_TRY(status);
    KT_TRY(kt_control_check(&t->run->session->control, t->err));
    return kt_select(selection, t, *exploration, KT_TIME);
}

static ktune_status find_time_winner(kt_tuning *t, kt_exploration *exploration,
                                     kt_task_state *state)
{
    const kt_task *task = t->task;
    kt_selection selection;
    bool is_renewed = task->renews;
    if (is_renewed) {
        KT_TRY(explore_and_select(t, exploration, &selection, false));
        const kt_result *former = kt_tuning_find(t, &task->former.point);
        is_renewed = former && former->outcome == KT_OUTCOME_OK;
    }
    if (!is_renewed)
        KT_TRY(explore_and_select(t, exploration, &selection, true));
    *state = selection.kind == KT_NONE_PASSED ? KT_TASK_ALL_FAILED : KT_TASK_DONE;
    if (selection.kind != KT_WINNER_MEASURED)
        return KTUNE_OK;

    /* A search's times do not depend on the checks, so a re-verified winner keeps its search. */
    const bool keeps_search = is_renewed && kt_task_has_new_checks(task, t->run);
    const size_t trial_count = keeps_search ? (size_t)task->winners[KT_TIME].row.trial_count
                                            : exploration->reused + kt_tuning_tried(t);
    return store_winner(t, KT_TIME, &selection, trial_count,
                        keeps_search || exploration->is_settled ||
                            kt_task_was_settled(task, t->run));
}

static ktune_status select_and_store(kt_tuning *t, kt_exploration exploration,
                                     kt_objective objective, kt_task_state *state)
{
    kt_selection selection;
    KT_TRY(kt_select(&selection, t, exploration, objective));
    if (selection.kind == KT_NONE_PASSED)
        *state = KT_TASK_ALL_FAILED;
    if (selection.kind != KT_WINNER_MEASURED)
        return KTUNE_OK;
    return store_winner(t, objective, &selection, exploration.reused + kt_tuning_tried(t),
                        exploration.is_settled || kt_task_was_settled(t->task, t->run));
}

/* The search is by time for every objective, so the winner for time comes first. */
static ktune_status find_winners(kt_tuning *t, kt_task_state *state)
{
    const kt_objective objective = t->options->objective;
    kt_exploration exploration;
    if (objective == KT_TIME)
        return find_time_winner(t, &exploration, state);
    const char *obstacle = t->backend->calls->energy_obstacle(t->backend);
    if (obstacle && !t->task->winners[objective].exists) /* a stored one may need no measuring */
        return kt_fail_without_energy(obstacle, t->err);
    KT_TRY(find_time_winner(t, &exploration, state));
    if (*state != KT_TASK_DONE)
        return KTUNE_OK;
    KT_TRY(select_and_store(t, exploration, objective, state));
    const kt_result *fastest = kt_tuning_find(t, &t->task->winners[KT_TIME].point);
    const bool has_failed_under_load = fastest && fastest->outcome != KT_OUTCOME_OK;
    return has_failed_under_load ? select_and_store(t, exploration, KT_TIME, state) : KTUNE_OK;
}

/* A run replaces only its own objective's winner, but may find another's config to be faulty. */
static ktune_status drop_faulty_winners(kt_tuning *t)
{
    for (kt_objective objective = KT_ENERGY; objective < KT_OBJECTIVE_COUNT; objective++) {
        const kt_task_winner *winner = &t->task->winners[objective];
        const kt_result *trial = winner->exists ? kt_tuning_find(t, &winner->point) : NULL;
        if (!trial || !kt_outcome_is_defect(trial->outcome))
            continue;
        kt_run_warn(t->run, "the winner for %s at %s is removed, since its config failed: %s",
                    kt_objective_names[objective], t->task->label, kt_outcome_name(trial->outcome));
        KT_TRY(kt_tuning_drop_winner(t, objective));
    }
    return KTUNE_OK;
}

double kt_tuning_bytes_needed(kt_tuning *t, const kt_point *point)
{
    kt_recipe recipe;
    return kt_recipe_make(&recipe, t->space, &t->space->launch, point, &t->arena, NULL) == KTUNE_OK
               ? kt_bytes_needed(&recipe)
               : 0;
}

static bool fits_in_memory(kt_tuning *t)
{
    task_of(t)->bytes_needed = kt_tuning_bytes_needed(t, &t->task->default_point);
    return kt_backend_has_room(t->backend, t->task->bytes_needed);
}

/* `*state` stays KT_TASK_RUNNING if the problem can be tuned. */
static ktune_status prepare(kt_tuning *t, kt_task_state *state)
{
    kt_point *default_point = &task_of(t)->default_point;
    KT_TRY(t->backend->calls->open_domain(t->backend, &t->domain, default_point, t->err));
    if (kt_domain_warning(t->domain) && kt_task_may_warn(t->task))
        kt_run_warn(t->run, "%s", kt_domain_warning(t->domain));
    for (size_t rule = 0; rule < t->space->rule_count; rule++)
        t->run->session->is_rule_excluding[rule] |= kt_domain_rule_excludes(t->domain, rule);
    if (!kt_point_choose_default(default_point, t->space, t->domain))
        *state = KT_TASK_NO_LEGAL_CONFIG;
    else if (!fits_in_memory(t))
        *state = KT_TASK_TOO_LARGE;
    else
        return kt_find_reference_config(&task_of(t)->reference, &task_of(t)->has_substitute, t);
    return KTUNE_OK;
}

kt_tuning kt_tuning_of(kt_task *task, kt_run *run, ktune_error *err)
{
    return (kt_tuning){.run = run,
                       .backend = run->backend,
                       .space = run->session->space,
                       .options = &run->session->options,
                       .task = task,
                       .recalled_count = task->trials.count,
                       .err = err};
}

void kt_tuning_free(kt_tuning *t)
{
    kt_domain_close(t->domain);
    kt_arena_free(&t->arena);
}

ktune_status kt_tuning_search(kt_tuning *t)
{
    kt_task_state state = KT_TASK_RUNNING;
    KT_TRY(prepare(t, &state));
    if (state == KT_TASK_RUNNING)
        KT_TRY(kt_explore(&(kt_exploration){0}, t, true));
    return kt_control_check(&t->run->session->control, t->err);
}

void kt_task_begin(kt_task *task, const kt_run *run)
{
    assert(task->state == KT_TASK_PENDING);
    task->state = KT_TASK_RUNNING;
    task->backend = run->backend;
}

ktune_status kt_task_end(kt_task *task, const kt_run *run, kt_task_state state, ktune_status status)
{
    task->state = status == KTUNE_OK                 ? state
                  : run->session->control.is_stopped ? KT_TASK_STOPPED
                                                     : KT_TASK_ERROR;
    if (task->state == KT_TASK_ERROR)
        return status;
    if (!task->range || !task->range->fills_gaps)
        kt_run_notify(run, (kt_event){.kind = KT_EVENT_TASK_END, .task = task});
    return KTUNE_OK;
}

static bool has_winner_to_keep(const kt_tuning *t)
{
    const kt_task_winner *winner = &t->task->winners[t->options->objective];
    return t->options->keeps_stored && winner->exists &&
           winner->row.verify_hash == t->backend->verify_hash &&
           !kt_point_broken_rule(&winner->point, t->space);
}

ktune_status kt_task_tune(kt_task *task, kt_run *run, ktune_error *err)
{
    KT_SCOPED(kt_tuning) t = kt_tuning_of(task, run, err);
    kt_task_state state = KT_TASK_RUNNING;
    kt_task_begin(task, run);
    if (has_winner_to_keep(&t))
        return kt_task_end(task, run, KT_TASK_DONE, KTUNE_OK);
    ktune_status status = prepare(&t, &state);
    if (status == KTUNE_OK && state == KT_TASK_RUNNING)
        status = find_winners(&t, &state);
    if (status == KTUNE_OK && state == KT_TASK_DONE)
        status = drop_faulty_winners(&t);
    task->tried = kt_tuning_tried(&t);
    return kt_task_end(task, run, state, status);
}
