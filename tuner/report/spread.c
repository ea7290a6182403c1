#include "tuner/report/spread.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/expr/value.h"

static void fill_bins(kt_spread *spread, const double *times_us)
{
    const double range = log(spread->slowest_us) - log(spread->fastest_us);
    const double wanted = range > 0 ? 8 + 2 * sqrt((double)spread->passed) : 1;
    spread->bin_count = (size_t)fmin(wanted, KT_MAX_BINS);
    for (size_t i = 0; i < spread->passed; i++) {
        const double along = range > 0 ? (log(times_us[i]) - log(spread->fastest_us)) / range : 0;
        const size_t bin = (size_t)(along * (double)spread->bin_count);
        spread->bins[bin < spread->bin_count ? bin : spread->bin_count - 1]++;
        spread->near_best += times_us[i] <= KT_NEAR_RATIO * spread->fastest_us;
    }
}

/* Make room by dropping the record that gained least on the one before. The ends stay. */
static void drop_least_record(kt_spread *spread)
{
    kt_record *records = spread->records;
    size_t least = 1;
    for (size_t i = 2; i + 1 < spread->record_count; i++)
        if (records[i - 1].time_us / records[i].time_us <
            records[least - 1].time_us / records[least].time_us)
            least = i;
    memmove(&records[least], &records[least + 1],
            (--spread->record_count - least) * sizeof *records);
}

static void find_records(kt_spread *spread, const kt_trials *trials)
{
    double best_us = HUGE_VAL;
    for (size_t i = 0; i < trials->count; i++) {
        if (trials->times_us[i] >= best_us)
            continue;
        best_us = trials->times_us[i];
        if (spread->record_count == KT_MAX_RECORDS)
            drop_least_record(spread);
        spread->records[spread->record_count++] = (kt_record){i + 1, best_us};
    }
}

ktune_status kt_spread_make(kt_spread *out, const kt_trials *trials, kt_arena *arena,
                            ktune_error *err)
{
    double *times_us;
    *out = (kt_spread){0};
    KT_TRY(KT_NEW(times_us, trials->count, arena, err));
    for (size_t i = 0; i < trials->count; i++)
        if (isfinite(trials->times_us[i]))
            times_us[out->passed++] = trials->times_us[i];
    assert(out->passed > 0);
    qsort(times_us, out->passed, sizeof *times_us, kt_compare_doubles);
    out->fastest_us = times_us[0];
    out->median_us = times_us[(out->passed - 1) / 2];
    out->slowest_us = times_us[out->passed - 1];
    fill_bins(out, times_us);
    find_records(out, trials);
    return KTUNE_OK;
}
