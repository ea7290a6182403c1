#include "tuner/search/warm_start.h"

#include <math.h>

enum {
    MIN_PRIOR_TRIALS = 8,
    MAX_FIT_POINTS = 128,
    MAX_TRAINING_POINTS = 256,
    SAMPLED_RATINGS = 512,
    USUAL_INITIAL_CONFIGS = 8,
    MAX_INITIAL_RANK = 2000,
    CACHED_RATINGS = 1 << 15,
};

/* How much a config's score is expected to rise with its rating, both in standard deviations. */
#define PRIOR_SLOPE 0.1F
#define SLOPE_VARIANCE 0.1F

#define GOOD_CORRELATION 0.7F

/* Rates a config by its speed relative to the prior's best: recorded if known, else predicted. */
typedef struct kt_prior_model {
    kt_trials trials;
    size_t *ranking; /* indexes into `trials`, the fastest first */
    kt_covariance covariance;
    kt_gp gp;
    kt_vector coefficients;
    float speed_mean; /* of the speeds that `gp` was trained on */
    float speed_deviation;
    float mean; /* of the ratings over the domain */
    float deviation;
} kt_prior_model;

/* A slot of a direct-mapped cache: the same candidates come up again and again. */
typedef struct kt_cached_ratings {
    uint64_t config; /* its hash; 0 while the slot is empty */
    float ratings[KT_MAX_TRENDS];
} kt_cached_ratings;

static float speed_of(const kt_prior_model *prior, size_t trial)
{
    return (float)(prior->trials.times_us[prior->ranking[0]] / prior->trials.times_us[trial]);
}

static float rate(const kt_prior_model *prior, const kt_choice *config, const float *point)
{
    const size_t trial = kt_trials_index(&prior->trials, config);
    if (trial < prior->trials.count)
        return speed_of(prior, trial);
    const float predicted = kt_gp_predict(&prior->gp, &prior->coefficients, point);
    return fminf(fmaxf(prior->speed_mean + prior->speed_deviation * predicted, 0), 1);
}

/* Scale to mean 0 and variance 1, and return the original mean and standard deviation. */
static void standardise(float *values, size_t count, float *mean, float *deviation)
{
    float sum = 0;
    float squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    *mean = sum / (float)count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - *mean) * (values[i] - *mean);
    *deviation = fmaxf(sqrtf(squares / (float)count), 0.01F); /* less is only timing noise */
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - *mean) / *deviation;
}

/* Sample up to `limit` trials from all ranks, favouring the fast ones. Returns how many. */
static size_t take_sample(float *points, kt_prior_model *prior, const kt_features *features,
                          size_t limit)
{
    const size_t total = prior->trials.count;
    const size_t count = total < limit ? total : limit;
    for (size_t i = 0; i < count; i++) {
        const size_t trial = prior->ranking[i + (total - count) * i * i / (count * count)];
        kt_features_of(&points[i * features->defaults.features], features,
                       kt_trials_config(&prior->trials, trial));
        prior->coefficients.at[i] = speed_of(prior, trial);
    }
    standardise(prior->coefficients.at, count, &prior->speed_mean, &prior->speed_deviation);
    return count;
}

static ktune_status train(kt_prior_model *prior, const kt_features *features, kt_arena *arena,
                          ktune_error *err)
{
    const size_t width = features->defaults.features;
    float *points;
    prior->covariance = features->defaults;
    KT_TRY(KT_NEW(points, MAX_TRAINING_POINTS * width, arena, err));
    KT_TRY(kt_gp_init(&prior->gp, &prior->covariance, arena, err));
    size_t count = take_sample(points, prior, features, MAX_FIT_POINTS);
    KT_TRY(kt_covariance_fit(&prior->covariance, &features->defaults, points, &prior->coefficients,
                             count, err));
    count = take_sample(points, prior, features, MAX_TRAINING_POINTS);
    for (size_t i = 0; i < count; i++)
        kt_gp_add(&prior->gp, &points[i * width]);
    kt_gp_solve(&prior->gp, &prior->coefficients);
    return KTUNE_OK;
}

static void sample_ratings(kt_prior_model *prior, const kt_features *features,
                           const kt_domain *domain, kt_random *random)
{
    float ratings[SAMPLED_RATINGS];
    for (size_t i = 0; i < SAMPLED_RATINGS; i++) {
        kt_choice config[KT_MAX_PARAMS];
        float point[KT_MAX_FEATURES];
        kt_domain_draw(domain, config, random);
        kt_features_of(point, features, config);
        ratings[i] = rate(prior, config, point);
    }
    standardise(ratings, SAMPLED_RATINGS, &prior->mean, &prior->deviation);
}

static ktune_status read_prior(kt_prior_model *out, const kt_prior *prior, const kt_space *space,
                               kt_arena *arena, ktune_error *err)
{
    out->trials = (kt_trials){.width = space->param_count, .keeps_times_only = true};
    KT_TRY(KT_NEW(out->ranking, prior->count, arena, err));
    for (size_t i = 0; i < prior->count; i++) {
        const kt_choice *config = &prior->configs[i * space->param_count];
        const kt_result result = {.time_us = prior->times[i] > 0 ? prior->times[i] : HUGE_VAL};
        out->ranking[i] = i;
        if (kt_choices_in_range(config, space) && !kt_trials_find(&out->trials, config))
            KT_TRY(kt_trials_put(&out->trials, config, &result, err));
    }
    kt_trials_sort(&out->trials, out->ranking, out->trials.count);
    return KTUNE_OK;
}

static ktune_status add_prior(kt_warm_start *warm, const kt_prior *given,
                              const kt_search_setup *setup, kt_random *random, kt_arena *arena,
                              ktune_error *err)
{
    kt_prior_model *prior = &warm->priors[warm->prior_count++];
    KT_TRY(read_prior(prior, given, setup->space, arena, err));
    if (prior->trials.count < MIN_PRIOR_TRIALS ||
        isinf(prior->trials.times_us[prior->ranking[0]])) {
        kt_trials_free(&prior->trials);
        prior->trials = (kt_trials){0};
        warm->prior_count--;
        return KTUNE_OK;
    }
    KT_TRY(train(prior, &warm->features, arena, err));
    sample_ratings(prior, &warm->features, setup->domain, random);
    return KTUNE_OK;
}

/* Add a feature for each prior. Together they get the weight that a single one would. */
static void set_default_covariance(kt_warm_start *warm)
{
    kt_covariance *defaults = &warm->defaults;
    *defaults = warm->features.defaults;
    for (size_t i = 0; i < warm->prior_count; i++) {
        const float share = 1 / (float)warm->prior_count;
        const float deviation = warm->priors[i].deviation;
        defaults->weights[defaults->features++] = share;
        defaults->slopes[defaults->trends++] = share * SLOPE_VARIANCE / (deviation * deviation);
    }
}

/* Add a legal config, if it differs from each earlier one in at least `min_distance` params. */
static bool add_initial(kt_warm_start *warm, const kt_search_setup *setup, const kt_choice *config,
                        size_t min_distance)
{
    const size_t width = setup->space->param_count;
    for (size_t i = 0; i < warm->initial_count; i++)
        if (kt_choices_distance(config, warm->initial[i], width) < min_distance)
            return false;
    if (warm->initial_count == KT_MAX_INITIAL_CONFIGS || !kt_domain_contains(setup->domain, config))
        return false;
    kt_choices_copy(warm->initial[warm->initial_count++], config, width);
    return true;
}

/* Make an illegal config legal by the smallest change to one param, if there is one. */
static void repair(kt_choice *config, const kt_search_setup *setup)
{
    enum { MAX_SHIFT = 8 };
    for (int i = 0; i < 2 * MAX_SHIFT; i++) {
        const int shift = i % 2 == 0 ? -(i / 2 + 1) : i / 2 + 1;
        for (size_t param = 0; param < setup->space->param_count; param++) {
            config[param] = (kt_choice)(config[param] + shift);
            if (kt_domain_contains(setup->domain, config))
                return;
            config[param] = (kt_choice)(config[param] - shift);
        }
    }
}

static void start_from_winner(kt_warm_start *warm, const kt_search_setup *setup,
                              const kt_prior *prior)
{
    const size_t width = setup->space->param_count;
    kt_choice config[KT_MAX_PARAMS] = {0};
    double best = (double)INFINITY;
    for (size_t i = 0; i < prior->count; i++) {
        if (prior->times[i] > 0 && prior->times[i] < best) {
            best = prior->times[i];
            kt_choices_copy(config, &prior->configs[i * width], width);
        }
    }
    if (isinf(best))
        return;
    if (!kt_domain_contains(setup->domain, config))
        repair(config, setup);
    add_initial(warm, setup, config, 1);
}

/* The priors take turns to add their fastest config that is far from all initial ones so far. */
static void start_from_diverse_configs(kt_warm_start *warm, const kt_search_setup *setup)
{
    const size_t min_distance = setup->space->param_count > 4 ? 3 : 2;
    size_t ranks[KT_MAX_TRENDS] = {0};
    for (size_t turn = 0; turn < USUAL_INITIAL_CONFIGS * warm->prior_count; turn++) {
        const kt_prior_model *prior = &warm->priors[turn % warm->prior_count];
        size_t *rank = &ranks[turn % warm->prior_count];
        while (warm->initial_count < USUAL_INITIAL_CONFIGS && *rank < prior->trials.count &&
               *rank < MAX_INITIAL_RANK && isfinite(prior->trials.times_us[prior->ranking[*rank]]))
            if (add_initial(warm, setup,
                            kt_trials_config(&prior->trials, prior->ranking[(*rank)++]),
                            min_distance))
                break;
    }
}

ktune_status kt_warm_start_init(kt_warm_start *warm, const kt_search_setup *setup,
                                kt_random *random, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_features_init(&warm->features, setup->space, arena, err));
    KT_TRY(KT_NEW(warm->priors, KT_MAX_TRENDS, arena, err));
    for (size_t i = 0; i < setup->prior_count; i++) {
        start_from_winner(warm, setup, &setup->priors[i]);
        if (warm->prior_count < KT_MAX_TRENDS)
            KT_TRY(add_prior(warm, &setup->priors[i], setup, random, arena, err));
    }
    start_from_diverse_configs(warm, setup);
    if (warm->prior_count > 0)
        KT_TRY(KT_NEW(warm->cache, CACHED_RATINGS, arena, err));
    set_default_covariance(warm);
    return KTUNE_OK;
}

void kt_warm_start_free(kt_warm_start *warm)
{
    for (size_t i = 0; i < warm->prior_count; i++)
        kt_trials_free(&warm->priors[i].trials);
}

void kt_warm_start_encode(float *point, const kt_warm_start *warm, const kt_choice *config)
{
    float *ratings = point + warm->features.defaults.features;
    kt_features_of(point, &warm->features, config);
    if (warm->prior_count == 0)
        return;
    const uint64_t hash = kt_choices_hash(config, warm->priors->trials.width);
    kt_cached_ratings *slot = &warm->cache[hash % CACHED_RATINGS];
    for (size_t i = 0; i < warm->prior_count; i++) {
        if (slot->config != hash || hash == 0)
            slot->ratings[i] = rate(&warm->priors[i], config, point) - warm->priors[i].mean;
        ratings[i] = slot->ratings[i];
    }
    slot->config = hash;
}

float kt_warm_start_mean(const kt_warm_start *warm, const float *point)
{
    const float *ratings = point + warm->features.defaults.features;
    float sum = 0;
    for (size_t i = 0; i < warm->prior_count; i++)
        sum += ratings[i] / warm->priors[i].deviation / (float)warm->prior_count;
    return PRIOR_SLOPE * sum;
}

bool kt_warm_start_correlates(const kt_warm_start *warm, const float *points,
                              const kt_vector *scores, size_t count)
{
    const size_t width = warm->defaults.features;
    for (size_t feature = warm->features.defaults.features; feature < width && count > 0;
         feature++) {
        kt_vector ratings = {0};
        float mean;
        float deviation;
        for (size_t i = 0; i < count; i++)
            ratings.at[i] = points[i * width + feature];
        standardise(ratings.at, count, &mean, &deviation);
        if (kt_dot(ratings.at, scores->at, count) >= GOOD_CORRELATION * (float)count)
            return true;
    }
    return false;
}

const kt_choice *kt_warm_start_ranked(const kt_warm_start *warm, size_t prior, size_t rank)
{
    const kt_prior_model *model = &warm->priors[prior];
    return rank < model->trials.count ? kt_trials_config(&model->trials, model->ranking[rank])
                                      : NULL;
}
