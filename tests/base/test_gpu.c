/* The GPUs that stand in for a compute capability. */
#include "tests/support/support.h"

static void a_typical_gpu_has_the_limits_of_its_capability(void **state)
{
    /* From the CUDA Programming Guide and CCCL's arch_traits.h. */
    static const struct {
        int capabilities[5]; /* 0 ends them */
        int64_t threads_per_sm, blocks_per_sm, block_kib, sm_kib;
    } limits[] = {
        {{50, 53, 60, 62}, 2048, 32, 48, 64}, {{52, 61}, 2048, 32, 48, 96},
        {{70, 72}, 2048, 32, 96, 96},         {{75}, 1024, 16, 64, 64},
        {{80}, 2048, 32, 163, 164},           {{86, 88}, 1536, 16, 99, 100},
        {{87}, 1536, 16, 163, 164},           {{89, 120, 121}, 1536, 24, 99, 100},
        {{90, 100, 103}, 2048, 32, 227, 228}, {{101, 110}, 1536, 24, 227, 228},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(limits); i++) {
        for (const int *cc = limits[i].capabilities; *cc != 0; cc++) {
            const kt_gpu gpu = kt_gpu_typical(*cc);
            if (gpu.traits[KT_GPU_MAX_THREADS_PER_SM] != limits[i].threads_per_sm ||
                gpu.traits[KT_GPU_MAX_BLOCKS_PER_SM] != limits[i].blocks_per_sm ||
                gpu.traits[KT_GPU_MAX_SHARED] != 1024 * limits[i].block_kib ||
                gpu.traits[KT_GPU_SHARED_PER_SM] != 1024 * limits[i].sm_kib)
                fail_msg("%s: %s", gpu.name, kt_gpu_format_traits(&gpu, &test_arena));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_typical_gpu_has_the_limits_of_its_capability),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
