/* What becomes of stored winners when the kernel, or its checks, are edited. */
#include "tests/support/tuning.h"

#include <string.h>

#define SIZES "problem: {n: [1024, 4096]}\nparams: {block: [32, 64, 128, 256, 512]}\n"

static void edit_source(const char *code)
{
    test_write("scripted.cu",
               test_format("%s%s\n", test_read(test_path("scripted.cu"), NULL), code));
}

static void renewing_times_only_the_former_winner_and_the_default(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_expect(0, "tune --space scripted.yaml --problem n=1024,2048,4096");
    edit_source("__device__ int edited;");
    assert_json(test_expect(0, "tune list --json"), "winners.0.stale", "true");

    const test_output run = test_expect(0, "tune --space scripted.yaml --renew --json");
    assert_json(run, "winners.3", "(none)");
    for (int i = 0; i < 3; i++) {
        assert_json(run, test_format("winners.%d.config", i), "{\"block\":128}");
        assert_json(run, test_format("winners.%d.trials", i), "2");
    }
    assert_json(test_expect(0, "tune best scripted n=2048 --json"), "stale", "false");

    /* That was no search, so the next run makes one. */
    assert_json(test_expect(0, "tune --space scripted.yaml --json"), "winners.0.trials", "3");
}

static void a_former_winner_that_now_fails_is_replaced_by_a_search(void **state)
{
    /* The first fails when it is timed, and the second only in the audit. */
    static const char *const faults[] = {"writes_half", "needs_whole_tiles"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(faults); i++) {
        test_fresh_database(NULL);
        test_scripted_space(SIZES);
        test_expect(0, "tune --space scripted.yaml");
        test_scripted_space(test_format(SIZES
                                        "let: {fault: '\"%s\" if block == 128 else \"right\"',"
                                        " micros: 10 + abs(block - 100) / 8, shared: 0}",
                                        faults[i]));
        const test_output run = test_expect(0, "tune --space scripted.yaml --renew --json");
        assert_json(run, "winners.0.config", "{\"block\":64}");
        assert_json(run, "winners.0.trials", "5");
    }
}

static void imported_winners_can_be_renewed(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_expect(0, "tune --space scripted.yaml && tune export --format json -o winners.json");
    edit_source("__device__ int edited;");
    test_fresh_database(NULL);
    test_expect(0, "tune import winners.json");
    const test_output run = test_expect(0, "tune --space scripted.yaml --renew --json");
    assert_json(run, "winners.1.config", "{\"block\":128}");
    assert_json(run, "winners.1.origin", "measured");
    assert_json(run, "winners.1.trials", "2");
}

static void a_budget_is_spent_on_the_former_winner_first(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_expect(0, "tune --space scripted.yaml");
    edit_source("__device__ int edited;");
    assert_json(test_expect(0, "tune --space scripted.yaml --budget 2 --json"), "winners.0.config",
                "{\"block\":128}");
}

static void new_checks_verify_the_winner_again_without_a_search(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_expect(0, "tune --space scripted.yaml");
    test_scripted_space(SIZES "verify: {reference: {kernel: scripted<right>, grid: 1, block: 2,"
                              " args: [count, time, x, y, ticket, spare]}}");
    assert_json(test_expect(0, "tune --space scripted.yaml --json"), "winners.0.trials", "2");
    assert_string_equal(test_sql("SELECT DISTINCT config, trial_count FROM winners"),
                        "block=128|5");
    assert_json(test_expect(0, "tune --space scripted.yaml --json"), "winners.0.trials", "0");
}

/* The other problems' programs fill the compile queue, which must not pass for work in flight. */
static void a_search_after_a_failed_renewal_starts_behind_a_long_queue(void **state)
{
    static const char space[] =
        "problem: {n: {values: {from: 1024, to: 1031}, match: exact}}\noptions: ['-DSIZE={n}']\n"
        "params: {block: [32, 64, 128, 256], extra: {from: 1, to: 40}}\n"
        "let: {fault: '%s', micros: 10 + abs(block - 100) / 8 + extra, shared: 0}";
    (void)state;
    test_scripted_space(test_format(space, "\"right\""));
    test_expect(0, "tune --space scripted.yaml");
    test_scripted_space(test_format(space, "\"writes_half\" if block == 128 else \"right\""));
    edit_source("__device__ int edited;");
    assert_json(test_expect(0, "tune --space scripted.yaml --renew --jobs 1 --json"),
                "winners.0.config.block", "64");
}

static void a_replay_of_a_new_revision_tries_the_former_winner_and_ends(void **state)
{
    static const char replay[] =
        "timeout 60 tune --space scripted.yaml --replay r.csv --gpu A100 --json";
    (void)state;
    test_write("r.csv", "block,time_ms\n64,3\n128,1\n256,2\n");
    test_scripted_space("");
    test_expect(0, replay);
    edit_source("__device__ int edited;");
    const test_output run = test_expect(0, replay);
    assert_json(run, "winners.0.config.block", "128");
    assert_json(run, "winners.0.trials", "3");

    /* Another recording's winner gets no free look at this one. */
    test_write("r.csv", "block,time_ms\n64,4\n128,1\n256,2\n");
    assert_json(test_expect(0, "%s --budget 1", replay), "winners.0.config.block", "64");
}

static void a_replay_has_no_reference_config(void **state)
{
    (void)state;
    test_write("r.A100.csv", "block,time_ms\n64,failed\n128,1\n");
    test_expect(0, "tune --replay r.A100.csv");
    assert_null(strstr(test_expect(0, "tune --replay r.A100.csv").err, "expected outputs"));
}

static void renewing_needs_a_winner(void **state)
{
    (void)state;
    test_scripted_space(SIZES);
    test_expect(0, "tune --space scripted.yaml");
    test_scripted_space("name: other");
    assert_contains(test_expect(1, "tune --space scripted.yaml --renew").err,
                    "has no winner of 'other' on Fake GPU to renew");
    assert_contains(test_expect(2, "tune --space scripted.yaml --renew --shard 0/2").err,
                    "--shard");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(renewing_times_only_the_former_winner_and_the_default),
        TUNING_TEST(a_former_winner_that_now_fails_is_replaced_by_a_search),
        TUNING_TEST(imported_winners_can_be_renewed),
        TUNING_TEST(a_budget_is_spent_on_the_former_winner_first),
        TUNING_TEST(new_checks_verify_the_winner_again_without_a_search),
        TUNING_TEST(a_search_after_a_failed_renewal_starts_behind_a_long_queue),
        TUNING_TEST(a_replay_of_a_new_revision_tries_the_former_winner_and_ends),
        TUNING_TEST(a_replay_has_no_reference_config),
        TUNING_TEST(renewing_needs_a_winner),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
