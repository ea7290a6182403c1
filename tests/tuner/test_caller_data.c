/* <ktune/tune.h>: the caller's inputs, expected outputs and reference. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/tuner.h"

enum { N = 1024 };

/* The scripted space's args, with this role for `y`, and two that the kernel does without. */
static const char *args_with(const char *y_role)
{
    return test_format("args: {count: {type: i64, value: n}, time: {type: f32, value: micros},\n"
                       "  x: {type: f32, count: n, role: in}, y: {type: f32, count: n, role: %s},\n"
                       "  ticket: {type: u32, count: 1, role: state}, spare: {type: f32, count: n, "
                       "role: scratch},\n"
                       "  a: {type: f32, value: 1}, index: {type: i32, count: n, role: in}}\n",
                       y_role);
}

/* Give `name` the elements factor * 1, factor * 2 and so on. */
static void give(ktune_tuner *tuner, const char *name, float factor, bool is_expected)
{
    float values[N];
    for (size_t i = 0; i < N; i++)
        values[i] = factor * (float)(i + 1);
    void *buffer = test_device_copy(values, sizeof values);
    assert_ok((is_expected ? ktune_tuner_set_expected : ktune_tuner_set_input)(
        tuner, name, buffer, sizeof values, NULL, &test_err));
    test_device_free(buffer); /* it has been copied */
}

static void use_reference(ktune_tuner *tuner, test_reference *reference, const char *version)
{
    reference->least_seen = INT64_MAX;
    assert_ok(
        ktune_tuner_set_reference(tuner, test_scaling_reference, reference, version, &test_err));
}

static void keep_note(void *context, const ktune_event *event)
{
    const ktune_event_kind kind = ktune_event_get_kind(event);
    if (kind == KTUNE_EVENT_NOTE || kind == KTUNE_EVENT_WARNING)
        *(const char **)context = test_format("%s", ktune_event_text(event, KTUNE_FIELD_MESSAGE));
}

/* Run and close the tuner, and give how many configs it tried and reused. */
static const char *count_trials(ktune_tuner *tuner)
{
    assert_ok(ktune_tuner_run(tuner, &test_err));
    const char *counts =
        test_format("%s %s", test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "winners.0.trials"),
                    test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "winners.0.reused"));
    ktune_tuner_close(tuner);
    return counts;
}

static const char *tune_on(const char *space, float factor, const char *options)
{
    ktune_tuner *tuner = test_tuner(space, options);
    give(tuner, "x", factor, false);
    return count_trials(tuner);
}

static void trials_are_reused_only_on_the_same_data_and_the_revision_stays(void **state)
{
    const char *space = test_scripted_space("");
    (void)state;
    assert_string_equal(tune_on(space, 1, ""), "3 0");
    assert_string_equal(tune_on(space, 1, ""), "0 3");
    assert_string_equal(tune_on(space, 5, ""), "3 0");
    assert_string_equal(tune_on(space, 9, "once"), "0 0");

    const test_output listed = test_expect(0, "tune list");
    assert_contains(listed.out, "own-data");
    assert_null(strstr(listed.out, "stale"));
    assert_contains(test_expect(0, "tune explain scripted").out, "an application's own data");
    assert_string_equal(count_trials(test_tuner(space, "")), "3 0");
    assert_null(strstr(test_expect(0, "tune list").out, "own-data"));
    assert_string_equal(test_sql("SELECT count(*) FROM spaces"), "1");

    /* Its trials are all there, but the stored winner is of other data. */
    assert_string_equal(tune_on(space, 1, "budget=3"), "0 3");
    assert_contains(test_expect(0, "tune list").out, "own-data");
}

static void a_references_version_says_whether_its_trials_still_count(void **state)
{
    static const struct {
        const char *version;
        const char *counts;
    } runs[] = {{"1", "3 0"}, {"1", "0 3"}, {"2", "3 0"}, {NULL, "3 0"}, {NULL, "3 0"}};
    const char *space = test_scripted_space("verify: {rtol: 0}\n");
    (void)state;
    for (size_t i = 0; i < KT_COUNT(runs); i++) {
        ktune_tuner *tuner = test_tuner(space, "");
        test_reference reference = {.factor = 2};
        use_reference(tuner, &reference, runs[i].version);
        assert_string_equal(count_trials(tuner), runs[i].counts);
    }
    assert_json(test_expect(0, "tune best scripted n=1024 --json"), "checked_against", "reference");
}

static void the_callers_reference_replaces_the_spaces(void **state)
{
    ktune_tuner *tuner = test_tuner(test_scripted_space(""), "");
    test_reference reference = {.factor = 3};
    (void)state;
    give(tuner, "x", 1, false);
    use_reference(tuner, &reference, NULL);
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_NO_CONFIG, "without a winner");
    assert_null(ktune_tuner_winner(tuner, 0));
    assert_contains(test_tuner_output(tuner, KTUNE_OUTPUT_DETAILS), "y[0]: expected 3, found 2");
    assert_null(strstr(test_tuner_output(tuner, KTUNE_OUTPUT_DETAILS), "tune run"));
    ktune_tuner_close(tuner);
}

static void the_audit_calls_the_reference_at_the_other_sizes_where_it_is_defined(void **state)
{
    ktune_tuner *tuner = test_tuner(test_fault_space("needs_whole_tiles, right", ""), "");
    test_reference reference = {.factor = 2, .least_n = 1000};
    (void)state;
    give(tuner, "x", 1, false);
    use_reference(tuner, &reference, NULL);
    assert_string_equal(count_trials(tuner), "2 0");
    assert_contains(test_verdict("fault=needs_whole_tiles"),
                    "in the audit at n=1009: y[768]: expected 1538,");
    assert_int_equal(reference.least_seen, 1009);
}

static ktune_status write_nothing(void *context, const ktune_call *call, ktune_stream stream,
                                  ktune_error *err)
{
    (void)call, (void)stream;
    return kt_fail(err, *(const ktune_status *)context, "out of luck");
}

static void a_reference_that_fails_ends_the_run_with_its_message(void **state)
{
    static struct {
        ktune_status given;
        ktune_status found;
        const char *words;
    } cases[] = {
        {KTUNE_ERROR_IO, KTUNE_ERROR_IO, "failed at n=2^10: out of luck"},
        {KTUNE_ERROR_CUDA, KTUNE_ERROR_CUDA, "out of luck"},
        {KTUNE_ERROR_INVALID, KTUNE_ERROR_INVALID, "out of luck"},
        {KTUNE_ERROR_UNSUPPORTED, KTUNE_ERROR_UNSUPPORTED, "out of luck"},
        {KTUNE_OK, KTUNE_ERROR_INVALID, "the reference never wrote y[0]"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_tuner *tuner = test_tuner(test_scripted_space(""), "");
        assert_ok(
            ktune_tuner_set_reference(tuner, write_nothing, &cases[i].given, NULL, &test_err));
        assert_fails(ktune_tuner_run(tuner, &test_err), cases[i].found, cases[i].words);
        ktune_tuner_close(tuner);
    }
    assert_string_equal(test_sql("SELECT count(*) FROM trials"), "0");
}

static void an_inout_that_holds_the_answer_already_does_not_excuse_a_config(void **state)
{
    ktune_tuner *tuner = test_tuner(test_fault_space("writes_half, right", args_with("inout")), "");
    (void)state;
    give(tuner, "x", 1, false);
    give(tuner, "y", 2, false);
    assert_string_equal(count_trials(tuner), "2 0");
    assert_contains(test_verdict("fault=writes_half"), "wrong-result|in the audit");
}

static void zeros_do_not_excuse_a_config(void **state)
{
    ktune_tuner *tuner = test_tuner(test_fault_space("right", args_with("out")), "");
    test_reference reference = {.factor = 3}; /* which agrees with the kernel only on zeros */
    (void)state;
    give(tuner, "x", 0, false);
    use_reference(tuner, &reference, NULL);
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_NO_CONFIG, "without a winner");
    assert_contains(test_verdict("fault=right"), "wrong-result|in the audit");
    ktune_tuner_close(tuner);
}

static void integers_keep_the_audit_to_smaller_sizes_that_are_above_them(void **state)
{
    static const struct {
        int32_t value;
        int64_t least_audited;
    } cases[] = {{0, 1}, {-255, 1009}, {1009, 1021}, {N - 1, N}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_tuner *tuner = test_tuner(test_scripted_space(args_with("out")), "");
        test_reference reference = {.factor = 2};
        const char *note = "";
        const int32_t index[N] = {[N / 2] = cases[i].value};
        ktune_tuner_set_listener(tuner, keep_note, &note);
        assert_ok(ktune_tuner_set_input(tuner, "index", index, sizeof index, NULL, &test_err));
        use_reference(tuner, &reference, NULL);
        assert_string_equal(count_trials(tuner), "3 0");
        assert_int_equal(reference.least_seen, cases[i].least_audited);
        assert_int_equal(strstr(note, "the audit tries no other n") != NULL,
                         cases[i].least_audited == N);
    }
}

static void expected_outputs_are_audited_at_their_own_size_alone(void **state)
{
    ktune_tuner *tuner =
        test_tuner(test_fault_space("needs_alignment, needs_whole_tiles, right", ""), "");
    const char *note = "";
    (void)state;
    ktune_tuner_set_listener(tuner, keep_note, &note);
    give(tuner, "x", 1, false);
    give(tuner, "y", 2, true);
    assert_string_equal(count_trials(tuner), "3 0");
    assert_string_equal(test_sql("SELECT config FROM winners"), "fault=needs_whole_tiles");
    assert_contains(note, "the expected outputs hold for this one");
}

static void a_range_repeats_or_cuts_the_data_and_once_keeps_its_table(void **state)
{
    const char *space = test_scripted_space("");
    (void)state;
    for (int run = 0; run < 3; run++) {
        ktune_tuner *tuner =
            test_tuner(space, run == 2 ? "problem=n=1..5000 once" : "problem=n=1..5000");
        test_reference reference = {.factor = 2};
        give(tuner, "x", (float)run + 1, false);
        use_reference(tuner, &reference, "1");
        assert_ok(ktune_tuner_run(tuner, &test_err));
        assert_int_equal(reference.calls > 0, run < 2);
        if (run < 2) {
            assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "range_tables.0.reused"),
                                "0");
            assert_true(reference.most_seen > 2 * N);
            assert_int_equal(reference.last_x, (run + 1) * ((reference.most_seen - 1) % N + 1));
            assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_TRIALS_JSON, "0.outcome"),
                                "ok");
        }
        ktune_tuner_close(tuner);
    }
    assert_null(strstr(test_expect(0, "tune list").out, "stale"));
}

static void data_for_the_wrong_arg_is_refused_at_once(void **state)
{
    ktune_tuner *tuner = test_tuner(test_scripted_space(""), "");
    CUstream stream = test_new_stream();
    const float x[N] = {0};
    (void)state;
    assert_fails(ktune_tuner_set_input(tuner, "xx", x, sizeof x, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "there is no argument 'xx'");
    assert_fails(ktune_tuner_set_input(tuner, "y", x, sizeof x, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "'y' is no 'in' or 'inout' buffer");
    assert_fails(ktune_tuner_set_input(tuner, "count", x, 8, NULL, &test_err), KTUNE_ERROR_INVALID,
                 "works 'count' out as 'n'");
    assert_fails(ktune_tuner_set_input(tuner, "x", NULL, 4, NULL, &test_err), KTUNE_ERROR_INVALID,
                 "is NULL");
    assert_fails(ktune_tuner_set_expected(tuner, "x", x, sizeof x, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "'x' is not an output");
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_fails(ktune_tuner_set_input(tuner, "x", x, sizeof x, stream, &test_err),
                 KTUNE_ERROR_INVALID, "capturing");
    test_replay_capture(stream, 1);
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "run_marks"), "[]");
    ktune_tuner_close(tuner);
}

static void data_that_does_not_go_with_the_problems_is_refused_before_any_trial(void **state)
{
    static const struct {
        const char *options;
        const char *name;
        size_t bytes;
        bool has_reference;
        const char *words;
    } cases[] = {
        {"problem=n=1024,1025", "x", 4096, false,
         "'x' was given 1024 elements, but needs 1025 at n=1025"},
        {"", "x", 4095, false, "'x' was given 4095 bytes, but its type is f32"},
        {"", "a", 8, false, "'a' was given 8 bytes"},
        {"", "y", 4092, false, "'y' was given 1023 elements"},
        {"problem=n=8,16", "y", 4096, false, "expected outputs hold for one problem"},
        {"problem=n=8..16", "y", 4096, false, "expected outputs hold for one problem"},
        {"", "y", 4096, true, "expected outputs or a reference, not both"},
        {"device=all", "x", 4096, true, "needs one 'device'"},
    };
    const float zeros[N] = {0};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_tuner *tuner = test_tuner(test_scripted_space(args_with("out")), cases[i].options);
        test_reference reference = {.factor = 2};
        assert_ok((kt_streq(cases[i].name, "y") ? ktune_tuner_set_expected : ktune_tuner_set_input)(
            tuner, cases[i].name, zeros, cases[i].bytes, NULL, &test_err));
        if (cases[i].has_reference)
            use_reference(tuner, &reference, NULL);
        assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_INVALID, cases[i].words);
        ktune_tuner_close(tuner);
    }
}

static void the_callers_data_reaches_a_command_and_the_sanitizer(void **state)
{
    (void)state;
    test_write("copy.sh", "cp \"$1/x.npy\" \"$1/y.expected.npy\"\n");
    ktune_tuner *tuner = test_tuner(test_scripted_space("verify: {command: sh copy.sh}\n"), "");
    give(tuner, "x", 7, false);
    assert_fails(ktune_tuner_run(tuner, &test_err), KTUNE_ERROR_NO_CONFIG, "without a winner");
    assert_contains(test_verdict("block=64"), "y[0]: expected 7, found 14");
    ktune_tuner_close(tuner);

    setenv("KTUNE_SANITIZER", test_source_path("tests/fake/tools/compute-sanitizer.sh"), 1);
    assert_string_equal(tune_on(test_fault_space("races, right", ""), 1, "sanitize"), "2 0");
    assert_contains(test_verdict("fault=races"), "race|");
}

int main(void)
{
    test_use_fake_gpu();
    test_gpu();
    const struct CMUnitTest tests[] = {
        TUNING_TEST(trials_are_reused_only_on_the_same_data_and_the_revision_stays),
        TUNING_TEST(a_references_version_says_whether_its_trials_still_count),
        TUNING_TEST(the_callers_reference_replaces_the_spaces),
        TUNING_TEST(the_audit_calls_the_reference_at_the_other_sizes_where_it_is_defined),
        TUNING_TEST(a_reference_that_fails_ends_the_run_with_its_message),
        TUNING_TEST(an_inout_that_holds_the_answer_already_does_not_excuse_a_config),
        TUNING_TEST(zeros_do_not_excuse_a_config),
        TUNING_TEST(integers_keep_the_audit_to_smaller_sizes_that_are_above_them),
        TUNING_TEST(expected_outputs_are_audited_at_their_own_size_alone),
        TUNING_TEST(a_range_repeats_or_cuts_the_data_and_once_keeps_its_table),
        TUNING_TEST(data_for_the_wrong_arg_is_refused_at_once),
        TUNING_TEST(data_that_does_not_go_with_the_problems_is_refused_before_any_trial),
        TUNING_TEST(the_callers_data_reaches_a_command_and_the_sanitizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
