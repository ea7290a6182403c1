/* Which GPUs are alike. */
#ifndef KT_RUNTIME_TABLE_SIMILAR_H
#define KT_RUNTIME_TABLE_SIMILAR_H

#include "base/space/gpu.h"

/* One model: the same name, and the same capability and SM count if both are known. */
bool kt_gpu_is_same(const kt_gpu *a, const kt_gpu *b);

/* Negative if `a` is more like `target` than `b` is, positive if less, and 0 only for one model. */
int kt_gpu_compare_similarity(const kt_gpu *target, const kt_gpu *a, const kt_gpu *b);

#endif
