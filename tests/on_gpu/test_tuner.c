/* Tuning on the caller's device buffers. This holds on the fake driver too. */
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"
#include "tests/support/tuner.h"

enum { N = 1024 };

/* These tests lie beside the helper, and not in bin/. */
static ktune_tuner *open_tuner(const char *space, const char *options)
{
    char program[PATH_MAX];
    ktune_tuner *tuner = test_tuner(space, options);
    assert_non_null(realpath("/proc/self/exe", program));
    assert_ok(ktune_tuner_set(tuner, "helper", kt_path_beside(&test_arena, program, "ktune-helper"),
                              &test_err));
    return tuner;
}

static void bad_configs_harm_neither_the_callers_buffers_nor_its_context(void **state)
{
    static const float time = 7;
    test_reference reference = {.factor = 2, .least_seen = INT64_MAX};
    CUcontext context;
    (void)state;
    test_gpu();
    assert_cuda(cuCtxGetCurrent, &context);
    test_vectors v = test_make_vectors(N);
    const char *space = test_fault_space(
        "traps, hangs, crashes, changes_input, writes_after, right",
        "args: {count: {type: i64, value: n}, time: {type: f32, value: 1},\n"
        "  x: {type: f32, count: n, role: in}, y: {type: f32, count: n, role: inout},\n"
        "  ticket: {type: u32, count: 1, role: state}, spare: {type: f32, count: n, role: "
        "scratch}}\n");
    ktune_tuner *tuner = open_tuner(space, "timeout=1");
    assert_ok(
        ktune_tuner_set_input(tuner, "x", v.x, N * sizeof(float), test_new_stream(), &test_err));
    assert_ok(ktune_tuner_set_input(tuner, "y", v.x, N * sizeof(float), NULL, &test_err));
    assert_ok(ktune_tuner_set_input(tuner, "time", &time, sizeof time, NULL, &test_err));
    assert_ok(
        ktune_tuner_set_reference(tuner, test_scaling_reference, &reference, NULL, &test_err));
    assert_ok(ktune_tuner_run(tuner, &test_err));

    assert_string_equal(ktune_config_word(ktune_tuner_winner(tuner, 0), "fault", ""), "right");
    assert_contains(test_verdict("fault=traps"), "crashed|");
    assert_contains(test_verdict("fault=crashes"), "crashed|");
    assert_contains(test_verdict("fault=hangs"), "timed-out|");
    assert_contains(test_verdict("fault=changes_input"), "changed-input|");
    assert_contains(test_verdict("fault=writes_after"), "out-of-bounds|");
    assert_true(reference.last_x == N && reference.time == time);
    assert_true(reference.context == context && pthread_equal(reference.thread, pthread_self()));
    ktune_tuner_close(tuner);

    /* x was given as both buffers, so this shows that it is unchanged, and that launches work. */
    ktune_plan *plan;
    ktune_table *table = test_open_table(getenv("KTUNE_DB"), "scripted", "n=?");
    assert_ok(ktune_plan_open(&plan, table, "float time, const float *x, float *y", &v.n, 1, 0,
                              &test_err));
    assert_ok(
        ktune_plan_launch(plan, &v.n, 1, (const void *[]){&time, &v.x, &v.y}, 3, NULL, &test_err));
    test_check_vectors(&v, 2);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

static void data_may_be_on_the_host_and_an_idle_caller_does_not_make_the_gpu_busy(void **state)
{
    float x[N];
    float y[N];
    (void)state;
    for (size_t i = 0; i < N; i++)
        y[i] = 2 * (x[i] = (float)i - 500);
    test_gpu();
    /* The hang gives the monitor time for several looks. */
    ktune_tuner *tuner = open_tuner(test_fault_space("right, hangs, writes_half", ""), "timeout=1");
    assert_ok(ktune_tuner_set_input(tuner, "x", x, sizeof x, NULL, &test_err));
    assert_ok(ktune_tuner_set_expected(tuner, "y", y, sizeof y, NULL, &test_err));
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_contains(test_verdict("fault=writes_half"), "y[512]: expected 24,");
    assert_null(strstr(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "run_marks"), "busy"));
    ktune_tuner_close(tuner);
}

/* The right outputs, which a baseline copies. */
typedef struct copier {
    CUdeviceptr outputs;
    size_t bytes;
    bool skips_if_timed;
    size_t timed_calls;
} copier;

static ktune_status copy_outputs(void *context, const ktune_call *call, ktune_stream stream,
                                 ktune_error *err)
{
    copier *c = context;
    const CUdeviceptr y = (CUdeviceptr)ktune_call_arg(call, "y", NULL);
    assert_int_equal(ktune_call_size(call, "n"), N);
    assert_null(ktune_call_arg(call, "spare", NULL));
    assert_true(*(const float *)ktune_call_arg(call, "time", NULL) > 0);
    c->timed_calls += ktune_call_is_timed(call);
    const size_t bytes = c->skips_if_timed && ktune_call_is_timed(call) ? 4 : c->bytes;
    return KT_CUDA(err, cuMemcpyDtoDAsync_v2, y, c->outputs, bytes, stream);
}

static ktune_status copy_and_wait(void *context, const ktune_call *call, ktune_stream stream,
                                  ktune_error *err)
{
    KT_TRY(copy_outputs(context, call, stream, err));
    return KT_CUDA(err, cuStreamSynchronize, stream);
}

static ktune_status refuse(void *context, const ktune_call *call, ktune_stream stream,
                           ktune_error *err)
{
    (void)context, (void)call, (void)stream;
    return kt_fail(err, KTUNE_ERROR_INVALID, "not today");
}

static const char *baseline_field(ktune_tuner *tuner, const char *path)
{
    return test_tuner_json(tuner, KTUNE_OUTPUT_JSON, test_format("winners.0.baselines.%s", path));
}

static void the_callers_functions_are_verified_and_timed_beside_a_stored_winner(void **state)
{
    float x[N];
    float y[N];
    (void)state;
    for (size_t i = 0; i < N; i++)
        y[i] = 2 * (x[i] = (float)i - 500);
    test_gpu();
    const CUdeviceptr outputs = (CUdeviceptr)test_device_copy(y, sizeof y);
    copier whole = {outputs, sizeof y, .skips_if_timed = true};
    copier half = {outputs, .bytes = sizeof y / 2};
    ktune_tuner *tuner = open_tuner(test_scripted_space(""), "");
    assert_ok(ktune_tuner_set_input(tuner, "x", x, sizeof x, NULL, &test_err));
    assert_ok(ktune_tuner_run(tuner, &test_err));
    ktune_tuner_close(tuner);

    tuner = open_tuner(test_scripted_space(""), "");
    assert_ok(ktune_tuner_set_input(tuner, "x", x, sizeof x, NULL, &test_err));
    assert_ok(ktune_tuner_add_baseline(tuner, "copy", copy_outputs, &whole, &test_err));
    assert_ok(ktune_tuner_add_baseline(tuner, "waits", copy_and_wait, &whole, &test_err));
    assert_ok(ktune_tuner_add_baseline(tuner, "half", copy_outputs, &half, &test_err));
    assert_ok(ktune_tuner_add_baseline(tuner, "refuses", refuse, NULL, &test_err));
    assert_fails(ktune_tuner_add_baseline(tuner, "copy", refuse, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "named 'copy' already");
    assert_fails(ktune_tuner_add_baseline(tuner, "a b", refuse, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "a baseline's name");
    assert_ok(ktune_tuner_run(tuner, &test_err));
    assert_string_equal(test_tuner_json(tuner, KTUNE_OUTPUT_JSON, "winners.0.trials"), "0");
    assert_string_equal(baseline_field(tuner, "0.outcome"), "ok");
    assert_string_equal(baseline_field(tuner, "0.event_timed"), "false");
    assert_string_equal(baseline_field(tuner, "1.outcome"), "ok");
    assert_string_equal(baseline_field(tuner, "1.event_timed"), "true");
    assert_string_equal(baseline_field(tuner, "2.outcome"), "wrong-result");
    assert_string_equal(baseline_field(tuner, "3.outcome"), "launch-failed");
    assert_true(whole.timed_calls > 0 && half.timed_calls == 0);
    ktune_tuner_close(tuner);
    assert_contains(test_expect(0, "tune list").out, "baseline copy");
}

int main(void)
{
    setenv("FAKE_NVML_PROCESSES", "2", 1);
    const struct CMUnitTest tests[] = {
        TUNING_TEST(bad_configs_harm_neither_the_callers_buffers_nor_its_context),
        TUNING_TEST(data_may_be_on_the_host_and_an_idle_caller_does_not_make_the_gpu_busy),
        TUNING_TEST(the_callers_functions_are_verified_and_timed_beside_a_stored_winner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
