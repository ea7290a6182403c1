/* Gaussian process regression over a few hundred points, in single precision. */
#ifndef KT_TUNER_SEARCH_GP_H
#define KT_TUNER_SEARCH_GP_H

#include "base/space/space.h"
#include "tuner/search/simd.h"

enum {
    KT_MAX_TRENDS = 4,
    KT_MAX_FEATURES = 3 * KT_MAX_PARAMS + KT_MAX_TRENDS,
    KT_GP_MAX_POINTS = 13 * KT_SIMD_WIDTH,
};

/*
 * The covariance function and its hyperparameters: a constant, plus `scale` times kt_correlation()
 * of the distance, plus a linear term in each of the last `trends` features.
 */
typedef struct kt_covariance {
    size_t features;
    size_t trends;
    float weights[KT_MAX_FEATURES]; /* of each feature in the distance */
    float slopes[KT_MAX_TRENDS];    /* the variance of each trend's slope */
    float scale;
    float noise;
} kt_covariance;

/* The last features are the priors' ratings, where even a small difference matters. */
static inline kt_metric kt_covariance_metric(const kt_covariance *covariance)
{
    return (kt_metric){covariance->weights, covariance->features,
                       covariance->features - covariance->trends};
}

/* The covariances of `point` with the points of a panel (simd.h), and with itself. */
kt_simd kt_covariance_with(const kt_covariance *covariance, const kt_simd *panel,
                           const float *point);
float kt_variance_at(const kt_covariance *covariance, const float *point);

/* Store point number `index` in an array of panels. */
void kt_panels_put(kt_simd *panels, size_t features, size_t index, const float *point);

/* One float for each point. Entries past the last point must be zero. */
typedef struct kt_vector {
    float at[KT_GP_MAX_POINTS];
} kt_vector;

/* The training points, and the Cholesky factor L of their covariance matrix. */
typedef struct kt_gp {
    const kt_covariance *covariance;
    size_t count;      /* set it to 0 to start again after the covariance has changed */
    float *points;     /* row by row */
    kt_simd *panels;   /* the same points, transposed for SIMD */
    kt_vector *factor; /* the rows of L, without the diagonal */
    kt_vector diagonal;
} kt_gp;

ktune_status kt_gp_init(kt_gp *gp, const kt_covariance *covariance, kt_arena *arena,
                        ktune_error *err);

void kt_gp_add(kt_gp *gp, const float *point);

/* Give `to` the points of `from`, which has the same covariance, without factoring them again. */
void kt_gp_copy(kt_gp *to, const kt_gp *from);

/* Solve L L^T x = `values` in place. The result is the `coefficients` of the other calls. */
void kt_gp_solve(const kt_gp *gp, kt_vector *values);
float kt_gp_predict(const kt_gp *gp, const kt_vector *coefficients, const float *point);

/* What the training points leave of the variance at `point`, without the noise. */
float kt_gp_variance(const kt_gp *gp, const float *point);

/* Solve L x = `values` in place. Entries before `start` must be zero. */
void kt_gp_forward_solve(const kt_gp *gp, kt_vector *values, size_t start);

/* The transpose of L, times `coefficients`. */
void kt_gp_multiply_transposed(kt_vector *out, const kt_gp *gp, const kt_vector *coefficients);

/*
 * Fit the hyperparameters to the `values` at `points` (one row each), starting from `covariance`
 * and regularised towards `defaults`.
 */
ktune_status kt_covariance_fit(kt_covariance *covariance, const kt_covariance *defaults,
                               const float *points, const kt_vector *values, size_t count,
                               ktune_error *err);

/* Minus the derivative of the logarithm of kt_correlation(). */
static inline float kt_correlation_decay(float distance)
{
    return 1 / (1 + distance / 16);
}

/* A rational quadratic, (1 + distance / 16)^-16: close to exp(-distance), but it vectorises. */
static inline float kt_correlation(float distance)
{
    float power = kt_correlation_decay(distance);
    power *= power;
    power *= power;
    power *= power;
    return power * power;
}

#endif
