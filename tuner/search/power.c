#include "tuner/search/power.h"

#include <math.h>

#include "tuner/search/features.h"

/* The process works in units of this: the usual difference in log power between two configs. */
#define POWER_DEVIATION 0.12
#define NOISE_DEVIATION 0.015 /* of one measurement, with the GPU's drift */
#define CONFIDENCE 2.0        /* in standard deviations */
#define LEAST_GAIN 0.01       /* in log cost, that is worth a measurement */
#define MOST_SLOWDOWN 2.5     /* an idle GPU draws too much for a slower config to save energy */

typedef struct model {
    const kt_power_candidates *candidates;
    kt_features features;
    kt_covariance covariance;
    kt_gp gp;
    kt_vector coefficients;
    double fastest_us;
    double offset;     /* the log power of the first point */
    double least_cost; /* as a logarithm */
} model;

static const kt_result *result_of(const model *m, size_t trial)
{
    return &m->candidates->trials->results[trial];
}

/* The logarithm of what the trial would cost at 1 W. */
static double time_term(const model *m, size_t trial)
{
    return (m->candidates->objective == KT_EDP ? 2 : 1) * log(result_of(m, trial)->time_us);
}

/* The last feature is a trend, since slower configs tend to draw less. */
static void encode(float *out, const model *m, size_t trial)
{
    kt_features_of(out, &m->features, kt_trials_config(m->candidates->trials, trial));
    out[m->covariance.features - 1] = (float)log(result_of(m, trial)->time_us / m->fastest_us);
}

static ktune_status open_model(model *m, kt_arena *arena, ktune_error *err)
{
    KT_TRY(kt_features_init(&m->features, m->candidates->space, arena, err));
    m->covariance = m->features.defaults;
    m->covariance.features++;
    m->covariance.trends = 1;
    m->covariance.slopes[0] = (float)pow(0.5 / POWER_DEVIATION, 2); /* 0 is no saving, and -1 all */
    m->covariance.noise = (float)pow(NOISE_DEVIATION / POWER_DEVIATION, 2);
    return kt_gp_init(&m->gp, &m->covariance, arena, err);
}

/* "Power" is what the short trial's time leaves of the cost, so it includes any throttling. */
static void train(model *m)
{
    const kt_power_candidates *c = m->candidates;
    for (const size_t *trial = c->indexes; trial < c->indexes + c->count; trial++) {
        const double cost = kt_result_cost(result_of(m, *trial), c->objective);
        float point[KT_MAX_FEATURES];
        if (cost <= 0 || m->gp.count == KT_GP_MAX_POINTS)
            continue;
        const double power = log(cost) - time_term(m, *trial);
        m->offset = m->gp.count == 0 ? power : m->offset;
        m->least_cost = fmin(m->least_cost, log(cost));
        m->coefficients.at[m->gp.count] = (float)((power - m->offset) / POWER_DEVIATION);
        encode(point, m, *trial);
        kt_gp_add(&m->gp, point);
    }
    kt_gp_solve(&m->gp, &m->coefficients);
}

/* The lower confidence bound of the trial's log cost. */
static double bound_cost(const model *m, size_t trial)
{
    float point[KT_MAX_FEATURES];
    encode(point, m, trial);
    const double mean = (double)kt_gp_predict(&m->gp, &m->coefficients, point);
    const double deviation = sqrt((double)kt_gp_variance(&m->gp, point));
    return time_term(m, trial) + m->offset + POWER_DEVIATION * (mean - CONFIDENCE * deviation);
}

ktune_status kt_power_propose(size_t *out, const kt_power_candidates *candidates, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const kt_trials *trials = candidates->trials;
    model m = {candidates, .fastest_us = HUGE_VAL, .least_cost = HUGE_VAL};
    for (size_t i = 0; i < candidates->count; i++)
        m.fastest_us = fmin(m.fastest_us, trials->times_us[candidates->indexes[i]]);
    KT_TRY(open_model(&m, &arena, err));
    train(&m);
    double lowest = m.least_cost - LEAST_GAIN;
    *out = trials->count;
    for (size_t i = 0; i < candidates->count; i++) {
        const size_t trial = candidates->indexes[i];
        const kt_result *result = result_of(&m, trial);
        if (result->outcome != KT_OUTCOME_OK || result->sustained.energy_uj > 0 ||
            result->time_us > MOST_SLOWDOWN * m.fastest_us)
            continue;
        const double bound = bound_cost(&m, trial);
        if (bound < lowest) {
            lowest = bound;
            *out = trial;
        }
    }
    return KTUNE_OK;
}
