/* `--sanitize`, with the fake compute-sanitizer. on_gpu/test_leaders.c has the real one. */
#include <stdlib.h>

#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"
#define SANITIZE "rm -f starts; touch starts; FAKE_SANITIZER_TRACE=starts " TUNE " --sanitize"

static const char *starts(void)
{
    return test_read(test_path("starts"), NULL);
}

static void leaders_with_a_race_or_a_stray_read_are_dropped_with_the_report(void **state)
{
    (void)state;
    test_fault_space("right, races, reads_after", "");
    const test_output run = test_expect(0, SANITIZE);
    assert_json(run, "winners.0.config.fault", "right");
    assert_json(run, "winners.0.run_marks", "[\"sanitized\"]");
    assert_contains(run.err,
                    "1 race: fault=races at n=2^10\n    racecheck: Warning: Race reported");
    assert_contains(test_json(run, "failures.race.detail"), "and Read access at");
    assert_contains(test_verdict("fault=reads_after"), "bad-access|memcheck: Invalid __global__");
    assert_contains(test_expect(0, "tune list").out, "sanitized");
}

static void sound_leaders_share_one_start_of_each_tool_and_are_not_checked_again(void **state)
{
    (void)state;
    test_scripted_space("let: {fault: '\"right\"', micros: 10, shared: 0}\n");
    test_expect(0, SANITIZE);
    assert_string_equal(starts(), "memcheck\nracecheck\n");
    test_expect(0, SANITIZE);
    assert_string_equal(starts(), "");
}

static void a_stored_winner_that_fails_goes_even_if_none_is_left(void **state)
{
    (void)state;
    test_fault_space("races", "");
    test_expect(0, TUNE);
    assert_json(test_expect(0, "tune list --json"), "winners.0.config.fault", "races");
    assert_contains(test_expect(1, SANITIZE).err, "every config failed.\n");
    assert_json(test_expect(0, "tune list --json"), "winners", "[]");
}

static void no_later_run_crowns_a_dropped_config_or_one_that_launches_alike(void **state)
{
    (void)state;
    test_scripted_space(
        "params: {step: {from: 1, to: 5}}\n"
        "let: {fault: '\"right\" if step == 1 else \"races\"', block: 64, shared: 0,\n"
        "      micros: 20 if step == 1 else 10}\n");
    assert_json(test_expect(0, TUNE), "winners.0.config.step", "2");
    assert_json(test_expect(0, SANITIZE), "failures.race.count", "4");
    assert_string_equal(starts(), "memcheck\nracecheck\nracecheck\nracecheck\n");
    assert_json(test_expect(0, TUNE), "winners.0.config.step", "1");
    assert_json(test_expect(0, TUNE " --retune"), "winners.0.config.step", "1");
}

static void a_race_in_the_reference_is_not_held_against_a_config(void **state)
{
    (void)state;
    test_fault_space("races, right", "verify: {}\n");
    assert_json(test_expect(0, SANITIZE), "winners.0.config.fault", "right");
}

/* Here the config races only above 4 MiB of data, or only at the size just below the tuned one. */
static void a_large_problem_is_checked_at_a_smaller_size_and_at_a_ragged_one(void **state)
{
    static const char space[] =
        "problem: {n: [%s]}\nparams: {block: [64]}\nlet: {micros: 10}\nlaunch:\n"
        "- {kernel: scripted<right>, grid: 1, block: block, args: &a [count, time, x, y, ticket, "
        "spare]}\n"
        "- {kernel: scripted<races>, grid: 1, block: block, args: *a, when: %s}\n";
    (void)state;
    test_scripted_space(test_format(space, "2^20", "n > 2^19"));
    test_expect(0, SANITIZE);
    test_scripted_space(test_format(space, "1024", "n == 1023"));
    test_expect(1, SANITIZE);
}

static void a_tool_that_is_missing_or_cannot_work_is_an_error_and_no_verdict(void **state)
{
    static const struct {
        const char *script;
        const char *words;
    } tools[] = {
        {"echo 'Error: no injection library'; exit 255", "\nError: no injection library"},
        {"shift 10; exec \"$@\"", "memcheck failed: it gave no verdict"},
        {"shift 10; \"$@\"; echo '========= Error: Device not supported.\n"
         "========= ERROR SUMMARY: 1 error'",
         "Device not supported"},
    };
    (void)state;
    test_fault_space("right", "");
    test_expect(0, TUNE);
    assert_contains(test_expect(1, "KTUNE_SANITIZER=missing " TUNE " --sanitize").err,
                    "$KTUNE_SANITIZER is missing, which is no program");
    for (size_t i = 0; i < KT_COUNT(tools); i++) {
        test_write("tools/compute-sanitizer", test_format("#!/bin/sh\n%s\n", tools[i].script));
        assert_contains(test_expect(1, "chmod +x tools/*; KTUNE_SANITIZER= PATH=tools:$PATH " TUNE
                                       " --sanitize")
                            .err,
                        tools[i].words);
        assert_string_equal(test_verdict("fault=right"), "ok|");
        assert_json(test_expect(0, "tune list --json"), "winners.0.run_marks", "[]");
    }
    assert_contains(test_expect(2, "tune --replay a.b.csv --sanitize").err, "needs a GPU");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(leaders_with_a_race_or_a_stray_read_are_dropped_with_the_report),
        TUNING_TEST(sound_leaders_share_one_start_of_each_tool_and_are_not_checked_again),
        TUNING_TEST(a_stored_winner_that_fails_goes_even_if_none_is_left),
        TUNING_TEST(no_later_run_crowns_a_dropped_config_or_one_that_launches_alike),
        TUNING_TEST(a_race_in_the_reference_is_not_held_against_a_config),
        TUNING_TEST(a_large_problem_is_checked_at_a_smaller_size_and_at_a_ragged_one),
        TUNING_TEST(a_tool_that_is_missing_or_cannot_work_is_an_error_and_no_verdict),
    };
    test_use_fake_gpu();
    setenv("KTUNE_SANITIZER", test_source_path("tests/fake/tools/compute-sanitizer.sh"), 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
