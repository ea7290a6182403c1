/* Trying configs on one problem, until the search or the budget ends. */
#include "tuner/engine/tuning.h"

#include <assert.h>
#include <math.h>

#include "base/util/clock.h"
#include "tuner/engine/priors.h"
#include "tuner/engine/recall.h"

enum {
    SMALL_DOMAIN = 128,      /* `auto` tries this many configs whatever they cost */
    SHARD_DOMAIN = 20000,    /* and this many for each shard, to be sure of the best config */
    LARGE_DOMAIN = 20000,    /* beyond this, it does not even estimate the cost of trying all */
    TRIALS_TO_ESTIMATE = 12, /* that tell it what a trial costs */
    RANDOM_BUDGET = 200,     /* a random search has no end of its own */
    TYPICAL_TRIALS = 250,    /* of a model, for the estimate of progress */
    MIN_IN_FLIGHT = 8,       /* configs that a model may have in flight, whatever the budget */
};

#define EXHAUSTIVE_S 1.0 /* what `auto` will spend on a problem to be sure of its best config */

typedef struct explorer {
    kt_tuning *t;
    kt_exploration *out;
    kt_search_setup setup;
    kt_search *search;
    size_t limit;        /* on the configs tried, reused ones too */
    bool has_budget;     /* else the search ends itself */
    size_t in_flight;    /* submitted and not collected */
    bool is_exhausted;   /* the search has no more to propose */
    kt_trials submitted; /* and not yet among the task's trials */
    double began;
    double best_us;
} explorer;

static double config_count(const explorer *e)
{
    return kt_domain_count(e->t->domain).configs;
}

static size_t tried_in_all(const explorer *e)
{
    return e->out->reused + kt_tuning_tried(e->t);
}

/* 0 for no such limit. */
static size_t trial_budget(const explorer *e)
{
    const kt_session_options *options = e->t->options;
    const size_t part = (size_t)fmin(ceil(options->budget_fraction * config_count(e)), 0x1p53);
    return part > 0 && (options->budget_trials == 0 || part < options->budget_trials)
               ? part
               : options->budget_trials;
}

/* The strategy is chosen for the whole domain, so that all shards agree on it. */
static void choose_strategy(explorer *e)
{
    const kt_session_options *options = e->t->options;
    const size_t budget = trial_budget(e);
    const bool is_untimed_shard = options->shard.count > 0 && options->budget_s == 0;
    const size_t affordable = budget > 0         ? budget
                              : is_untimed_shard ? SHARD_DOMAIN * options->shard.count
                                                 : SMALL_DOMAIN;
    e->setup.strategy = options->has_strategy                   ? options->strategy
                        : config_count(e) <= (double)affordable ? KT_STRATEGY_EXHAUSTIVE
                                                                : KT_STRATEGY_MODEL;
    e->has_budget = budget > 0 || options->budget_s > 0;
    e->limit = budget > 0                                                  ? budget
               : !e->has_budget && e->setup.strategy == KT_STRATEGY_RANDOM ? RANDOM_BUDGET
                                                                           : SIZE_MAX;
    if ((double)e->limit < config_count(e))
        e->limit = kt_shard_part(options->shard, e->limit);
}

static void note_time(explorer *e, double time_us)
{
    if (isfinite(time_us) && (e->best_us == 0 || time_us < e->best_us))
        e->best_us = time_us;
}

static void count_known_trials(explorer *e)
{
    const kt_trials *trials = &e->t->task->trials;
    for (size_t i = 0; i < trials->count; i++) {
        if (kt_domain_contains(e->t->domain, kt_trials_config(trials, i))) {
            e->out->reused += i < e->t->recalled_count;
            note_time(e, trials->times_us[i]);
        }
    }
}

/* Start a search that has observed every trial so far. */
static ktune_status open_search(explorer *e)
{
    const kt_trials *trials = &e->t->task->trials;
    const double entered = kt_session_start_computing(e->t->run->session);
    kt_search_close(e->search);
    ktune_status status = kt_search_open(&e->search, &e->setup, e->t->err);
    for (size_t i = 0; i < trials->count && status == KTUNE_OK; i++)
        if (kt_domain_contains(e->t->domain, kt_trials_config(trials, i)))
            status = kt_search_observe(e->search, kt_trials_config(trials, i), trials->times_us[i],
                                       e->t->err);
    return kt_session_end_computing(e->t->run->session, entered, status);
}

/* A config may come from outside the search, and then again from the search. */
static ktune_status submit_once(explorer *e, const kt_choice *config)
{
    kt_tuning *t = e->t;
    if (tried_in_all(e) + e->in_flight >= e->limit || kt_trials_find(&t->task->trials, config) ||
        kt_trials_find(&e->submitted, config) || !kt_domain_contains(t->domain, config))
        return KTUNE_OK;
    KT_TRY(kt_trials_put(&e->submitted, config, &(kt_result){0}, t->err));
    e->in_flight++;
    return t->backend->calls->submit(t->backend, config, t->err);
}

static bool wants_proposal(const explorer *e)
{
    const bool is_learning = e->setup.strategy == KT_STRATEGY_MODEL;
    /* A model that is far ahead of its results proposes blindly, which wastes a small budget. */
    const bool is_far_ahead = e->in_flight > e->limit / 4 && e->in_flight >= MIN_IN_FLIGHT;
    return e->search && !e->is_exhausted && !e->out->is_settled &&
           tried_in_all(e) + e->in_flight < e->limit && !(is_learning && is_far_ahead) &&
           (e->in_flight == 0 || e->t->backend->calls->needs_work(e->t->backend, is_learning));
}

/* While trials are cheap, even an unlikely gain pays for more. A range makes better use of them. */
static bool has_settled(const explorer *e)
{
    const bool is_too_soon = !e->t->options->has_strategy && !e->t->task->lies_in_range &&
                             kt_now() - e->began < e->t->backend->min_search_s;
    return !e->has_budget && !is_too_soon && kt_search_has_converged(e->search);
}

static ktune_status submit_proposals(explorer *e)
{
    while (wants_proposal(e) && !(e->out->is_settled = has_settled(e))) {
        kt_choice config[KT_MAX_PARAMS];
        bool found = false;
        const double entered = kt_session_start_computing(e->t->run->session);
        KT_TRY(kt_session_end_computing(e->t->run->session, entered,
                                        kt_search_propose(e->search, config, &found, e->t->err)));
        e->is_exhausted = !found;
        if (found)
            KT_TRY(submit_once(e, config));
    }
    return KTUNE_OK;
}

/* After a few trials, `auto` switches to trying every config if that is quick. */
static ktune_status reconsider_strategy(explorer *e)
{
    const kt_tuning *t = e->t;
    bool is_quick = false;
    if (kt_tuning_tried(t) == TRIALS_TO_ESTIMATE && !t->options->has_strategy && !e->has_budget &&
        e->setup.strategy == KT_STRATEGY_MODEL && config_count(e) <= LARGE_DOMAIN)
        KT_TRY(KT_OPTIONAL(t->backend, can_exhaust, &is_quick, t->domain, EXHAUSTIVE_S, t->err));
    if (!is_quick)
        return KTUNE_OK;
    e->setup.strategy = KT_STRATEGY_EXHAUSTIVE;
    e->is_exhausted = e->out->is_settled = false;
    return open_search(e);
}

static void report_progress(const explorer *e)
{
    const double tried = (double)tried_in_all(e);
    const double budget_s = e->t->options->budget_s;
    const bool is_open_ended = !e->has_budget && e->setup.strategy == KT_STRATEGY_MODEL;
    const double expected =
        fmin(config_count(e), is_open_ended ? fmax(TYPICAL_TRIALS, 1.2 * tried) : (double)e->limit);
    const double share =
        fmax(tried / expected, budget_s > 0 ? (kt_now() - e->began) / budget_s : 0);
    kt_run_notify(e->t->run, (kt_event){.kind = KT_EVENT_PROGRESS,
                                        .task = e->t->task,
                                        .share = fmin(share, 1),
                                        .tried = tried_in_all(e),
                                        .best_us = e->best_us});
}

static ktune_status collect_result(explorer *e)
{
    kt_tuning *t = e->t;
    kt_choice config[KT_MAX_PARAMS];
    kt_result result;
    bool found;
    KT_TRY(t->backend->calls->collect(t->backend, config, &result, &found, t->err));
    report_progress(e);
    if (!found)
        return KTUNE_OK;
    const double time_us = result.outcome == KT_OUTCOME_OK ? result.time_us : HUGE_VAL;
    kt_point point = t->task->default_point;
    assert(e->in_flight > 0);
    e->in_flight--;
    note_time(e, time_us);
    kt_choices_to_point(&point, t->space, config);
    KT_TRY(kt_tuning_record(t, &point, &result));
    kt_trials_remove(&e->submitted, config);
    if (!e->search)
        return KTUNE_OK;
    const double entered = kt_session_start_computing(e->t->run->session);
    KT_TRY(kt_session_end_computing(e->t->run->session, entered,
                                    kt_search_observe(e->search, config, time_us, t->err)));
    return reconsider_strategy(e);
}

static bool must_stop(const explorer *e)
{
    const double budget_s = e->t->options->budget_s;
    const double limit_s = e->best_us > 0 ? budget_s : kt_longest_search_s(e->t->options);
    return e->t->run->session->control.is_stopped ||
           (budget_s > 0 && kt_now() - e->began > limit_s);
}

/* The default comes first, since its time decides how carefully the others are timed. */
static ktune_status submit_known_configs(explorer *e, bool searches)
{
    const kt_tuning *t = e->t;
    const kt_task *task = t->task;
    const bool tries_former =
        task->former.exists &&
        (!searches || (kt_run_may_learn(t->run) && !task->winners[KT_TIME].exists));
    const kt_point *const points[] = {&task->default_point, &t->task->reference,
                                      &task->former.point};
    kt_choice config[KT_MAX_PARAMS];
    for (size_t i = 0; i < (tries_former ? 3U : 2U) && !kt_space_is_bare(t->space); i++)
        if (kt_choices_from_point(config, t->space, points[i]))
            KT_TRY(submit_once(e, config));
    for (size_t i = 0; i < task->retries.count; i++)
        KT_TRY(submit_once(e, kt_trials_config(&task->retries, i)));
    return KTUNE_OK;
}

static ktune_status explore(explorer *e, bool searches)
{
    kt_tuning *t = e->t;
    choose_strategy(e);
    kt_domain_set_shard(t->domain, t->options->shard);
    count_known_trials(e);
    e->out->is_settled =
        !e->has_budget && kt_run_may_learn(t->run) && kt_task_was_settled(t->task, t->run);
    const kt_job job = {.point = t->task->reference,
                        .reference = t->task->reference,
                        .kind = KT_JOB_SCREEN,
                        .best_us = e->best_us};
    KT_TRY(KT_OPTIONAL(t->backend, begin, t->domain, &job, t->err));
    KT_TRY(submit_known_configs(e, searches));
    if (searches && !e->out->is_settled) {
        if (e->setup.strategy == KT_STRATEGY_MODEL)
            KT_TRY(kt_priors_gather(&e->setup, t->run, t->task, &t->arena, t->err));
        KT_TRY(open_search(e));
    }
    KT_TRY(submit_proposals(e));
    while (e->in_flight > 0 && !must_stop(e)) {
        KT_TRY(collect_result(e));
        KT_TRY(submit_proposals(e));
    }
    const bool has_tried_all = (double)tried_in_all(e) >= config_count(e);
    e->out->is_settled = e->in_flight == 0 && (e->out->is_settled || has_tried_all);
    return KT_OPTIONAL(t->backend, cancel, t->err);
}

ktune_status kt_explore(kt_exploration *out, kt_tuning *t, bool searches)
{
    explorer e = {.t = t,
                  .out = out,
                  .setup = {.space = t->space, .domain = t->domain, .seed = t->options->seed},
                  .submitted = {.width = t->space->param_count},
                  .began = kt_now()};
    *out = (kt_exploration){0};
    const ktune_status status = explore(&e, searches);
    kt_search_close(e.search);
    kt_domain_set_shard(t->domain, (kt_shard){0});
    kt_trials_free(&e.submitted);
    return status;
}
