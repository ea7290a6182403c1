/*
 * How the baselines fared in a playoff. A winner's row has them as the text of a JSON list, which
 * `--json` and the export show as it is.
 */
#ifndef KT_TUNER_STORED_BASELINES_H
#define KT_TUNER_STORED_BASELINES_H

#include "tuner/io/json_write.h"

typedef struct kt_baseline_result {
    char name[KT_MAX_BASELINE_NAME + 1];
    kt_outcome outcome;
    bool is_event_timed;
    double time_us; /* these are 0 where unknown */
    double spread;
    double energy_uj;
} kt_baseline_result;

typedef struct kt_baseline_results {
    kt_baseline_result items[KT_MAX_BASELINES];
    size_t count;
} kt_baseline_results;

/* NULL without memory. */
json_t *kt_baselines_to_json(const kt_baseline_results *baselines);

/* False if it is no such list. */
bool kt_baselines_from_json(kt_baseline_results *out, json_t *list);

/* A row's text, which is NULL if there are none. Text that is damaged counts as none. */
ktune_status kt_baselines_format(const char **out, const kt_baseline_results *baselines,
                                 kt_arena *arena, ktune_error *err);
kt_baseline_results kt_baselines_parse(const char *text);

/* Such as "1.29x faster than the winner", or why it failed. NULL without memory. */
const char *kt_baseline_verdict(const kt_baseline_result *baseline, double winner_us,
                                kt_arena *arena);

#endif
