/* `tune` as its users meet it: what it prints, what it reuses, and how it ends. */
#include <string.h>

#include "tests/support/tuning.h"

#define TUNE "tune --space scripted.yaml --json"

/* `count` configs that share one program; `micros` is an expression of `step`. */
static void write_steps(int count, const char *micros)
{
    test_scripted_space(
        test_format("params: {step: {from: 1, to: %d}}\n"
                    "let: {fault: '\"right\"', micros: '%s', block: 64, shared: 0}\n",
                    count, micros));
}

static void assert_effort(test_output run, int tried, int reused)
{
    assert_int_equal(test_json_number(run, "winners.0.trials"), tried);
    assert_int_equal(test_json_number(run, "winners.0.reused"), reused);
}

static void a_run_prints_each_winner_and_stores_it_with_the_playoffs_time(void **state)
{
    (void)state;
    test_scripted_space("");
    const test_output run = test_expect(0, TUNE " --problem n=1Ki,2000");
    assert_json(run, "winners.0.space", "scripted");
    assert_json(run, "winners.0.gpu", "Fake GPU");
    assert_json(run, "winners.0.problem", "{\"n\":1024}");
    assert_json(run, "winners.1.problem", "{\"n\":2000}");
    assert_json(run, "winners.0.config", "{\"block\":128}");
    assert_json(run, "winners.0.origin", "measured");
    assert_effort(run, 3, 0);
    const double time_us = test_json_number(run, "winners.0.time_us");
    assert_float_equal(time_us, 10.1, 0.2);
    assert_float_equal(test_json_number(run, "winners.0.default_us"), 14.1, 0.3);
    assert_float_equal(test_json_number(run, "winners.0.gbps"), 12 * 1024 / time_us / 1e3, 1e-4);
    assert_true(test_json_number(run, "winners.0.spread") > 0);
    assert_contains(run.err, "[2/2] n=2000: 3 tried, 0 reused\n");
    assert_null(strchr(run.err, '\r'));

    const test_output best = test_expect(0, "tune best scripted n=1024 --json");
    assert_json(best, "match", "exact");
    assert_json(best, "time_us", test_json(run, "winners.0.time_us"));
    assert_contains(test_expect(0, "tune --space scripted.yaml").out, "scripted on Fake GPU\n");
}

static void a_second_run_launches_nothing_and_new_values_add_to_the_old(void **state)
{
    (void)state;
    write_steps(3, "100 / step");
    test_expect(0, TUNE);
    assert_effort(test_expect(0, "FAKE_CUDA_TRACE=second " TUNE " && test ! -e second"), 0, 3);
    write_steps(5, "100 / step");
    const test_output run = test_expect(0, TUNE);
    assert_effort(run, 2, 3);
    assert_json(run, "winners.0.config.step", "5");
    assert_effort(test_expect(0, TUNE " --retune"), 5, 0);
    assert_effort(test_expect(0, "FAKE_CUDA_NAME=Other " TUNE), 5, 0);
}

static void a_budget_counts_failed_and_reused_configs(void **state)
{
    (void)state;
    test_fault_space("writes_half, right, writes_nan, varies", "");
    assert_json(test_expect(1, TUNE " --strategy exhaustive --budget 1"), "winners", "[]");
    assert_effort(test_expect(0, TUNE " --strategy exhaustive --budget 3"), 2, 1);
    assert_effort(test_expect(0, TUNE " --strategy exhaustive --budget 3"), 0, 3);
    assert_effort(test_expect(0, TUNE " --budget 99"), 1, 3);
}

static void the_shortest_budget_of_time_still_gives_a_winner(void **state)
{
    (void)state;
    write_steps(4000, "10 + step");
    const test_output run = test_expect(0, TUNE " --strategy exhaustive --budget 1ms");
    assert_in_range(test_json_number(run, "winners.0.trials"), 1, 100);
}

static void a_seed_fixes_the_configs_of_a_random_search(void **state)
{
    static const int seeds[] = {7, 7, 8};
    const char *tried[KT_COUNT(seeds)];
    write_steps(4000, "10 + step");
    for (size_t i = 0; i < KT_COUNT(seeds); i++) {
        test_fresh_database(state);
        assert_effort(test_expect(0, TUNE " --strategy random --budget 6 --seed %d", seeds[i]), 6,
                      0);
        tried[i] = test_sql("SELECT config FROM trials ORDER BY config");
    }
    assert_string_equal(tried[0], tried[1]);
    assert_string_not_equal(tried[0], tried[2]);
}

static void a_short_run_never_undoes_a_long_one(void **state)
{
    (void)state;
    write_steps(20, "100 / step");
    assert_json(test_expect(0, TUNE), "winners.0.config.step", "20");
    const test_output run = test_expect(0, TUNE " --retune --strategy exhaustive --budget 2");
    assert_effort(run, 2, 0);
    assert_json(run, "winners.0.config.step", "20");
}

static void a_stored_winner_stays_unless_it_is_beaten_by_more_than_the_noise(void **state)
{
    static const char micros[] = "100 if step == 1 else 99.9 if step == 2 else 98";
    static const char *const winners[] = {"1", "1", "3"};
    (void)state;
    for (int count = 1; count <= 3; count++) {
        write_steps(count, micros);
        assert_json(test_expect(0, "FAKE_CUDA_NOISE=0 " TUNE), "winners.0.config.step",
                    winners[count - 1]);
    }
}

static void a_playoff_overrules_a_lucky_trial(void **state)
{
    (void)state;
    write_steps(3, "200 if step == 1 else 100 if step == 2 else 104");
    test_expect(0, TUNE);
    test_sql("DELETE FROM winners; UPDATE trials SET time_us = 97 WHERE config = 'step=3'");
    const test_output run = test_expect(0, TUNE);
    assert_effort(run, 0, 3);
    assert_json(run, "winners.0.config.step", "2");
}

static void when_all_fail_each_reason_is_counted_and_the_old_winner_stays(void **state)
{
    (void)state;
    test_fault_space("right", "");
    test_expect(0, TUNE);
    test_fault_space("does_not_compile, crashes, writes_half, writes_nan", "");
    const test_output run = test_expect(1, TUNE);
    assert_json(run, "winners", "[]");
    assert_contains(run.err, "1 compile-failed: ");
    assert_contains(run.err, "1 crashed: ");
    assert_contains(run.err, "2 wrong-result, such as ");
    assert_contains(run.err, "No winner for n=2^10: every config failed");
    assert_json(test_expect(0, "tune best scripted n=1024 --json"), "config.fault", "right");
}

static void a_replay_needs_no_gpu_and_is_marked_wherever_it_shows(void **state)
{
    (void)state;
    test_write("blur.A100.csv", "tile,unroll,time_ms\n8,1,0.5\n8,2,\n16,1,0.25\n16,2,0.3\n");
    const char *replay = "FAKE_CUDA_COUNT=0 tune --replay blur.A100.csv --problem n=1024";
    const test_output run = test_expect(0, "%s --json", replay);
    assert_json(run, "winners.0.config", "{\"tile\":16,\"unroll\":1}");
    assert_json(run, "winners.0.gpu", "A100");
    assert_json(run, "winners.0.origin", "replayed");
    assert_json(run, "winners.0.default_us", "null");
    assert_json(run, "winners.0.bits_vary", "null");
    assert_json(run, "failures.failed.count", "1");
    assert_float_equal(test_json_number(run, "winners.0.time_us"), 250, 1e-6);
    assert_effort(test_expect(0, "%s --json", replay), 0, 4);
    assert_contains(test_expect(0, "%s", replay).out, "REPLAYED");
    assert_contains(test_expect(0, "tune list").out, "REPLAYED");
    assert_contains(test_expect(0, "tune best blur n=1024 --gpu A100").out, "REPLAYED");
}

static void a_replayed_trial_never_stands_in_for_a_measured_one(void **state)
{
    (void)state;
    test_scripted_space("");
    test_write("times.csv", "block,time_ms\n64,0.002\n128,0.003\n256,0.001\n");
    test_output run = test_expect(0, TUNE " --replay times.csv --gpu 'Fake GPU'");
    assert_json(run, "winners.0.config.block", "256");
    assert_float_equal(test_json_number(run, "winners.0.default_us"), 2, 1e-6);
    assert_effort(test_expect(0, TUNE), 3, 0);
    run = test_expect(0, "tune best scripted n=1024 --json");
    assert_json(run, "origin", "measured");
    assert_json(run, "config.block", "128");
}

static void each_way_to_fail_has_its_status_and_names_its_cause(void **state)
{
    static const struct {
        const char *command;
        int status;
        const char *words;
    } cases[] = {
        {"FAKE_CUDA_COUNT=0 " TUNE, 1, "Tuning needs a GPU. Without one you can:\n  tune check"},
        {"FAKE_CUDA_COUNT=0 tune run --space scripted.yaml", 1, "finds no GPU"},
        {"FAKE_CUDA_FAIL=cuDevicePrimaryCtxRetain:0:46 " TUNE, 1, "GPU 0 cannot be used"},
        {"KTUNE_NVRTC=missing.so " TUNE, 1, "cannot load $KTUNE_NVRTC"},
        {TUNE " --device 3", 1, "there is no GPU 3"},
        {TUNE " --problem n=13", 1, "no config is legal"},
        {TUNE " --budget 0", 2, "--budget needs a number of configs"},
        {TUNE " --budget 1.5", 2, "--budget needs a number of configs"},
        {TUNE " --timeout soon", 2, "--timeout"},
        {TUNE " --strategy randm", 2, "'random'"},
        {TUNE " --problem m=1", 2, "'m'"},
        {TUNE " --gpu A100", 2, "choose a real one with --device"},
        {"tune --space missing.yaml", 2, "missing.yaml"},
        {"tune --replay missing.A100.csv", 2, "missing.A100.csv"},
    };
    (void)state;
    test_scripted_space("constraints: [n != 13]\n");
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_contains(test_expect(cases[i].status, "%s", cases[i].command).err, cases[i].words);
}

static void a_terminal_gets_a_bar_that_fits_and_is_taken_off_again(void **state)
{
    (void)state;
    test_fault_space("right, hangs", "");
    const char *screen = test_expect(0, "TERM=xterm script -qec 'stty cols 60; " TUNE
                                        " --timeout 1s >results' /dev/null </dev/null")
                             .out;
    assert_contains(screen, "\r[##########..........]  50%  0:");
    assert_contains(screen, " left  n=");
    assert_contains(screen, "\r\033[K1 timed-out");
    for (const char *bar = screen; (bar = strstr(bar, "\r[")); bar++)
        assert_in_range(strcspn(bar + 1, "\033"), 30, 59);
    assert_json(test_expect(0, "cat results"), "winners.0.config.fault", "right");
}

static void a_narrow_terminal_gets_each_config_on_a_line_of_its_own(void **state)
{
    (void)state;
    test_fault_space("right", "");
    test_expect(0, TUNE);
    for (int columns = 40; columns <= 200; columns += 160) {
        const char *screen =
            test_expect(0, "script -qec 'stty cols %d; tune list' /dev/null </dev/null", columns)
                .out;
        assert_contains(screen, "fault=right");
        assert_int_equal(strstr(screen, "\n      fault=right") != NULL, columns == 40);
    }
}

static void run_takes_the_default_or_the_winner_or_any_config_and_stores_nothing(void **state)
{
    const char *run = "tune run --space scripted.yaml --json";
    (void)state;
    test_scripted_space("");
    assert_json(test_expect(0, "%s && test ! -e $KTUNE_DB", run), "runs.0.config.block", "64");
    test_expect(0, TUNE);
    assert_json(test_expect(0, "%s", run), "runs.0.config.block", "128");
    const test_output both = test_expect(0, "%s --config default --config block=256", run);
    assert_float_equal(test_json_number(both, "runs.0.time_us"), 14.1, 0.3);
    assert_float_equal(test_json_number(both, "runs.1.time_us"), 18.1, 0.3);
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "3");
    assert_contains(test_expect(2, "%s --config blok=64", run).err, "'block'");
    assert_contains(test_expect(2, "%s --config block=2048", run).err, "is not legal");
}

static void run_shows_why_a_config_fails(void **state)
{
    const char *run = "tune run --space scripted.yaml --json --config";
    (void)state;
    test_fault_space("right, writes_half, does_not_compile", "");
    assert_contains(test_expect(1, "%s fault=does_not_compile", run).err, "during instantiation");
    const test_output wrong = test_expect(1, "%s fault=writes_half --dump wrong", run);
    assert_json(wrong, "runs.0.outcome", "wrong-result");
    test_expect(0, "test -s wrong/y.expected.npy && ! cmp wrong/y.npy wrong/y.expected.npy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_run_prints_each_winner_and_stores_it_with_the_playoffs_time),
        TUNING_TEST(a_second_run_launches_nothing_and_new_values_add_to_the_old),
        TUNING_TEST(a_budget_counts_failed_and_reused_configs),
        TUNING_TEST(the_shortest_budget_of_time_still_gives_a_winner),
        TUNING_TEST(a_seed_fixes_the_configs_of_a_random_search),
        TUNING_TEST(a_short_run_never_undoes_a_long_one),
        TUNING_TEST(a_stored_winner_stays_unless_it_is_beaten_by_more_than_the_noise),
        TUNING_TEST(a_playoff_overrules_a_lucky_trial),
        TUNING_TEST(when_all_fail_each_reason_is_counted_and_the_old_winner_stays),
        TUNING_TEST(a_replay_needs_no_gpu_and_is_marked_wherever_it_shows),
        TUNING_TEST(a_replayed_trial_never_stands_in_for_a_measured_one),
        TUNING_TEST(each_way_to_fail_has_its_status_and_names_its_cause),
        TUNING_TEST(a_terminal_gets_a_bar_that_fits_and_is_taken_off_again),
        TUNING_TEST(a_narrow_terminal_gets_each_config_on_a_line_of_its_own),
        TUNING_TEST(run_takes_the_default_or_the_winner_or_any_config_and_stores_nothing),
        TUNING_TEST(run_shows_why_a_config_fails),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
