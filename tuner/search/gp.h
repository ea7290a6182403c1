/* A Gaussian process: values at a few hundred points predict those at any other. */
#ifndef KT_TUNER_SEARCH_GP_H
#define KT_TUNER_SEARCH_GP_H

#include "base/space/space.h"
#include "tuner/search/lanes.h"

enum {
    KT_MAX_TRENDS = 4,
    KT_MAX_FEATURES = 3 * KT_MAX_PARAMS + KT_MAX_TRENDS,
    KT_GP_MAX_POINTS = 13 * KT_LANES,
};

/*
 * How alike the values at two points are expected to be: a constant, plus `scale` times a number
 * that falls from 1 with their distance, plus a linear trend in each of the last few features.
 */
typedef struct kt_covariance {
    size_t features;
    size_t trends;
    float weights[KT_MAX_FEATURES]; /* of the distance */
    float slopes[KT_MAX_TRENDS];    /* the variance of each trend's slope */
    float scale;
    float noise;
} kt_covariance;

/* The features with trends are ratings, in which even a small gap is telling. */
static inline kt_metric kt_covariance_metric(const kt_covariance *covariance)
{
    return (kt_metric){covariance->weights, covariance->features,
                       covariance->features - covariance->trends};
}

/* How the points of a panel (lanes.h) covary with `point`, and `point` with itself. */
kt_lanes kt_covariance_with(const kt_covariance *covariance, const kt_lanes *panel,
                            const float *point);
float kt_covariance_own(const kt_covariance *covariance, const float *point);

/* Put a point in its lane of an array of panels. */
void kt_panels_put(kt_lanes *panels, size_t features, size_t index, const float *point);

/* A number for each point. What lies beyond the last point must be zero. */
typedef struct kt_vector {
    float at[KT_GP_MAX_POINTS];
} kt_vector;

/* The points, and the Cholesky factor L of their covariances, which needs no values. */
typedef struct kt_gp {
    const kt_covariance *covariance;
    size_t count;     /* set it to 0 to start again, as is needed once the covariance has changed */
    float *points;    /* row by row */
    kt_lanes *panels; /* the same */
    kt_vector *factor; /* the rows of L, without the diagonal */
    kt_vector diagonal;
} kt_gp;

ktune_status kt_gp_init(kt_gp *gp, const kt_covariance *covariance, kt_arena *arena,
                        ktune_error *err);

void kt_gp_add(kt_gp *gp, const float *point);

/* Turn the points' values into the coefficients by which they predict. */
void kt_gp_solve(const kt_gp *gp, kt_vector *values);
float kt_gp_predict(const kt_gp *gp, const kt_vector *coefficients, const float *point);

/* Solve L x = `values` in place. They must be zero before `start`. */
void kt_gp_whiten(const kt_gp *gp, kt_vector *values, size_t start);

/* The transpose of L, times `coefficients`. */
void kt_gp_unwind(kt_vector *out, const kt_gp *gp, const kt_vector *coefficients);

/*
 * Move `covariance` towards what best explains the values at `points`, which lie row by row, while
 * staying near `guess`.
 */
ktune_status kt_covariance_fit(kt_covariance *covariance, const kt_covariance *guess,
                               const float *points, const kt_vector *values, size_t count,
                               ktune_error *err);

/* How steeply the logarithm of kt_nearness() falls. */
static inline float kt_steepness(float distance)
{
    return 1 / (1 + distance / 16);
}

/* The part of the covariance that falls with distance: nearly exp(-distance), but it vectorises. */
static inline float kt_nearness(float distance)
{
    float power = kt_steepness(distance);
    power *= power;
    power *= power;
    power *= power;
    return power * power;
}

#endif
