/* The figures behind `tune explain` and `tune report`, on made-up trials. */
#include <cuda_occupancy.h>

#include "tests/support/tuned.h"
#include "tuner/report/analysis.h"

#define assert_near(found, expected, share)                                                        \
    assert_float_equal(found, expected, (share) * (double)(expected))

static int toolkit_blocks(const kt_gpu *gpu, int threads, int registers, int shared_bytes)
{
    const int64_t *traits = gpu->traits;
    const cudaOccDeviceProp device = {
        .computeMajor = (int)traits[KT_GPU_CC] / 10,
        .computeMinor = (int)traits[KT_GPU_CC] % 10,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = (int)traits[KT_GPU_MAX_THREADS_PER_SM],
        .regsPerBlock = 65536,
        .regsPerMultiprocessor = 65536,
        .warpSize = 32,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerMultiprocessor = traits[KT_GPU_SHARED_PER_SM],
        .numSms = 1,
        .sharedMemPerBlockOptin = traits[KT_GPU_MAX_SHARED],
        .reservedSharedMemPerBlock = traits[KT_GPU_SHARED_PER_SM] - traits[KT_GPU_MAX_SHARED],
    };
    const cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                          .numRegs = registers,
                                          .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                          .maxDynamicSharedSizeBytes = shared_bytes};
    const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                             threads, shared_bytes),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor;
}

static void occupancy_agrees_with_the_toolkit(void **state)
{
    static const int capabilities[] = {70, 72, 75, 80, 86, 87, 89, 90};
    (void)state;
    for (int i = 0; i < 20000; i++) {
        const kt_gpu gpu = kt_gpu_typical(capabilities[i / 7 % KT_COUNT(capabilities)]);
        const int threads = 1 + i * 37 % 1024;
        const int registers = 1 + i * 11 % 253;
        const int shared_bytes = i % 3 == 0 ? 0 : i * 97 % (i % 2 ? 65536 : 8192);
        int64_t blocks = INT64_MAX;
        for (kt_cap cap = 0; cap < KT_CAP_COUNT; cap++) {
            const int64_t own = kt_blocks_under_cap(cap, &gpu, threads, registers, shared_bytes);
            if (own < blocks && (own > 0 || cap != KT_CAP_SHARED))
                blocks = own;
        }
        if (blocks != toolkit_blocks(&gpu, threads, registers, shared_bytes))
            fail_msg("%s: %d threads, %d registers, %d bytes", gpu.name, threads, registers,
                     shared_bytes);
    }
}

static void the_model_names_what_limits_a_winner(void **state)
{
    static const struct {
        int grid, registers, shared_bytes;
        double bytes, time_us;
        double occupancy;
        const char *limit, *verdict;
    } cases[] = {
        {9999, 32, 0, 1e9, 330, 1, "thread slots", "bound by the memory's bandwidth"},
        {9999, 64, 0, 1e9, 900, 0.5, "registers", "not kept busy"},
        {9999, 32, 100000, 1e9, 200, 0.25, "shared memory", "caches serve"},
        {33, 32, 0, 1e9, 900, 1.0 / 32, "grid", "bound by latency"},
        {33, 32, 0, 1e6, 3, 1.0 / 32, "grid", "too small"},
    };
    const kt_space *space = test_space("name: s\nsource: kernel.cu\nparams: {grid: [33, 9999]}\n"
                                       "args: {x: {type: f32, count: 1, role: out}}\n"
                                       "launch: [{kernel: k, grid: 1, block: 512, args: [x]},\n"
                                       "         {kernel: k, grid: grid, block: 256, args: [x]}]\n",
                                       "__global__ void k(float *x) {}\n");
    const kt_gpu gpu = kt_gpu_typical(90);
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const kt_point point = test_point(space, "", test_format("grid=%d", cases[i].grid));
        kt_winner winner = kt_winner_at(space, &gpu, &point);
        winner.row = (kt_winner_row){.time_us = cases[i].time_us, .bytes = cases[i].bytes};
        const kt_result trial = {.registers = cases[i].registers,
                                 .shared_bytes = cases[i].shared_bytes};
        kt_hardware hardware;
        kt_hardware_assess(&hardware, &winner, &trial, &test_arena);
        assert_string_equal(hardware.occupancy.limit, cases[i].limit);
        assert_contains(hardware.verdict, cases[i].verdict);
        assert_near(hardware.occupancy.launched, cases[i].occupancy, 1e-6);
        assert_near(hardware.flight.needed, 3352e9 * 500e-9, 1e-6);
    }
}

static void put(kt_trials *trials, int a, int b, int c, double time_us)
{
    const kt_choice config[] = {(kt_choice)a, (kt_choice)b, (kt_choice)c};
    const kt_result result = {time_us > 0 ? KT_OUTCOME_OK : KT_OUTCOME_CRASHED, .time_us = time_us};
    assert_ok(kt_trials_put(trials, config, &result, &test_err));
}

/* The first trial leads. */
static kt_effects effects_of(kt_trials *trials)
{
    const kt_space *space = test_lookup_space(
        "name: s\nparams: {block: [32, 64], b: [0, 1], c: {from: 1, to: 160}}\n", "1 + b + c");
    kt_effects effects;
    assert_ok(kt_effects_find(&effects, &(kt_observations){space, trials, 0, false}, &test_arena,
                              &test_err));
    kt_trials_free(trials);
    return effects;
}

/* b = 1 costs 20%, but was mostly tried with the good block, so its mean time is the lower. */
static void a_value_gets_no_credit_for_the_company_that_it_kept(void **state)
{
    kt_trials trials = {.width = 3};
    (void)state;
    put(&trials, 0, 0, 0, 10);
    put(&trials, 0, 0, 1, 10);
    put(&trials, 1, 1, 0, 48);
    put(&trials, 1, 1, 1, 48);
    for (int c = 0; c < 8; c++) {
        put(&trials, 0, 1, c, 12);
        put(&trials, 1, 0, c, 40);
    }
    const kt_effects effects = effects_of(&trials);
    assert_true(effects.has_model);
    assert_int_equal(effects.items[0].param, 0);
    assert_near(effects.items[0].swing, 4, 0.02);
    assert_int_equal(effects.items[1].param, 1);
    assert_near(effects.items[1].levels[1].typical, 1.2, 0.02);
    assert_near(effects.items[1].levels[1].alone, 1.2, 1e-6);
    assert_near(effects.pairs[1][1], 4.8, 1e-6);
    assert_float_equal(effects.items[2].levels[5].typical, 0, 0); /* two trials are too few */
}

static void a_few_trials_get_no_model_and_failures_no_time(void **state)
{
    kt_trials trials = {.width = 3};
    (void)state;
    put(&trials, 0, 0, 7, 10);
    put(&trials, 1, 1, 7, 30);
    put(&trials, 0, 1, 7, 0);
    const kt_effects effects = effects_of(&trials);
    assert_false(effects.has_model);
    assert_int_equal(effects.count, 2); /* c never varied */
    const kt_level level = effects.items[1].levels[1];
    assert_true(level.passed == 1 && level.failed == 1);
    assert_true(level.best == 3 && level.alone == 0 && level.typical == 0);
    assert_true(effects.pairs[0][1] == KT_CELL_FAILED && effects.pairs[1][0] == 0);
}

static void many_values_and_many_records_are_thinned(void **state)
{
    kt_trials trials = {.width = 3};
    kt_spread spread;
    (void)state;
    for (int c = 159; c >= 0; c--)
        put(&trials, 0, 0, c, 100 + c);
    assert_ok(kt_spread_make(&spread, &trials, &test_arena, &test_err));
    assert_true(spread.median_us == 179 && spread.near_best == 6);
    assert_int_equal(spread.record_count, KT_MAX_RECORDS);
    assert_int_equal(spread.records[0].trial, 1);
    assert_int_equal(spread.records[KT_MAX_RECORDS - 1].trial, 160);
    const kt_effects effects = effects_of(&trials);
    assert_int_equal(effects.items[0].level_count, KT_MAX_LEVELS);
    assert_string_equal(effects.items[0].levels[1].label, "11..20");
    assert_near(effects.items[0].levels[1].best, 110.0 / 259, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(occupancy_agrees_with_the_toolkit),
        cmocka_unit_test(the_model_names_what_limits_a_winner),
        cmocka_unit_test(a_value_gets_no_credit_for_the_company_that_it_kept),
        cmocka_unit_test(a_few_trials_get_no_model_and_failures_no_time),
        cmocka_unit_test(many_values_and_many_records_are_thinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
