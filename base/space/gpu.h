/* What ktune knows about a model of GPU. Expressions see each trait as `gpu.NAME`. */
#ifndef KT_BASE_SPACE_GPU_H
#define KT_BASE_SPACE_GPU_H

#include "base/util/arena.h"

typedef enum kt_trait {
    KT_GPU_CC, /* compute capability: 90 for 9.0 */
    KT_GPU_SMS,
    KT_GPU_WARP_SIZE,
    KT_GPU_MAX_THREADS, /* of a block */
    KT_GPU_MAX_THREADS_PER_SM,
    KT_GPU_MAX_BLOCKS_PER_SM,
    KT_GPU_MAX_SHARED, /* bytes that a block can opt in to */
    KT_GPU_SHARED_PER_SM,
    KT_GPU_REGISTERS_PER_SM,
    KT_GPU_L2_BYTES,
    KT_GPU_MEMORY_BYTES,
    KT_GPU_BANDWIDTH, /* peak DRAM bandwidth in bytes per second; 0 if unknown */
    KT_TRAIT_COUNT
} kt_trait;

/* Name, capability and SM count identify a model. A recording gives only a name: traits are 0. */
typedef struct kt_gpu {
    char name[256];
    int64_t traits[KT_TRAIT_COUNT];
} kt_gpu;

const char *kt_trait_name(kt_trait trait);

static inline bool kt_gpu_has_traits(const kt_gpu *gpu)
{
    return gpu->traits[KT_GPU_CC] != 0;
}

bool kt_gpu_is_same_model(const kt_gpu *a, const kt_gpu *b);

/* A GPU of which only the name is known. Bytes that are not printable become `\xNN`. */
kt_gpu kt_gpu_named(const char *name);

/* For a name that comes from a flag or a file, and may be stored. */
ktune_status kt_gpu_check_name(const char *name, kt_place place, ktune_error *err);

enum { KT_DEFAULT_CC = 90 };

/* A well-known card of this capability, or of the nearest one below it, named like "sm_90". */
kt_gpu kt_gpu_typical(int cc);

/* Convert the traits to and from a line of settings. Unknown traits are ignored. */
char *kt_gpu_format_traits(const kt_gpu *gpu, kt_arena *arena);
ktune_status kt_gpu_parse_traits(kt_gpu *gpu, const char *line, ktune_error *err);

#endif
