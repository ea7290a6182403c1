/* A compiled program. */
#ifndef KT_BASE_CODE_H
#define KT_BASE_CODE_H

#include <stddef.h>
#include <stdint.h>

/* The driver takes an image without its length, so whoever reads one from disk checks `hash`. */
typedef struct kt_code {
    const void *image; /* a cubin, or PTX for a GPU that is newer than NVRTC */
    size_t size;
    uint64_t hash;       /* kt_hash_bytes(0, image, size) */
    const char *symbols; /* the mangled name of each of the program's kernels, a line each */
    int cc;              /* the compute capability that it was built for */
    int nvrtc_version;   /* 1000 * major + 10 * minor, as CUDA counts */
} kt_code;

#endif
