/* The two compilers, and how CUDA numbers their versions. */
#ifndef KT_BASE_CODE_COMPILER_H
#define KT_BASE_CODE_COMPILER_H

#include <stdio.h>

/* The code cache stores these values. */
typedef enum kt_compiler_kind { KT_NVRTC, KT_NVCC, KT_COMPILER_KINDS } kt_compiler_kind;

static inline const char *kt_compiler_name(kt_compiler_kind kind)
{
    return kind == KT_NVCC ? "nvcc" : "NVRTC";
}

/* As a space file and JSON spell it. */
static inline const char *kt_compiler_key(kt_compiler_kind kind)
{
    return kind == KT_NVCC ? "nvcc" : "nvrtc";
}

/* 12.8 is 12080, for a compiler, a header and the driver alike. 0 stands for an unknown version. */
static inline int kt_cuda_version(long major, long minor)
{
    return (int)(1000 * major + 10 * minor);
}

static inline int kt_cuda_major(int version)
{
    return version / 1000;
}

typedef struct kt_version_text {
    char text[24];
} kt_version_text;

static inline kt_version_text kt_version_format(int version)
{
    kt_version_text out;
    snprintf(out.text, sizeof out.text, "%d.%d", kt_cuda_major(version), version % 1000 / 10);
    return out;
}

#endif
