/* T4 results and Kernel Tuner's cache: reading, importing, replaying and exporting them. */
#include <math.h>
#include <string.h>

#include "tests/support/support.h"
#include "tuner/recording/recording.h"

#define HEADER                                                                                     \
    "{\"device_name\": \"Some GPU\", \"kernel_name\": \"scale\", \"problem_size\": [64, 8],\n"     \
    "\"tune_params_keys\": [\"block\", \"mode\"], \"cache\": {\n"
#define ENTRY(block, rest) "\"" #block "\": {\"block\": " #block ", \"mode\": \"a,}\", " rest "}"

static const char cache[] = HEADER                                            /**/
    ENTRY(32, "\"time\": 2, \"times\": [1, 2, 2, 3], \"GFLOP/s\": NaN") ",\n" /**/
    ENTRY(64, "\"time\": 0.5") ",\n"                                          /**/
    ENTRY(128, "\"__error__\": \"CompilationFailedConfig\"") "}\n}";

static ktune_status try_read(kt_recording *out, const char *text)
{
    KT_SCOPED(kt_json_stream) file = {0};
    KT_TRY(kt_json_stream_open(&file, test_write("r.json", text), &test_arena, &test_err));
    return kt_recording_parse(out, &file);
}

static const char *notes_of(const kt_recording *recording)
{
    const char *all = "";
    for (size_t i = 0; i < recording->notes.count; i++)
        all = test_format("%s%s\n", all, recording->notes.items[i]);
    return all;
}

static test_output succeed(const char *command)
{
    const test_output output = test_shell("%s", command);
    if (output.status != 0)
        fail_msg("%s: exit status %d: %s", command, output.status, output.err);
    return output;
}

static void a_cache_gives_its_subject_and_names_what_is_left_out(void **state)
{
    (void)state;
    kt_recording r;
    assert_ok(try_read(&r, cache));
    assert_string_equal(r.space_name, "scale");
    assert_string_equal(r.gpu_name, "Some GPU");
    assert_string_equal(r.problem, "problem_size_x=64 problem_size_y=8");
    assert_int_equal(r.row_count, 3);
    assert_string_equal(kt_recording_cell(&r, 0, 1)->string, "a,}");
    assert_float_equal(r.times_us[0], 2000, 0);
    assert_int_equal(r.results[0].samples, 4);
    assert_float_equal(r.results[0].spread, 0.25, 0);
    assert_true(isinf(r.times_us[2]));
    assert_contains(notes_of(&r), "not carried over: GFLOP/s\n");
}

static void a_problem_size_is_kept_as_far_as_it_is_numbers(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"7", "problem_size_x=7", ""},
        {"[\"7\", 8.0]", "problem_size_x=7 problem_size_y=8", ""},
        {"[]", "", ""},
        {"null", "", ""},
        {"\"callable\"", "", "problem_size"},
        {"[\"blocks\", 8]", "problem_size_y=8", "problem_size"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_recording r;
        assert_ok(try_read(&r, test_format("{\"cache\": {\"1\": {\"p\": 1, \"time\": 1}}, "
                                           "\"tune_params_keys\": [\"p\"], \"problem_size\": %s}",
                                           cases[i][0])));
        assert_string_equal(r.problem, cases[i][1]);
        assert_int_equal(r.notes.count, cases[i][2][0] != '\0');
        assert_contains(notes_of(&r), cases[i][2]);
    }
}

static void every_spelling_of_a_failure_is_one(void **state)
{
    (void)state;
    static const struct {
        const char *members;
        kt_outcome outcome;
    } cases[] = {
        {"\"time\": 1e20", KT_OUTCOME_FAILED},
        {"\"time\": NaN", KT_OUTCOME_FAILED},
        {"\"time\": Infinity", KT_OUTCOME_FAILED},
        {"\"time\": -Infinity", KT_OUTCOME_FAILED},
        {"\"time\": null", KT_OUTCOME_FAILED},
        {"\"time\": \"InvalidConfig\"", KT_OUTCOME_FAILED},
        {"\"time\": \"ErrorConfig\"", KT_OUTCOME_FAILED},
        {"\"time\": \"CompilationFailedConfig\"", KT_OUTCOME_COMPILE_FAILED},
        {"\"time\": \"RuntimeFailedConfig\", \"times\": [1]", KT_OUTCOME_LAUNCH_FAILED},
        {"\"GFLOP/s\": \"RuntimeFailedConfig\"", KT_OUTCOME_LAUNCH_FAILED},
        {"\"__error__\": \"RuntimeFailedConfig\"", KT_OUTCOME_LAUNCH_FAILED},
        {"\"__error__\": \"SomeNewFailure\", \"time\": 1", KT_OUTCOME_FAILED},
        {"\"times\": [1, 3]", KT_OUTCOME_OK},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_recording r;
        assert_ok(try_read(&r, test_format(HEADER ENTRY(1, "%s") "}}", cases[i].members)));
        if (r.results[0].outcome != cases[i].outcome ||
            r.times_us[0] != (cases[i].outcome == KT_OUTCOME_OK ? 2000 : INFINITY))
            fail_msg("%s: %s", cases[i].members, kt_outcome_name(r.results[0].outcome));
    }
}

static void a_cache_cut_at_any_byte_keeps_its_whole_entries(void **state)
{
    (void)state;
    const char *ends[] = {strstr(cache, "NaN}") + 4, strstr(cache, "0.5}") + 4,
                          strstr(cache, "Config\"}") + 8};
    for (size_t size = 1; size < strlen(cache); size++) {
        const char *end = cache + size;
        const size_t whole = (size_t)(end >= ends[0]) + (end >= ends[1]) + (end >= ends[2]);
        kt_recording r;
        const ktune_status status = try_read(&r, test_format("%.*s", (int)size, cache));
        if (whole == 0 ? status != KTUNE_ERROR_INVALID : status != KTUNE_OK || r.row_count != whole)
            fail_msg("cut to %zu bytes: %s", size, test_err.message);
        if (whole > 0)
            assert_contains(notes_of(&r), "cut short");
    }
}

static void a_cache_cut_within_a_character_keeps_its_whole_entries(void **state)
{
    (void)state;
    kt_recording r;
    assert_ok(try_read(&r, HEADER ENTRY(1, "\"time\": 1") ",\n\"2\": {\"mode\": \"\xE2\x82"));
    assert_int_equal(r.row_count, 1);
    assert_contains(notes_of(&r), "a half-written one is dropped");
}

static void parsed_keys_tell_an_export_from_other_results(void **state)
{
    (void)state;
    test_write("c.json", HEADER ENTRY(1, "\"time\": 1, \"format\": \"ktune-export\"") "}}");
    assert_contains(succeed("tune import c.json --db keys.db").out, "1 winner and 1 trial");
    succeed("tune export --db keys.db --format json | gzip >e.gz && tune import e.gz --db e.db");
    const test_output cut = test_shell("zcat e.gz | head -c -3 | tune import /dev/stdin --db e.db");
    assert_contains(cut.err, "the file is cut short");
    assert_int_equal(cut.status, 2);
}

static void gzip_and_a_tail_of_zeros_are_read(void **state)
{
    (void)state;
    kt_recording r;
    test_write("c.json", cache);
    succeed("gzip -c c.json >c.json.gz && head -c -20 c.json.gz >cut.gz &&"
            "(head -c -9 c.json; head -c 99 /dev/zero) >zeros.json &&"
            "(head -c -8 c.json.gz; echo 1234567) >bad.gz &&"
            "printf 'a,time_ms\\n1,25\\n' | gzip >s.g.csv.gz && head -c -9 s.g.csv.gz >cut.csv.gz");
    assert_ok(kt_recording_read(&r, test_path("c.json.gz"), &test_arena, &test_err));
    assert_int_equal(r.row_count, 3);
    assert_ok(kt_recording_read(&r, test_path("cut.gz"), &test_arena, &test_err));
    assert_int_equal(r.row_count, 2);
    assert_ok(kt_recording_read(&r, test_path("zeros.json"), &test_arena, &test_err));
    assert_contains(notes_of(&r), "2 complete results are read, and a half-written one is dropped");
    assert_fails(kt_recording_read(&r, test_path("bad.gz"), &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "damaged");
    assert_ok(kt_recording_read(&r, test_path("s.g.csv.gz"), &test_arena, &test_err));
    assert_string_equal(r.gpu_name, "g");
    assert_fails(kt_recording_read(&r, test_path("cut.csv.gz"), &test_arena, &test_err),
                 KTUNE_ERROR_INVALID, "cut short");
}

#define T4(members, top)                                                                           \
    "{\"results\": [{\"configuration\": {\"block\": 1}, \"invalidity\": " members "}]" top "}"
#define TIME(name, value, unit)                                                                    \
    ", \"measurements\": [{\"name\": \"" name "\", \"value\": " value ", \"unit\": \"" unit "\"}]"

static void t4_times_are_in_the_unit_that_the_file_names(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        kt_outcome outcome;
        double time_us;
    } cases[] = {
        {T4("\"correct\"" TIME("time", "2", "ms"), ""), KT_OUTCOME_OK, 2000},
        {T4("\"correct\"" TIME("TotalDuration", "2", "Microseconds"), ""), KT_OUTCOME_OK, 2},
        {T4("\"correct\"" TIME("time", "2", ""), ", \"metadata\": {\"timeunit\": \"miliseconds\"}"),
         KT_OUTCOME_OK, 2000},
        {T4("\"correct\", \"times\": {\"runtimes\": [1, 3]}",
            ", \"metadata\": {\"timeunit\": \"Seconds\"}"),
         KT_OUTCOME_OK, 2e6},
        {T4("\"compile\", \"correctness\": 1", ""), KT_OUTCOME_COMPILE_FAILED, 0},
        {T4("\"runtime\"" TIME("time", "\"RuntimeFailedConfig\"", ""), ""),
         KT_OUTCOME_LAUNCH_FAILED, 0},
        {T4("\"timeout\"", ""), KT_OUTCOME_TIMED_OUT, 0},
        {T4("\"correctness\"" TIME("time", "1", "ms"), ""), KT_OUTCOME_WRONG_RESULT, 0},
        {T4("\"constraints\"", ""), KT_OUTCOME_FAILED, 0},
    };
    kt_recording r;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        assert_ok(try_read(&r, cases[i].text));
        if (r.results[0].outcome != cases[i].outcome ||
            r.times_us[0] != (cases[i].outcome == KT_OUTCOME_OK ? cases[i].time_us : INFINITY))
            fail_msg("%s: %g us", cases[i].text, r.times_us[0]);
    }
    assert_ok(try_read(&r, T4("\"correct\"" TIME("time", "2", ""), "")));
    assert_contains(notes_of(&r), "milliseconds are assumed");
}

static void bad_results_are_refused_with_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {HEADER ENTRY(1, "\"time\": \"fast\"") "}}", "cache.1.time: expected a time"},
        {HEADER ENTRY(1, "\"time\": -1") "}}", "above 0"},
        {HEADER ENTRY(1, "\"note\": 1") "}}", "cache.1: there is neither a time nor a failure"},
        {HEADER "\"1\": {\"block\": 1, \"time\": 1}}}", "cache.1.mode: missing"},
        {HEADER "\"1\": {\"block\": \n" ENTRY(2, "\"time\": 1") "}}", "r.json:4:"},
        {HEADER ENTRY(1, "\"time\": 1") "}} {}", "text follows"},
        {HEADER, "no complete result"},
        {T4("\"fine\"", ""), "results[0].invalidity: expected correct"},
        {T4("\"correct\"" TIME("time", "1", "J"), ""), "'J' is not a unit of time"},
        {"{\"Metadata\": {}, \"Results\": []}", "KTT's own"},
        {"{\"ConfigurationSpace\": {}}", "--space"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(try_read(&(kt_recording){0}, cases[i][0]), KTUNE_ERROR_INVALID, cases[i][1]);
}

static void the_last_result_of_a_config_counts(void **state)
{
    (void)state;
    kt_recording twice;
    kt_recording once;
    assert_ok(try_read(&twice, HEADER ENTRY(1, "\"time\": 1") "," ENTRY(1, "\"time\": 3") "}}"));
    assert_ok(try_read(&once, HEADER ENTRY(1, "\"time\": 3") "}}"));
    assert_int_equal(twice.row_count, 1);
    assert_int_equal(twice.hash, once.hash);
    assert_contains(notes_of(&twice), "a later one of their config: 1");
}

static void an_import_is_looked_up_and_is_not_doubled(void **state)
{
    (void)state;
    test_write("c.json", cache);
    const test_output first = succeed("tune import c.json --db once.db");
    assert_contains(first.out, "1 winner and 3 trials");
    assert_contains(first.err, "not carried over: GFLOP/s");
    assert_contains(succeed("gzip <c.json | tune import /dev/stdin --db once.db").out,
                    "0 new trials");
    const char *best = succeed("tune best scale problem_size_x=64 problem_size_y=8 --json "
                               "--gpu 'Some GPU' --db once.db")
                           .out;
    assert_contains(best, "\"block\": 64");
    assert_contains(best, "\"origin\": \"imported\"");
    assert_contains(best, "\"stale\": false");
}

static void an_import_into_a_space_keeps_to_its_values_and_rules(void **state)
{
    (void)state;
    test_write("c.json", cache);
    test_write("k.cu", "");
    test_write("s.yaml", "name: mine\nsource: k.cu\nproblem: {n: [512]}\nmacros: all\n"
                         "params: {block: [32, 64], mode: ['a,}']}\nconstraints: [block < 64]\n"
                         "args: {y: {type: f32, count: n, role: out}}\n"
                         "launch: {kernel: k, grid: 1, block: block, args: [y]}\n");
    const test_output unsure = test_shell("tune import c.json --space s.yaml --db mine.db");
    assert_int_equal(unsure.status, 2);
    assert_contains(unsure.err, "say with --problem");
    const test_output output =
        succeed("tune import c.json --space s.yaml --problem n=512 --db mine.db");
    assert_contains(output.out, "mine n=512 on Some GPU: block=32");
    assert_contains(output.err, "1 of 3 configs have a value that 'mine' lacks");
    assert_contains(output.err, "rules keep 1 of the configs from winning");
    const char *listed = succeed("tune list --db mine.db --json").out;
    assert_contains(listed, "\"checked_against\": null");
    assert_contains(listed, "\"stale\": false");
}

static void both_exports_read_back_as_the_same_trials(void **state)
{
    (void)state;
    test_write("c.json", cache);
    const test_output output = succeed(
        "tune import c.json --db a.db >/dev/null &&"
        "tune export --db a.db --format kernel-tuner -o a.json &&"
        "tune export --db a.db --format t4 -o t4.json && tune import t4.json --db b.db &&"
        "tune export --db b.db --format kernel-tuner -o b.json && cmp a.json b.json &&"
        "tune import b.json --db c.db && tune export --db c.db --format t4 | cmp - t4.json");
    assert_contains(output.err, "not carried over: each time's spread");
    const char *text = test_read(test_path("a.json"), NULL);
    assert_contains(text, "\"problem_size\": [64, 8]");
    assert_contains(text, "\"32,a,}\": {\"block\": 32, \"mode\": \"a,}\", \"time\": 2.0,");
    assert_contains(text, "\"__error__\": \"CompilationFailedConfig\"");
    assert_contains(text, "\"framework_time\": 0}}\n}\n");
}

static void a_cache_has_keys_as_python_prints_them_and_replays_stay_marked(void **state)
{
    (void)state;
    test_write("s.g.csv", "flag,step,time_ms\ntrue,0.00001,1\nfalse,0.5,2\n");
    const test_output output =
        succeed("tune --replay s.g.csv --db r.db >/dev/null &&"
                "tune export --db r.db --format kernel-tuner | tee r.json &&"
                "tune import r.json --db s.db && tune list --db s.db --json");
    assert_contains(output.out, "\"True,1e-05\": {");
    assert_contains(output.out, "\"origin\": \"replayed\",\n");
    assert_contains(output.err, "were replayed");
    assert_contains(output.err, "has 2 of 4 configs");
}

static void replay_and_prior_take_a_cache(void **state)
{
    (void)state;
    test_write("c.json", cache);
    const char *out = succeed("gzip -f c.json && tune --replay c.json.gz --prior c.json.gz "
                              "--strategy model --db replay.db --json")
                          .out;
    assert_contains(out, "\"gpu\": \"Some GPU\"");
    assert_contains(out, "\"problem_size_y\": 8");
    assert_contains(out, "\"block\": 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_gives_its_subject_and_names_what_is_left_out),
        cmocka_unit_test(a_problem_size_is_kept_as_far_as_it_is_numbers),
        cmocka_unit_test(every_spelling_of_a_failure_is_one),
        cmocka_unit_test(a_cache_cut_at_any_byte_keeps_its_whole_entries),
        cmocka_unit_test(a_cache_cut_within_a_character_keeps_its_whole_entries),
        cmocka_unit_test(parsed_keys_tell_an_export_from_other_results),
        cmocka_unit_test(gzip_and_a_tail_of_zeros_are_read),
        cmocka_unit_test(t4_times_are_in_the_unit_that_the_file_names),
        cmocka_unit_test(bad_results_are_refused_with_their_place),
        cmocka_unit_test(the_last_result_of_a_config_counts),
        cmocka_unit_test(an_import_is_looked_up_and_is_not_doubled),
        cmocka_unit_test(an_import_into_a_space_keeps_to_its_values_and_rules),
        cmocka_unit_test(both_exports_read_back_as_the_same_trials),
        cmocka_unit_test(a_cache_has_keys_as_python_prints_them_and_replays_stay_marked),
        cmocka_unit_test(replay_and_prior_take_a_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
