/*
 * A surrogate model of a range: the time of any config at any sizes, learnt from the samples'
 * trials.
 *
 * Besides the sizes and params, it sees how many blocks each launch has and how they divide among
 * the SMs. So it learns the cliffs between waves, which lie too close together to be sampled.
 */
#ifndef KT_TUNER_RANGE_SURROGATE_H
#define KT_TUNER_RANGE_SURROGATE_H

#include "tuner/range/boosting.h"
#include "tuner/range/samples.h"

/* Set the first three, and leave the rest zero. */
typedef struct kt_surrogate {
    const kt_space *space;
    const kt_point *problem; /* for the GPU, and the keys that do not vary */
    const kt_samples *samples;
    kt_boosting model;
} kt_surrogate;

/* Learn from the samples' trials as they are now. */
ktune_status kt_surrogate_fit(kt_surrogate *surrogate, const kt_control *control, ktune_error *err);
void kt_surrogate_free(kt_surrogate *surrogate);

static inline bool kt_surrogate_is_fitted(const kt_surrogate *surrogate)
{
    return surrogate->model.trees != NULL;
}

/*
 * The config's times at each of `count` sizes. They are INFINITY where it is illegal. Only the
 * ratios between configs at one size are learnt well.
 */
void kt_surrogate_predict(float *out_us, const kt_surrogate *surrogate, const kt_choice *config,
                          const kt_sizes *sizes, size_t count);

#endif
