/* Host functions that use the CUDA runtime and cuBLAS. */
#include "tests/support/device.h"

#include <string.h>

#include "tests/support/tuning.h"
#include "tuner/compile/nvcc.h"

static int require_nvcc(void **state)
{
    const kt_compiler_info *nvcc;
    if (kt_nvcc_find(&nvcc, NULL) != KTUNE_OK)
        skip();
    return test_fresh_database(state);
}

static test_output tune_ways(const char *ways)
{
    test_write("launchers.cu", test_read(test_source_path("tests/on_gpu/launchers.cu"), NULL));
    return test_expect(0, "sed 's/way: .*/way: [%s]/' '%s' >s.yaml && tune --space s.yaml --json",
                       ways, test_source_path("tests/on_gpu/launchers.yaml"));
}

static void either_stream_is_captured_and_a_fault_costs_only_its_config(void **state)
{
    (void)state;
    const test_output run = tune_ways("given_stream, traps, too_large, default_stream");
    assert_null(strstr(test_json(run, "winners.0.run_marks"), "event-timed"));
    assert_contains(test_verdict("way=given_stream"), "ok|");
    assert_contains(test_verdict("way=default_stream"), "ok|");
    assert_contains(test_verdict("way=too_large"), "launch-failed|the host function caused cuda");
    assert_contains(test_verdict("way=traps"), "crashed|");
}

static void what_cannot_be_captured_is_timed_by_events(void **state)
{
    (void)state;
    const test_output run = tune_ways("allocates, synchronises, by_cublas");
    assert_contains(test_json(run, "winners.0.run_marks"), "event-timed");
    assert_json(run, "failures", "{}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(either_stream_is_captured_and_a_fault_costs_only_its_config,
                               require_nvcc),
        cmocka_unit_test_setup(what_cannot_be_captured_is_timed_by_events, require_nvcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
