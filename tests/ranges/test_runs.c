/* Range tables through the commands: resuming, editing, sharding, merging, exporting, pruning. */
#include <stdlib.h>

#include "tests/support/surface.h"

#define TUNE "tune --space scripted.yaml --json"
#define REGIONS "SELECT regions FROM range_tables"

/* Each block size is best for a few octaves, and each has code of its own. */
#define STEPS                                                                                      \
    "problem: {kind: [a], n: {range: [1, 2^20]}}\n"                                                \
    "let: {shared: 0, fault: '\"right\"',\n"                                                       \
    "      micros: '10 + (max(n / block^2, block^2 / n))^0.5'}\n"                                  \
    "launch: {kernel: 'scripted<{fault}, {block}>', grid: 1, block: block,\n"                      \
    "         args: [count, time, x, y, ticket, spare]}\n"
#define BLOCKS "params: {block: [8, 32, 128, 512]}\n"

static void edit_source(const char *code)
{
    test_write("scripted.cu",
               test_format("%s%s\n", test_read(test_path("scripted.cu"), NULL), code));
}

static void assert_launches_nothing(const char *command)
{
    test_expect(0, "rm -f trace; FAKE_CUDA_TRACE=trace %s && test ! -s trace", command);
}

static void a_finished_range_is_not_tuned_again_until_its_space_changes(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    assert_json(test_expect(0, TUNE), "range_tables.0.configs", "4");
    assert_launches_nothing(TUNE);
    edit_source("// A comment.");
    assert_launches_nothing(TUNE);
    assert_json(test_expect(0, "tune list --json"), "range_tables.1", "(none)");

    test_surface(STEPS "params: {block: [8, 32, 128, 512, 1024]}");
    const test_output wider = test_expect(0, TUNE);
    assert_true(test_json_number(wider, "range_tables.0.reused") >
                test_json_number(wider, "range_tables.0.trials"));
    assert_json(test_expect(0, "tune best scripted kind=a n=2^20 --json"), "config.block", "1024");
    assert_json(test_expect(0, TUNE " --retune"), "range_tables.0.reused", "0");
}

static void an_interrupted_range_resumes_from_its_trials(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    const test_output stopped = test_expect(
        1, "FAKE_SCRIPTED_LOG=calls " TUNE " & tuner=$!;"
           " until [ \"$(cat calls 2>/dev/null | wc -l)\" -gt 150 ]; do sleep 0.02; done;"
           " kill -TERM $tuner; wait $tuner");
    assert_json(stopped, "unfinished.0.reason", "interrupted");
    assert_string_equal(test_sql("SELECT count(*) FROM range_tables"), "0");
    const double stored = strtod(test_sql("SELECT count(*) FROM trials"), NULL);
    const test_output resumed = test_expect(0, TUNE);
    assert_true(stored > 30 && test_json_number(resumed, "range_tables.0.reused") > 0.9 * stored);
}

static void a_short_run_does_not_undo_a_long_one(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    test_expect(0, TUNE);
    const char *regions = test_sql(REGIONS);
    test_expect(0, TUNE " --budget 1ms");
    assert_string_equal(test_sql(REGIONS), regions);
    assert_launches_nothing(TUNE);

    test_fresh_database(state);
    test_expect(0, TUNE " --budget 1ms");
    assert_json(test_expect(0, TUNE), "range_tables.0.configs", "4");
}

static void after_an_edit_the_regions_are_audited_and_not_timed(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    test_expect(0, TUNE);
    const char *regions = test_sql(REGIONS);
    edit_source("namespace reference { struct New; }");
    assert_json(test_expect(0, "tune list --json"), "range_tables.0.stale", "true");
    const test_output checked = test_expect(0, TUNE);
    assert_json(checked, "range_tables.0.trials", "0");
    assert_json(checked, "range_tables.0.loss.held_out_sizes", "24");
    assert_json(test_expect(0, "tune list --json"), "range_tables.0.stale", "false");

    /* The old loss says nothing about new code. */
    edit_source("__device__ int edited;");
    const test_output renewed = test_expect(0, TUNE " --renew");
    assert_json(renewed, "range_tables.0.trials", "0");
    assert_json(renewed, "range_tables.0.loss", "null");
    assert_string_equal(test_sql(REGIONS " ORDER BY space DESC LIMIT 1"), regions);
    assert_json(test_expect(0, TUNE), "range_tables.0.loss.held_out_sizes", "24");
}

static void shards_share_the_searches_and_the_last_run_reuses_them(void **state)
{
    (void)state;
    const kt_space *space = test_surface(test_surface_file("line"));
    for (int i = 0; i < 3; i++)
        assert_json(test_expect(0, TUNE " --shard %d/3 --db shard-%d.db", i, i),
                    "range_tables.0.provisional", "true");
    assert_json(test_expect(0, "tune merge shard-*.db --json"), "provisional", "1");
    assert_string_equal(test_sql("SELECT count(*) FROM (SELECT count(DISTINCT config) AS n"
                                 " FROM trials GROUP BY problem) WHERE n = 250"),
                        "7");
    assert_contains(test_expect(1, "tune export --format json -o w.json && tune check"
                                   " --space scripted.yaml --against w.json")
                        .out,
                    "provisional");
    const test_output last = test_expect(0, TUNE);
    assert_json(last, "range_tables.0.provisional", "false");
    assert_true(test_json_number(last, "range_tables.0.reused") > 7 * 250);
    assert_true(test_measure_loss(space, "n=1..2^30").mean < 0.02);
    const char *regions = test_sql(REGIONS);
    test_expect(0, "tune merge shard-*.db");
    assert_string_equal(test_sql(REGIONS), regions);
}

static void identical_gpus_share_the_ranges(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    const test_output run =
        test_expect(0, "FAKE_CUDA_MODELS=90,90,80 " TUNE
                       " --device all --problem kind=a,b --problem n=1..2^20,4096");
    assert_json(run, "unfinished", "[]");
    assert_string_equal(test_sql("SELECT count(*), sum(fills_gaps) FROM range_tables"), "4|0");
}

/* A trial's problem is "m=... n=...", and a cast takes the first number. */
#define TOO_LARGE                                                                                  \
    " CAST(substr(problem, 3) AS INT) * substr(problem, instr(problem, 'n=') + 2) > 1 << 20"
#define AREAS(condition)                                                                           \
    "problem: {m: {range: [1, 2^20]}, n: {range: [1, 2^20]}}\n"                                    \
    "tuned_where: " condition "\n" BLOCKS "let: {shared: 0, fault: '\"right\"',\n"                 \
    "      micros: '10 + (max(n / block^2, block^2 / n))^0.5'}\n"

static void sizes_outside_tuned_where_are_served_but_never_run(void **state)
{
    (void)state;
    test_surface(AREAS("m * n <= 2^20"));
    const test_output run = test_expect(0, TUNE);
    assert_json(run, "range_tables.0.configs", "4");
    assert_true(test_json_number(run, "range_tables.0.loss.held_out_sizes") >= 90);
    assert_true(test_json_number(run, "range_tables.0.loss.mean") < 0.03);
    assert_string_equal(test_sql("SELECT count(*) FROM trials WHERE" TOO_LARGE), "0");
    assert_string_equal(test_best("m=2^20 n=2^20", "config.block"), "512");
    assert_string_equal(test_best("m=2^20 n=64", "config.block"), "8");
}

static void a_tuned_where_that_cannot_hold_is_refused(void **state)
{
    (void)state;
    test_surface(AREAS("m * n < 0"));
    assert_contains(test_expect(1, TUNE).err, "'tuned_where'");
    test_scripted_space(AREAS("n > block"));
    assert_contains(test_expect(2, TUNE).err, "no param");
}

static void an_export_imports_to_the_same_answers_and_the_same_bytes(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS "constraints: [block <= 16 * n]");
    test_expect(0, TUNE " && tune export --format json -o a.json");
    assert_contains(test_expect(0, "tune import a.json --db other.db").out, "and 1 range table");
    test_expect(0, "tune export --db other.db --format json -o b.json && cmp a.json b.json");
    test_expect(0, "for n in 1 100 5000 2^19 2^22; do for db in $KTUNE_DB other.db; do"
                   " tune best scripted kind=a n=$n --db $db | head -1; done | uniq -u; done"
                   " | cmp - /dev/null");
    assert_contains(test_expect(0, "tune explain scripted --db other.db").out, "imported");
    assert_contains(test_expect(0, "tune export --format csv").out, ",measured,a,1..");

    static const char check[] = "tune check --space scripted.yaml --against a.json";
    test_expect(0, "%s --problem n=5..5000", check);
    assert_contains(test_expect(1, "%s --problem n=1..2^21", check).out, "missing: ");
    test_surface(STEPS BLOCKS "constraints: [block < 512]");
    assert_contains(test_expect(1, "%s", check).out, "illegal: ");
    edit_source("__device__ int edited;");
    assert_contains(test_expect(1, "%s", check).out, "stale: ");
}

static void a_damaged_table_in_an_export_is_refused_with_its_place(void **state)
{
    static const char *const edits[][2] = {
        {"s/\"range\": \\[1,/\"range\": [2000000,/", "range_tables[0].problem.n.range"},
        {"s/{\"n\": \\[1,/{\"n\": [0,/", "regions[0].sizes: it lies outside"},
        {"s/{\"n\": \\[1,/{\"n\": [\"1\",/", "regions[0].sizes.n: expected the least"},
        {"s/\"config\": {\"block\": 8}/\"config\": {}/", "regions[0].config"},
        {"s/\"mean\": [^,]*/\"mean\": null/", "loss: it needs a number for 'mean'"},
        {"s/\"multiple_of\": 1/\"multiple_of\": -1/", "multiple_of"},
    };
    (void)state;
    test_surface(STEPS BLOCKS);
    test_expect(0, TUNE " && tune export --format json -o a.json");
    for (size_t i = 0; i < KT_COUNT(edits); i++)
        assert_contains(
            test_expect(2, "sed '%s' a.json > bad.json && tune import bad.json --db bad.db",
                        edits[i][0])
                .err,
            edits[i][1]);
    test_sql("UPDATE range_tables SET regions = 'n=1..5 block=8'");
    assert_contains(test_expect(1, "tune best scripted kind=a n=5").err, "the database is damaged");
}

static void assert_each_config_has_its_cubin(void)
{
    const char *cubins = test_sql("SELECT count(*) FROM cubins WHERE space ="
                                  " (SELECT id FROM spaces ORDER BY recency DESC LIMIT 1)");
    assert_string_equal(cubins, "4");
}

static void pruning_keeps_a_current_table_with_its_code(void **state)
{
    (void)state;
    test_surface(STEPS BLOCKS);
    test_expect(0, TUNE);
    assert_each_config_has_its_cubin();
    edit_source("// A comment.");
    test_expect(0, TUNE " && " TUNE " --retune && tune prune --stale --trials");
    assert_each_config_has_its_cubin();
    assert_json(test_expect(0, "tune best scripted kind=a n=2^20 --json"), "config.block", "512");
    assert_launches_nothing(TUNE);
    test_expect(0, "tune prune scripted");
    assert_string_equal(test_sql("SELECT (SELECT count(*) FROM range_tables) + count(*) FROM runs"),
                        "0");
}

static void the_sanitizer_keeps_a_config_out_of_the_table_and_out_of_merges(void **state)
{
    (void)state;
    test_surface("problem: {kind: ['a*'], n: {range: [1, 64]}}\nparams: {block: [64, 128]}\n"
                 "let: {fault: '\"races\" if block == 128 else \"right\"', shared: 0,"
                 " micros: 10 + abs(block - 128)}");
    assert_json(test_expect(0, TUNE " && cp $KTUNE_DB racy.db"),
                "range_tables.0.regions.0.config.block", "128");
    assert_json(test_expect(0, "KTUNE_SANITIZER=%s " TUNE " --sanitize",
                            test_source_path("tests/fake/tools/compute-sanitizer.sh")),
                "range_tables.0.regions.0.config.block", "64");
    test_expect(0, "tune merge racy.db");
    assert_string_equal(test_sql(REGIONS " WHERE regions LIKE '%%128%%'"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(a_finished_range_is_not_tuned_again_until_its_space_changes),
        TUNING_TEST(an_interrupted_range_resumes_from_its_trials),
        TUNING_TEST(a_short_run_does_not_undo_a_long_one),
        TUNING_TEST(after_an_edit_the_regions_are_audited_and_not_timed),
        TUNING_TEST(shards_share_the_searches_and_the_last_run_reuses_them),
        TUNING_TEST(identical_gpus_share_the_ranges),
        TUNING_TEST(sizes_outside_tuned_where_are_served_but_never_run),
        TUNING_TEST(a_tuned_where_that_cannot_hold_is_refused),
        TUNING_TEST(an_export_imports_to_the_same_answers_and_the_same_bytes),
        TUNING_TEST(a_damaged_table_in_an_export_is_refused_with_its_place),
        TUNING_TEST(pruning_keeps_a_current_table_with_its_code),
        TUNING_TEST(the_sanitizer_keeps_a_config_out_of_the_table_and_out_of_merges),
    };
    test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
