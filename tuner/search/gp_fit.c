/*
 * Fitting the hyperparameters: Adam maximises the marginal likelihood over their logarithms, each
 * with a normal prior (Rasmussen and Williams, "Gaussian Processes for Machine Learning", 5.4).
 */
#include "tuner/search/gp.h"

#include <math.h>

enum { STEPS = 15 };

/* Below this, single precision could not factor the covariances. */
static const float min_noise = 1e-3F;

typedef struct fit {
    kt_gp gp;
    const float *points;
    const kt_vector *values;
    size_t count;
    kt_vector coefficients;
    kt_vector *inverse; /* the columns of L's inverse */
} fit;

static void factorise(fit *f)
{
    f->gp.count = 0;
    for (size_t i = 0; i < f->count; i++)
        kt_gp_add(&f->gp, &f->points[i * f->gp.covariance->features]);
    f->coefficients = *f->values;
    kt_gp_solve(&f->gp, &f->coefficients);
    for (size_t i = 0; i < f->count; i++) {
        f->inverse[i] = (kt_vector){0};
        f->inverse[i].at[i] = 1;
        kt_gp_forward_solve(&f->gp, &f->inverse[i], i);
    }
}

/* The log likelihood's derivative by the covariance entries (i, j) and (j, i), where j <= i. */
static float sensitivity(const fit *f, size_t i, size_t j)
{
    const size_t skipped = i - i % KT_DOT_STRIDE;
    const float precision =
        kt_dot(&f->inverse[i].at[skipped], &f->inverse[j].at[skipped], f->count - skipped);
    return (f->coefficients.at[i] * f->coefficients.at[j] - precision) * (i == j ? 0.5F : 1);
}

/* Add the terms for point `i` and the panel that starts at point `first`. */
static void add_panel(kt_covariance *gradient, kt_simd *by_weight, const fit *f, size_t i,
                      size_t first)
{
    const kt_covariance *c = f->gp.covariance;
    const size_t first_trend = c->features - c->trends;
    const float *point = &f->points[i * c->features];
    const kt_simd *panel = &f->gp.panels[first / KT_SIMD_WIDTH * c->features];
    const kt_simd distances = kt_simd_distances(panel, point, kt_covariance_metric(c));
    kt_simd by_distance = {0};
    for (size_t lane = 0; lane < KT_SIMD_WIDTH && first + lane <= i; lane++) {
        const float weight = sensitivity(f, i, first + lane);
        const float by_scale = weight * c->scale * kt_correlation(distances.at[lane]);
        by_distance.at[lane] = -by_scale * kt_correlation_decay(distances.at[lane]);
        gradient->scale += by_scale;
        gradient->noise += first + lane == i ? weight * c->noise : 0;
        for (size_t t = 0; t < c->trends; t++)
            gradient->slopes[t] +=
                weight * c->slopes[t] * point[first_trend + t] * panel[first_trend + t].at[lane];
    }
    kt_simd_add_distances(by_weight, &by_distance, panel, point, kt_covariance_metric(c));
}

/* The gradient of the log likelihood by the logarithm of each hyperparameter. */
static kt_covariance find_gradient(fit *f)
{
    const kt_covariance *c = f->gp.covariance;
    kt_covariance gradient = {.features = c->features, .trends = c->trends};
    kt_simd by_weight[KT_MAX_FEATURES] = {0};
    factorise(f);
    for (size_t i = 0; i < f->count; i++)
        for (size_t first = 0; first <= i; first += KT_SIMD_WIDTH)
            add_panel(&gradient, by_weight, f, i, first);
    for (size_t i = 0; i < c->features; i++)
        for (size_t lane = 0; lane < KT_SIMD_WIDTH; lane++)
            gradient.weights[i] += by_weight[i].at[lane];
    return gradient;
}

/* Adam's running averages of one hyperparameter's gradient, and of its square. */
typedef struct moments {
    float mean;
    float square;
} moments;

/* Move `*value` up the gradient of the likelihood and of a prior that is centred on `usual`. */
static void adam_step(float *value, moments *m, float gradient, float usual, size_t step)
{
    const float rate = 0.15F;
    const float beta1 = 0.9F;
    const float beta2 = 0.999F;
    const float stride =
        rate * sqrtf(1 - powf(beta2, (float)step)) / (1 - powf(beta1, (float)step));
    const float slope = gradient - logf(*value / usual);
    m->mean += (1 - beta1) * (slope - m->mean);
    m->square += (1 - beta2) * (slope * slope - m->square);
    if (isnormal(m->square))
        *value *= expf(stride * m->mean / sqrtf(m->square));
}

ktune_status kt_covariance_fit(kt_covariance *covariance, const kt_covariance *defaults,
                               const float *points, const kt_vector *values, size_t count,
                               ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    fit f = {.points = points, .values = values, .count = count};
    moments averages[KT_MAX_FEATURES + KT_MAX_TRENDS + 2] = {0};
    KT_TRY(kt_gp_init(&f.gp, covariance, &arena, err));
    KT_TRY(KT_NEW(f.inverse, count, &arena, err));
    for (size_t step = 1; step <= STEPS; step++) {
        const kt_covariance gradient = find_gradient(&f);
        moments *m = averages;
        for (size_t i = 0; i < covariance->features; i++)
            adam_step(&covariance->weights[i], m++, gradient.weights[i], defaults->weights[i],
                      step);
        for (size_t i = 0; i < covariance->trends; i++)
            adam_step(&covariance->slopes[i], m++, gradient.slopes[i], defaults->slopes[i], step);
        adam_step(&covariance->scale, m++, gradient.scale, defaults->scale, step);
        adam_step(&covariance->noise, m, gradient.noise, defaults->noise, step);
        covariance->noise = fmaxf(covariance->noise, min_noise);
    }
    return KTUNE_OK;
}
