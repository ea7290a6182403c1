/*
 * What only a real GPU shows of the checks on leaders: its own races, and the order of its atomics.
 */
#include "base/util/clock.h"
#include "tests/support/tuning.h"

static void the_volatile_warp_tail_gives_the_right_sum_and_is_dropped_as_a_race(void **state)
{
    const char *space = test_source_path("examples/classic/classic.yaml");
    (void)state;
    const test_output run = test_expect(0, "tune --space '%s' --json", space);
    print_message("unsanitized, %s wins\n", test_json(run, "winners.0.config.variant"));
    assert_string_equal(test_verdict("variant=volatile_tail"), "ok|");
    assert_contains(test_verdict("variant=plain_tail"), "wrong-result|");

    /* So that all three are leaders, however this GPU ranks them. */
    test_sql("UPDATE trials SET time_us = 1 WHERE outcome = 'ok'");
    const double began = kt_now();
    test_expect(0, "tune --space '%s' --sanitize", space);
    print_message("%s\n--sanitize took %.1f s\n", test_verdict("variant=volatile_tail"),
                  kt_now() - began);
    assert_contains(test_verdict("variant=volatile_tail"), "race|racecheck: ");
    assert_contains(test_verdict("variant=function_tail"), "race|racecheck: ");
    assert_json(test_expect(0, "tune best classic --json"), "config.variant", "barriers");
}

static void a_read_of_one_element_too_many_is_dropped_as_a_bad_access(void **state)
{
    (void)state;
    test_fault_space("reads_after, right", "problem: {n: [16]}\n");
    const test_output run = test_expect(0, "tune --space scripted.yaml --json --sanitize");
    print_message("%.400s\n", test_verdict("fault=reads_after"));
    assert_contains(test_verdict("fault=reads_after"),
                    "bad-access|memcheck: Invalid __global__ read");
    assert_json(run, "winners.0.config.fault", "right");
}

static void a_sum_by_atomics_is_marked_and_a_sum_in_one_order_is_not(void **state)
{
    (void)state;
    test_write("sum.cu",
               "__global__ void sum(int n, const float *x, float *total) {\n"
               "    int first = blockIdx.x * blockDim.x + threadIdx.x;\n"
               "    float part = 0;\n"
               "    for (int i = first; i < n; i += gridDim.x * blockDim.x) part += x[i];\n"
               "    atomicAdd(total, part);\n"
               "}\n");
    test_write("sum.yaml",
               "name: sum\nsource: sum.cu\n"
               "problem: {blocks: {values: [1, 4096], match: exact}}\n"
               "params: {block: [1]}\n"
               "args:\n"
               "  count: {type: i32, value: 4096}\n"
               "  x: {type: f32, count: 4096, role: in, fill: random}\n"
               "  total: {type: f32, count: 1, role: inout, fill: 0}\n"
               "launch: {kernel: sum, grid: blocks, block: block, args: [count, x, total]}\n"
               "verify: {rtol: 1e-3}\n");
    const test_output run = test_expect(0, "tune --space sum.yaml --json");
    print_message("the run's marks: %s\n", test_json(run, "run_marks"));
    assert_json(run, "winners.0.bits_vary", "false");
    assert_json(run, "winners.1.bits_vary", "true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(the_volatile_warp_tail_gives_the_right_sum_and_is_dropped_as_a_race),
        TUNING_TEST(a_read_of_one_element_too_many_is_dropped_as_a_bad_access),
        TUNING_TEST(a_sum_by_atomics_is_marked_and_a_sum_in_one_order_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
