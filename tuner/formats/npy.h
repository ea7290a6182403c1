/* NumPy's .npy files. */
#ifndef KT_TUNER_FORMATS_NPY_H
#define KT_TUNER_FORMATS_NPY_H

#include "base/element.h"
#include "base/error.h"

/* One dimension. NumPy has no bf16, so those elements are written as their 16 bits, unsigned. */
ktune_status kt_npy_write(const char *path, kt_type type, const void *elements, size_t count,
                          ktune_error *err);

#endif
