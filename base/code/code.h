/* A compiled program. */
#ifndef KT_BASE_CODE_CODE_H
#define KT_BASE_CODE_CODE_H

#include <stddef.h>
#include <stdint.h>

#include "base/code/compiler.h"
#include "base/code/target.h"

/* The driver reads an image without knowing its size, so check `hash` after reading from disk. */
typedef struct kt_code {
    const void *image; /* a cubin, or PTX for a GPU that is newer than the compiler */
    size_t size;
    uint64_t hash;       /* kt_hash_bytes(0, image, size) */
    const char *symbols; /* the mangled name of each of the program's kernels, one per line */
    kt_target target;
    kt_compiler_kind compiler;
    int compiler_version;
} kt_code;

#endif
