/* What a run says of its failures, and whom it blames for them. */
#include "tests/support/tuning.h"

#include <string.h>

#define TUNE "tune --space scripted.yaml --json"

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void a_faster_config_that_fails_its_audit_is_named_with_its_remedy(void **state)
{
    static const struct {
        const char *fault;
        const char *remedy;
        const char *change;
    } cases[] = {
        {"needs_whole_tiles", "It passes with the constraint `n % 256 == 0`,",
         "constraints: [n % 256 == 0]"},
        {"needs_vectors",
         "It passes with the constraint `n % 8 == 0` and `align: 16` on its buffers,",
         "constraints: [n % 8 == 0]"},
        {"needs_alignment", "It passes with `align: 16` on its buffers,", ""},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *faults = test_format("right, %s", cases[i].fault);
        test_fresh_database(NULL);
        test_fault_space(faults, "");
        /* The second run tries nothing, and must know it from the database. */
        for (int round = 0; round < 2; round++) {
            const test_output run = test_expect(0, TUNE);
            assert_json(run, "winners.0.rejected.config.fault", cases[i].fault);
            assert_true(test_json_number(run, "winners.0.rejected.time_us") < 20);
            assert_contains(run.err, "times as fast as the winner, but then failed");
            assert_contains(run.err, cases[i].remedy);
        }
        const char *explanation = test_expect(0, "tune explain scripted").out;
        assert_contains(explanation, "times as fast as the winner");
        assert_contains(explanation, cases[i].remedy);

        test_fault_space(faults, cases[i].change);
        if (strstr(cases[i].remedy, "align"))
            test_expect(0, "sed -i 's/fill: random/&, align: 16/' scripted.yaml");
        const test_output run = test_expect(0, TUNE);
        assert_json(run, "winners.0.config.fault", cases[i].fault);
        assert_json(run, "winners.0.rejected", "null");
    }
}

static void each_printed_command_fails_as_its_config_did(void **state)
{
    static const struct {
        const char *faults;
        const char *changes;
        const char *flags;
        const char *outcome;
    } cases[] = {
        {"right, writes_half", "", "", "wrong-result"},
        {"right, needs_whole_tiles", "", "", "wrong-result"},
        {"right, needs_alignment", "", "", "wrong-result"},
        {"right, crashes", "", "", "crashed"},
        {"right, hangs", "", "--timeout 0.3", "timed-out"},
        {"right, hangs_if_small", "", "--timeout 0.3", "timed-out"},
        {"right, races", "", "--sanitize", "race"},
        {"crashes, right, changes_input", "verify: {}", "", "changed-input"},
    };
    const char *setting = test_format("export KTUNE_SANITIZER='%s';",
                                      test_source_path("tests/fake/tools/compute-sanitizer.sh"));
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_fresh_database(NULL);
        test_fault_space(cases[i].faults, cases[i].changes);
        test_expect(0, "mkdir -p \"it's\" && cp scripted.* \"it's\"");
        const test_output run = test_expect(0, "%s tune --space \"it's/scripted.yaml\" --json %s",
                                            setting, cases[i].flags);
        const char *command = test_json(run, test_format("failures.%s.command", cases[i].outcome));
        assert_contains(run.err, command);
        const test_output again = test_expect(1, "%s %s --json", setting, command);
        assert_json(again, "runs.0.outcome", cases[i].outcome);
        assert_contains(test_json(run, test_format("failures.%s.detail", cases[i].outcome)),
                        test_json(again, "runs.0.detail"));
    }
}

static void a_timeout_in_the_audit_is_retried_under_a_longer_limit(void **state)
{
    (void)state;
    test_fault_space("right, hangs_if_small", "");
    const test_output run = test_expect(0, TUNE " --timeout 0.3");
    assert_json(run, "winners.0.config.fault", "right");
    assert_contains(run.err, "a longer --timeout");
    assert_json(test_expect(0, TUNE " --timeout 30"), "winners.0.config.fault", "hangs_if_small");
}

#define MEAN                                                                                       \
    "problem: {n: [512, 1024]}\n"                                                                  \
    "let: {}\n"                                                                                    \
    "args: {lanes: {type: i32, value: -1}, count: {type: i64, value: n},"                          \
    " x: {type: f32, count: n, role: in}, mean: {type: f32, count: 1, role: out},"                 \
    " spare: {type: f32, count: 1, role: scratch}}\n"                                              \
    "launch: {kernel: scripted_sum, grid: 1, block: block, args: [lanes, count, x, mean, "         \
    "spare]}\n"

static void a_reference_that_gives_nan_is_named_once_and_no_config_is_blamed(void **state)
{
    static const char *const checks[] = {
        "verify: {}", "verify: {reference: {kernel: scripted_sum, grid: 1, block: 1,"
                      " args: [lanes, count, x, mean, spare]}}"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(checks); i++) {
        test_fresh_database(NULL);
        test_scripted_space(test_format(MEAN "%s", checks[i]));
        const test_output run = test_expect(0, TUNE);
        assert_json(run, "failures", "{}");
        assert_int_equal(count_in(run.err, "the reference itself gives NaN"), 1);
        assert_contains(run.err, "of 'mean' at n=0");
        assert_contains(run.err, "rule it out with a constraint");
    }
}

#define REFERENCE(fault)                                                                           \
    "verify: {reference: {kernel: scripted<" fault ">, grid: 1, block: 1,"                         \
    " args: [count, time, x, y, ticket, spare]}}\n"

static void a_faulty_reference_is_an_error_of_the_space(void **state)
{
    static const char *const cases[][2] = {
        {REFERENCE("writes_nan") "problem: {n: [1]}",
         "the reference gives NaN for all of 'y' at n=1"},
        {REFERENCE("writes_half"), "the reference never wrote y[512] at n=2^10"},
        {REFERENCE("needs_whole_tiles"), "the reference never wrote y[768] at n=1009"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        test_fresh_database(NULL);
        test_scripted_space(cases[i][0]);
        assert_contains(test_expect(2, TUNE).err, cases[i][1]);
        assert_string_equal(test_sql("SELECT count(*) FROM trials WHERE outcome != 'ok'"), "0");
    }
}

static void the_other_elements_are_checked_beside_a_nan(void **state)
{
    (void)state;
    test_fault_space("right, writes_half", REFERENCE("writes_nan"));
    assert_json(test_expect(0, TUNE), "winners.0.config.fault", "right");
    assert_contains(test_verdict("fault=writes_half"), "wrong-result|y[513]");
}

static void the_budget_holds_while_a_reference_config_is_sought(void **state)
{
    static const char space[] = "params: {index: {from: 1, to: 20}}\nverify: {}\n"
                                "let: {fault: '\"right\" if index > 9 else \"writes_after\"', "
                                "micros: index, block: 64, shared: 0}";
    (void)state;
    test_scripted_space(space);
    assert_contains(test_expect(1, TUNE " --budget 6").err, "the budget ended");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "6");

    const test_output run = test_expect(0, TUNE " --budget 11");
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "11");
    assert_json(run, "winners.0.checked_against", "config");
    assert_contains(test_expect(0, "tune list").out, "checked against another config only");
}

static void a_winner_that_launches_nothing_can_be_exported_and_imported(void **state)
{
    (void)state;
    test_scripted_space(
        "launch: {kernel: 'scripted<{fault}>', grid: 'ceil_div(n, block)', block: block,"
        " shared_bytes: shared, args: [count, time, x, y, ticket, spare]}");
    test_expect(0, TUNE " --problem n=0 && tune export --format json -o first.json");
    test_fresh_database(NULL);
    test_expect(0, "tune import first.json && tune export --format json | cmp - first.json");
}

static void a_hang_up_stores_the_trials_and_prints_the_summary(void **state)
{
    (void)state;
    test_fault_space("right, hangs", "");
    const test_output run =
        test_expect(1, "FAKE_SCRIPTED_LOG=calls tune --space scripted.yaml --timeout 60 --jobs 1 & "
                       "until grep -qs '^10 at' calls; do sleep 0.05; done; kill -HUP $!; wait $!");
    assert_contains(run.err, "The best so far");
    assert_contains(test_verdict("fault=right"), "ok");
}

static void a_limit_that_two_steps_share_is_named_once(void **state)
{
    (void)state;
    test_scripted_space("params: {block: [64, 2048]}\nlaunch:\n"
                        "- &step {kernel: scripted<right>, grid: 1, block: block,\n"
                        "         args: [count, time, x, y, ticket, spare]}\n"
                        "- *step");
    assert_int_equal(count_in(test_expect(0, TUNE).err, "gpu.max_threads threads"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_limit_that_two_steps_share_is_named_once),
        TUNING_TEST(a_faster_config_that_fails_its_audit_is_named_with_its_remedy),
        TUNING_TEST(each_printed_command_fails_as_its_config_did),
        TUNING_TEST(a_timeout_in_the_audit_is_retried_under_a_longer_limit),
        TUNING_TEST(a_reference_that_gives_nan_is_named_once_and_no_config_is_blamed),
        TUNING_TEST(a_faulty_reference_is_an_error_of_the_space),
        TUNING_TEST(the_other_elements_are_checked_beside_a_nan),
        TUNING_TEST(the_budget_holds_while_a_reference_config_is_sought),
        TUNING_TEST(a_winner_that_launches_nothing_can_be_exported_and_imported),
        TUNING_TEST(a_hang_up_stores_the_trials_and_prints_the_summary),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
