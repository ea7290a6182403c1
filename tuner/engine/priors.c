/* What is known of other problems, GPUs and revisions, and may advise a search. */
#include "tuner/engine/task.h"

#include <math.h>

#include "runtime/shipped.h"

/* How far apart two sets of times are. A size that is four times another counts as 1. */
#define OTHER_WORD 1.25
#define OTHER_GPU 1.5
#define OTHER_REVISION 0.5
#define LONE_WINNER 0.25

/* Times that were taken somewhere. A series' trials are read only if some task wants them. */
typedef struct source {
    kt_settings problem;
    double distance; /* apart from the problem's */
    const kt_series *series;
    kt_prior prior;
} source;

typedef struct library {
    kt_tuning *tuning;
    source *sources;
    size_t count;
    double distance;  /* of the shipped winners being read */
    kt_trials trials; /* of the series being read */
    ktune_error *err;
} library;

static double value_distance(const kt_value *a, const kt_value *b)
{
    if (!b || a->kind != KT_INT || b->kind != KT_INT)
        return b && kt_value_equal(a, b) ? 0 : OTHER_WORD;
    return fabs(log2((fabs((double)a->integer) + 1) / (fabs((double)b->integer) + 1))) / 2;
}

/* Keep the lesson if it is among the nearest, and say so. */
static bool offer(kt_lessons *lessons, kt_lesson lesson)
{
    size_t at = lessons->count;
    if (at == KT_MAX_LESSONS && lessons->items[--at].distance <= lesson.distance)
        return false;
    lessons->count = at + 1;
    for (; at > 0 && lessons->items[at - 1].distance > lesson.distance; at--)
        lessons->items[at] = lessons->items[at - 1];
    lessons->items[at] = lesson;
    return true;
}

static ktune_status add_source(library *l, const char *problem, source s)
{
    kt_arena *arena = &l->tuning->arena;
    KT_TRY(kt_settings_parse(&s.problem, problem, arena, l->err));
    KT_TRY(KT_GROW(l->sources, l->count, arena, l->err));
    l->sources[l->count++] = s;
    return KTUNE_OK;
}

static bool is_own_problem(const kt_tuning *tuning, const char *problem)
{
    for (size_t i = 0; i < tuning->task_count; i++)
        if (kt_streq(tuning->tasks[i].key, problem))
            return true;
    return false;
}

static ktune_status list_series(library *l, kt_db *db, const kt_run_row *run)
{
    kt_series *all;
    size_t count;
    KT_TRY(kt_db_list_series(db, &all, &count, l->tuning->space->name, &l->tuning->arena, l->err));
    for (const kt_series *s = all; s < all + count; s++) {
        const double distance =
            (s->gpu != run->gpu ? OTHER_GPU : 0) + (s->space != run->space ? OTHER_REVISION : 0);
        const bool is_own = distance == 0 && s->origin == run->origin &&
                            s->verify_hash == run->verify_hash &&
                            is_own_problem(l->tuning, s->problem);
        if (!is_own)
            KT_TRY(add_source(l, s->problem, (source){.distance = distance, .series = s}));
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
    library *l = context;
    kt_choice config[KT_MAX_PARAMS];
    source s = {.distance = l->distance};
    if (!kt_config_parse(config, l->tuning->space, winner->config))
        return KTUNE_OK;
    KT_TRY(copy_prior(&s.prior, (kt_prior){config, &winner->time_us, 1}, l->tuning->space,
                      &l->tuning->arena, l->err));
    return add_source(l, winner->problem, s);
}

static ktune_status list_winners(library *l, kt_db *db)
{
    kt_arena *arena = &l->tuning->arena;
    kt_space_row *spaces;
    kt_gpu_row *gpus;
    size_t space_count;
    size_t gpu_count;
    KT_TRY(kt_db_list_spaces(db, &spaces, &space_count, l->tuning->space->name, arena, l->err));
    KT_TRY(kt_db_list_gpus(db, &gpus, &gpu_count, arena, l->err));
    for (size_t i = 0; space_count > 0 && i < gpu_count; i++) {
        const kt_winner_filter filter = {.space = spaces[0].id, .gpu = gpus[i].id};
        const bool is_same = kt_streq(gpus[i].gpu.name, l->tuning->backend->gpu.name);
        l->distance = LONE_WINNER + (is_same ? 0 : OTHER_GPU);
        KT_TRY(kt_db_each_winner(db, &filter, take_winner, l, l->err));
    }
    return KTUNE_OK;
}

static ktune_status list_shipped(library *l)
{
    kt_db *shipped;
    KT_TRY(kt_db_open_image(&shipped, kt_shipped_image, kt_shipped_size, l->err));
    const ktune_status status = list_winners(l, shipped);
    kt_db_close(shipped);
    return status;
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    library *l = context;
    kt_choice config[KT_MAX_PARAMS];
    if (trial->result.outcome == KT_OUTCOME_NO_MEMORY ||
        !kt_config_parse(config, l->tuning->space, trial->config))
        return KTUNE_OK;
    const kt_result brief = {.outcome = trial->result.outcome, .time_us = trial->result.time_us};
    return kt_trials_put(&l->trials, config, &brief, l->err);
}

static ktune_status read_series(library *l, kt_db *db, source *s)
{
    l->trials = (kt_trials){.width = l->tuning->space->param_count};
    ktune_status status = kt_db_each_trial(db, s->series, take_trial, l, l->err);
    if (status == KTUNE_OK)
        status = copy_prior(&s->prior, kt_trials_prior(&l->trials), l->tuning->space,
                            &l->tuning->arena, l->err);
    kt_trials_free(&l->trials);
    s->series = NULL;
    return status;
}

static ktune_status choose_lessons(library *l, kt_db *db, kt_task *task)
{
    const kt_space *space = l->tuning->space;
    for (source *s = l->sources; s < l->sources + l->count; s++) {
        kt_lesson lesson = {.distance = s->distance};
        for (size_t key = 0; key < space->key_count; key++)
            lesson.distance += value_distance(&task->baseline.slots[KT_KEY_SLOTS + key],
                                              kt_settings_find(&s->problem, space->keys[key].name));
        kt_lessons with_it = task->lessons;
        if (s->series && offer(&with_it, lesson))
            KT_TRY(read_series(l, db, s));
        lesson.prior = s->prior;
        if (lesson.prior.count > 0)
            offer(&task->lessons, lesson);
    }
    return KTUNE_OK;
}

ktune_status kt_lessons_recall(kt_tuning *tuning, kt_db *db, const kt_run_row *run,
                               ktune_error *err)
{
    library l = {.tuning = tuning, .err = err};
    KT_TRY(list_series(&l, db, run));
    if (tuning->options.uses_shipped)
        KT_TRY(list_shipped(&l));
    for (size_t i = 0; i < tuning->task_count; i++)
        if (!kt_task_was_settled(tuning, &tuning->tasks[i]))
            KT_TRY(choose_lessons(&l, db, &tuning->tasks[i]));
    return KTUNE_OK;
}

ktune_status kt_priors_gather(kt_search_setup *setup, const kt_tuning *tuning, const kt_task *task,
                              kt_arena *arena, ktune_error *err)
{
    kt_lessons lessons = task->lessons;
    for (const kt_task *other = tuning->tasks; other < tuning->tasks + tuning->task_count;
         other++) {
        kt_lesson lesson = {.prior = kt_trials_prior(&other->trials)};
        for (size_t slot = KT_KEY_SLOTS; slot < KT_KEY_SLOTS + tuning->space->key_count; slot++)
            lesson.distance +=
                value_distance(&task->baseline.slots[slot], &other->baseline.slots[slot]);
        if (other != task && lesson.prior.count > 0)
            offer(&lessons, lesson);
    }
    kt_prior *priors;
    KT_TRY(KT_NEW(priors, tuning->options.prior_count + KT_MAX_LESSONS, arena, err));
    setup->priors = priors;
    setup->prior_count = 0;
    for (size_t i = 0; i < tuning->options.prior_count; i++)
        priors[setup->prior_count++] = tuning->options.priors[i];
    /* These are copied, since another GPU may still be at work on such a task. */
    for (size_t i = 0; i < lessons.count; i++)
        KT_TRY(copy_prior(&priors[setup->prior_count++], lessons.items[i].prior, tuning->space,
                          arena, err));
    return KTUNE_OK;
}
