#include "tuner/engine/priors.h"

#include <math.h>

#include "runtime/shipped.h"
#include "tuner/engine/recall.h"

/* How far apart two sets of times are. A size that is four times another counts as 1. */
#define OTHER_STRING 1.25
#define OTHER_GPU 1.5
#define OTHER_REVISION 0.5
#define SHIPPED_WINNER 0.25

/* A possible prior. A series' trials are read only if it is among some task's nearest. */
typedef struct source {
    kt_settings problem;
    double distance; /* without the part that depends on the problem */
    const kt_series *series;
    kt_prior prior;
} source;

typedef struct collector {
    const kt_run *run;
    const kt_space *space;
    kt_arena *arena;
    source *sources;
    size_t count;
    double distance;  /* of the shipped winners being read */
    kt_trials trials; /* of the series being read */
    ktune_error *err;
} collector;

static double value_distance(const kt_value *a, const kt_value *b)
{
    if (!b || a->kind != KT_INT || b->kind != KT_INT)
        return b && kt_value_equal(a, b) ? 0 : OTHER_STRING;
    return fabs(log2((fabs((double)a->integer) + 1) / (fabs((double)b->integer) + 1))) / 2;
}

/* Where a prior at this distance would stand; KT_MAX_NEAR_PRIORS if it is too far. */
static size_t rank_of(const kt_near_priors *near, double distance)
{
    size_t rank = near->count;
    while (rank > 0 && near->distances[rank - 1] > distance)
        rank--;
    return rank;
}

void kt_priors_offer(kt_near_priors *near, kt_prior prior, double distance)
{
    const size_t rank = rank_of(near, distance);
    if (prior.count == 0 || rank == KT_MAX_NEAR_PRIORS)
        return;
    near->count += near->count < KT_MAX_NEAR_PRIORS;
    for (size_t i = near->count - 1; i > rank; i--) {
        near->items[i] = near->items[i - 1];
        near->distances[i] = near->distances[i - 1];
    }
    near->items[rank] = prior;
    near->distances[rank] = distance;
}

static ktune_status add_source(collector *c, const char *problem, source s)
{
    KT_TRY(kt_settings_parse(&s.problem, problem, c->arena, c->err));
    KT_TRY(KT_GROW(c->sources, c->count, c->arena, c->err));
    c->sources[c->count++] = s;
    return KTUNE_OK;
}

static bool is_own_problem(const kt_run *run, const char *problem)
{
    for (size_t i = 0; i < run->task_count; i++)
        if (kt_streq(run->tasks[i].key, problem))
            return true;
    return false;
}

static ktune_status list_series(collector *c)
{
    const kt_run_row *run = &c->run->row;
    kt_series *all;
    size_t count;
    KT_TRY(kt_db_list_series(c->run->db, &all, &count, c->space->name, c->arena, c->err));
    for (const kt_series *s = all; s < all + count; s++) {
        const double distance =
            (s->gpu != run->gpu ? OTHER_GPU : 0) + (s->space != run->space ? OTHER_REVISION : 0);
        const bool is_own =
            distance == 0 && s->origin == run->origin && s->verify_hash == run->verify_hash &&
            s->call_pattern == run->call_pattern && is_own_problem(c->run, s->problem);
        if (!is_own)
            KT_TRY(add_source(c, s->problem, (source){.distance = distance, .series = s}));
    }
    return KTUNE_OK;
}

static ktune_status copy_prior(kt_prior *out, kt_prior prior, const kt_space *space,
                               kt_arena *arena, ktune_error *err)
{
    const size_t width = space->param_count;
    *out = (kt_prior){0};
    if (prior.count == 0)
        return KTUNE_OK;
    out->count = prior.count;
    out->configs =
        (void *)kt_arena_copy(arena, prior.configs, prior.count * width * sizeof(kt_choice));
    out->times = (void *)kt_arena_copy(arena, prior.times, prior.count * sizeof(double));
    return out->configs && out->times ? KTUNE_OK : kt_no_memory(err);
}

static ktune_status take_winner(void *context, const kt_winner_row *winner)
{
    collector *c = context;
    kt_choice config[KT_MAX_PARAMS];
    source s = {.distance = c->distance};
    if (!kt_config_parse(config, c->space, winner->config))
        return KTUNE_OK;
    KT_TRY(
        copy_prior(&s.prior, (kt_prior){config, &winner->time_us, 1}, c->space, c->arena, c->err));
    return add_source(c, winner->problem, s);
}

static ktune_status list_shipped(collector *c)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    kt_space_row *spaces;
    kt_gpu_row *gpus;
    size_t space_count;
    size_t gpu_count;
    KT_TRY(kt_db_open_image(&db, kt_shipped_image, kt_shipped_size, c->err));
    KT_TRY(kt_db_list_spaces(db, &spaces, &space_count, c->space->name, c->arena, c->err));
    KT_TRY(kt_db_list_gpus(db, &gpus, &gpu_count, c->arena, c->err));
    for (size_t i = 0; space_count > 0 && i < gpu_count; i++) {
        const kt_winner_filter filter = {.space = spaces[0].id, .gpu = gpus[i].id};
        const bool is_same = kt_streq(gpus[i].gpu.name, c->run->backend->gpu.name);
        c->distance = SHIPPED_WINNER + (is_same ? 0 : OTHER_GPU);
        KT_TRY(kt_db_each_winner(db, &filter, take_winner, c, c->err));
    }
    return KTUNE_OK;
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    collector *c = context;
    kt_choice config[KT_MAX_PARAMS];
    if (trial->result.outcome == KT_OUTCOME_NO_MEMORY ||
        !kt_config_parse(config, c->space, trial->config))
        return KTUNE_OK;
    const kt_result brief = {.outcome = trial->result.outcome, .time_us = trial->result.time_us};
    return kt_trials_put(&c->trials, config, &brief, c->err);
}

static ktune_status read_series(collector *c, source *s)
{
    c->trials = (kt_trials){.width = c->space->param_count, .keeps_times_only = true};
    ktune_status status = kt_db_each_trial(c->run->db, s->series, take_trial, c, c->err);
    if (status == KTUNE_OK)
        status = copy_prior(&s->prior, kt_trials_prior(&c->trials), c->space, c->arena, c->err);
    kt_trials_free(&c->trials);
    s->series = NULL;
    return status;
}

static ktune_status choose_nearest(collector *c, kt_task *task)
{
    for (source *s = c->sources; s < c->sources + c->count; s++) {
        double distance = s->distance;
        for (size_t key = 0; key < c->space->key_count; key++)
            distance += value_distance(&task->default_point.slots[KT_KEY_SLOTS + key],
                                       kt_settings_find(&s->problem, c->space->keys[key].name));
        if (s->series && rank_of(&task->priors, distance) < KT_MAX_NEAR_PRIORS)
            KT_TRY(read_series(c, s));
        kt_priors_offer(&task->priors, s->prior, distance);
    }
    return KTUNE_OK;
}

ktune_status kt_priors_recall(const kt_run *run, ktune_error *err)
{
    collector c = {run, run->session->space, &run->session->arena, .err = err};
    KT_TRY(list_series(&c));
    if (run->session->options.uses_shipped)
        KT_TRY(list_shipped(&c));
    for (size_t i = 0; i < run->task_count; i++)
        if (!kt_task_was_settled(&run->tasks[i], run))
            KT_TRY(choose_nearest(&c, &run->tasks[i]));
    return KTUNE_OK;
}

ktune_status kt_priors_gather(kt_search_setup *setup, const kt_run *run, const kt_task *task,
                              kt_arena *arena, ktune_error *err)
{
    const kt_session_options *options = &run->session->options;
    const kt_space *space = run->session->space;
    kt_near_priors near = task->priors;
    for (const kt_task *other = run->tasks; other < run->tasks + run->task_count; other++) {
        double distance = 0;
        for (size_t slot = KT_KEY_SLOTS; slot < KT_KEY_SLOTS + space->key_count; slot++)
            distance +=
                value_distance(&task->default_point.slots[slot], &other->default_point.slots[slot]);
        if (other != task && !task->range) /* a sample has its range's already */
            kt_priors_offer(&near, kt_trials_prior(&other->trials), distance);
    }
    kt_prior *priors;
    KT_TRY(KT_NEW(priors, options->prior_count + near.count + 1, arena, err));
    setup->priors = priors;
    setup->prior_count = 0;
    for (size_t i = 0; i < options->prior_count; i++)
        priors[setup->prior_count++] = options->priors[i];
    /* These are copied, since another GPU may still be adding to a task's trials. */
    for (size_t i = 0; i < near.count; i++)
        KT_TRY(copy_prior(&priors[setup->prior_count++], near.items[i], space, arena, err));
    return KTUNE_OK;
}
