#include "base/gpu.h"

#include <stdio.h>
#include <string.h>

#include "base/settings.h"

#define KIB(n) ((int64_t)(n) << 10)
#define MIB(n) ((int64_t)(n) << 20)
#define GIB(n) ((int64_t)(n) << 30)
#define GBPS(n) ((int64_t)(n)*1000000000)

const char *kt_trait_name(kt_trait trait)
{
    static const char *const names[KT_TRAIT_COUNT] = {
        [KT_GPU_CC] = "cc",
        [KT_GPU_SMS] = "sms",
        [KT_GPU_WARP_SIZE] = "warp_size",
        [KT_GPU_MAX_THREADS] = "max_threads",
        [KT_GPU_MAX_THREADS_PER_SM] = "max_threads_per_sm",
        [KT_GPU_MAX_BLOCKS_PER_SM] = "max_blocks_per_sm",
        [KT_GPU_MAX_SHARED] = "max_shared",
        [KT_GPU_SHARED_PER_SM] = "shared_per_sm",
        [KT_GPU_REGISTERS_PER_SM] = "registers_per_sm",
        [KT_GPU_L2_BYTES] = "l2_bytes",
        [KT_GPU_MEMORY_BYTES] = "memory_bytes",
        [KT_GPU_BANDWIDTH] = "bandwidth",
    };
    return names[trait];
}

bool kt_gpu_is_same_model(const kt_gpu *a, const kt_gpu *b)
{
    return kt_same(a->name, b->name) && a->traits[KT_GPU_CC] == b->traits[KT_GPU_CC] &&
           a->traits[KT_GPU_SMS] == b->traits[KT_GPU_SMS];
}

kt_gpu kt_gpu_named(const char *name)
{
    kt_gpu gpu = {0};
    snprintf(gpu.name, sizeof gpu.name, "%s", name);
    return gpu;
}

kt_gpu kt_gpu_typical(int cc)
{
    /* In the order of kt_trait: T4, A100, RTX 3090, RTX 4090, H100, B200, RTX 5090. */
    static const int64_t cards[][KT_TRAIT_COUNT] = {
        {75, 40, 32, 1024, 1024, 16, KIB(64), KIB(64), 65536, MIB(4), GIB(16), GBPS(320)},
        {80, 108, 32, 1024, 2048, 32, KIB(163), KIB(164), 65536, MIB(40), GIB(40), GBPS(1555)},
        {86, 82, 32, 1024, 1536, 16, KIB(99), KIB(100), 65536, MIB(6), GIB(24), GBPS(936)},
        {89, 128, 32, 1024, 1536, 24, KIB(99), KIB(100), 65536, MIB(72), GIB(24), GBPS(1008)},
        {90, 132, 32, 1024, 2048, 32, KIB(227), KIB(228), 65536, MIB(50), GIB(80), GBPS(3352)},
        {100, 148, 32, 1024, 2048, 32, KIB(227), KIB(228), 65536, MIB(126), GIB(180), GBPS(7700)},
        {120, 170, 32, 1024, 1536, 24, KIB(99), KIB(100), 65536, MIB(96), GIB(32), GBPS(1792)},
    };
    size_t card = KT_COUNT(cards) - 1;
    while (card > 0 && cards[card][KT_GPU_CC] > cc)
        card--;
    kt_gpu gpu = {0};
    snprintf(gpu.name, sizeof gpu.name, "sm_%d", cc);
    memcpy(gpu.traits, cards[card], sizeof gpu.traits);
    gpu.traits[KT_GPU_CC] = cc;
    return gpu;
}

char *kt_gpu_format_traits(const kt_gpu *gpu, kt_arena *arena)
{
    kt_text line = {0};
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT && kt_gpu_has_traits(gpu); trait++) {
        const kt_value value = kt_whole(gpu->traits[trait]);
        kt_settings_add(&line, kt_trait_name(trait), &value);
    }
    return kt_text_finish(&line, arena);
}

ktune_status kt_gpu_parse_traits(kt_gpu *gpu, const char *line, ktune_error *err)
{
    kt_arena arena = {0};
    kt_settings settings;
    const ktune_status status = kt_settings_parse(&settings, line, &arena, err);
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT && status == KTUNE_OK; trait++) {
        const kt_value *value = kt_settings_find(&settings, kt_trait_name(trait));
        gpu->traits[trait] = value ? value->whole : 0;
    }
    kt_arena_free(&arena);
    return status;
}
