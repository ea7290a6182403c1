#include "tuner/search/gp.h"

#include <math.h>
#include <string.h>

kt_lanes kt_covariance_with(const kt_covariance *covariance, const kt_lanes *panel,
                            const float *point)
{
    const size_t first_trend = covariance->features - covariance->trends;
    kt_lanes out = kt_lanes_distances(panel, point, kt_covariance_metric(covariance));
    for (size_t lane = 0; lane < KT_LANES; lane++)
        out.at[lane] = 1 + covariance->scale * kt_nearness(out.at[lane]);
    for (size_t i = first_trend; i < covariance->features; i++) {
        const float slope = covariance->slopes[i - first_trend] * point[i];
        for (size_t lane = 0; lane < KT_LANES; lane++)
            out.at[lane] += slope * panel[i].at[lane];
    }
    return out;
}

float kt_covariance_own(const kt_covariance *covariance, const float *point)
{
    const float *trends = point + covariance->features - covariance->trends;
    float variance = 1 + covariance->scale;
    for (size_t i = 0; i < covariance->trends; i++)
        variance += covariance->slopes[i] * trends[i] * trends[i];
    return variance;
}

void kt_panels_put(kt_lanes *panels, size_t features, size_t index, const float *point)
{
    for (size_t i = 0; i < features; i++)
        panels[index / KT_LANES * features + i].at[index % KT_LANES] = point[i];
}

ktune_status kt_gp_init(kt_gp *gp, const kt_covariance *covariance, kt_arena *arena,
                        ktune_error *err)
{
    *gp = (kt_gp){.covariance = covariance};
    KT_TRY(KT_NEW(gp->panels, kt_panels_for(KT_GP_MAX_POINTS) * covariance->features, arena, err));
    KT_TRY(KT_NEW(gp->points, KT_GP_MAX_POINTS * covariance->features, arena, err));
    return KT_NEW(gp->factor, KT_GP_MAX_POINTS, arena, err);
}

/* Fills whole panels' worth of `out`. */
static void covary(kt_vector *out, const kt_gp *gp, const float *point)
{
    for (size_t i = 0; i < kt_panels_for(gp->count); i++) {
        const kt_lanes lanes =
            kt_covariance_with(gp->covariance, &gp->panels[i * gp->covariance->features], point);
        memcpy(&out->at[i * KT_LANES], &lanes, sizeof lanes);
    }
}

void kt_gp_whiten(const kt_gp *gp, kt_vector *values, size_t start)
{
    const size_t skipped = start - start % KT_DOT_STRIDE;
    for (size_t i = start; i < gp->count; i++) {
        const float known = kt_dot(&gp->factor[i].at[skipped], &values->at[skipped], i - skipped);
        values->at[i] = (values->at[i] - known) / gp->diagonal.at[i];
    }
}

void kt_gp_add(kt_gp *gp, const float *point)
{
    const size_t last = gp->count;
    const float noise = gp->covariance->noise;
    kt_vector *row = &gp->factor[last];
    covary(row, gp, point);
    memset(&row->at[last], 0, (KT_GP_MAX_POINTS - last) * sizeof row->at[0]);
    kt_gp_whiten(gp, row, 0);
    const float unexplained =
        kt_covariance_own(gp->covariance, point) - kt_dot(row->at, row->at, last);
    gp->diagonal.at[last] = sqrtf(fmaxf(unexplained, 0) + noise);
    memcpy(&gp->points[last * gp->covariance->features], point,
           gp->covariance->features * sizeof *point);
    kt_panels_put(gp->panels, gp->covariance->features, gp->count++, point);
}

/* Add `amount` times the part of L's row that lies before the diagonal. */
static void add_row(kt_vector *restrict to, const kt_vector *restrict rows, size_t row,
                    float amount)
{
    for (size_t i = 0; i < kt_panels_for(row) * KT_LANES; i++)
        to->at[i] += amount * rows[row].at[i];
}

void kt_gp_solve(const kt_gp *gp, kt_vector *values)
{
    kt_gp_whiten(gp, values, 0);
    for (size_t i = gp->count; i-- > 0;) {
        values->at[i] /= gp->diagonal.at[i];
        add_row(values, gp->factor, i, -values->at[i]);
    }
}

void kt_gp_unwind(kt_vector *out, const kt_gp *gp, const kt_vector *coefficients)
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
    covary(&covariances, gp, point);
    return kt_dot(coefficients->at, covariances.at, gp->count);
}
