/* Winners on their way out of a database as JSON, CSV or a recording, and back in. */
#include <string.h>

#include "tests/db/sample.h"
#include "tuner/export/against.h"
#include "tuner/export/export.h"
#include "tuner/recording/recording.h"

static kt_snapshot snapshot_of(kt_db *db)
{
    kt_snapshot snapshot;
    assert_ok(kt_snapshot_read(&snapshot, db, NULL, NULL, &test_arena, &test_err));
    kt_snapshot_drop_outranked(&snapshot);
    return snapshot;
}

static const char *json_of(kt_db *db)
{
    const kt_snapshot snapshot = snapshot_of(db);
    kt_text text = {0};
    assert_ok(kt_export_json(&text, &snapshot, &test_err));
    return kt_text_finish(&text, &test_arena);
}

static const char *csv_of(kt_db *db)
{
    const kt_snapshot snapshot = snapshot_of(db);
    kt_text text = {0};
    assert_ok(kt_export_csv(&text, &snapshot, &test_arena, &test_err));
    return kt_text_finish(&text, &test_arena);
}

static kt_db *import_into(const char *name, const char *json)
{
    kt_snapshot snapshot;
    kt_db *db;
    assert_ok(kt_export_json_read(&snapshot, test_write("in.json", json), &test_arena, &test_err));
    assert_ok(kt_db_open_to_write(&db, test_path(name), &test_err));
    assert_ok(kt_snapshot_import(&snapshot, db, &test_err));
    return db;
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    assert_contains(text, old);
    const char *at = strstr(text, old);
    return test_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

/* A database with a winner for each of the sample's four problems. */
static sample fully_tuned(const char *name)
{
    const sample s = sample_open(name);
    sample_put(&s, "type=f64 n=1e6", "block=256 mode=fast", KT_MEASURED);
    sample_put(&s, "type=f32 n=1e6", "block=128 mode=fast", KT_MEASURED);
    sample_put(&s, "type=f64 n=1000", "block=64 mode=plain", KT_MEASURED);
    sample_put(&s, "type=f32 n=1000", "block=64 mode=fast", KT_MEASURED);
    return s;
}

static void switch_to(sample *s, const char *yaml, const char *source, const char *gpu_name)
{
    const kt_gpu gpu = kt_gpu_named(gpu_name);
    s->space = test_space(yaml, source);
    assert_ok(kt_db_put_space(s->db, &s->space_id, s->space, NULL, &test_err));
    assert_ok(kt_db_put_gpu(s->db, &s->gpu_id, &gpu, &test_err));
}

static void export_import_export_gives_the_same_bytes(void **state)
{
    (void)state;
    sample s = fully_tuned("first.db");
    kt_winner_row odd = sample_winner(&s, "type=f32 n=2^53+1", "block=64 mode=\"a \\\"b\\\" µ\"");
    odd.time_us = 1.0 / 3, odd.spread = 0.1, odd.default_us = 1e-7, odd.bytes = 1e18;
    assert_ok(kt_db_put_winner(s.db, &odd, &test_err));
    sample_put(&s, "type=f32 n=1000", "block=256 mode=plain", KT_REPLAYED);
    test_write("more.cuh", "no new line at the end");
    switch_to(&s, SAMPLE_YAML, "#include \"more.cuh\"\n\t\n" SAMPLE_SOURCE, "A 'named' GPU");
    sample_put(&s, "type=f32 n=7", "block=64 mode=fast", KT_MEASURED);
    sample_put(&s, "type=f32 n=8", "block=64 mode=fast", KT_REPLAYED);

    const char *json = json_of(s.db);
    assert_contains(json, "\"n\": 9007199254740993}");
    assert_contains(json, "\"time_us\": 0.3333333333333333, \"spread\": 0.1,");
    for (int times = 0; times < 2; times++) {
        kt_db *copy = import_into("second.db", json);
        const char *winners = sample_winners(copy, (kt_winner_filter){0});
        assert_string_equal(json_of(copy), json);
        assert_contains(winners, "n=7 type=f32: block=64 mode=fast (imported)");
        assert_contains(winners, "n=8 type=f32: block=64 mode=fast (replayed)");
        assert_null(strstr(winners, "measured"));
        kt_db_close(copy);
    }
    kt_db_close(s.db);
}

static void csv_is_sorted_by_size_and_holds_no_formula(void **state)
{
    (void)state;
    sample s = sample_open("csv.db");
    switch_to(&s, replaced(SAMPLE_YAML, "name: scale", "name: =1+1"), SAMPLE_SOURCE,
              " @SUM(1,\"2\")");
    sample_put(&s, "type=f32 n=10", "block=-64 mode=\"-x\"", KT_MEASURED);
    sample_put(&s, "type=f32 n=9", "block=64 mode=\"a;+b\"", KT_REPLAYED);
    const char *start =
        test_format("'=1+1,%016llx,\"' @SUM(1,\"\"2\"\")\"", (unsigned long long)s.space->revision);
    assert_string_equal(csv_of(s.db),
                        test_format("space,revision,gpu,origin,problem.type,problem.n,config.block,"
                                    "config.mode,time_us,spread,default_us,gbps\n"
                                    "%s,replayed,f32,9,64,\"a;+b\",2.5,,,\n"
                                    "%s,measured,f32,10,-64,'-x,2.5,,,\n",
                                    start, start));
    kt_db_close(s.db);
}

static void a_bad_export_is_refused_with_its_place_and_cause(void **state)
{
    (void)state;
    static const struct {
        const char *old, *new, *words;
    } cases[] = {
        {"\"version\": 1,", "\"version\": 1", "bad.json:4:3: not valid JSON"},
        {"\"version\": 1,", "\"version\": 1, \"version\": 1,", "duplicate"},
        {"\"version\": 1", "\"version\": 2", "a newer ktune"},
        {"ktune-export", "other", "not a file from `tune export --format json`"},
        {"\"winners\"", "\"losers\"", "bad.json: winners: missing; expected an array"},
        {"\"time_us\": 2.5", "\"time_us\": -1",
         "winners[0].time_us: expected a number that is not"},
        {"\"time_us\": 2.5", "\"time_us\": null", "winners[0].time_us: expected a number"},
        {"\"measured\"", "\"guessed\"", "winners[0].origin: expected"},
        {"\"block\": 64", "\"block\": \"64\"", "winners[0].config.block: expected a number"},
        {"\"block\": 64", "\"blok\": 64", "did you mean 'block'"},
        {"\"block\": 64, ", "", "winners[0].config: a config of 'scale' needs a value for 'block'"},
        {"\"n\": 1000}", "\"n\": 0.5}", "winners[0].problem: 'n' is a size"},
        {"\"n\": 1000}", "\"n\": 1000000}", "two winners for n=1000000 type=f32"},
        {"\"space\": \"scale\"", "\"space\": \"other\"", "\"spaces\" has no revision"},
        {"\"sms\": 132", "\"sms\": 1", "\"gpus\" has no 'sm_90'"},
        {"T *x", "T *y", "spaces[0]: the document or a source of 'scale' was edited"},
        {"block >= 64", "blocks >= 64", "spaces[0].document: unknown name 'blocks'"},
        {"\"lines\": [", "\"lines\": [1, ", "spaces[0].sources[0].lines[0]: expected a string"},
    };
    const sample s = fully_tuned("bad.db");
    const char *json = json_of(s.db);
    kt_db_close(s.db);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *path = test_write("bad.json", replaced(json, cases[i].old, cases[i].new));
        assert_fails(kt_export_json_read(&(kt_snapshot){0}, path, &test_arena, &test_err),
                     KTUNE_ERROR_INVALID, cases[i].words);
    }
}

static void an_export_that_another_tool_respelt_reads_the_same(void **state)
{
    (void)state;
    const sample s = fully_tuned("respelt.db");
    const char *json = json_of(s.db);
    const char *respelt =
        replaced(replaced(json, "\"block\": 64", "\"block\": 64.0"), "\"n\": 1000}", "\"n\": 1e3}");
    kt_db *copy = import_into("respelt-copy.db", test_format("\xEF\xBB\xBF%s", respelt));
    assert_string_equal(json_of(copy), json);
    kt_db_close(copy);
    kt_db_close(s.db);
}

static void a_source_that_is_not_utf_8_and_exact_floats_survive_an_export(void **state)
{
    (void)state;
    sample s = sample_open("latin.db");
    switch_to(&s, replaced(SAMPLE_YAML, "block: [", "step: [0.1, 1 / 3], block: ["),
              test_format("// 5 \xB5s\n%s", SAMPLE_SOURCE), "g");
    sample_put(&s, "type=f32 n=9", "block=64 mode=fast step=0.1", KT_MEASURED);
    sample_put(&s, "type=f32 n=10", "block=64 mode=fast step=0.3333333333333333", KT_MEASURED);
    const char *json = json_of(s.db);
    assert_contains(json, "\"2f2f203520b573\"");
    assert_contains(json, "\"step\": 0.1,");
    assert_contains(json, "\"step\": 0.3333333333333333,");
    kt_db *copy = import_into("latin-copy.db", json);
    assert_string_equal(json_of(copy), json);
    kt_db_close(copy);
    kt_db_close(s.db);
}

static const char *faults_against(const char *json, const char *yaml, const char *source)
{
    kt_strings faults = {0};
    const char *lines = "";
    const kt_space *space = test_space(yaml, source);
    kt_problems problems;
    assert_ok(kt_problems_list(&problems, space, &(kt_strings){0}, &test_arena, &test_err));
    assert_ok(kt_against_check(&faults, space, &problems, test_write("a.json", json), &test_arena,
                               &test_err));
    for (size_t i = 0; i < faults.count; i++)
        lines = test_format("%s%s\n", lines, faults.items[i]);
    return lines;
}

static void each_stale_missing_or_illegal_winner_is_one_fault(void **state)
{
    (void)state;
    static const struct {
        const char *old, *new, *words;
        int count;
    } cases[] = {
        {"name:", "# a comment\nname:", "", 0},
        {"[64, 128, 256]", "[64, 128, 256, 512]", "", 0},
        {"[1000, 1000000]", "[1000]", "", 0},
        {"[1000, 1000000]", "[1000, 5, 1000000]", "missing: scale type=f64 n=5 on sm_90", 2},
        {"[64, 128, 256]", "[64, 128]", "256 is no longer a value of 'block'", 1},
        {"block >= 64", "block >= 128", "illegal: scale type=f32 n=1000 on sm_90", 2},
        {"fill: random", "fill: iota", "stale: scale type=f32 n=1000 on sm_90: the kernel", 4},
        {"name:", "verify: {rtol: 0}\nname:", "how results are checked has changed", 4},
        {"name: scale", "name: other", "missing: other: the export has no winner", 1},
    };
    const sample s = fully_tuned("against.db");
    const char *json = json_of(s.db);
    kt_db_close(s.db);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *faults =
            faults_against(json, replaced(SAMPLE_YAML, cases[i].old, cases[i].new), SAMPLE_SOURCE);
        int count = 0;
        for (const char *at = faults; *at != '\0'; at++)
            count += *at == '\n';
        if (count != cases[i].count || !strstr(faults, cases[i].words))
            fail_msg("with '%s':\n%s", cases[i].new, faults);
    }
    assert_contains(faults_against(json, SAMPLE_YAML, "int edited;\n" SAMPLE_SOURCE), "stale");
}

static void an_old_winner_is_no_fault_once_its_problem_is_tuned_again(void **state)
{
    (void)state;
    const char *yaml = replaced(SAMPLE_YAML, "[1000, 1000000]", "[1000]");
    const char *source = "int edited;\n" SAMPLE_SOURCE;
    sample s = fully_tuned("again.db");
    s.space = test_space(yaml, source);
    assert_ok(kt_db_put_space(s.db, &s.space_id, s.space, NULL, &test_err));
    sample_put(&s, "type=f32 n=1000", "block=64 mode=fast", KT_MEASURED);
    assert_string_equal(faults_against(json_of(s.db), yaml, source),
                        "stale: scale type=f64 n=1000 on sm_90: the kernel or its launch has "
                        "changed since it was tuned\n");
    sample_put(&s, "type=f64 n=1000", "block=64 mode=fast", KT_MEASURED);
    assert_string_equal(faults_against(json_of(s.db), yaml, source), "");
    kt_db_close(s.db);
}

static ktune_status record(kt_text *out, kt_db *db, const char *problem)
{
    kt_settings settings;
    assert_ok(kt_settings_parse(&settings, problem, &test_arena, &test_err));
    KT_SCOPED(kt_trial_set) set = {0};
    kt_output_stream stream = {0};
    KT_TRY(kt_trial_set_read(&set, db, "scale", NULL, &settings, &test_arena, &test_err));
    const ktune_status status = kt_export_recording(&stream, &set, &test_err);
    kt_text_puts(out, kt_text_string(&stream.text));
    kt_output_stream_free(&stream);
    return status;
}

static void a_recording_has_the_latest_trial_of_each_config_and_reads_back(void **state)
{
    (void)state;
    const sample s = sample_open("recording.db");
    int64_t run;
    assert_ok(kt_db_put_run(s.db, &run, &(kt_run_row){s.space_id, .gpu = s.gpu_id}, &test_err));
    const kt_trial_row trials[] = {
        {run, 0, "n=1 type=f32", "block=128 mode=fast", .result = {KT_OUTCOME_OK, .time_us = 1}},
        {run, 1, "n=1 type=f32", "block=64 mode=\"-x\"", .result = {KT_OUTCOME_OK, .time_us = 2.5}},
        {run, 2, "n=1 type=f32", "block=128 mode=fast",
         .result = {.outcome = KT_OUTCOME_WRONG_RESULT}},
        {run, 3, "n=1 type=f32", "block=256 mode=fast",
         .result = {.outcome = KT_OUTCOME_NO_MEMORY}},
        {run, 4, "n=2 type=f32", "block=64 mode=fast", .result = {KT_OUTCOME_OK, .time_us = 9}},
    };
    for (size_t i = 0; i < KT_COUNT(trials); i++)
        assert_ok(kt_db_put_trial(s.db, &trials[i], &test_err));

    kt_text text = {0};
    assert_fails(record(&text, s.db, "type=f32"), KTUNE_ERROR_INVALID, "one problem on one GPU");
    assert_fails(record(&text, s.db, "n=3"), KTUNE_ERROR_NOT_FOUND, "no such trials");
    assert_ok(record(&text, s.db, "n=1"));
    const char *csv = kt_text_finish(&text, &test_arena);
    assert_string_equal(csv, "block,mode,time_ms\n64,'-x,0.0025\n128,fast,\n");

    kt_recording recording;
    assert_ok(
        kt_recording_read(&recording, test_write("scale.g.csv", csv), &test_arena, &test_err));
    assert_string_equal(kt_recording_cell(&recording, 0, 1)->string, "-x");
    assert_float_equal(recording.times_us[0], 2.5, 1e-6);
    kt_db_close(s.db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(export_import_export_gives_the_same_bytes),
        cmocka_unit_test(csv_is_sorted_by_size_and_holds_no_formula),
        cmocka_unit_test(a_source_that_is_not_utf_8_and_exact_floats_survive_an_export),
        cmocka_unit_test(a_bad_export_is_refused_with_its_place_and_cause),
        cmocka_unit_test(an_export_that_another_tool_respelt_reads_the_same),
        cmocka_unit_test(each_stale_missing_or_illegal_winner_is_one_fault),
        cmocka_unit_test(an_old_winner_is_no_fault_once_its_problem_is_tuned_again),
        cmocka_unit_test(a_recording_has_the_latest_trial_of_each_config_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
