/* Shards as plain processes: their shares, their provisional winners, and the playoff. */
#include <string.h>

#include "tests/fleet/fleet.h"

#define TUNE "tune --space scripted.yaml --json"
#define TRIALS "SELECT count(*), count(DISTINCT problem || config) FROM trials"

static void eight_shards_end_with_the_winner_of_one_exhaustive_run(void **state)
{
    static const char *const commands[] = {FLEET_EXHAUSTIVE, FLEET_REPLAY};
    assert_json(test_expect(0, FLEET_EXHAUSTIVE), "winners.0.config", FLEET_BEST);
    for (size_t i = 0; i < KT_COUNT(commands); i++) {
        test_fresh_database(state);
        fleet_run_shards(commands[i], 8, "eight");
        assert_string_equal(test_expect(0, "tune merge eight-*.db && rm eight-*.db").err, "");
        assert_string_equal(test_sql(TRIALS), "600|600");
        assert_string_equal(test_sql("SELECT count(*) FROM (SELECT count(*) AS n FROM trials"
                                     " GROUP BY run) WHERE n BETWEEN 55 AND 95"),
                            "8");
        const test_output playoff = test_expect(0, "%s", commands[i]);
        assert_json(playoff, "winners.0.config", FLEET_BEST);
        assert_json(playoff, "winners.0.provisional", "false");
        assert_json(playoff, "winners.0.trials", "0");
    }
}

static void a_budget_of_configs_is_shared_out_under_every_strategy(void **state)
{
    static const struct {
        const char *flags;
        const char *trials;
    } cases[] = {
        {"--strategy exhaustive --budget 50", "50|50"},
        {"--strategy random --budget 50", "50|50"},
        {"--strategy model --budget 50", "50|50"},
        {"--budget 2", "2|2"},
        {"--budget 600", "600|600"},
        {"--strategy random", "200|200"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *command = test_format(FLEET_REPLAY " %s", cases[i].flags);
        test_fresh_database(state);
        fleet_run_shards(command, 3, "budget");
        fleet_run_shards(command, 3, "budget"); /* as after a requeue */
        assert_string_equal(test_expect(0, "tune merge budget-*.db && rm budget-*.db").err, "");
        assert_string_equal(test_sql(TRIALS), cases[i].trials);
        assert_json(test_expect(0, "%s", command), "winners.0.trials", "0");
    }
}

static void the_playoff_searches_a_missing_share_itself(void **state)
{
    (void)state;
    test_expect(0, FLEET_EXHAUSTIVE " --shard 1/4");
    assert_json(test_expect(0, FLEET_EXHAUSTIVE), "winners.0.config", FLEET_BEST);
    assert_string_equal(test_sql(TRIALS), "600|600");
}

static void configs_with_the_same_code_go_to_one_shard(void **state)
{
    (void)state;
    test_scripted_space("params: {variant: {from: 0, to: 99}, block: [64, 128, 256]}\n"
                        "macros: [variant]\n");
    test_write("code.csv", "variant,block,time_ms\n");
    test_expect(0, "seq 0 99 | sed 's/.*/&,64,1\\n&,128,1\\n&,256,1/' >>code.csv");
    fleet_run_shards(TUNE " --replay code.csv --gpu any", 3, "code");
    test_expect(0, "tune merge code-*.db");
    assert_string_equal(test_sql("SELECT count(DISTINCT run), count(*),"
                                 " count(DISTINCT run || substr(config, instr(config, ' ')))"
                                 " FROM trials"),
                        "3|300|100");
}

static void a_winner_is_provisional_wherever_it_shows_until_the_playoff(void **state)
{
    static const char *const commands[] = {
        "tune list",
        "tune best scripted n=1000",
        "tune explain scripted",
        "tune export --format csv",
        "tune export --format json",
        "tune export --format c",
        "tune export --format json -o x.json; tune check --space scripted.yaml --against x.json",
        "rm -f other.db; tune import x.json --db other.db; tune list --db other.db",
    };
    (void)state;
    test_scripted_space("");
    assert_contains(test_expect(0, "tune --space scripted.yaml --shard 0/1 --db 0.db").out,
                    "provisional");
    assert_contains(test_expect(0, "tune merge 0.db").out, "1 winner is provisional");
    for (size_t i = 0; i < KT_COUNT(commands); i++)
        assert_contains(test_shell("exec 2>&1; %s", commands[i]).out, "provisional");

    assert_json(test_expect(0, TUNE), "winners.0.provisional", "false");
    test_expect(0, "tune merge 0.db && " TUNE " --shard 0/1 --retune");
    for (size_t i = 0; i < KT_COUNT(commands); i++)
        assert_null(strstr(test_shell("exec 2>&1; %s", commands[i]).out, "provisional"));
}

static void the_playoff_overrules_a_lucky_node(void **state)
{
    (void)state;
    test_scripted_space(
        "params: {block: {from: 32, to: 256, step: 32}}\n"
        "let: {fault: '\"right\"', micros: 100 + abs(block - 128) / 8, shared: 0}\n");
    fleet_run_shards(TUNE, 16, "node"); /* so some have nothing to do */
    assert_string_equal(test_expect(0, "tune merge node-*.db").err, "");
    assert_string_equal(test_sql(TRIALS), "8|8");
    test_sql("UPDATE trials SET time_us = time_us * 0.94 WHERE config = 'block=160';"
             "UPDATE winners SET config = 'block=160', time_us = 97");
    const test_output playoff = test_expect(0, TUNE);
    assert_json(playoff, "winners.0.config", "{\"block\":128}");
    assert_json(playoff, "winners.0.trials", "0");
    assert_json(playoff, "winners.0.reused", "8");
}

static void a_shard_that_is_stopped_is_unfinished_and_resumes(void **state)
{
    (void)state;
    test_fault_space("right, hangs", "");
    test_expect(1, TUNE
                " --shard 0/1 --db cut.db --timeout 60s & pid=$!\n"
                "while kill -0 $pid && ! tune explain scripted --db cut.db; do sleep 0.1; done\n"
                "kill $pid; wait $pid");
    assert_contains(test_expect(0, "tune merge cut.db").err, "shard 0 of 1 is unfinished");
    test_expect(0, TUNE " --shard 0/1 --db cut.db --timeout 300ms");
    assert_string_equal(test_expect(0, "tune merge cut.db").err, "");
    assert_string_equal(test_sql(TRIALS), "2|2");
}

static void a_bad_shard_is_refused(void **state)
{
    static const char *const texts[] = {"8/8", "1", "-1/8", "0/0",     "1/",
                                        "/8",  "a", "1/2x", "1/10001", "99999999999999999999/8"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        assert_contains(test_expect(2, FLEET_REPLAY " --shard=%s", texts[i]).err, "needs I/N");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(eight_shards_end_with_the_winner_of_one_exhaustive_run),
        TUNING_TEST(a_budget_of_configs_is_shared_out_under_every_strategy),
        TUNING_TEST(the_playoff_searches_a_missing_share_itself),
        TUNING_TEST(configs_with_the_same_code_go_to_one_shard),
        TUNING_TEST(a_winner_is_provisional_wherever_it_shows_until_the_playoff),
        TUNING_TEST(the_playoff_overrules_a_lucky_node),
        TUNING_TEST(a_shard_that_is_stopped_is_unfinished_and_resumes),
        TUNING_TEST(a_bad_shard_is_refused),
    };
    test_use_fake_gpu();
    fleet_write_recording();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
