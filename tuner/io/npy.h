/* NumPy's .npy files, and raw files of elements. */
#ifndef KT_TUNER_IO_NPY_H
#define KT_TUNER_IO_NPY_H

#include "base/expr/element.h"
#include "base/util/arena.h"

/* An array as `np.load(file).ravel()` gives it: flat, in C order, and little-endian. */
typedef struct kt_npy {
    kt_type type; /* one opaque byte is u8, and two are bf16, as ml_dtypes saves it */
    size_t count;
    const void *elements; /* not always aligned */
} kt_npy;

/* Read versions 1 to 3 from memory. `*out` may point into `file`; `name` is for errors. */
ktune_status kt_npy_parse(kt_npy *out, const void *file, size_t size, const char *name,
                          kt_arena *arena, ktune_error *err);

/*
 * Give an array another type. Floats are rounded; any other change of a value is an error, and
 * floats never become integers. u16 and u8 are taken as the bits of bf16 and fp8. Consecutive
 * numbers become the components of a vector or of a complex number.
 */
ktune_status kt_npy_convert(kt_npy *array, kt_type type, const char *name, kt_arena *arena,
                            ktune_error *err);

/* Read a file into `arena` as `type`. It is raw unless it is named, or starts, like a .npy file. */
ktune_status kt_npy_read(kt_npy *out, const char *path, kt_type type, kt_arena *arena,
                         ktune_error *err);

/* Read a file as an array of bytes, however it starts. */
ktune_status kt_raw_read(kt_npy *out, const char *path, kt_arena *arena, ktune_error *err);

/* One dimension, and a second for a vector's components. bf16 and fp8 are written as bits. */
ktune_status kt_npy_write(const char *path, kt_type type, const void *elements, size_t count,
                          ktune_error *err);

#endif
