/* Timing calls after themselves, after an ordinary kernel, or both. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/surface.h"

#define TUNE "tune --space scripted.yaml --json"

#define LAUNCH                                                                                     \
    "launch: {kernel: 'scripted<{fault}>', grid: 1, block: 1, pdl: pdl,\n"                         \
    "         args: [count, time, x, y, ticket, spare]}\n"
#define LET "let: {fault: '\"right\"', micros: 10}\n"
#define SPACE "problem: {n: [1]}\nparams: {pdl: [false, true]}\n" LET LAUNCH

/* A call takes 12 us. With PDL it takes 11 after another such call, and `12 + cost` elsewhere. */
static void set_pdl_cost(const char *cost_us)
{
    setenv("FAKE_CUDA_NOISE", "0", 1);
    setenv("FAKE_CUDA_KERNEL_US", "2", 1);
    setenv("FAKE_CUDA_PDL_GAIN_US", "1", 1);
    setenv("FAKE_CUDA_PDL_COST_US", cost_us, 1);
}

static void assert_winner(test_output run, const char *pattern, const char *pdl, double time_us)
{
    assert_json(run, "winners.0.call_pattern", pattern);
    assert_json(run, "winners.0.config.pdl", pdl);
    assert_true(fabs(test_json_number(run, "winners.0.time_us") - time_us) < 0.15);
}

static void each_pattern_has_its_own_winner_and_its_own_trials(void **state)
{
    (void)state;
    set_pdl_cost("3");
    test_scripted_space(SPACE "call_pattern: back-to-back");
    assert_winner(test_expect(0, TUNE), "back-to-back", "true", 11);
    const test_output after = test_expect(0, TUNE " --call-pattern after-kernel");
    assert_winner(after, "after-kernel", "false", 12);
    assert_json(after, "winners.0.reused", "0");
    assert_contains(test_expect(0, "tune list").out, "call pattern after-kernel\n");
    assert_contains(test_expect(0, "tune explain scripted").out, "after an ordinary kernel");

    test_expect(0, "tune prune --trials");
    const test_output again = test_expect(0, TUNE " --budget 2");
    assert_winner(again, "back-to-back", "true", 11);
    assert_json(again, "winners.0.trials", "0");
}

static void a_space_without_dependent_launch_is_timed_back_to_back(void **state)
{
    (void)state;
    test_scripted_space("");
    assert_json(test_expect(0, TUNE), "winners.0.call_pattern", "back-to-back");
    test_expect(0, "sed -i 's/^  shared_bytes: shared/&\\n  pdl: false/' scripted.yaml");
    assert_json(test_expect(0, "grep -q pdl scripted.yaml && " TUNE), "winners.0.call_pattern",
                "back-to-back");
}

static void an_export_of_any_pattern_suits_a_space_that_names_none(void **state)
{
    static const char check[] = "tune check --space scripted.yaml --against winners.json";
    (void)state;
    test_scripted_space(SPACE);
    test_expect(0,
                TUNE " --call-pattern back-to-back && tune export --format json -o winners.json");
    test_expect(0, check);
}

static void with_dependent_launch_both_patterns_count_equally(void **state)
{
    test_scripted_space(SPACE);
    set_pdl_cost("0.4");
    assert_winner(test_expect(0, TUNE), "both", "true", 11.7);
    test_fresh_database(state);
    set_pdl_cost("1.6");
    assert_winner(test_expect(0, TUNE), "both", "false", 12);
    assert_winner(test_expect(0, TUNE " --call-pattern back-to-back"), "back-to-back", "true", 11);
}

static void an_export_is_stale_if_the_space_asks_for_another_pattern(void **state)
{
    static const char check[] = "tune check --space scripted.yaml --against winners.json";
    (void)state;
    test_scripted_space("problem: {n: {range: [2, 64], values: [1]}}\ncall_pattern: both");
    test_expect(0,
                TUNE " --call-pattern after-kernel && tune export --format json -o winners.json");
    assert_contains(test_expect(0, "tune best scripted n=9").out, "call pattern after-kernel)");
    const test_output run = test_expect(1, check);
    assert_contains(run.out, "n=1 on Fake GPU: it was timed in another call pattern");
    assert_contains(run.out, "n=2..64 on Fake GPU: it was timed in another call pattern");
    test_expect(0, "sed -i s/both/after-kernel/ scripted.yaml && %s", check);
    test_expect(0, "sed -i /call_pattern/d scripted.yaml && %s", check);
}

static void the_pattern_is_no_part_of_the_revision_or_of_the_stored_space(void **state)
{
    (void)state;
    test_scripted_space(SPACE);
    const char *revision = test_json(test_expect(0, TUNE), "winners.0.revision");
    test_scripted_space(SPACE "call_pattern: after-kernel");
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "false");
    assert_json(test_expect(0, TUNE), "winners.0.revision", revision);
    assert_null(strstr(test_sql("SELECT document FROM spaces"), "call_pattern"));
}

static void a_range_is_tuned_again_for_another_pattern(void **state)
{
    (void)state;
    set_pdl_cost("3");
    test_surface("problem: {n: {range: [1, 1000]}}\nparams: {pdl: [false, true]}\n" LET LAUNCH);
    assert_json(test_expect(0, TUNE " --call-pattern back-to-back"),
                "range_tables.0.regions.0.config.pdl", "true");
    const test_output both = test_expect(0, TUNE);
    assert_json(both, "range_tables.0.regions.0.config.pdl", "false");
    assert_json(both, "range_tables.0.call_pattern", "both");
    assert_json(test_expect(0, TUNE " --call-pattern both"), "range_tables.0.trials", "0");
}

static void the_pattern_survives_a_merge_and_an_export(void **state)
{
    (void)state;
    test_surface("problem: {n: {range: [1, 1000], values: [10]}}\n"
                 "params: {pdl: [false, true]}\ncall_pattern: both\n" LET LAUNCH);
    test_expect(0,
                TUNE " && tune merge --db merged.db \"$KTUNE_DB\" &&"
                     " tune export --format json -o out.json && tune import out.json --db in.db");
    for (const char *const *db = KT_LIST("merged.db", "in.db"); *db; db++) {
        const test_output list = test_expect(0, "tune list --json --db %s", *db);
        assert_json(list, "winners.0.call_pattern", "both");
        assert_json(list, "range_tables.0.call_pattern", "both");
    }
    assert_json(test_expect(0, TUNE " --db merged.db"), "measured", "0");
    assert_contains(
        test_expect(2, "sed -i 's/\"both\"/\"all\"/' out.json; tune import out.json").err,
        "call_pattern: expected \"back-to-back\"");
}

static void a_failure_counts_in_every_pattern(void **state)
{
    (void)state;
    test_fault_space("right, crashes", "");
    assert_contains(
        test_json(test_expect(0, TUNE " --call-pattern both"), "failures.crashed.command"),
        "--call-pattern 'both'");
    assert_json(test_expect(0, TUNE), "winners.0.trials", "1");
}

static void an_unknown_pattern_is_refused(void **state)
{
    (void)state;
    test_scripted_space("");
    assert_contains(test_expect(2, TUNE " --call-pattern after_kernel").err, "'after-kernel'");
    test_scripted_space("call_pattern: alone");
    assert_contains(test_expect(2, TUNE).err, "back-to-back");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(each_pattern_has_its_own_winner_and_its_own_trials),
        TUNING_TEST(a_space_without_dependent_launch_is_timed_back_to_back),
        TUNING_TEST(an_export_of_any_pattern_suits_a_space_that_names_none),
        TUNING_TEST(with_dependent_launch_both_patterns_count_equally),
        TUNING_TEST(an_export_is_stale_if_the_space_asks_for_another_pattern),
        TUNING_TEST(the_pattern_is_no_part_of_the_revision_or_of_the_stored_space),
        TUNING_TEST(a_range_is_tuned_again_for_another_pattern),
        TUNING_TEST(the_pattern_survives_a_merge_and_an_export),
        TUNING_TEST(a_failure_counts_in_every_pattern),
        TUNING_TEST(an_unknown_pattern_is_refused),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
