/* The sizes between listed ones, and those at which no winner is legal. */
#include <string.h>

#include "tests/support/surface.h"

#define TUNE "tune --space scripted.yaml --json"

/* 64 is best up to 5000, though 2^20's winner is the nearer only from 32768 on. */
#define CLIFF                                                                                      \
    "problem: {n: [2^10, 2^20]}\nparams: {block: [64, 128, 256]}\n"                                \
    "let: {fault: '\"right\"', shared: 0,\n"                                                       \
    "      micros: '(10 if n <= 5120 else 30) if block == 64 else 15 if block == 128 else 40'}\n"

#define TILES                                                                                      \
    "problem: {m: [1024], n: [1024]}\nparams: {tile: [256, 128, 64, 32]}\n"                        \
    "constraints: [m % tile == 0 and n % tile == 0]\ndefault: {tile: 128}\n"

static void the_winners_are_timed_across_their_gap(void **state)
{
    (void)state;
    test_surface(CLIFF);
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "range_tables.0.fills_gaps", "true");
    assert_json(run, "winners.0.trials", "3");
    assert_string_equal(test_best("n=5120", "config.block"), "64");
    assert_string_equal(test_best("n=5121", "config.block"), "128");
    assert_string_equal(test_best("n=5121", "match"), "nearest");
    assert_string_equal(test_best("n=5121", "covered"), "false");
    assert_string_equal(test_best("n=2^10", "match"), "exact");
    assert_contains(test_expect(0, "tune explain scripted n=1..2^20").out, "Crossovers");

    /* The sizes that the tuner chose are no problems of their own. */
    assert_json(test_expect(0, "tune report -o r.html --json"), "results", "3");
    test_expect(0, "FAKE_CUDA_TRACE=trace " TUNE " && test ! -s trace");
}

static void without_the_gaps_the_nearest_winner_answers(void **state)
{
    (void)state;
    test_surface(CLIFF);
    assert_json(test_expect(0, TUNE " --no-gaps"), "range_tables", "[]");
    assert_string_equal(test_best("n=5121", "config.block"), "64");
}

static void a_size_that_is_tuned_later_joins_the_earlier_ones(void **state)
{
    (void)state;
    test_surface(CLIFF);
    assert_json(test_expect(0, TUNE " --problem n=2^10"), "range_tables", "[]");
    test_expect(0, TUNE " --problem n=2^20");
    assert_string_equal(test_best("n=5121", "config.block"), "128");
    test_expect(0, TUNE " --problem n=2^22");
    assert_string_equal(test_sql("SELECT problem FROM range_tables"), "n=1024..4194304");
}

static void a_tuned_range_answers_before_the_gaps(void **state)
{
    (void)state;
    test_surface(CLIFF);
    test_expect(0, TUNE " && " TUNE " --problem n=1..2^24");
    assert_string_equal(test_best("n=5121", "region.fills_gaps"), "false");
}

static void a_reference_that_fails_in_a_gap_costs_only_a_warning(void **state)
{
    (void)state;
    test_surface(CLIFF "verify:\n  reference: {kernel: 'scripted<right>', grid: 1, block: 1,\n"
                       "    shared_bytes: 2^20 if 1100 < n < 2^19 else 0,\n"
                       "    args: [count, time, x, y, ticket, spare]}");
    const test_output run = test_expect(0, TUNE);
    assert_contains(run.err, "the sizes between the winners of n=2^10..2^20 were not timed");
    assert_string_equal(test_best("n=2^20", "match"), "exact");
}

static void the_fastest_legal_trial_answers_where_no_winner_or_default_is_legal(void **state)
{
    (void)state;
    test_surface(TILES "let: {fault: '\"right\"', shared: 0, block: 32, micros: 10 + 256 / tile}");
    assert_json(test_expect(0, TUNE), "range_tables.0.fallbacks", "[{\"tile\":64},{\"tile\":32}]");
    assert_string_equal(test_best("m=4096 n=4096", "config.tile"), "256");
    assert_string_equal(test_best("m=4160 n=4160", "config.tile"), "64");
    assert_string_equal(test_best("m=4160 n=4128", "config.tile"), "32");
    assert_string_equal(test_best("m=4160 n=4128", "match"), "nearest");
    test_expect(1, "tune best scripted m=4161 n=4160");
}

static void a_trial_that_fails_its_audit_is_no_fallback(void **state)
{
    (void)state;
    test_surface(TILES "let: {fault: '\"needs_alignment\" if tile == 64 else \"right\"', shared: 0,"
                       " block: 32, micros: 10 + 256 / tile}");
    assert_json(test_expect(0, TUNE), "range_tables.0.fallbacks", "[{\"tile\":32}]");
    test_expect(0, "FAKE_CUDA_TRACE=audits " TUNE " && test ! -s audits");
}

static void a_winner_that_the_gaps_were_not_timed_for_is_not_hidden(void **state)
{
    (void)state;
    test_surface("problem: {n: [2^10, 2^20]}\nparams: {block: [64, 128, 256]}\n"
                 "let: {fault: '\"right\"', shared: 0, micros: '(5 if 2^14 < n < 2^16 else 50)\n"
                 "      if block == 256 else (10 if n <= 5120 else 30) if block == 64 else 15'}");
    test_expect(0, TUNE " && " TUNE " --problem n=2^15 --db other.db");
    assert_string_equal(test_best("n=40000", "config.block"), "128");
    test_expect(0, "tune merge other.db");
    assert_string_equal(test_best("n=40000", "config.block"), "256");
    test_expect(0, TUNE
                " && tune export --format json -o out.json && tune import out.json --db new.db");
    assert_string_equal(test_best("n=5121 --db new.db", "region.fills_gaps"), "true");
    assert_string_equal(test_best("n=40000 --db new.db", "config.block"), "256");
}

static void no_shape_is_run_that_is_larger_than_the_listed_ones(void **state)
{
    (void)state;
    test_surface("problem: [{m: 16, n: 65536}, {m: 65536, n: 16}]\nparams: {block: [64, 128]}\n"
                 "let: {fault: '\"right\"', shared: 0 if m * n < 2^22 else 1 // 0,\n"
                 "      micros: '(10 if m > n else 30) if block == 64 else 15'}");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "range_tables.0.configs", "2");
    assert_null(strstr(run.err, "warning"));
}

static void gaps_that_ran_out_of_time_are_left_to_the_next_run(void **state)
{
    (void)state;
    test_surface(CLIFF);
    test_expect(0, TUNE " --no-gaps && " TUNE " --budget 0.000001s");
    assert_string_equal(test_best("n=400000", "region"), "null");
    test_expect(0, TUNE);
    assert_string_equal(test_best("n=5121", "config.block"), "128");
}

/* No proof shows that these grids are always within the GPU's limit. */
static void configs_that_are_legal_at_the_same_sizes_need_no_fallback(void **state)
{
    (void)state;
    test_surface("problem: {m: [256], n: [2^10, 2^20]}\nparams: {items: [1, 2, 4, 8]}\n"
                 "let: {micros: 10 + items}\n"
                 "launch: {kernel: scripted<right>, block: 32,\n"
                 "         grid: 'max(1, min(n // items, 512 // max(1, m // 999)), n // 2^31)',\n"
                 "         args: [count, time, x, y, ticket, spare]}");
    assert_json(test_expect(0, TUNE), "range_tables.0.fallbacks", "(none)");
}

static void the_fallbacks_outlast_the_tuning_of_another_size(void **state)
{
    (void)state;
    test_surface(TILES "let: {fault: '\"right\"', shared: 0, block: 32, micros: 10 + 256 / tile}");
    test_expect(0, TUNE " && " TUNE " --problem m=8192 --budget 1");
    assert_string_equal(test_best("m=4160 n=4160", "config.tile"), "64");
}

static void a_config_that_failed_at_one_listed_size_is_no_fallback(void **state)
{
    (void)state;
    test_scripted_space(
        "problem: {n: [4096, 8192]}\nparams: {tile: [256, 64, 32]}\nconstraints: [n % tile == 0]\n"
        "let: {fault: '\"right\"', micros: 10 + 256 / tile}\n"
        "launch: {kernel: 'scripted<{fault}>', grid: 1, block: 32, when: n != 8192 or tile != 64,\n"
        "         args: [count, time, x, y, ticket, spare]}");
    assert_json(test_expect(0, TUNE), "range_tables.0.fallbacks", "[{\"tile\":32}]");
}

static void a_config_that_the_sanitizer_rejects_leaves_the_gaps_too(void **state)
{
    (void)state;
    test_surface("problem: {n: [2^10, 2^20]}\nparams: {block: [128, 64]}\n"
                 "let: {fault: '\"races\" if block == 64 else \"right\"', shared: 0,\n"
                 "      micros: '(10 if n <= 5120 else 30) if block == 64 else 15'}");
    test_expect(0, TUNE);
    assert_string_equal(test_best("n=1025", "config.block"), "64");
    test_expect(0, "KTUNE_SANITIZER='%s' " TUNE " --sanitize --no-gaps",
                test_source_path("tests/fake/tools/compute-sanitizer.sh"));
    assert_string_equal(test_best("n=1025", "config.block"), "128");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(the_winners_are_timed_across_their_gap),
        TUNING_TEST(without_the_gaps_the_nearest_winner_answers),
        TUNING_TEST(a_size_that_is_tuned_later_joins_the_earlier_ones),
        TUNING_TEST(a_tuned_range_answers_before_the_gaps),
        TUNING_TEST(a_reference_that_fails_in_a_gap_costs_only_a_warning),
        TUNING_TEST(the_fastest_legal_trial_answers_where_no_winner_or_default_is_legal),
        TUNING_TEST(a_trial_that_fails_its_audit_is_no_fallback),
        TUNING_TEST(a_winner_that_the_gaps_were_not_timed_for_is_not_hidden),
        TUNING_TEST(no_shape_is_run_that_is_larger_than_the_listed_ones),
        TUNING_TEST(gaps_that_ran_out_of_time_are_left_to_the_next_run),
        TUNING_TEST(configs_that_are_legal_at_the_same_sizes_need_no_fallback),
        TUNING_TEST(the_fallbacks_outlast_the_tuning_of_another_size),
        TUNING_TEST(a_config_that_failed_at_one_listed_size_is_no_fallback),
        TUNING_TEST(a_config_that_the_sanitizer_rejects_leaves_the_gaps_too),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
