/* The parts of one installation of CUDA: NVIDIA's toolkit, a distribution's, conda's or pip's. */
#ifndef KT_GPU_TOOLKIT_H
#define KT_GPU_TOOLKIT_H

#include "base/code/compiler.h"
#include "base/util/strings.h"

typedef struct kt_tool {
    const char *path; /* NULL if the installation lacks it */
    int version;      /* inferred from nearby files, without loading or running it */
} kt_tool;

/* Any part may be missing, since conda and pip install each on its own. */
typedef struct kt_toolkit {
    const char *root;
    kt_tool compilers[KT_COMPILER_KINDS];
    kt_strings include_folders;
    int header_version; /* 0 if it lacks the runtime's headers, such as cuda_fp16.h */
    bool has_cccl;      /* CUB and <cuda/std/...> */
} kt_toolkit;

ktune_status kt_toolkit_read(kt_toolkit *out, const char *root, kt_arena *arena, ktune_error *err);

/*
 * Append the real paths of the folders at or below `place` that may be roots. It may be a toolkit,
 * a conda or Python environment, or a folder that pip has installed into.
 */
ktune_status kt_toolkit_list_roots(kt_strings *roots, const char *place, kt_arena *arena,
                                   ktune_error *err);

/* The root for a folder of programs or libraries. NULL when memory runs out. */
const char *kt_toolkit_root_above(const char *folder, kt_arena *arena);

/* Append what matches `pattern`, which may have braces, below `folder`, which is no pattern. */
ktune_status kt_glob(kt_strings *paths, const char *folder, const char *pattern, kt_arena *arena,
                     ktune_error *err);

#endif
