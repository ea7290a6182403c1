/* What could make the wrong config look fastest. The FAKE_ settings make these bite on the fake. */
#include <math.h>

#include "base/trial/trial.h"
#include "tests/support/tuning.h"

#define FROM_IDLE "FAKE_CUDA_WARMUP_US=15000 FAKE_CUDA_NOISE=0.002 tune"

static void write_twins_and_a_slower_third(const char *order)
{
    test_scripted_space(
        test_format("problem: {n: [1]}\n"
                    "params: {twin: [%s]}\n"
                    "let: {micros: 220 if twin == 3 else 200}\n"
                    "launch: {kernel: 'scripted<right, {twin}>', grid: 1, block: 1,\n"
                    "         args: [count, time, x, y, ticket, spare]}\n",
                    order));
}

static void a_tenth_more_work_never_wins_in_either_order(void **state)
{
    static const char *const orders[] = {"1, 2, 3", "3, 2, 1"};
    for (size_t i = 0; i < KT_COUNT(orders); i++) {
        test_fresh_database(state);
        write_twins_and_a_slower_third(orders[i]);
        const test_output run = test_expect(0, FROM_IDLE " --space scripted.yaml --json");
        print_message("of %s, %s wins in %.2f us\n", orders[i],
                      test_json(run, "winners.0.config.twin"),
                      test_json_number(run, "winners.0.time_us"));
        assert_in_range(test_json_number(run, "winners.0.config.twin"), 1, 2);
    }
}

static void twins_agree_within_their_spread(void **state)
{
    (void)state;
    write_twins_and_a_slower_third("1, 2, 3");
    const test_output run = test_expect(0, FROM_IDLE " run --space scripted.yaml --json"
                                                     " --config twin=1 --config twin=2");
    const double first = test_json_number(run, "runs.0.time_us");
    const double second = test_json_number(run, "runs.1.time_us");
    const double spread =
        test_json_number(run, "runs.0.spread") + test_json_number(run, "runs.1.spread");
    print_message("%.3f and %.3f us, with spreads of %.3f%% in all\n", first, second, 100 * spread);
    assert_true(fabs(first / second - 1) <= fmax(spread, 0.003));
}

/* Its x and y are 8 MiB together. */
static double time_saxpy(const char *cache)
{
    const test_output run = test_expect(
        0,
        "cp '%s'/saxpy.* . && sed -i 's/items: 1}/items: 4}/; /^cache:/d; $a cache: %s' saxpy.yaml "
        "&&"
        " FAKE_CUDA_L2=10000000 tune --space saxpy.yaml --problem n=2^20 --budget 1 --json",
        test_source_path("examples/saxpy"), cache);
    assert_json(run, "winners.0.cache", cache);
    assert_contains(test_sql("SELECT settings FROM runs ORDER BY id DESC LIMIT 1"),
                    test_format("cache=%s", cache));
    print_message("%s: %.2f us, %.0f GB/s\n", cache, test_json_number(run, "winners.0.time_us"),
                  test_json_number(run, "winners.0.gbps"));
    return test_json_number(run, "winners.0.time_us");
}

static void data_that_fits_in_l2_is_timed_cold_unless_the_space_says_warm(void **state)
{
    (void)state;
    assert_true(time_saxpy("cold") > 1.1 * time_saxpy("warm"));
}

/* An ordinary kernel takes about a microsecond, which would be a tenth of this one's time. */
static void the_ordinary_kernels_time_is_taken_off(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: [1]}");
    double times[KT_CALL_PATTERN_COUNT];
    for (size_t i = 0; i < KT_COUNT(times); i++) {
        const test_output run = test_expect(
            0,
            "FAKE_CUDA_KERNEL_US=1 tune run --space scripted.yaml --config block=128 --json"
            " --call-pattern %s",
            kt_call_pattern_names[i]);
        times[i] = test_json_number(run, "runs.0.time_us");
        print_message("%s: %.2f us\n", kt_call_pattern_names[i], times[i]);
        assert_true(fabs(times[i] / times[KT_BACK_TO_BACK] - 1) < 0.05);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_tenth_more_work_never_wins_in_either_order),
        TUNING_TEST(twins_agree_within_their_spread),
        TUNING_TEST(data_that_fits_in_l2_is_timed_cold_unless_the_space_says_warm),
        TUNING_TEST(the_ordinary_kernels_time_is_taken_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
