#include "tuner/search/model.h"

#include <assert.h>
#include <math.h>

#include "tuner/search/shortlist.h"

enum {
    MAX_TRAINING_POINTS = 256, /* results that a rebuilt process starts from */
    MAX_PENDING_POINTS = 96,
    MAX_FIT_POINTS = 160,
    MAX_REBUILD_INTERVAL = 48, /* in trials */
    LOCAL_CENTRES = 5,         /* the neighbours of this many of the best results are shortlisted */
    LOCAL_INTERVAL = 4,        /* with priors, every fourth proposal is a neighbour of the best */
    RANDOM_START = 8,          /* without priors, proposals are random until this many results */
};

/* Early stopping, in trials. Resumed ones may be another strategy's, so the model adds a few. */
enum { MIN_PROPOSALS = 16 };
enum { MIN_PATIENCE = 60, USUAL_PATIENCE = 200, PATIENCE_IF_ALL_FAIL = 500 };

#define MIN_IMPROVEMENT 1.02 /* a smaller one may be timing noise */

/* A Gaussian process, and the trial that each of its points stands for. */
typedef struct trial_gp {
    kt_gp gp;
    size_t trials[KT_GP_MAX_POINTS];
} trial_gp;

struct kt_model {
    kt_arena *arena;
    kt_random *random;
    const kt_trials *trials;
    size_t *observed; /* the trials that have results, in the order of those */
    size_t observed_count;
    size_t *results_before; /* for each trial, `observed_count` when it was proposed or resumed */
    size_t trial_count;
    size_t proposal_count;

    kt_warm_start warm;
    size_t initial_used;
    bool priors_correlate; /* with the results, as of the last pick */
    kt_shortlist *shortlist;
    kt_covariance covariance;
    trial_gp results;      /* gives the predicted mean */
    trial_gp with_pending; /* has the pending trials too, and gives the predicted variance */

    size_t observed_added; /* how far the processes have caught up with `observed` */
    size_t trials_added;   /* and with `trials` */
    size_t next_fit;       /* a value of `observed_count` */
    size_t next_rebuild;   /* a value of `trial_count` */
};

ktune_status kt_model_open(kt_model **out, const kt_search_setup *setup, const kt_trials *trials,
                           kt_random *random, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_NEW(*out, 1, arena, err));
    kt_model *model = *out;
    *model =
        (kt_model){.arena = arena, .random = random, .trials = trials, .next_fit = RANDOM_START};
    KT_TRY(kt_warm_start_init(&model->warm, setup, random, arena, err));
    model->covariance = model->warm.defaults;
    KT_TRY(kt_gp_init(&model->results.gp, &model->covariance, arena, err));
    KT_TRY(kt_gp_init(&model->with_pending.gp, &model->covariance, arena, err));
    return kt_shortlist_open(&model->shortlist, setup, &model->warm, trials, arena, err);
}

void kt_model_close(kt_model *model)
{
    if (model)
        kt_warm_start_free(&model->warm);
}

static bool is_pending(const kt_model *model, size_t trial)
{
    return model->trials->times_us[trial] == 0;
}

ktune_status kt_model_record(kt_model *model, size_t trial, ktune_error *err)
{
    if (trial == model->trial_count) {
        KT_TRY(KT_GROW(model->results_before, model->trial_count, model->arena, err));
        model->results_before[model->trial_count++] = model->observed_count;
        model->proposal_count += is_pending(model, trial);
    }
    assert(model->trial_count == model->trials->count);
    if (is_pending(model, trial))
        return KTUNE_OK;
    KT_TRY(KT_GROW(model->observed, model->observed_count, model->arena, err));
    model->observed[model->observed_count++] = trial;
    return KTUNE_OK;
}

/*
 * Times have heavy tails and failures have no time, so the process learns ranks instead. Each rank
 * becomes its quantile of the normal distribution (Tukey's approximation); faster scores higher.
 */
static void score(kt_vector *out, const double *times, const size_t *trials, size_t count)
{
    *out = (kt_vector){0};
    float mean = 0;
    float squares = 0;
    for (size_t i = 0; i < count; i++) {
        size_t twice_rank = 0; /* ties get their mean rank */
        for (size_t j = 0; j < count; j++)
            twice_rank += (size_t)(times[trials[j]] > times[trials[i]]) +
                          (times[trials[j]] >= times[trials[i]]);
        const float share = (float)twice_rank / (float)(2 * count);
        out->at[i] = 4.91F * (powf(share, 0.14F) - powf(1 - share, 0.14F));
        mean += out->at[i] / (float)count;
    }
    for (size_t i = 0; i < count; i++)
        squares += (out->at[i] - mean) * (out->at[i] - mean);
    for (size_t i = 0; i < count; i++)
        out->at[i] = (out->at[i] - mean) / sqrtf(squares / (float)count + 1e-6F);
}

/* The process models only the residual: the part of a score that the priors do not predict. */
static void subtract_prior_mean(kt_vector *scores, const kt_model *model, const float *points,
                                size_t count)
{
    for (size_t i = 0; i < count; i++)
        scores->at[i] -= kt_warm_start_mean(&model->warm, &points[i * model->covariance.features]);
}

static void add_trial(trial_gp *to, const kt_model *model, size_t trial)
{
    float point[KT_MAX_FEATURES];
    kt_warm_start_encode(point, &model->warm, kt_trials_config(model->trials, trial));
    kt_gp_add(&to->gp, point);
    to->trials[to->gp.count - 1] = trial;
}

static void swap(size_t *a, size_t *b)
{
    const size_t first = *a;
    *a = *b;
    *b = first;
}

/*
 * Choose up to `limit` results to train on, and return how many: a third are the fastest, a third
 * the latest, and the rest are random. `out` needs room for all results, and starts with the best.
 */
static size_t select_results(size_t *out, const kt_model *model, size_t limit)
{
    const size_t total = model->observed_count;
    for (size_t i = 0; i < total; i++)
        out[i] = model->observed[i];
    kt_trials_sort(model->trials, out, total);
    if (total <= limit)
        return total;
    size_t count = limit / 3;
    for (size_t i = count; i < total; i++)
        if (out[i] + limit / 3 >= model->trial_count)
            swap(&out[i], &out[count++]);
    for (; count < limit; count++)
        swap(&out[count + kt_random_below(model->random, total - count)], &out[count]);
    return count;
}

static ktune_status fit(kt_model *model, size_t *selected, kt_arena *scratch, ktune_error *err)
{
    const size_t count = select_results(selected, model, MAX_FIT_POINTS);
    kt_vector scores;
    float *points;
    KT_TRY(KT_NEW(points, count * model->covariance.features, scratch, err));
    for (size_t i = 0; i < count; i++)
        kt_warm_start_encode(&points[i * model->covariance.features], &model->warm,
                             kt_trials_config(model->trials, selected[i]));
    score(&scores, model->trials->times_us, selected, count);
    subtract_prior_mean(&scores, model, points, count);
    model->next_fit = model->observed_count + 2 * model->observed_count / 5;
    return kt_covariance_fit(&model->covariance, &model->warm.defaults, points, &scores, count,
                             err);
}

/* Rebuild both processes from a bounded number of trials, and refill the shortlist. */
static ktune_status rebuild(kt_model *model, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    size_t *selected;
    KT_TRY(KT_NEW(selected, model->observed_count, &scratch, err));
    if (model->observed_count >= model->next_fit)
        KT_TRY(fit(model, selected, &scratch, err));
    const size_t count = select_results(selected, model, MAX_TRAINING_POINTS);
    trial_gp *with_pending = &model->with_pending;
    model->results.gp.count = 0;
    for (size_t i = 0; i < count; i++) {
        add_trial(&model->results, model, selected[i]);
        with_pending->trials[i] = selected[i];
    }
    kt_gp_copy(&with_pending->gp, &model->results.gp);
    for (size_t i = model->trial_count;
         i-- > 0 && with_pending->gp.count < count + MAX_PENDING_POINTS;)
        if (is_pending(model, i))
            add_trial(with_pending, model, i);

    model->observed_added = model->observed_count;
    model->trials_added = model->trial_count;
    const size_t interval = model->trial_count < 40 ? 4 : model->trial_count / 10;
    model->next_rebuild =
        model->trial_count + (interval < MAX_REBUILD_INTERVAL ? interval : MAX_REBUILD_INTERVAL);
    return kt_shortlist_refill(model->shortlist, selected,
                               count < LOCAL_CENTRES ? count : LOCAL_CENTRES, model->random, err);
}

/* The trial's point in the process, or the number of points if it has none. */
static size_t find_point(const trial_gp *process, size_t trial)
{
    size_t i = 0;
    while (i < process->gp.count && process->trials[i] != trial)
        i++;
    return i;
}

/* Add new trials and results to the processes. Returns false if they must be rebuilt instead. */
static bool update(kt_model *model)
{
    const double *times = model->trials->times_us;
    trial_gp *results = &model->results;
    if (model->trial_count >= model->next_rebuild || model->observed_count >= model->next_fit)
        return false;
    for (; model->trials_added < model->trial_count; model->trials_added++)
        add_trial(&model->with_pending, model, model->trials_added);
    for (; model->observed_added < model->observed_count; model->observed_added++) {
        const size_t trial = model->observed[model->observed_added];
        const bool is_new_best =
            results->gp.count == 0 || times[trial] < 0.99 * times[results->trials[0]];
        if (is_new_best || find_point(&model->with_pending, trial) == model->with_pending.gp.count)
            return false;
        add_trial(results, model, trial);
    }
    return true;
}

static void rate_shortlist(kt_model *model)
{
    const trial_gp *results = &model->results;
    const trial_gp *with_pending = &model->with_pending;
    kt_vector scores;
    kt_vector coefficients = {0};
    float best = 0;
    score(&scores, model->trials->times_us, results->trials, results->gp.count);
    model->priors_correlate =
        kt_warm_start_correlates(&model->warm, results->gp.points, &scores, results->gp.count);
    for (size_t i = 0; i < results->gp.count; i++)
        best = fmaxf(best, scores.at[i]);
    subtract_prior_mean(&scores, model, results->gp.points, results->gp.count);
    kt_gp_solve(&results->gp, &scores);
    for (size_t i = 0; i < results->gp.count; i++)
        coefficients.at[find_point(with_pending, results->trials[i])] = scores.at[i];
    /* Assume that pending trials score as predicted, or configs like them would be proposed too. */
    for (size_t i = 0; i < with_pending->gp.count; i++) {
        const float *point = &with_pending->gp.points[i * model->covariance.features];
        if (is_pending(model, with_pending->trials[i]))
            best = fmaxf(best, kt_warm_start_mean(&model->warm, point) +
                                   kt_gp_predict(&results->gp, &scores, point));
    }
    kt_shortlist_rate(model->shortlist, &with_pending->gp, &coefficients, best);
}

/*
 * Priors quickly lead to a good config, but they underrate the changes that help on this problem
 * and did not help on theirs. So some proposals are neighbours of the best config regardless.
 */
static const kt_choice *pick_from_shortlist(const kt_model *model)
{
    const kt_choice *neighbour = NULL;
    if (model->warm.prior_count > 0 && model->results.gp.count > 0 &&
        model->trial_count % LOCAL_INTERVAL == 0)
        neighbour = kt_shortlist_best(model->shortlist,
                                      kt_trials_config(model->trials, model->results.trials[0]));
    return neighbour ? neighbour : kt_shortlist_best(model->shortlist, NULL);
}

static const kt_choice *pick_initial(kt_model *model)
{
    while (model->initial_used < model->warm.initial_count) {
        const kt_choice *config = model->warm.initial[model->initial_used++];
        if (!kt_trials_find(model->trials, config))
            return config;
    }
    return NULL;
}

ktune_status kt_model_pick(kt_model *model, kt_choice *out, bool *found, ktune_error *err)
{
    const kt_choice *picked = pick_initial(model);
    if (!picked && (model->observed_count >= RANDOM_START || model->warm.prior_count > 0)) {
        if (!update(model))
            KT_TRY(rebuild(model, err));
        rate_shortlist(model);
        picked = pick_from_shortlist(model);
    }
    *found = picked != NULL;
    if (picked)
        kt_choices_copy(out, picked, model->trials->width);
    return KTUNE_OK;
}

/* The position in `observed` of the first result within MIN_IMPROVEMENT of the best, if any. */
static size_t find_last_improvement(const kt_model *model)
{
    const double *times = model->trials->times_us;
    double best = HUGE_VAL;
    size_t at = 0;
    for (size_t i = 0; i < model->observed_count; i++)
        best = fmin(best, times[model->observed[i]]);
    while (at < model->observed_count && times[model->observed[at]] >= MIN_IMPROVEMENT * best)
        at++;
    return at;
}

bool kt_model_has_converged(const kt_model *model)
{
    const size_t improved_at = find_last_improvement(model);
    if (improved_at == model->observed_count)
        return model->observed_count >= PATIENCE_IF_ALL_FAIL;
    if (model->proposal_count < MIN_PROPOSALS)
        return false;

    /* Count only the configs that were proposed once that improvement was known. */
    size_t attempts = 0;
    for (size_t i = improved_at; i < model->observed_count; i++)
        attempts += model->results_before[model->observed[i]] > improved_at;

    /* The more results it took to find the improvement, the less the priors are trusted. */
    const size_t needed = model->results_before[model->observed[improved_at]];
    return attempts >= USUAL_PATIENCE ||
           (model->priors_correlate && attempts >= MIN_PATIENCE + 2 * needed);
}
