/* The trials whose energy was measured, and those of them that no other beats on both counts. */
#ifndef KT_TUNER_REPORT_PARETO_H
#define KT_TUNER_REPORT_PARETO_H

#include "tuner/search/trials.h"

typedef struct kt_energy_point {
    size_t trial;
    kt_sustained call;
    bool is_on_front;
} kt_energy_point;

typedef struct kt_pareto {
    kt_energy_point *points; /* the fastest first */
    size_t count;
} kt_pareto;

ktune_status kt_pareto_find(kt_pareto *out, const kt_trials *trials, kt_arena *arena,
                            ktune_error *err);

#endif
