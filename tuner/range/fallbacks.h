/* Fallbacks: trials that passed, and are legal at sizes where no winner or default is. */
#ifndef KT_TUNER_RANGE_FALLBACKS_H
#define KT_TUNER_RANGE_FALLBACKS_H

#include "tuner/range/samples.h"

enum { KT_MAX_FALLBACKS = 12 };

typedef struct kt_fallback {
    kt_choice config[KT_MAX_PARAMS];
    kt_sample *sample; /* at which it passed */
} kt_fallback;

typedef struct kt_fallback_request {
    const kt_space *space;
    const kt_point *point; /* the GPU, and a problem of the range */
    const kt_samples *samples;
    const kt_trials *serving; /* the configs that lookups have anyway */
    const kt_trials *banned;
} kt_fallback_request;

/* `out` needs room for KT_MAX_FALLBACKS. The fastest come first. */
ktune_status kt_fallbacks_find(kt_fallback *out, size_t *count, const kt_fallback_request *request,
                               ktune_error *err);

#endif
