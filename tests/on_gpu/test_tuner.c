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

int main(void)
{
    setenv("FAKE_NVML_PROCESSES", "2", 1);
    const struct CMUnitTest tests[] = {
        TUNING_TEST(bad_configs_harm_neither_the_callers_buffers_nor_its_context),
        TUNING_TEST(data_may_be_on_the_host_and_an_idle_caller_does_not_make_the_gpu_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
