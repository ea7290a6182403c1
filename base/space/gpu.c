#include "base/space/gpu.h"

#include <stdio.h>
#include <string.h>

#include "base/expr/settings.h"
#include "base/util/printable.h"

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
    return kt_streq(a->name, b->name) && a->traits[KT_GPU_CC] == b->traits[KT_GPU_CC] &&
           a->traits[KT_GPU_SMS] == b->traits[KT_GPU_SMS];
}

kt_gpu kt_gpu_named(const char *name)
{
    kt_gpu gpu = {0};
    kt_printable_copy(gpu.name, sizeof gpu.name, name);
    return gpu;
}

ktune_status kt_gpu_check_name(const char *name, kt_place place, ktune_error *err)
{
    return kt_name_check("the GPU's name", name, sizeof(kt_gpu){0}.name - 1, place, err);
}

kt_gpu kt_gpu_typical(int cc)
{
    /*
     * In the order of kt_trait. The limits of a block and an SM hold for the whole capability; the
     * rest are the card's own. An integrated GPU has no bandwidth, as when its driver is asked.
     */
    /* clang-format off */
    static const int64_t cards[][KT_TRAIT_COUNT] = {
        { 50,   5, 32, 1024, 2048, 32,  KIB(48),  KIB(64), 65536,   MIB(2),   GIB(2), GBPS(86)},  /* GTX 750 Ti */
        { 52,  16, 32, 1024, 2048, 32,  KIB(48),  KIB(96), 65536,   MIB(2),   GIB(4), GBPS(224)}, /* GTX 980 */
        { 53,   2, 32, 1024, 2048, 32,  KIB(48),  KIB(64), 65536, KIB(256),   GIB(4), 0},         /* Jetson TX1 */
        { 60,  56, 32, 1024, 2048, 32,  KIB(48),  KIB(64), 65536,   MIB(4),  GIB(16), GBPS(732)}, /* P100 */
        { 61,  20, 32, 1024, 2048, 32,  KIB(48),  KIB(96), 65536,   MIB(2),   GIB(8), GBPS(320)}, /* GTX 1080 */
        { 62,   2, 32, 1024, 2048, 32,  KIB(48),  KIB(64), 65536, KIB(512),   GIB(8), 0},         /* Jetson TX2 */
        { 70,  80, 32, 1024, 2048, 32,  KIB(96),  KIB(96), 65536,   MIB(6),  GIB(16), GBPS(900)}, /* V100 */
        { 72,   8, 32, 1024, 2048, 32,  KIB(96),  KIB(96), 65536, KIB(512),  GIB(32), 0},         /* AGX Xavier */
        { 75,  40, 32, 1024, 1024, 16,  KIB(64),  KIB(64), 65536,   MIB(4),  GIB(16), GBPS(320)}, /* T4 */
        { 80, 108, 32, 1024, 2048, 32, KIB(163), KIB(164), 65536,  MIB(40),  GIB(40), GBPS(1555)}, /* A100 */
        { 86,  82, 32, 1024, 1536, 16,  KIB(99), KIB(100), 65536,   MIB(6),  GIB(24), GBPS(936)}, /* RTX 3090 */
        { 87,  16, 32, 1024, 1536, 16, KIB(163), KIB(164), 65536,   MIB(4),  GIB(64), 0},         /* AGX Orin */
        { 88,  82, 32, 1024, 1536, 16,  KIB(99), KIB(100), 65536,   MIB(6),  GIB(24), GBPS(936)}, /* as for 8.6 */
        { 89, 128, 32, 1024, 1536, 24,  KIB(99), KIB(100), 65536,  MIB(72),  GIB(24), GBPS(1008)}, /* RTX 4090 */
        { 90, 132, 32, 1024, 2048, 32, KIB(227), KIB(228), 65536,  MIB(50),  GIB(80), GBPS(3352)}, /* H100 */
        {100, 148, 32, 1024, 2048, 32, KIB(227), KIB(228), 65536, MIB(126), GIB(180), GBPS(7700)}, /* B200 */
        {101,  20, 32, 1024, 1536, 24, KIB(227), KIB(228), 65536,  MIB(32), GIB(128), 0},         /* Thor, in CUDA 12 */
        {103, 148, 32, 1024, 2048, 32, KIB(227), KIB(228), 65536, MIB(126), GIB(270), GBPS(7700)}, /* B300 */
        {110,  20, 32, 1024, 1536, 24, KIB(227), KIB(228), 65536,  MIB(32), GIB(128), 0},         /* Thor */
        {120, 170, 32, 1024, 1536, 24,  KIB(99), KIB(100), 65536,  MIB(96),  GIB(32), GBPS(1792)}, /* RTX 5090 */
        {121,  48, 32, 1024, 1536, 24,  KIB(99), KIB(100), 65536,  MIB(24), GIB(128), 0},         /* GB10 */
    };
    /* clang-format on */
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
        const kt_value value = kt_int(gpu->traits[trait]);
        kt_settings_add(&line, kt_trait_name(trait), &value);
    }
    return kt_text_finish(&line, arena);
}

ktune_status kt_gpu_parse_traits(kt_gpu *gpu, const char *line, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_settings settings;
    KT_TRY(kt_settings_parse(&settings, line, &arena, err));
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++) {
        const kt_value *value = kt_settings_find(&settings, kt_trait_name(trait));
        gpu->traits[trait] = value ? value->integer : 0;
    }
    return KTUNE_OK;
}
