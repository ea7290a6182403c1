/* Outside implementations that are checked and timed beside the winner. */
#include "tests/support/tuning.h"

#include <math.h>
#include <string.h>

#define TUNE "tune --space scripted.yaml"

/* The configs take 10 us at best. Each baseline takes the 5 us of the arg `quick`. */
static void write_space(const char *baselines)
{
    test_scripted_space(test_format(
        "args: {count: {type: i64, value: n}, time: {type: f32, value: micros},\n"
        "  quick: {type: f32, value: 5}, x: {type: f32, count: n, role: in},\n"
        "  y: {type: f32, count: n, role: out}, ticket: {type: u32, count: 1, role: state},\n"
        "  spare: {type: f32, count: n, role: scratch}}\n%s",
        baselines));
}

static const char *baseline(const char *name, const char *fault)
{
    return test_format("  %s: {kernel: 'scripted<%s>', grid: 1, block: 32,\n"
                       "      args: [count, quick, x, y, ticket, spare]}\n",
                       name, fault);
}

static void a_faster_baseline_is_shown_everywhere_and_never_wins(void **state)
{
    (void)state;
    write_space(test_format("baselines:\n%s", baseline("vendor", "right")));
    const test_output run = test_expect(0, TUNE " --json");
    assert_json(run, "winners.0.config.block", "128");
    assert_json(run, "winners.0.baselines.0.name", "vendor");
    const double gap_us = test_json_number(run, "winners.0.time_us") -
                          test_json_number(run, "winners.0.baselines.0.time_us");
    assert_true(fabs(gap_us - 5) < 0.5);
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "3");

    assert_contains(test_expect(0, TUNE).out, "x faster than the winner");
    assert_contains(test_expect(0, "tune list").out, "baseline vendor");
    assert_contains(test_expect(0, "tune explain scripted").out, "vendor takes");
    test_expect(0,
                "tune export --format json -o a.json && tune import a.json --db b.db &&"
                " tune merge b.db --db c.db && tune export --format json --db c.db | cmp - a.json");
    assert_contains(test_expect(0, "tune list --db c.db").out, "baseline vendor");
    assert_contains(test_expect(2,
                                "sed -i 's/\"name\": \"vendor\"/\"name\": \"\\\\u001b\"/' a.json &&"
                                " tune import a.json")
                        .err,
                    "baselines");
}

static void a_baseline_that_fails_is_reported_and_costs_no_winner(void **state)
{
    (void)state;
    write_space(test_format("baselines:\n%s%s%s", baseline("wrong", "writes_half"),
                            baseline("broken", "does_not_compile"), baseline("good", "right")));
    const test_output run = test_expect(0, TUNE " --json");
    assert_json(run, "winners.0.baselines.0.outcome", "wrong-result");
    assert_json(run, "winners.0.baselines.0.time_us", "null");
    assert_json(run, "winners.0.baselines.1.outcome", "compile-failed");
    assert_json(run, "winners.0.baselines.2.outcome", "ok");
    assert_json(run, "failures", "{}");
    assert_contains(run.err, "the baseline 'wrong' failed at n=2^10: wrong-result: ");
    assert_contains(test_expect(1, "tune check --space scripted.yaml --compile").err,
                    "the baseline 'broken'");
}

static void a_new_baseline_is_timed_without_a_new_search(void **state)
{
    (void)state;
    write_space("");
    assert_json(test_expect(0, TUNE " --json"), "winners.0.baselines", "[]");
    write_space(test_format("baselines:\n%s", baseline("vendor", "right")));
    const test_output run = test_expect(0, TUNE " --json");
    assert_json(run, "winners.0.baselines.0.outcome", "ok");
    assert_true(test_json_number(run, "winners.0.trials") < 3);
    assert_string_equal(test_sql("SELECT count(*) FROM spaces"), "1");
}

static void a_mistake_in_the_baselines_is_named(void **state)
{
    static const char *const mistakes[][2] = {
        {"baselines: [a]", "'baselines'"},
        {"baselines: {'a b': {zero: y}}", "a baseline's name"},
        {"baselines: {a: {zero: z}}", "'z'"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(mistakes); i++) {
        write_space(mistakes[i][0]);
        assert_contains(test_expect(2, "tune check --space scripted.yaml").err, mistakes[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_faster_baseline_is_shown_everywhere_and_never_wins),
        TUNING_TEST(a_baseline_that_fails_is_reported_and_costs_no_winner),
        TUNING_TEST(a_new_baseline_is_timed_without_a_new_search),
        TUNING_TEST(a_mistake_in_the_baselines_is_named),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
