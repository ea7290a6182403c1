/*
 * Finding the CUDA installations of this machine, and choosing compilers and headers among them.
 * `tune`, the library and the build all use this; docs/compilers.md gives the search's order.
 */
#ifndef KT_GPU_TOOLCHAIN_H
#define KT_GPU_TOOLCHAIN_H

#include "gpu/toolkit.h"

/* A higher precedence wins even if the driver is too old for that installation. */
typedef enum kt_precedence {
    KT_DISCOVERED,
    KT_NAMED_ROOT, /* by $CUDA_HOME or $CUDA_PATH */
    KT_NAMED_TOOL, /* by $KTUNE_NVRTC or $KTUNE_NVCC */
} kt_precedence;

typedef struct kt_installation {
    kt_toolkit toolkit;
    const char *found_through; /* such as "$CUDA_HOME" */
    kt_precedence precedence;
    bool is_loaded; /* the process has its NVRTC already */
} kt_installation;

typedef struct kt_toolchain {
    int driver_version;             /* the newest CUDA that the driver runs; 0 with no driver */
    kt_installation *installations; /* in the order of the search */
    size_t count;
    const kt_installation *chosen[KT_COMPILER_KINDS]; /* NULL where none has that compiler */
} kt_toolchain;

/* Search, once for the process. It starts no program, and does not initialise the driver. */
ktune_status kt_toolchain_find(const kt_toolchain **out, ktune_error *err);

/*
 * The include folders for an NVRTC of this version: those of the chosen installation, and for what
 * that lacks those of another with the same major version. There may be none.
 */
ktune_status kt_toolchain_headers(kt_strings *out, const kt_toolchain *toolchain, int version,
                                  kt_arena *arena, ktune_error *err);

/* Fail with NO_COMPILER, and say how to fix it, if the driver cannot load that compiler's code. */
ktune_status kt_toolchain_check_driver(kt_compiler_kind kind, int version, ktune_error *err);

#endif
