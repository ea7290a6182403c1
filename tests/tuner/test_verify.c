/*
 * Verification that could give the wrong verdict. on_gpu/test_faults.c has the faults themselves.
 */
#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"
#define STEP(kernel, args) "{kernel: '" kernel "', grid: 1, block: block, args: [" args "]}"
#define USUAL_ARGS "count, time, x, y, ticket, spare"
#define REFERENCE "reference: " STEP("scripted<right>", USUAL_ARGS)

/* The args of scripted.yaml, with `time` of this type and `x` with these further settings. */
static const char *args_with(const char *time_type, const char *x)
{
    return test_format("args:\n"
                       "  count: {type: i64, value: n}\n"
                       "  time: {type: %s, value: micros}\n"
                       "  x: {type: f32, count: n, role: in, %s}\n"
                       "  y: {type: f32, count: n, role: out}\n"
                       "  ticket: {type: u32, count: 1, role: state}\n"
                       "  spare: {type: f32, count: n, role: scratch}\n",
                       time_type, x);
}

static void a_kernel_that_works_in_place_always_starts_from_the_original_data(void **state)
{
    static const char *const caches[] = {"cold", "warm"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(caches); i++) {
        test_scripted_space(test_format(
            "problem: {n: [1000]}\ncache: %s\n"
            "args:\n"
            "  count: {type: i64, value: n}\n"
            "  time: {type: f32, value: micros}\n"
            "  x: {type: f32, count: n, role: inout, fill: 1}\n"
            "  ticket: {type: u32, count: 1, role: state}\n"
            "  spare: {type: f32, count: n, role: scratch}\n"
            "let: {micros: 10}\n"
            "launch: " STEP("scripted<right>", "count, time, x, x, ticket, spare") "\nverify: {}\n",
            caches[i]));
        const test_output run = test_expect(0, TUNE);
        assert_json(run, "failures", "{}");
        assert_json(run, "winners.0.trials", "3");
        assert_json(run, "winners.0.checked_against", "default");

        size_t size;
        test_expect(0, "tune run --space scripted.yaml --dump dump");
        const char *file = test_read(test_path("dump/x.npy"), &size);
        for (size_t at = 1; at <= 1000; at++)
            assert_memory_equal(file + size - at * sizeof(float), &(float){2}, sizeof(float));
    }
}

static void what_an_earlier_config_wrote_does_not_pass_a_later_one(void **state)
{
    (void)state;
    test_fault_space("right, writes_half, writes_nothing", "");
    const test_output run = test_expect(0, TUNE " --jobs 1");
    assert_string_equal(test_sql("SELECT outcome FROM trials ORDER BY sequence"),
                        "ok wrong-result wrong-result");
    assert_json(run, "winners.0.config.fault", "right");
}

/* One lane is a plain loop, which stops at 2^24 on ones. */
static void write_sums(const char *n, const char *fill)
{
    test_write("sum.cu", test_read(test_source_path("tests/fake/scripted.cu"), NULL));
    test_write("sum.yaml",
               test_format("name: sum\nsource: sum.cu\n"
                           "problem: {n: {values: [%s], match: exact}}\n"
                           "params: {lanes: [4096, 1], share: [1, 2]}\n"
                           "let: {block: 1}\n"
                           "args:\n"
                           "  parts: {type: i32, value: lanes}\n"
                           "  none: {type: i32, value: 0}\n"
                           "  some: {type: i64, value: n // share}\n"
                           "  all: {type: i64, value: n}\n"
                           "  x: {type: f32, count: n, role: in, fill: %s}\n"
                           "  sum: {type: f32, count: 1, role: out}\n"
                           "  size: {type: f32, count: 1, role: out}\n"
                           "launch: " STEP(
                               "scripted_sum",
                               "parts, some, x, sum, x") "\n"
                                                         "verify:\n  rtol: 1e-7\n  scale: size\n"
                                                         "  reference: " STEP(
                                                             "scripted_sum",
                                                             "none, all, x, sum, size") "\n",
                           n, fill));
}

static void a_sums_tolerance_follows_its_magnitudes_and_not_its_result(void **state)
{
    (void)state;
    write_sums("2^25", "1");
    test_expect(0, "tune --space sum.yaml");
    assert_string_equal(test_verdict("lanes=4096 share=1"), "ok|");
    assert_contains(test_verdict("lanes=1 share=1"), "expected 33554432, found 16777216");
    assert_contains(test_verdict("lanes=4096 share=2"), "expected 33554432, found 16777216");
    test_sql("DELETE FROM trials");

    write_sums("2^20", "{uniform: [-1, 1]}");
    test_expect(0, "tune --space sum.yaml");
    assert_string_equal(test_sql("SELECT outcome FROM trials ORDER BY config"),
                        "ok wrong-result ok wrong-result");
}

static void an_argument_of_another_size_or_one_too_few_is_refused_before_any_launch(void **state)
{
    (void)state;
    test_scripted_space(args_with("f64", "fill: random"));
    test_output run = test_expect(2, "FAKE_CUDA_TRACE=trace " TUNE);
    assert_contains(run.err, "'time' is f64, of 8 bytes, but argument 2 of scripted<right> has 4");

    test_scripted_space("let: {micros: 1}\n"
                        "launch: " STEP("scripted<right>", "count, x, y, ticket, spare"));
    run = test_expect(2, "FAKE_CUDA_TRACE=trace " TUNE);
    assert_contains(run.err, "scripted<right> takes 6 arguments, but the step gives 5");
    test_expect(0, "! grep -s scripted trace");
}

static void a_winner_must_pass_the_cases_of_its_space(void **state)
{
    (void)state;
    test_fault_space("needs_whole_tiles, right",
                     "problem: {n: {values: [1024], match: exact}}\n"
                     "verify:\n  " REFERENCE "\n  cases:\n    - {problem: {n: 300}}\n");
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "right");
    assert_contains(test_verdict("fault=needs_whole_tiles"), "at n=300, in the case of line");
}

static void the_audit_asks_nothing_that_a_constraint_or_an_alignment_rules_out(void **state)
{
    (void)state;
    test_fault_space("needs_whole_tiles, right", "");
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "right");
    test_fault_space("needs_whole_tiles, right", "constraints: [n % 256 == 0]\n");
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "needs_whole_tiles");

    test_fault_space("needs_alignment, right", args_with("f32", "fill: random, align: 16"));
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "needs_alignment");
}

static void stricter_checks_reuse_no_trial_and_unseat_a_winner(void **state)
{
    (void)state;
    test_fault_space("varies, right", "");
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "varies");
    test_fault_space("varies, right", "verify:\n  " REFERENCE "\n  rtol: 0\n");
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "winners.0.reused", "0");
    assert_json(run, "winners.0.config.fault", "right");
}

static void a_reference_that_fails_is_blamed_and_no_config_is(void **state)
{
    (void)state;
    test_fault_space("right", "verify: {reference: " STEP("scripted<crashes>", USUAL_ARGS) "}\n");
    assert_contains(test_expect(1, TUNE).err, "the reference, or a fill, failed at n=");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "0");
}

static void with_no_reference_a_default_that_fails_costs_one_trial(void **state)
{
    static const struct {
        const char *fault;
        const char *outcome;
    } cases[] = {
        {"crashes", "crashed"},
        {"hangs", "timed-out"},
        {"does_not_compile", "compile-failed"},
        {"writes_after", "out-of-bounds"},
        {"writes_half", "wrong-result"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *fault = cases[i].fault;
        test_fresh_database(state);
        /* The default is the first config, or is written out. */
        test_fault_space(test_format("%s, right, writes_nan", fault),
                         i % 2 ? test_format("verify: {}\ndefault: {fault: %s}\n", fault)
                               : "verify: {}\n");
        const test_output run = test_expect(0, TUNE " --timeout 1s");
        assert_json(run, "winners.0.config.fault", "right");
        assert_json(run, "winners.0.default_us", "null");
        assert_json(run, "winners.0.trials", "3");
        assert_json(run, "winners.0.reused", "0");
        assert_contains(run.err, "the expected outputs come from fault=right");
        assert_contains(run.err, "lookups fall back to it");
        assert_contains(test_verdict(test_format("fault=%s", fault)), cases[i].outcome);
        assert_json(
            test_expect(0, "FAKE_CUDA_TRACE=again " TUNE " --timeout 1s && ! test -e again"),
            "winners.0.reused", "3");
    }
}

static void with_no_reference_a_default_that_fails_the_audit_takes_no_other_with_it(void **state)
{
    static const char *const faults[] = {"needs_whole_tiles", "crashes", "hangs"};
    for (size_t i = 0; i < KT_COUNT(faults); i++) {
        test_fresh_database(state);
        test_scripted_space(test_format(
            "params: {block: [64, 128]}\nlet: {micros: block, odd: block == 64 and n == 1009}\n"
            "verify: {}\nlaunch:\n"
            "- {kernel: scripted<right>, grid: 1, block: block, args: &a [" USUAL_ARGS
            "], when: not odd}\n"
            "- {kernel: scripted<%s>, grid: 1, block: block, args: *a, when: odd}\n",
            faults[i]));
        assert_json(test_expect(0, TUNE " --timeout 0.5s"), "winners.0.config.block", "128");
        assert_contains(test_verdict("block=64"), "in the audit at n=1009");
    }
}

static void with_no_reference_and_no_config_that_runs_the_search_for_one_ends(void **state)
{
    (void)state;
    test_fault_space("crashes, writes_after", "verify: {}\n");
    assert_contains(test_expect(1, TUNE).err, "every config failed");
    test_scripted_space("params: {step: {from: 1, to: 1000}}\nverify: {}\n"
                        "let: {fault: '\"writes_after\"', micros: step, block: 64, shared: 0}\n");
    const test_output run = test_expect(1, TUNE);
    assert_contains(run.err, "nothing gives the expected outputs at n=2^10");
    assert_in_range(test_json_number(run, "failures.out-of-bounds.count"), 2, 33);
}

static void a_missing_header_is_shown_for_every_config_and_sought_again(void **state)
{
    (void)state;
    test_scripted_space("params: {step: {from: 1, to: 40}}\nverify: {}\n"
                        "let: {fault: '\"right\"', micros: step, block: 64, shared: 0}\n");
    test_expect(0, "echo '#include <gone.h>' >>scripted.cu");
    for (int round = 0; round < 2; round++) {
        const test_output run = test_expect(1, TUNE);
        assert_contains(run.err, "40 tried, 0 reused");
        assert_contains(test_json(run, "failures.compile-failed.detail"), "gone.h");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_kernel_that_works_in_place_always_starts_from_the_original_data),
        TUNING_TEST(what_an_earlier_config_wrote_does_not_pass_a_later_one),
        TUNING_TEST(a_sums_tolerance_follows_its_magnitudes_and_not_its_result),
        TUNING_TEST(an_argument_of_another_size_or_one_too_few_is_refused_before_any_launch),
        TUNING_TEST(a_winner_must_pass_the_cases_of_its_space),
        TUNING_TEST(the_audit_asks_nothing_that_a_constraint_or_an_alignment_rules_out),
        TUNING_TEST(stricter_checks_reuse_no_trial_and_unseat_a_winner),
        TUNING_TEST(a_reference_that_fails_is_blamed_and_no_config_is),
        TUNING_TEST(with_no_reference_a_default_that_fails_costs_one_trial),
        TUNING_TEST(with_no_reference_a_default_that_fails_the_audit_takes_no_other_with_it),
        TUNING_TEST(with_no_reference_and_no_config_that_runs_the_search_for_one_ends),
        TUNING_TEST(a_missing_header_is_shown_for_every_config_and_sought_again),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
