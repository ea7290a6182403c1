/* Tuning ranges on scripted cost surfaces, whose true optimum is known at every size. */
#include <math.h>
#include <string.h>

#include "tests/support/surface.h"

#define TUNE "tune --space scripted.yaml --json"

static double estimate(test_output run)
{
    return test_json_number(run, "range_tables.0.loss.mean");
}

static void a_line_with_cliffs_is_near_the_optimum_everywhere(void **state)
{
    (void)state;
    const kt_space *space = test_surface(test_surface_file("line"));
    const test_output run = test_expect(0, TUNE);
    const test_loss loss = test_measure_loss(space, "n=1..2^30");
    assert_true(loss.mean < 0.02 && loss.worst < 0.08);
    assert_true(fabs(estimate(run) - loss.mean) < 0.02);
    assert_in_range(loss.config_count, 4, 16);
    assert_json(run, "range_tables.0.loss.held_out_sizes", "24");

    /* The cliff is found to the element. */
    assert_string_equal(test_best("n=2^26-1", "config.early"), "1");
    assert_string_equal(test_best("n=2^26", "config.early"), "0");
}

/* One block is fast only with the right `a`, `b` and `c`, so a search above 2^13 hardly finds it.
 */
static void a_config_like_the_one_below_a_cliff_is_tried_above_it(void **state)
{
    (void)state;
    test_surface(
        "problem: {n: {range: [2^10, 2^20], values: [2^11]}}\n"
        "params: {tile: [2^12, 2^13, 2^14, 2^15], a: {from: 0, to: 9}, b: {from: 0, to: 9},\n"
        "         c: {from: 0, to: 9}}\n"
        "let: {fault: '\"right\"', shared: 0, block: 32, micros: '10 + tile / 2^14\n"
        "      if n <= tile and a == b == c == 9 else 20 + a + b + c + tile / 2^12'}\n"
        "default: [{tile: 2^12, a: 9, b: 9, c: 9}]");
    test_expect(0, TUNE " --budget 12 --strategy random");
    assert_string_equal(test_best("n=30000", "config.tile"), "32768");
    assert_string_equal(test_best("n=30000", "config.a"), "9");
}

/* From the default, `a` gains most, and leads no further. The first step along `b` leads to `c`. */
static void a_descent_follows_its_second_best_step_too(void **state)
{
    (void)state;
    test_surface("problem: {n: {range: [2^10, 2^12]}}\n"
                 "params: {a: {from: 0, to: 40}, b: {from: 0, to: 40}, c: {from: 0, to: 40}}\n"
                 "let: {fault: '\"right\"', shared: 0, block: 32, key: 10000 * a + 100 * b + c,\n"
                 "      micros: '20 if key == 0 else 16 if key == 10000 else 18 if key == 100\n"
                 "      else 10 if key == 101 else 30'}");
    test_expect(0, TUNE " --budget 2 --strategy random");
    assert_string_equal(test_best("n=2000", "config"), "{\"a\":0,\"b\":1,\"c\":1}");
}

#define WITH_DIP                                                                                   \
    "problem: {n: {range: [2^10, 2^30]}}\nparams: {block: [64, 128]}\n"                            \
    "let: {fault: '\"right\"', shared: 0,\n"                                                       \
    "      micros: 10 if block == 64 else 5 if abs(n / %s - 1) < 0.01 else 20}"

/* The dip is far narrower than the samples' spacing, but it lies around a held-out size. */
static void a_config_that_a_held_out_size_finds_joins_the_table(void **state)
{
    test_surface(test_format(WITH_DIP, "1"));
    test_expect(0, TUNE);
    const char *size =
        test_sql("SELECT substr(problem, 3) FROM trials ORDER BY run DESC, sequence DESC LIMIT 1");

    test_fresh_database(state);
    test_surface(test_format(WITH_DIP, size));
    const test_output run = test_expect(0, TUNE);
    assert_string_equal(test_best(test_format("n=%s", size), "config.block"), "128");
    assert_json(run, "range_tables.0.loss.held_out_sizes", "24");
    assert_true(test_json_number(run, "range_tables.0.loss.worst") < 0.02);
}

static void three_sizes_with_whole_tiles_beat_the_nearest_winner(void **state)
{
    static const char range[] = "m=64..8192:64 n=64..8192:64 k=64..8192:64";
    const kt_space *space = test_surface(test_surface_file("gemm"));
    test_expect(0, TUNE " --no-gaps --problem m=128,1024,4096 --problem n=128,1024,4096"
                        " --problem k=128,4096 --budget 100");
    const test_loss nearest = test_measure_loss(space, range);

    test_fresh_database(state);
    const test_output run = test_expect(0, TUNE);
    const test_loss loss = test_measure_loss(space, range);
    assert_true(loss.mean < 0.03 && loss.mean < nearest.mean / 8);
    assert_true(fabs(estimate(run) - loss.mean) < 0.02);
    assert_in_range(test_json_number(run, "range_tables.0.configs"), 8, 64);
    assert_string_equal(test_best("m=4160 n=4160 k=4160", "covered"), "true");
    test_expect(0, "tune export --format json -o out.json &&"
                   " tune check --space scripted.yaml --against out.json");

    /* No region's config has tiles this small, so a fallback answers. */
    assert_string_equal(test_best("m=48 n=48 k=100", "region.fallback"), "true");
    assert_string_equal(test_best("m=48 n=48 k=100", "covered"), "false");
}

/* Tiles of 128 rows are among the best, so the surrogate chooses them before they are audited. */
static void a_predicted_config_that_fails_its_audit_is_replaced(void **state)
{
    (void)state;
    const kt_space *space = test_surface(test_surface_file("gemm"));
    test_expect(0, "sed -i 's/is_flawed: false/is_flawed: bm == 128 and bk == 32/' scripted.yaml");
    assert_contains(test_expect(0, TUNE).out, "wrong-result");
    assert_null(strstr(test_sql("SELECT regions FROM range_tables"), "bk=32 bm=128"));
    assert_true(test_measure_loss(space, "m=64..8192:64 n=64..8192:64 k=64..8192:64").mean < 0.03);
}

/* Of log-uniform shapes, one in 4,096 admits the wide loads. */
static void round_sizes_get_the_configs_that_only_they_allow(void **state)
{
    (void)state;
    const kt_space *space =
        test_surface("problem: {m: {range: [1000, 2^20]}, n: {range: [1000, 2^20]}}\n"
                     "params: {block: [64, 128], width: [1, 64]}\n"
                     "constraints: [m % width == 0 and n % width == 0]\n"
                     "let: {fault: '\"right\"', shared: 0,\n"
                     "      micros: '(10 if (m * n < 2^30) == (block == 64) else 12) * (1 if width "
                     "> 1 else 1.5)'}");
    test_expect(0, TUNE);
    assert_true(test_measure_loss(space, "m=1000..2^20 n=1000..2^20").mean < 0.04);
    assert_true(test_measure_loss(space, "m=1024..2^20:64 n=1024..2^20:64").mean < 0.04);
}

/* Aligned and other sizes alternate, but each kind has only three regions. */
static void a_line_keeps_aligned_and_other_sizes_apart(void **state)
{
    static const char *const gains[] = {"0.8", "0.6 if n > 1000 else 1.2"};
    for (size_t i = 0; i < KT_COUNT(gains); i++) {
        test_fresh_database(state);
        const kt_space *space = test_surface(test_format(
            "problem: {n: {range: [1, 2^16]}}\nparams: {block: [64, 128, 256], width: [1, 4]}\n"
            "constraints: [n %% width == 0]\n"
            "let: {fault: '\"right\"', shared: 0, gain: '%s',\n"
            "      fastest: 64 if n < 300 else 128 if n < 5000 else 256,\n"
            "      micros: (10 if block == fastest else 20) * (gain if width > 1 else 1)}",
            gains[i]));
        const test_output run = test_expect(0, TUNE);
        assert_true(test_measure_loss(space, "n=1..2^16").mean < 0.01);
        assert_true(test_measure_loss(space, "n=4..2^16:4").mean < 0.01);
        assert_string_equal(test_best("n=299", "config.block"), "64");
        assert_string_equal(test_best("n=300", "config.block"), "128");
        assert_string_equal(test_best("n=4001", "covered"), "true");
        assert_in_range(test_json_number(run, "range_tables.0.configs"), 5, 6);
    }
}

static void a_config_that_is_best_everywhere_is_the_whole_table(void **state)
{
    (void)state;
    test_surface("problem: {n: {range: [0, 2^40]}}\nparams: {block: [32, 64, 128, 256, 512]}");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "range_tables.0.regions",
                "[{\"sizes\":{\"n\":[0,1099511627776]},\"config\":{\"block\":128}}]");
    assert_json(run, "winners", "[]");
    assert_string_equal(test_best("n=0", "covered"), "true");
    assert_string_equal(test_best("n=2^41", "covered"), "false");
    assert_string_equal(test_best("n=2^41", "match"), "nearest");
    assert_contains(test_expect(0, "tune best scripted n=2^41").out, "from the nearest region");
    test_expect(1, "tune best scripted n=5 ktune.match=exact");
    assert_contains(test_expect(1, "tune explain scripted n=2^41").err, "no winner or range table");
}

static void a_table_keeps_at_most_sixteen_configs_with_the_listed_winners(void **state)
{
    (void)state;
    const kt_space *space = test_surface("problem: {n: {range: [1, 2^30], values: [2^10, 2^20]}}\n"
                                         "params: {step: {from: 0, to: 30}}\n"
                                         "let: {fault: '\"right\"', shared: 0, block: 32,\n"
                                         "      micros: '10 + (max(n / 2^step, 2^step / n))^0.5'}");
    test_expect(0, TUNE);
    assert_in_range(test_measure_loss(space, "n=1..2^30").config_count, 10, 16);
    assert_string_equal(test_best("n=2^20", "match"), "exact");
    assert_string_equal(test_best("n=2^20", "covered"), "true");
    assert_string_equal(test_best("n=2^20+1", "match"), "nearest");
}

static void a_config_that_fails_its_audit_serves_nowhere(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [256, 4096], multiple_of: 256}}\n"
                        "params: {block: [64, 128]}\n"
                        "let: {fault: '\"needs_whole_tiles\" if block == 128 else \"right\"',"
                        " shared: 0, micros: 10 + abs(block - 128)}");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "range_tables.0.configs", "1");
    assert_json(run, "range_tables.0.regions.0.config.block", "64");
    assert_contains(test_json(run, "failures.wrong-result.detail"), "`n % 256 == 0`");
    assert_contains(test_expect(1, "%s", test_json(run, "failures.wrong-result.command")).err,
                    "wrong-result");
}

static void a_config_that_is_wrong_at_one_end_of_the_range_serves_nowhere(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [2, 2^12]}}\nparams: {block: [64, 128, 256]}\n"
                        "let: {fault: '\"right\"', shared: 0, micros: 10 + abs(block - 128)}\n"
                        "launch: {kernel: 'scripted<right>', grid: 1, block: block,"
                        " when: n != 2^12 or block != 128,"
                        " args: [count, time, x, y, ticket, spare]}");
    assert_json(test_expect(0, TUNE), "range_tables.0.regions.0.config.block", "64");
}

static void a_range_that_cannot_be_served_says_why(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [1000, 100000]}}\nconstraints: [n % 999 == 0]");
    assert_contains(test_expect(1, "tune --space scripted.yaml").err,
                    "give the range a 'multiple_of'");
    test_expect(0, "tune --space scripted.yaml --problem n=1000..20000:999");

    test_scripted_space("problem: {n: {range: [2, 1000]}}\n"
                        "let: {fault: '\"writes_half\"', shared: 0, micros: 10}");
    const test_output run = test_expect(1, TUNE);
    assert_json(run, "unfinished.0.reason", "every config failed");
    assert_json(run, "unfinished.0.problem.n.range", "[2,1000]");
}

static void sizes_that_do_not_fit_in_memory_are_served_by_the_largest_that_do(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [1, 2^32]}}");
    assert_contains(test_expect(0, "FAKE_CUDA_MEMORY=8000000 " TUNE).err, "too much GPU memory");
    assert_string_equal(test_best("n=2^32", "match"), "nearest");
    assert_contains(test_expect(1, "FAKE_CUDA_MEMORY=8000000 " TUNE " --problem n=2^22..2^24").err,
                    "needs more memory than the GPU has");
}

static void a_check_finds_an_overflow_at_the_end_of_a_range(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [1, 2^32]}}");
    test_expect(0, "tune check --space scripted.yaml && sed -i s/i64/i32/ scripted.yaml");
    assert_contains(test_expect(2, "tune check --space scripted.yaml").err, "n=2^32");
}

static void sizes_that_take_too_long_cost_a_few_trials_and_no_config(void **state)
{
    (void)state;
    test_surface(
        "problem: {n: {range: [1024, 2^24]}}\nparams: {block: [64, 128, 256, 512]}\n"
        "let: {fault: '\"right\"', shared: 0, micros: '(10 if (n <= 5120) == (block == 64)\n"
        "      else 11) * (1e5 if n > 2^21 else 1)'}");
    /* The reference has the same time, so only it is made quick. */
    test_expect(0, "sed -i 's/^    args: .count, time/    args: [count, one/; s/^args:/&\\n  one: "
                   "{type: f32, value: 1}/' scripted.yaml");
    const test_output run = test_expect(0, "FAKE_CUDA_WATCHDOG_US=100000 " TUNE);
    assert_contains(run.err, "exceed --timeout");
    assert_json(run, "range_tables.0.configs", "2");
    assert_in_range(test_json_number(run, "failures.timed-out.count"), 2, 12);
}

static void a_config_need_not_be_legal_at_the_end_of_its_region(void **state)
{
    (void)state;
    test_surface("problem: {n: {range: [1024, 2^40]}}\nparams: {each: [4096, 1]}\n"
                 "let: {fault: '\"right\"', micros: 10 if each == 1 else 15}\n"
                 "launch: {kernel: 'scripted<{fault}>', grid: 'n // each + 1', block: 32,\n"
                 "         args: [count, time, x, y, ticket, spare]}");
    test_expect(0, TUNE);
    assert_string_equal(test_best("n=2^20", "config.each"), "1");
    assert_string_equal(test_best("n=2^40", "config.each"), "4096");
}

static void a_config_that_failed_when_one_size_was_tuned_serves_nowhere(void **state)
{
    (void)state;
    test_scripted_space("problem: {n: {range: [2, 2^12]}}\nparams: {block: [64, 128]}\n"
                        "launch: {kernel: 'scripted<right>', grid: 1, block: block,"
                        " when: n != 1234 or block != 128,"
                        " args: [count, time, x, y, ticket, spare]}");
    test_expect(0, TUNE " --problem n=1234");
    assert_json(test_expect(0, TUNE), "range_tables.0.regions.0.config.block", "64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_line_with_cliffs_is_near_the_optimum_everywhere),
        TUNING_TEST(a_config_like_the_one_below_a_cliff_is_tried_above_it),
        TUNING_TEST(a_descent_follows_its_second_best_step_too),
        TUNING_TEST(a_config_that_a_held_out_size_finds_joins_the_table),
        TUNING_TEST(three_sizes_with_whole_tiles_beat_the_nearest_winner),
        TUNING_TEST(a_predicted_config_that_fails_its_audit_is_replaced),
        TUNING_TEST(round_sizes_get_the_configs_that_only_they_allow),
        TUNING_TEST(a_line_keeps_aligned_and_other_sizes_apart),
        TUNING_TEST(a_config_that_is_best_everywhere_is_the_whole_table),
        TUNING_TEST(a_table_keeps_at_most_sixteen_configs_with_the_listed_winners),
        TUNING_TEST(a_config_that_fails_its_audit_serves_nowhere),
        TUNING_TEST(a_config_that_is_wrong_at_one_end_of_the_range_serves_nowhere),
        TUNING_TEST(a_range_that_cannot_be_served_says_why),
        TUNING_TEST(sizes_that_do_not_fit_in_memory_are_served_by_the_largest_that_do),
        TUNING_TEST(a_check_finds_an_overflow_at_the_end_of_a_range),
        TUNING_TEST(sizes_that_take_too_long_cost_a_few_trials_and_no_config),
        TUNING_TEST(a_config_need_not_be_legal_at_the_end_of_its_region),
        TUNING_TEST(a_config_that_failed_when_one_size_was_tuned_serves_nowhere),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
