#include "tuner/search/gp.h"

#include <assert.h>
#include <math.h>
#include <string.h>

KT_VECTORIZED kt_simd kt_covariance_with(const kt_covariance *covariance, const kt_simd *panel,
                                         const float *point)
{
    const size_t first_trend = covariance->features - covariance->trends;
    kt_simd out = kt_simd_distances(panel, point, kt_covariance_metric(covariance));
    for (size_t lane = 0; lane < KT_SIMD_WIDTH; lane++)
        out.at[lane] = 1 + covariance->scale * kt_correlation(out.at[lane]);
    for (size_t i = first_trend; i < covariance->features; i++) {
        const float slope = covariance->slopes[i - first_trend] * point[i];
        for (size_t lane = 0; lane < KT_SIMD_WIDTH; lane++)
            out.at[lane] += slope * panel[i].at[lane];
    }
    return out;
}

float kt_variance_at(const kt_covariance *covariance, const float *point)
{
    const float *trends = point + covariance->features - covariance->trends;
    float variance = 1 + covariance->scale;
    for (size_t i = 0; i < covariance->trends; i++)
        variance += covariance->slopes[i] * trends[i] * trends[i];
    return variance;
}

void kt_panels_put(kt_simd *panels, size_t features, size_t index, const float *point)
{
    for (size_t i = 0; i < features; i++)
        panels[index / KT_SIMD_WIDTH * features + i].at[index % KT_SIMD_WIDTH] = point[i];
}

ktune_status kt_gp_init(kt_gp *gp, const kt_covariance *covariance, kt_arena *arena,
                        ktune_error *err)
{
    *gp = (kt_gp){.covariance = covariance};
    KT_TRY(KT_NEW(gp->panels, kt_panels_for(KT_GP_MAX_POINTS) * covariance->features, arena, err));
    KT_TRY(KT_NEW(gp->points, KT_GP_MAX_POINTS * covariance->features, arena, err));
    return KT_NEW(gp->factor, KT_GP_MAX_POINTS, arena, err);
}

/* Fills `out` up to a multiple of KT_SIMD_WIDTH. */
static void fill_covariances(kt_vector *out, const kt_gp *gp, const float *point)
{
    for (size_t i = 0; i < kt_panels_for(gp->count); i++) {
        const kt_simd lanes =
            kt_covariance_with(gp->covariance, &gp->panels[i * gp->covariance->features], point);
        memcpy(&out->at[i * KT_SIMD_WIDTH], &lanes, sizeof lanes);
    }
}

void kt_gp_forward_solve(const kt_gp *gp, kt_vector *values, size_t start)
{
    const size_t skipped = start - start % KT_DOT_STRIDE;
    for (size_t i = start; i < gp->count; i++) {
        const float known = kt_dot(&gp->factor[i].at[skipped], &values->at[skipped], i - skipped);
        values->at[i] = (values->at[i] - known) / gp->diagonal.at[i];
    }
}

void kt_gp_add(kt_gp *gp, const float *point)
{
    assert(gp->count < KT_GP_MAX_POINTS);
    const size_t last = gp->count;
    const float noise = gp->covariance->noise;
    kt_vector *row = &gp->factor[last];
    fill_covariances(row, gp, point);
    memset(&row->at[last], 0, (KT_GP_MAX_POINTS - last) * sizeof row->at[0]);
    kt_gp_forward_solve(gp, row, 0);
    const float unexplained =
        kt_variance_at(gp->covariance, point) - kt_dot(row->at, row->at, last);
    gp->diagonal.at[last] = sqrtf(fmaxf(unexplained, 0) + noise);
    memcpy(&gp->points[last * gp->covariance->features], point,
           gp->covariance->features * sizeof *point);
    kt_panels_put(gp->panels, gp->covariance->features, gp->count++, point);
}

void kt_gp_copy(kt_gp *to, const kt_gp *from)
{
    const size_t features = from->covariance->features;
    to->count = from->count;
    to->diagonal = from->diagonal;
    memcpy(to->points, from->points, from->count * features * sizeof *to->points);
    memcpy(to->panels, from->panels, kt_panels_for(from->count) * features * sizeof *to->panels);
    memcpy(to->factor, from->factor, from->count * sizeof *to->factor);
}

/* Add `amount` times the part of L's row that lies before the diagonal. */
KT_VECTORIZED static void add_row(kt_vector *restrict to, const kt_vector *restrict rows,
                                  size_t row, float amount)
{
    for (size_t i = 0; i < kt_panels_for(row) * KT_SIMD_WIDTH; i++)
        to->at[i] += amount * rows[row].at[i];
}

void kt_gp_solve(const kt_gp *gp, kt_vector *values)
{
    kt_gp_forward_solve(gp, values, 0);
    for (size_t i = gp->count; i-- > 0;) {
        values->at[i] /= gp->diagonal.at[i];
        add_row(values, gp->factor, i, -values->at[i]);
    }
}

void kt_gp_multiply_transposed(kt_vector *out, const kt_gp *gp, const kt_vector *coefficients)
{
    *out = (kt_vector){0};
    for (size_t i = 0; i < gp->count; i++) {
        add_row(out, gp->factor, i, coefficients->at[i]);
        out->at[i] += gp->diagonal.at[i] * coefficients->at[i];
    }
}

float kt_gp_predict(const kt_gp *gp, const kt_vector *coefficients, const float *point)
{
    kt_vector covariances;
    fill_covariances(&covariances, gp, point);
    return kt_dot(coefficients->at, covariances.at, gp->count);
}

float kt_gp_variance(const kt_gp *gp, const float *point)
{
    kt_vector covariances = {0};
    fill_covariances(&covariances, gp, point);
    memset(&covariances.at[gp->count], 0, (KT_GP_MAX_POINTS - gp->count) * sizeof(float));
    kt_gp_forward_solve(gp, &covariances, 0);
    return fmaxf(0, kt_variance_at(gp->covariance, point) -
                        kt_dot(covariances.at, covariances.at, gp->count));
}
