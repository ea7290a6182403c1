/* How the times of a problem's trials are spread, and how the best of them fell over the search. */
#ifndef KT_TUNER_REPORT_SPREAD_H
#define KT_TUNER_REPORT_SPREAD_H

#include "tuner/search/trials.h"

enum { KT_MAX_BINS = 48, KT_MAX_RECORDS = 64 };

#define KT_NEAR_RATIO 1.05

typedef struct kt_record {
    size_t trial; /* counted from 1, failures too */
    double time_us;
} kt_record;

typedef struct kt_spread {
    size_t passed;
    size_t near_best; /* within KT_NEAR_RATIO of the fastest, itself included */
    double fastest_us;
    double median_us;
    double slowest_us;
    size_t bins[KT_MAX_BINS]; /* of equal ratio, from the fastest to the slowest */
    size_t bin_count;
    kt_record records[KT_MAX_RECORDS]; /* trials that beat all before them; thinned if many */
    size_t record_count;
} kt_spread;

/* At least one trial must have passed. */
ktune_status kt_spread_make(kt_spread *out, const kt_trials *trials, kt_arena *arena,
                            ktune_error *err);

#endif
