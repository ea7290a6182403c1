/* Trying configs on one problem, until the search or the budget ends. */
#include "tuner/engine/task.h"

#include <math.h>

#include "base/space/recipe.h"
#include "base/util/clock.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/process/child.h"
#include "tuner/process/lock.h"

enum {
    FEW_CONFIGS = 128,      /* `auto` tries this many whatever they cost */
    RANDOM_BUDGET = 200,    /* a random search has no end of its own */
    USUAL_TRIALS = 250,     /* of a model, for the progress bar */
    TRIALS_TO_JUDGE = 12,   /* that tell `auto` what a trial costs */
    LEAST_OPEN = 8,         /* configs that a model may have in hand, whatever the budget */
    MOST_TO_SURVEY = 20000, /* configs */
};

enum { SHARD_CONFIGS = 20000 }; /* what `auto` asks of each shard, to be sure of the best config */

#define CHEAP_S 1.0    /* what `auto` will spend on a problem to be sure of its best config */
#define THOROUGH_S 1.5 /* the least that it will spend where it cannot be sure */

typedef struct explorer {
    kt_tuning *tuning;
    kt_task *task;
    kt_backend *backend;
    kt_search_setup setup;
    kt_search *search;
    size_t limit;      /* on the configs tried, reused ones too */
    bool may_settle;   /* there is no budget, so the search may end itself */
    size_t open;       /* submitted and not collected */
    bool is_exhausted; /* the search has no more to propose */
    kt_trials begun;   /* the configs that this run has submitted */
    double began;
    double best_us;
    kt_arena arena;
    ktune_error *err;
} explorer;

static double config_count(const explorer *e)
{
    return kt_domain_count(e->task->domain).configs;
}

static size_t tried_in_all(const explorer *e)
{
    return e->task->reused + e->task->tried;
}

static void choose_strategy(explorer *e)
{
    const kt_tuning_options *options = &e->tuning->options;
    const bool is_open_shard = kt_tuning_is_shard(e->tuning) && options->budget_s == 0;
    const double affordable = options->budget_trials > 0 ? (double)options->budget_trials
                              : is_open_shard ? (double)(SHARD_CONFIGS * options->shard.count)
                                              : FEW_CONFIGS;
    e->setup.strategy = !options->is_auto               ? options->strategy
                        : config_count(e) <= affordable ? KT_STRATEGY_EXHAUSTIVE
                                                        : KT_STRATEGY_MODEL;
    e->may_settle = options->budget_trials == 0 && options->budget_s == 0;
    e->limit = options->budget_trials > 0                                 ? options->budget_trials
               : e->may_settle && e->setup.strategy == KT_STRATEGY_RANDOM ? RANDOM_BUDGET
                                                                          : SIZE_MAX;
}

/* The strategy is chosen for the whole, so all shards agree on it. Their limits add up to its. */
static void keep_to_share(explorer *e)
{
    const kt_shard shard = e->tuning->options.shard;
    if ((double)e->limit < config_count(e))
        e->limit = kt_shard_part(shard, e->limit);
    kt_domain_set_shard(e->task->domain, shard);
}

static void note_time(explorer *e, double time_us)
{
    if (isfinite(time_us) && (e->best_us == 0 || time_us < e->best_us))
        e->best_us = time_us;
}

static void count_reused(explorer *e, size_t recalled)
{
    const kt_trials *trials = &e->task->trials;
    for (size_t i = 0; i < recalled; i++) {
        if (kt_domain_contains(e->task->domain, kt_trials_config(trials, i))) {
            e->task->reused++;
            note_time(e, trials->times_us[i]);
        }
    }
}

/* A search has data of its own, so other GPUs need not wait while it thinks. */
static double begin_thinking(void)
{
    kt_turn_leave();
    return kt_now();
}

static ktune_status end_thinking(explorer *e, double began, ktune_status status)
{
    const double seconds = kt_now() - began;
    kt_turn_resume();
    e->tuning->searching_s += seconds;
    return status;
}

/* Start a search that knows of every trial so far. */
static ktune_status open_search(explorer *e)
{
    const kt_trials *trials = &e->task->trials;
    const double began = begin_thinking();
    kt_search_close(e->search);
    ktune_status status = kt_search_open(&e->search, &e->setup, e->err);
    for (size_t i = 0; i < trials->count && status == KTUNE_OK; i++)
        if (kt_domain_contains(e->task->domain, kt_trials_config(trials, i)))
            status = kt_search_observe(e->search, kt_trials_config(trials, i), trials->times_us[i],
                                       e->err);
    return end_thinking(e, began, status);
}

/* A config may come from outside the search, and then again from the search. */
static ktune_status submit_once(explorer *e, const kt_choice *config)
{
    if (tried_in_all(e) + e->open >= e->limit || kt_trials_find(&e->task->trials, config) ||
        kt_trials_find(&e->begun, config) || !kt_domain_contains(e->task->domain, config))
        return KTUNE_OK;
    KT_TRY(kt_trials_put(&e->begun, config, &(kt_result){0}, e->err));
    e->open++;
    return e->backend->calls->submit(e->backend, config, e->err);
}

static bool wants_more(const explorer *e)
{
    /* A model that is far ahead of its results proposes blindly, which a small budget cannot
     * afford. */
    const bool is_learning = e->setup.strategy == KT_STRATEGY_MODEL;
    return !e->is_exhausted && !e->task->is_settled && tried_in_all(e) + e->open < e->limit &&
           !(is_learning && e->open > e->limit / 4 && e->open >= LEAST_OPEN) &&
           e->backend->calls->is_hungry(e->backend, is_learning);
}

/* While trials are cheap, even an unlikely gain pays for more of them. */
static bool has_settled(const explorer *e)
{
    const bool is_hasty =
        e->tuning->options.is_auto && e->backend->lab && kt_now() - e->began < THOROUGH_S;
    return e->may_settle && !is_hasty && kt_search_is_settled(e->search);
}

static ktune_status top_up(explorer *e)
{
    while (wants_more(e)) {
        kt_choice config[KT_MAX_PARAMS];
        bool found = false;
        e->task->is_settled = has_settled(e);
        if (!e->task->is_settled) {
            const double began = begin_thinking();
            KT_TRY(end_thinking(e, began, kt_search_propose(e->search, config, &found, e->err)));
        }
        e->is_exhausted = !found;
        if (found)
            KT_TRY(submit_once(e, config));
    }
    return KTUNE_OK;
}

typedef struct survey {
    kt_map recipes;
    kt_map programs; /* that are yet to be compiled */
} survey;

static ktune_status survey_config(explorer *e, survey *s, const kt_choice *config,
                                  kt_arena *scratch)
{
    const kt_space *space = e->tuning->space;
    kt_point point = e->task->baseline;
    kt_recipe recipe;
    kt_choices_to_point(&point, space, config);
    KT_TRY(kt_recipe_make(&recipe, space, &space->launch, &point, scratch, e->err));
    if (!kt_pool_knows(kt_lab_pool(e->backend->lab), &recipe.program))
        KT_TRY(kt_map_put(&s->programs, recipe.program.key, s, e->err));
    return kt_map_put(&s->recipes, kt_recipe_hash(&recipe), s, e->err);
}

/* Configs that launch alike are measured once, so trying all may cost far less than it seems. */
static ktune_status is_cheap_to_exhaust(explorer *e, bool *out)
{
    const kt_lab_tally tally = kt_lab_count(e->backend->lab);
    kt_choice config[KT_MAX_PARAMS];
    survey s = {0};
    ktune_status status = KTUNE_OK;
    *out = true;
    for (bool has_next = kt_domain_first(e->task->domain, config);
         has_next && *out && status == KTUNE_OK;
         has_next = kt_domain_next(e->task->domain, config)) {
        kt_arena scratch = {0};
        status = survey_config(e, &s, config, &scratch);
        kt_arena_free(&scratch);
        *out = (double)s.recipes.count * tally.typical_s <= CHEAP_S &&
               (double)s.programs.count * tally.per_program_s <= CHEAP_S;
    }
    kt_map_free(&s.recipes);
    kt_map_free(&s.programs);
    return status;
}

static ktune_status reconsider_strategy(explorer *e)
{
    bool is_cheap;
    if (e->task->tried != TRIALS_TO_JUDGE || !e->tuning->options.is_auto || !e->may_settle ||
        e->setup.strategy != KT_STRATEGY_MODEL || !e->backend->lab ||
        config_count(e) > MOST_TO_SURVEY)
        return KTUNE_OK;
    KT_TRY(is_cheap_to_exhaust(e, &is_cheap));
    if (!is_cheap)
        return KTUNE_OK;
    e->setup.strategy = KT_STRATEGY_EXHAUSTIVE;
    e->is_exhausted = e->task->is_settled = false;
    return open_search(e);
}

static void show_progress(const explorer *e)
{
    const double tried = (double)tried_in_all(e);
    const double budget_s = e->tuning->options.budget_s;
    const bool is_open_ended = e->may_settle && e->setup.strategy == KT_STRATEGY_MODEL;
    const double expected =
        fmin(config_count(e), is_open_ended ? fmax(USUAL_TRIALS, 1.2 * tried) : (double)e->limit);
    const double share =
        fmax(tried / expected, budget_s > 0 ? (kt_now() - e->began) / budget_s : 0);
    if (e->best_us > 0)
        kt_progress_draw(e->tuning->progress, share, "%s: %.0f tried, best %.2f us", e->task->label,
                         tried, e->best_us);
    else
        kt_progress_draw(e->tuning->progress, share, "%s: %.0f tried", e->task->label, tried);
}

static ktune_status take_result(explorer *e)
{
    kt_choice config[KT_MAX_PARAMS];
    kt_result result;
    bool found;
    KT_TRY(e->backend->calls->collect(e->backend, config, &result, &found, e->err));
    if (kt_progress_is_due(e->tuning->progress))
        show_progress(e);
    if (!found)
        return KTUNE_OK;
    const double time_us = result.outcome == KT_OUTCOME_OK ? result.time_us : HUGE_VAL;
    e->open--;
    e->task->tried++;
    note_time(e, time_us);
    KT_TRY(kt_task_record(e->tuning, e->task, config, &result, e->err));
    const double began = begin_thinking();
    KT_TRY(end_thinking(e, began, kt_search_observe(e->search, config, time_us, e->err)));
    return reconsider_strategy(e);
}

/* Even the shortest budget of time lets one config pass, if any can. */
static bool must_stop(const explorer *e)
{
    const double budget_s = e->tuning->options.budget_s;
    const double overrun = e->best_us > 0 ? 0 : budget_s + 30;
    return kt_is_interrupted() || (budget_s > 0 && kt_now() - e->began > budget_s + overrun);
}

/* The default comes first, for the others to be raced against. */
static ktune_status submit_openers(explorer *e)
{
    const kt_trials *retries = &e->task->retries;
    kt_choice config[KT_MAX_PARAMS];
    const kt_point *const firsts[] = {&e->task->baseline, &e->task->witness};
    for (size_t i = 0; i < KT_COUNT(firsts) && !kt_space_is_bare(e->tuning->space); i++)
        if (kt_choices_from_point(config, e->tuning->space, firsts[i]))
            KT_TRY(submit_once(e, config));
    for (size_t i = 0; i < retries->count && e->backend->lab; i++)
        KT_TRY(submit_once(e, kt_trials_config(retries, i)));
    return KTUNE_OK;
}

static ktune_status explore(explorer *e)
{
    kt_task *task = e->task;
    const size_t recalled = task->trials.count;
    KT_TRY(kt_witness_find(e->tuning, task, e->err));
    choose_strategy(e);
    keep_to_share(e);
    count_reused(e, recalled);
    task->is_settled = e->may_settle && kt_task_was_settled(e->tuning, task) &&
                       (e->tuning->options.is_auto || e->setup.strategy == KT_STRATEGY_MODEL);
    KT_TRY(e->backend->calls->begin(e->backend, &task->witness, e->best_us, e->err));
    KT_TRY(submit_openers(e));
    if (task->is_settled && e->open == 0)
        return KTUNE_OK;
    KT_TRY(kt_priors_gather(&e->setup, e->tuning, task, &e->arena, e->err));
    KT_TRY(open_search(e));
    KT_TRY(top_up(e));
    while (e->open > 0 && !must_stop(e)) {
        KT_TRY(take_result(e));
        KT_TRY(top_up(e));
    }
    task->is_settled =
        e->open == 0 && (task->is_settled || (double)tried_in_all(e) >= config_count(e));
    return e->backend->calls->cancel(e->backend, e->err);
}

ktune_status kt_explore(kt_tuning *tuning, kt_task *task, ktune_error *err)
{
    explorer e = {
        .tuning = tuning,
        .task = task,
        .backend = tuning->backend,
        .setup = {.space = tuning->space, .domain = task->domain, .seed = tuning->options.seed},
        .begun = {.width = tuning->space->param_count},
        .began = kt_now(),
        .err = err,
    };
    const ktune_status status = explore(&e);
    kt_search_close(e.search);
    kt_domain_set_shard(task->domain, (kt_shard){0});
    kt_trials_free(&e.begun);
    kt_arena_free(&e.arena);
    return status;
}
