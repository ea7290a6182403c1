#include "tuner/report/pareto.h"

#include <math.h>
#include <stdlib.h>

static int compare_points(const void *left, const void *right)
{
    const kt_sustained *a = &((const kt_energy_point *)left)->call;
    const kt_sustained *b = &((const kt_energy_point *)right)->call;
    const int order = kt_compare_doubles(&a->time_us, &b->time_us);
    return order != 0 ? order : kt_compare_doubles(&a->energy_uj, &b->energy_uj);
}

static bool is_plottable(double figure)
{
    return figure > 0 && isfinite(figure);
}

ktune_status kt_pareto_find(kt_pareto *out, const kt_trials *trials, kt_arena *arena,
                            ktune_error *err)
{
    *out = (kt_pareto){0};
    for (size_t i = 0; i < trials->count; i++) {
        const kt_sustained call = trials->results[i].sustained;
        if (!is_plottable(call.time_us) || !is_plottable(call.energy_uj))
            continue;
        KT_TRY(KT_GROW(out->points, out->count, arena, err));
        out->points[out->count++] = (kt_energy_point){.trial = i, .call = call};
    }
    if (out->count > 1)
        qsort(out->points, out->count, sizeof *out->points, compare_points);
    double least_uj = HUGE_VAL;
    for (size_t i = 0; i < out->count; i++) {
        out->points[i].is_on_front = out->points[i].call.energy_uj < least_uj;
        least_uj = fmin(least_uj, out->points[i].call.energy_uj);
    }
    return KTUNE_OK;
}
