/* `tune merge` is a union. */
#include "tests/fleet/fleet.h"

/* Every row of a database, without the ids that differ from file to file. */
static const char *contents(const char *name)
{
    static const char *const queries[] = {
        "SELECT name, cc, sms, traits FROM gpus ORDER BY 1, 2, 3",
        "SELECT name, revision, verify_hash, recency, path, document FROM spaces ORDER BY 1, 2",
        "SELECT revision, position, sources.name, text FROM sources JOIN spaces ON id = space"
        " ORDER BY 1, 2",
        "SELECT uuid, revision, gpus.name, started, marks, shard_index, sweep_hash, is_finished"
        " FROM runs JOIN spaces ON spaces.id = space JOIN gpus ON gpus.id = gpu ORDER BY 1",
        "SELECT uuid, sequence, problem, config, outcome, time_us, spread, samples, detail"
        " FROM trials JOIN runs ON id = run ORDER BY 1, 2",
        "SELECT revision, name, problem, origin, config, time_us, default_us, trial_count,"
        "  is_provisional, (SELECT uuid FROM runs WHERE runs.id = run)"
        " FROM winners JOIN (SELECT id AS space, revision FROM spaces) USING (space)"
        " JOIN gpus ON gpus.id = gpu ORDER BY 1, 2, 3, 4",
        "SELECT program, gpu_cc, hash, hex(image) FROM cubins ORDER BY 1, 2",
    };
    kt_text text = {0};
    setenv("KTUNE_DB", test_path(name), 1);
    for (size_t i = 0; i < KT_COUNT(queries); i++)
        kt_text_printf(&text, "%s\n", test_sql("%s", queries[i]));
    return kt_text_finish(&text, &test_arena);
}

static void one_file_is_copied_whole(void **state)
{
    (void)state;
    test_scripted_space("");
    test_expect(0, "tune --space scripted.yaml --db one.db && tune merge one.db --db copy.db");
    assert_string_equal(contents("one.db"), contents("copy.db"));
    assert_json(test_expect(0, "tune --space scripted.yaml --db copy.db --json"), "measured", "0");
}

static void order_grouping_and_repetition_change_nothing(void **state)
{
    (void)state;
    test_scripted_space("");
    fleet_run_shards(FLEET_EXHAUSTIVE, 2, "mix");
    test_expect(0, "tune --space scripted.yaml --db mix-2.db");
    test_expect(0, "FAKE_CUDA_SEED=2 tune --space scripted.yaml --db mix-3.db");
    test_expect(0, "FAKE_CUDA_NAME=Other tune --space scripted.yaml --db mix-3.db");
    test_expect(0, "tune export --format json -o out.json --db mix-3.db");
    test_scripted_space("params: {block: [64, 128, 256, 512]}\n");
    test_expect(0, "tune import out.json --db mix-4.db");
    test_expect(0, "tune --space scripted.yaml --db mix-4.db --problem n=64");

    test_expect(0, "tune merge mix-*.db --db forward.db");
    test_expect(0, "tune merge $(ls -r mix-*.db) mix-1.db --db backward.db");
    test_expect(0, "tune merge mix-3.db mix-0.db --db half.db && cp mix-4.db grouped.db &&"
                   "tune merge mix-1.db half.db mix-2.db grouped.db --db grouped.db");
    assert_json(test_expect(0, "tune merge forward.db mix-2.db --db grouped.db --json"), "trials",
                "0");
    assert_string_equal(contents("forward.db"), contents("backward.db"));
    assert_string_equal(contents("forward.db"), contents("grouped.db"));
    assert_string_equal(test_sql("SELECT count(*) FROM trials"),
                        test_format("%d", FLEET_CONFIGS + 3 + 3 + 3 + 4));
    assert_contains(test_sql("SELECT document FROM spaces WHERE name = 'scripted'"), "512");
}

static void the_longer_search_keeps_its_winner(void **state)
{
    (void)state;
    test_scripted_space("default: {block: 64}\n");
    test_expect(0, "tune --space scripted.yaml --db long.db");
    test_expect(0, "tune --space scripted.yaml --db short.db --budget 1");
    test_expect(0, "tune merge long.db --db short.db && tune merge short.db long.db");
    assert_json(test_expect(0, "tune list --json"), "winners.0.config", "{\"block\":128}");
}

static void lookups_use_the_revision_that_was_tuned_last(void **state)
{
    (void)state;
    test_scripted_space("");
    test_expect(0,
                "tune --space scripted.yaml --db old.db && tune --space scripted.yaml --db old.db");
    test_scripted_space("let: {fault: '\"right\"', micros: block, shared: 0}\n");
    test_expect(0, "tune --space scripted.yaml --db new.db && tune merge new.db old.db");
    assert_json(test_expect(0, "tune best scripted n=1024 --json"), "config", "{\"block\":64}");
}

static void an_older_file_does_not_bring_an_unsafe_winner_back(void **state)
{
    (void)state;
    test_fault_space("races", "");
    test_expect(0, "tune --space scripted.yaml --db unsafe.db && tune merge unsafe.db");
    test_expect(1, "KTUNE_SANITIZER=%s tune --space scripted.yaml --sanitize",
                test_source_path("tests/fake/tools/compute-sanitizer.sh"));
    assert_json(test_expect(0, "tune merge unsafe.db >&2 && tune list --json"), "winners", "[]");
}

static void missing_and_unfinished_shards_are_named_until_they_come(void **state)
{
    (void)state;
    fleet_run_shards(FLEET_EXHAUSTIVE, 5, "gap");
    test_expect(0, "cp gap-3.db cut.db && : >empty.db");
    contents("cut.db");
    test_sql("DELETE FROM trials WHERE sequence > 9; UPDATE runs SET is_finished = 0");

    test_output run = test_expect(0, "tune merge gap-[02].db cut.db empty.db --db gap.db --json");
    assert_contains(run.err, "empty.db: the database is empty");
    assert_contains(run.err, "bowl on gpu: shards 1,4 of 5 are missing");
    assert_contains(run.err, "bowl on gpu: shard 3 of 5 is unfinished");
    assert_json(run, "sweeps.0.missing", "[1,4]");
    assert_json(run, "sweeps.0.unfinished", "[3]");

    /* The same share of other problems is no stand-in. */
    test_expect(0, "tune --replay bowl.gpu.csv --problem n=5 --shard 1/5 --db elsewhere.db");
    test_expect(0, "tune merge elsewhere.db --db gap.db");
    assert_string_equal(test_expect(0, "tune merge gap-[34].db --db gap.db").err,
                        "tune: warning: bowl on gpu: shard 1 of 5 is missing\n");
    assert_string_equal(test_expect(0, "tune merge gap-1.db --db gap.db").err, "");
    contents("gap.db");
    assert_string_equal(test_sql("SELECT count(*) FROM trials WHERE problem = 'n=1024'"), "600");
}

static void one_bad_file_changes_nothing(void **state)
{
    static const char *const damages[] = {
        "UPDATE runs SET space = 9",         "UPDATE runs SET shard_index = 7",
        "UPDATE runs SET verify_hash = 'x'", "UPDATE runs SET origin = 9",
        "UPDATE trials SET run = 'none'",    "UPDATE winners SET settled_hash = ''",
        "UPDATE spaces SET document = '{'",  "UPDATE gpus SET traits = '='",
        "UPDATE runs SET sweep_hash = 'x'",  "DROP TABLE cubins",
    };
    (void)state;
    fleet_run_shards(FLEET_EXHAUSTIVE, 3, "fault");
    const char *before = contents("fault-0.db");
    assert_contains(test_expect(2, "tune merge").err, "merge needs databases");
    assert_contains(test_expect(2, "tune merge fault-1.db nowhere.db").err, "nowhere.db: No such");
    assert_contains(test_expect(1, "tune merge fault-1.db bowl.gpu.csv").err, "not a ktune data");
    assert_contains(test_expect(1, "head -c 20000 fault-2.db >bad.db; tune merge bad.db").err,
                    "bad.db: the database is damaged");
    for (size_t i = 0; i < KT_COUNT(damages); i++) {
        test_expect(0, "cp fault-2.db bad.db");
        contents("bad.db");
        test_sql("%s", damages[i]);
        assert_contains(test_expect(1, "tune merge fault-1.db bad.db --db fault-0.db").err,
                        "bad.db: the database is damaged");
    }
    assert_string_equal(contents("fault-0.db"), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(one_file_is_copied_whole),
        TUNING_TEST(order_grouping_and_repetition_change_nothing),
        TUNING_TEST(the_longer_search_keeps_its_winner),
        TUNING_TEST(lookups_use_the_revision_that_was_tuned_last),
        TUNING_TEST(an_older_file_does_not_bring_an_unsafe_winner_back),
        TUNING_TEST(missing_and_unfinished_shards_are_named_until_they_come),
        TUNING_TEST(one_bad_file_changes_nothing),
    };
    test_use_fake_gpu();
    fleet_write_recording();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
