#include "tuner/search/priors.h"

#include <math.h>

enum {
    FEWEST_ROWS = 8, /* of an adviser */
    MOST_FITTED = 128,
    MOST_LEARNT = 256,
    SURVEY_DRAWS = 512,
    USUAL_OPENINGS = 8,
    DEEPEST_OPENING = 2000,
};

/* How much a config's score is expected to rise with its rating, both in standard deviations. */
#define FIRST_SLOPE 0.1F
#define SLOPE_VARIANCE 0.1F

#define GOOD_CORRELATION 0.7F

/* It rates a config by its speed as a share of the best: as recorded, or else as predicted. */
typedef struct kt_adviser {
    kt_history trials; /* those heard are sorted */
    kt_covariance covariance;
    kt_gp gp;
    kt_vector coefficients;
    float centre; /* of the speeds that the process learnt from */
    float spread;
    float mean; /* of the ratings over the domain */
    float deviation;
} kt_adviser;

static float speed_of(const kt_adviser *adviser, const kt_attempt *trial)
{
    return (float)(adviser->trials.heard.items[0]->time / trial->time);
}

static float rate(const kt_adviser *adviser, const kt_choice *config, const float *point)
{
    const kt_attempt *trial = kt_history_find(&adviser->trials, config);
    if (trial)
        return speed_of(adviser, trial);
    const float predicted = kt_gp_predict(&adviser->gp, &adviser->coefficients, point);
    return fminf(fmaxf(adviser->centre + adviser->spread * predicted, 0), 1);
}

/* Scale to mean 0 and variance 1, and give what they were. */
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

/* Take at most `most` trials, from all ranks but more of the fast ones. Gives how many. */
static size_t take_sample(float *points, kt_adviser *adviser, const kt_features *features,
                          size_t most)
{
    const kt_attempts *ranking = &adviser->trials.heard;
    const size_t count = ranking->count < most ? ranking->count : most;
    for (size_t i = 0; i < count; i++) {
        const kt_attempt *trial =
            ranking->items[i + (ranking->count - count) * i * i / (count * count)];
        kt_features_of(&points[i * features->guess.features], features, trial->config);
        adviser->coefficients.at[i] = speed_of(adviser, trial);
    }
    standardise(adviser->coefficients.at, count, &adviser->centre, &adviser->spread);
    return count;
}

static ktune_status learn(kt_adviser *adviser, const kt_features *features, kt_arena *arena,
                          ktune_error *err)
{
    const size_t width = features->guess.features;
    float *points;
    adviser->covariance = features->guess;
    KT_TRY(KT_NEW(points, MOST_LEARNT * width, arena, err));
    KT_TRY(kt_gp_init(&adviser->gp, &adviser->covariance, arena, err));
    size_t count = take_sample(points, adviser, features, MOST_FITTED);
    KT_TRY(kt_covariance_fit(&adviser->covariance, &features->guess, points, &adviser->coefficients,
                             count, err));
    count = take_sample(points, adviser, features, MOST_LEARNT);
    for (size_t i = 0; i < count; i++)
        kt_gp_add(&adviser->gp, &points[i * width]);
    kt_gp_solve(&adviser->gp, &adviser->coefficients);
    return KTUNE_OK;
}

static void survey(kt_adviser *adviser, const kt_features *features, const kt_domain *domain,
                   kt_random *random)
{
    float ratings[SURVEY_DRAWS];
    for (size_t i = 0; i < SURVEY_DRAWS; i++) {
        kt_choice config[KT_MAX_PARAMS];
        float point[KT_MAX_FEATURES];
        kt_domain_draw(domain, config, random);
        kt_features_of(point, features, config);
        ratings[i] = rate(adviser, config, point);
    }
    standardise(ratings, SURVEY_DRAWS, &adviser->mean, &adviser->deviation);
}

static bool is_config_of(const kt_space *space, const kt_choice *config)
{
    for (size_t i = 0; i < space->param_count; i++)
        if (config[i] >= space->params[i].values.count)
            return false;
    return true;
}

static ktune_status read_prior(kt_history *trials, const kt_prior *prior, const kt_space *space,
                               ktune_error *err)
{
    trials->width = space->param_count;
    for (size_t i = 0; i < prior->count; i++) {
        const kt_choice *config = &prior->configs[i * space->param_count];
        if (is_config_of(space, config))
            KT_TRY(kt_history_hear(trials, config, prior->times[i], err));
    }
    kt_attempts_sort(trials->heard.items, trials->heard.count);
    return KTUNE_OK;
}

static ktune_status add_adviser(kt_advice *advice, const kt_prior *prior,
                                const kt_search_setup *setup, kt_random *random, kt_arena *arena,
                                ktune_error *err)
{
    kt_adviser *adviser = &advice->advisers[advice->adviser_count++];
    const kt_attempts *ranking = &adviser->trials.heard;
    KT_TRY(read_prior(&adviser->trials, prior, setup->space, err));
    if (ranking->count < FEWEST_ROWS || isinf(ranking->items[0]->time)) {
        kt_history_free(&adviser->trials);
        adviser->trials = (kt_history){0};
        advice->adviser_count--;
        return KTUNE_OK;
    }
    KT_TRY(learn(adviser, &advice->features, arena, err));
    survey(adviser, &advice->features, setup->domain, random);
    return KTUNE_OK;
}

/* The advisers share out the trust that one would get. */
static void make_guess(kt_advice *advice)
{
    kt_covariance *guess = &advice->guess;
    *guess = advice->features.guess;
    for (size_t i = 0; i < advice->adviser_count; i++) {
        const float share = 1 / (float)advice->adviser_count;
        const float deviation = advice->advisers[i].deviation;
        guess->weights[guess->features++] = share;
        guess->slopes[guess->trends++] = share * SLOPE_VARIANCE / (deviation * deviation);
    }
}

/* Add a config of the domain unless it differs from an opening in under `apart` params. */
static bool add_opening(kt_advice *advice, const kt_search_setup *setup, const kt_choice *config,
                        size_t apart)
{
    const size_t width = setup->space->param_count;
    for (size_t i = 0; i < advice->opening_count; i++)
        if (kt_choices_distance(config, advice->openings[i], width) < apart)
            return false;
    if (advice->opening_count == KT_MAX_OPENINGS || !kt_domain_contains(setup->domain, config))
        return false;
    kt_choices_copy(advice->openings[advice->opening_count++], config, width);
    return true;
}

/* Make an illegal config legal by the smallest change to one param, if there is one. */
static void repair(kt_choice *config, const kt_search_setup *setup)
{
    enum { FURTHEST = 8 };
    for (int i = 0; i < 2 * FURTHEST; i++) {
        const int shift = i % 2 == 0 ? -(i / 2 + 1) : i / 2 + 1;
        for (size_t param = 0; param < setup->space->param_count; param++) {
            config[param] = (kt_choice)(config[param] + shift);
            if (kt_domain_contains(setup->domain, config))
                return;
            config[param] = (kt_choice)(config[param] - shift);
        }
    }
}

static void open_with_winner(kt_advice *advice, const kt_search_setup *setup, const kt_prior *prior)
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
    add_opening(advice, setup, config, 1);
}

/* The advisers take turns to name their fastest config that is unlike all named so far. */
static void open_widely(kt_advice *advice, const kt_search_setup *setup)
{
    const size_t apart = setup->space->param_count > 4 ? 3 : 2;
    size_t ranks[KT_MAX_TRENDS] = {0};
    for (size_t turn = 0; turn < USUAL_OPENINGS * advice->adviser_count; turn++) {
        const kt_attempts *ranking = kt_advice_ranking(advice, turn % advice->adviser_count);
        size_t *rank = &ranks[turn % advice->adviser_count];
        while (advice->opening_count < USUAL_OPENINGS && *rank < ranking->count &&
               *rank < DEEPEST_OPENING && isfinite(ranking->items[*rank]->time))
            if (add_opening(advice, setup, ranking->items[(*rank)++]->config, apart))
                break;
    }
}

ktune_status kt_advice_init(kt_advice *advice, const kt_search_setup *setup, kt_random *random,
                            kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_features_init(&advice->features, setup->space, arena, err));
    KT_TRY(KT_NEW(advice->advisers, KT_MAX_TRENDS, arena, err));
    for (size_t i = 0; i < setup->prior_count; i++) {
        open_with_winner(advice, setup, &setup->priors[i]);
        if (advice->adviser_count < KT_MAX_TRENDS)
            KT_TRY(add_adviser(advice, &setup->priors[i], setup, random, arena, err));
    }
    open_widely(advice, setup);
    make_guess(advice);
    return KTUNE_OK;
}

void kt_advice_free(kt_advice *advice)
{
    for (size_t i = 0; i < advice->adviser_count; i++)
        kt_history_free(&advice->advisers[i].trials);
}

void kt_advice_describe(float *point, const kt_advice *advice, const kt_choice *config)
{
    float *ratings = point + advice->features.guess.features;
    kt_features_of(point, &advice->features, config);
    for (size_t i = 0; i < advice->adviser_count; i++)
        ratings[i] = rate(&advice->advisers[i], config, point) - advice->advisers[i].mean;
}

float kt_advice_expect(const kt_advice *advice, const float *point)
{
    const float *ratings = point + advice->features.guess.features;
    float sum = 0;
    for (size_t i = 0; i < advice->adviser_count; i++)
        sum += ratings[i] / advice->advisers[i].deviation / (float)advice->adviser_count;
    return FIRST_SLOPE * sum;
}

bool kt_advice_is_borne_out(const kt_advice *advice, const float *points, const kt_vector *scores,
                            size_t count)
{
    const size_t width = advice->guess.features;
    for (size_t feature = advice->features.guess.features; feature < width && count > 0;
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

const kt_attempts *kt_advice_ranking(const kt_advice *advice, size_t adviser)
{
    return &advice->advisers[adviser].trials.heard;
}
