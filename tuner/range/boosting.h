/* Regression by gradient-boosted trees, which correct a linear trend. */
#ifndef KT_TUNER_RANGE_BOOSTING_H
#define KT_TUNER_RANGE_BOOSTING_H

#include <stdint.h>

#include "base/util/arena.h"
#include "tuner/process/control.h"

enum { KT_MAX_BOOSTING_FEATURES = 128, KT_BOOSTING_BATCH = 32 };

/* Each row has `width` features, and room for one more: the model puts its trend there. */
typedef struct kt_examples {
    float *rows;
    size_t width; /* below KT_MAX_BOOSTING_FEATURES */
    size_t count;
} kt_examples;

static inline float *kt_example(kt_examples examples, size_t index)
{
    return examples.rows + index * (examples.width + 1);
}

/* The trees learn only the differences within a group, whose examples must be adjacent. */
typedef struct kt_label {
    float target;
    uint32_t group;
} kt_label;

/* A zeroed one is empty. */
typedef struct kt_boosting {
    double intercept;
    double slopes[KT_MAX_BOOSTING_FEATURES];
    struct kt_boosting_tree *trees;
    kt_arena arena;
} kt_boosting;

/* Replace what `*model` holds. The result is deterministic. */
ktune_status kt_boosting_fit(kt_boosting *model, kt_examples examples, const kt_label *labels,
                             const kt_control *control, ktune_error *err);

/* For up to KT_BOOSTING_BATCH examples, whose walks through a tree overlap in the CPU. */
void kt_boosting_predict(float *out, const kt_boosting *model, kt_examples examples);

void kt_boosting_free(kt_boosting *model);

#endif
