/* `tune explain`, and what `tune report` does outside a browser. */
#include <jansson.h>
#include <string.h>

#include "tests/db/sample.h"
#include "tests/support/fake_gpu.h"
#include "tuner/report/page.h"

#define PROBLEMS "problem: {kind: {values: [a, b], default: b}, n: [1024, 8192]}\n"
#define FAULTS(faults) "let: {fault: '" faults "', micros: 10 + 64 // block * 10, shared: 4000}\n"

static const char *tune(const char *arguments)
{
    const test_output run = test_shell("tune %s", arguments);
    if (run.status != 0)
        fail_msg("tune %s: %s", arguments, run.err);
    return run.out;
}

static int set_up(void **state)
{
    (void)state;
    test_use_fake_gpu();
    const char *space =
        test_scripted_space(PROBLEMS "params: {block: [64, 128, 256, 512, 2048]}\n" FAULTS(
            "\"does_not_compile\" if block == 256 else \"writes_half\" if block == 512 else "
            "\"right\""));
    tune(test_format("--db s.db --strategy exhaustive --space %s", space));
    return 0;
}

/* With no GPU at hand. */
static const char *explain(const char *db, const char *arguments)
{
    const test_output run = test_shell("FAKE_CUDA_COUNT=0 tune explain --db %s %s", db, arguments);
    assert_string_equal(run.err, "");
    assert_int_equal(run.status, 0);
    return run.out;
}

/* A copy of the database, changed by `sql`. */
static const char *changed(const char *sql)
{
    assert_int_equal(test_shell("cp s.db changed.db").status, 0);
    sample_query(test_path("changed.db"), sql);
    return "changed.db";
}

static void the_text_has_the_winner_the_model_and_the_failures(void **state)
{
    static const char *const parts[] = {
        "scripted kind=b n=2^13 on Fake GPU\n",
        "winner       block=128\n",
        ", measured in the playoff\n",
        "over the default",
        "of the peak DRAM bandwidth of 128",
        "4016 bytes of shared memory",
        "by a model: none of this was measured\n  occupancy    1.56%, limited by the grid",
        "of the 64.0 kB that Little's law needs",
        "4 tried, which is every legal one; 2 failed",
        "  skipped  ",
        "1 did not compile (compile-failed)\n    block=256\n      | ",
        "scripted not to compile",
        "1 gave a wrong result (wrong-result)\n    block=512\n      | ",
    };
    (void)state;
    const char *text = explain("s.db", "scripted n=2^13");
    for (size_t i = 0; i < KT_COUNT(parts); i++)
        assert_contains(text, parts[i]);
}

static void the_json_agrees_with_tune_best(void **state)
{
    (void)state;
    json_t *best = json_loads(tune("best scripted kind=a n=1024 --db s.db --json"), 0, NULL);
    json_t *answer = json_loads(explain("s.db", "scripted kind=a n=1Ki --json"), 0, NULL);
    json_t *config = NULL;
    json_t *gbps = NULL;
    const char *limit = "";
    int tried = 0;
    assert_int_equal(json_unpack(answer, "{s[{so so s{si} s{s{s{ss}}}}!]}", "explanations",
                                 "config", &config, "gbps", &gbps, "search", "tried", &tried,
                                 "hardware", "model", "occupancy", "limited_by", &limit),
                     0);
    assert_true(json_equal(config, json_object_get(best, "config")));
    assert_true(json_equal(gbps, json_object_get(best, "gbps")));
    assert_int_equal(tried, 4);
    assert_string_equal(limit, "grid");
    json_decref(best);
    json_decref(answer);
}

static void a_request_that_cannot_be_met_says_why(void **state)
{
    static const struct {
        const char *arguments;
        int status;
        const char *message;
    } cases[] = {
        {"explain", 2, "explain needs a space"},
        {"explain scripted", 2, "choose one with KEY=VALUE:\n  n: 2^10 2^13"},
        {"explain scripted n=5", 1, "These were tuned:\n  n: 2^10 2^13"},
        {"explain scripted n=big", 2, "'n'"},
        {"explain scripted kinds=a", 2, "'kind'"},
        {"explain scriptd", 1, "'scripted'"},
        {"explain scripted --gpu 'Fake GP'", 1, "'Fake GPU'"},
        {"report", 2, "report needs a file"},
        {"report -o - --json", 2, "report needs a file"},
        {"report a b -o r.html", 2, "one too many"},
        {"report -o ./s.db", 2, "would overwrite the database"},
        {"report other -o r.html", 1, "there is no space 'other'"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_output run = test_shell("tune %s --db s.db", cases[i].arguments);
        assert_contains(run.err, cases[i].message);
        assert_int_equal(run.status, cases[i].status);
    }
    assert_int_equal(test_shell("tune report --db none.db -o r.html").status, 1);
    assert_int_equal(test_shell("test -e none.db || test -e r.html").status, 1);
}

static void results_that_were_not_measured_here_are_marked(void **state)
{
    (void)state;
    tune("export --db s.db --format json -o s.json");
    tune("import --db imported.db s.json");
    const char *text = explain("imported.db", "scripted n=1024");
    assert_contains(text, "IMPORTED");
    assert_contains(text, "registers and shared memory were not recorded");
    assert_null(strstr(text, "measured\n  occupancy"));

    /* The second recording replaces the space's list of values. */
    test_write("r.one.csv", "x,time_ms\n1,4\n2,2\n3,3\n");
    test_write("r.two.csv", "x,time_ms\n3,1\n4,2\n");
    tune("--db r.db --replay r.one.csv --strategy exhaustive");
    tune("--db r.db --replay r.two.csv --strategy exhaustive");
    text = explain("r.db", "r");
    assert_contains(text, "r on one\n  REPLAYED");
    assert_contains(text, "3 tried, which is every legal one");
    assert_contains(text, "two's winner takes 1.50x the time here");
    assert_contains(text, "one's winner was not tried here");
    assert_null(strstr(explain("r.db", "r --gpu two"), "r on one"));
}

static void a_disturbed_run_and_varying_bits_are_told(void **state)
{
    static const char *const marks[] = {"vary from call", "had the GPU open", "throttled",
                                        "passed compute-sanitizer"};
    (void)state;
    const char *plain = explain("s.db", "scripted n=1024");
    const char *marked = explain(changed("UPDATE winners SET bits_vary = 1;"
                                         "UPDATE runs SET marks = 'busy throttled sanitized'"),
                                 "scripted n=1024");
    for (size_t i = 0; i < KT_COUNT(marks); i++) {
        assert_null(strstr(plain, marks[i]));
        assert_contains(marked, marks[i]);
    }
}

static void an_edit_that_broke_every_config_shows_before_the_stale_winner(void **state)
{
    (void)state;
    const char *db = changed("SELECT 1");
    const char *space = test_scripted_space(PROBLEMS FAULTS("\"writes_nan\""));
    assert_int_equal(test_shell("tune --db %s --space %s --problem n=1024", db, space).status, 1);
    const char *text = explain(db, "scripted n=1024");
    assert_contains(text, "none: no config passed");
    assert_contains(strstr(text, "3 gave a wrong result"), "STALE");
}

static void odd_rows_neither_crash_it_nor_reach_the_terminal(void **state)
{
    (void)state;
    const char *db = changed("UPDATE trials SET detail = CAST(x'1b5b324aff' AS TEXT);"
                             "UPDATE trials SET time_us = -1 WHERE config = 'block=64';"
                             "UPDATE trials SET config = 'block=7' WHERE config = 'block=512'");
    const char *text = explain(db, "scripted n=1024");
    assert_contains(text, "| ?[2J");
    assert_contains(text, "no longer allows them: 1.");
    assert_contains(explain(db, "scripted n=1024 --json"), "\"\\u001B[2J?\"");

    const test_output run = test_shell("tune explain scripted n=1024 --db %s",
                                       changed("UPDATE trials SET config = 'other=1'"));
    assert_contains(run.err, "the database is damaged");
    assert_int_equal(run.status, 1);
}

static void an_integrated_gpu_has_an_unknown_limit(void **state)
{
    (void)state;
    const test_output run =
        test_shell("FAKE_CUDA_INTEGRATED=1 tune --db integrated.db --space " SOURCE_DIR
                   "/tests/fake/scripted.yaml");
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "of limit");
    assert_contains(run.out, " unknown ");
    const char *text = explain("integrated.db", "scripted");
    assert_contains(text, "GB/s; this GPU's limit is not known");
    assert_null(strstr(text, "in flight"));
    assert_contains(explain("integrated.db", "scripted --json"), "\"limit_gbps\": null");
}

static void a_page_over_its_limit_gives_up_details(void **state)
{
    kt_db *db;
    kt_subjects subjects;
    kt_text page = {0};
    size_t brief_count;
    (void)state;
    assert_ok(kt_db_open_to_read(&db, test_path("s.db"), &test_err));
    assert_ok(kt_subjects_read(&subjects, db, NULL, &test_arena, &test_err));
    assert_ok(kt_page_write(&page, &brief_count, db, &subjects, &(kt_snapshot){0}, KT_PAGE_LIMIT,
                            &test_err));
    assert_int_equal(brief_count, 0);
    assert_string_equal(tune("report --db s.db -o -"), page.data);
    const size_t full_size = page.size;
    assert_ok(kt_page_write(&page, &brief_count, db, &subjects, &(kt_snapshot){0}, 1, &test_err));
    assert_int_equal(brief_count, 3);
    assert_true(page.size < full_size);
    kt_text_free(&page);
    kt_db_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_text_has_the_winner_the_model_and_the_failures),
        cmocka_unit_test(the_json_agrees_with_tune_best),
        cmocka_unit_test(a_request_that_cannot_be_met_says_why),
        cmocka_unit_test(results_that_were_not_measured_here_are_marked),
        cmocka_unit_test(a_disturbed_run_and_varying_bits_are_told),
        cmocka_unit_test(an_edit_that_broke_every_config_shows_before_the_stale_winner),
        cmocka_unit_test(odd_rows_neither_crash_it_nor_reach_the_terminal),
        cmocka_unit_test(an_integrated_gpu_has_an_unknown_limit),
        cmocka_unit_test(a_page_over_its_limit_gives_up_details),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
