/* What a plan chooses, checks and refuses, on the fake GPU. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#define GPU "Fake GPU"
#define SIGNATURE TEST_SCRIPTED_SIGNATURE

/* The scripted space's args, with other ends for `x` and `spare`. */
#define ARGS(x, spare)                                                                             \
    "args:\n"                                                                                      \
    "  count: {type: i64, value: n}\n"                                                             \
    "  time: {type: f32, value: micros}\n"                                                         \
    "  x: {type: f32, count: n, role: in, " x "}\n"                                                \
    "  y: {type: f32, count: n, role: out}\n"                                                      \
    "  ticket: {type: u32, count: 1, role: state}\n"                                               \
    "  spare: {type: f32, role: scratch, " spare "}\n"

static fake_probe *fake;

static const test_winner winners[] = {{GPU, "n=16", "block=128", KT_MEASURED},
                                      {GPU, "n=1024", "block=256", KT_MEASURED}};

static ktune_plan *open_plan(ktune_table *table, int64_t largest, unsigned flags)
{
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, SIGNATURE, &largest, 1, flags, &test_err));
    ktune_table_close(table); /* which the plan outlives */
    return plan;
}

static void check_launch(ktune_plan *plan, int64_t n, unsigned block, ktune_match match)
{
    test_vectors v = test_make_vectors(n);
    ktune_match found;
    const fake_probe before = *fake;
    test_err.status = KTUNE_OK;
    assert_ok(test_launch_on(plan, &v, NULL, &test_err));
    assert_int_equal(test_err.status, KTUNE_OK);
    assert_int_equal(fake->allocations, before.allocations);
    assert_int_equal(fake->module_loads, before.module_loads);
    assert_int_equal(fake->last_block, block);
    assert_int_equal(ktune_config_int(ktune_plan_config(plan, &found), "block", 0), block);
    assert_int_equal(found, match);
    test_check_vectors(&v, 2);
}

static ktune_table *saxpy_table(const char *query)
{
    const kt_space *space = test_load_space(test_source_path("examples/saxpy/saxpy.yaml"));
    return test_open_table(test_store_winners("saxpy.db", space, NULL, 0), "saxpy", query);
}

static int nothing_is_left_on_the_gpu(void **state)
{
    (void)state;
    return fake->live_allocations + fake->live_modules == 0 ? 0 : -1;
}

static void each_size_gets_the_lookups_config_with_nothing_allocated(void **state)
{
    (void)state;
    ktune_plan *plan = open_plan(test_scripted_table("", winners, 2), 5000, 0);
    assert_null(ktune_plan_config(plan, NULL));
    assert_int_equal(fake->live_modules, 1); /* the two configs differ only in their launch */
    check_launch(plan, 1024, 256, KTUNE_MATCH_EXACT);
    check_launch(plan, 1024, 256, KTUNE_MATCH_EXACT);
    check_launch(plan, 17, 128, KTUNE_MATCH_NEAREST);
    check_launch(plan, 0, 128, KTUNE_MATCH_NEAREST);
    check_launch(plan, 5000, 256, KTUNE_MATCH_NEAREST);
    ktune_plan_close(plan);
}

static void a_lazy_plan_loads_and_grows_as_its_launches_need(void **state)
{
    (void)state;
    ktune_table *table = test_scripted_table("", winners, 2);
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, SIGNATURE, NULL, 1, KTUNE_PLAN_LAZY, &test_err));
    ktune_table_close(table);
    assert_int_equal(fake->live_modules + fake->live_allocations, 0);
    for (int64_t n = 16; n <= 100000; n *= 8) {
        test_vectors v = test_make_vectors(n);
        assert_ok(test_launch_on(plan, &v, NULL, &test_err));
        test_check_vectors(&v, 2);
    }
    check_launch(plan, 1024, 256, KTUNE_MATCH_EXACT);
    ktune_plan_close(plan);
}

static void a_checked_launch_refuses_a_short_buffer(void **state)
{
    (void)state;
    ktune_table *table = test_scripted_table("", winners, 2);
    test_vectors v = test_make_vectors(100);
    size_t length;
    assert_ok(ktune_buffer_length(&length, table, "y", &v.n, 1, &test_err));
    assert_int_equal(length, 100);
    assert_fails(ktune_buffer_length(&length, table, "count", &v.n, 1, &test_err),
                 KTUNE_ERROR_INVALID, "no buffer 'count'");
    ktune_plan *plan = open_plan(table, 100, 0);
    const void *args[] = {&v.x, &v.y};
    assert_fails(
        ktune_plan_launch_checked(plan, &v.n, 1, args, (size_t[]){100, 99}, 2, NULL, &test_err),
        KTUNE_ERROR_INVALID, "'y' has 99 elements, but must have 100");
    assert_ok(
        ktune_plan_launch_checked(plan, &v.n, 1, args, (size_t[]){101, 100}, 2, NULL, &test_err));
    test_check_vectors(&v, 2);
    ktune_plan_close(plan);
}

static void scalars_are_the_callers_and_may_come_in_any_order(void **state)
{
    (void)state;
    ktune_table *table = saxpy_table("n=3");
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table,
                              "f32* __restrict__ y,float const a , void const *const x", NULL, 0, 0,
                              &test_err));
    test_vectors v = test_make_vectors(3);
    assert_cuda(cuMemsetD8Async, (CUdeviceptr)v.y, 0, 3 * sizeof(float), NULL);
    for (int a = 1; a <= 3; a++)
        assert_ok(ktune_plan_launch(plan, NULL, 0, (const void *[]){&v.y, &(float){a}, &v.x}, 3,
                                    NULL, &test_err));
    test_check_vectors(&v, 1 + 2 + 3);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

static void a_signature_that_does_not_fit_is_refused_with_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"double a, float *x, float *y", "'a' is f64 (8 bytes), but the space has f32 (4)"},
        {"std::int32_t a, float *x, float *y", "'a' is i32"},
        {"float a, unsigned long long *x, float *y", "'x' is u64"},
        {"float *x, float *y", "'a' is missing (the arguments are a, x, y)"},
        {NULL, "'a' is missing"},
        {"float a, float *x, float *y, long count", "the plan supplies 'count'"},
        {"float a, float *x, float *yy", "there is no argument 'yy'"},
        {"float a, float *x, float *x", "'x' is given twice"},
        {"float *a, float *x, float *y", "'a' is a scalar"},
        {"float a, float x, float *y", "'x' is a buffer"},
        {"float a, float *x, const float *y", "'y' is written to"},
        {"flaot a, float *x, float *y", "unknown type 'flaot'"},
        {"void a, float *x, float *y", "unknown type 'void'"},
        {"float, float *, float *", "expected a type and a name"},
        {"float a, float **x, float *y", "found 'float **x'"},
        {"float a, float x[], float *y", "found 'float x[]'"},
        {"float a, float *x, float *y,", "found ''"},
    };
    (void)state;
    ktune_table *table = saxpy_table("n=?");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_plan *plan;
        assert_fails(ktune_plan_open(&plan, table, cases[i][0], &(int64_t){9}, 1, 0, &test_err),
                     KTUNE_ERROR_INVALID, cases[i][1]);
        assert_null(plan);
    }
    ktune_table_close(table);
}

#define assert_invalid(call, words) assert_fails(call, KTUNE_ERROR_INVALID, words)

static void a_bad_open_is_refused(void **state)
{
    (void)state;
    ktune_plan *plan;
    const int64_t sizes[] = {9, -1};
    ktune_table *table = test_scripted_table("", NULL, 0);
    assert_invalid(ktune_plan_open(NULL, table, SIGNATURE, sizes, 1, 0, &test_err), "somewhere");
    assert_invalid(ktune_plan_open(&plan, NULL, SIGNATURE, sizes, 1, 0, &test_err), "a table");
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, sizes, 2, 0, &test_err), "has 1 '?'");
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, NULL, 1, 0, &test_err), "but 0");
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, sizes + 1, 1, 0, &test_err),
                   "negative");
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, sizes, 1, 8, &test_err), "flags 0x8");
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, NULL, 1,
                                   KTUNE_PLAN_LAZY | KTUNE_PLAN_CALLER_SCRATCH, &test_err),
                   "a lazy plan");
    assert_fails(ktune_plan_open(&plan, table, SIGNATURE, &(int64_t){INT64_MAX}, 1, 0, &test_err),
                 KTUNE_ERROR_NO_MEMORY, "bytes of working memory");
    ktune_table_close(table);

    table =
        test_scripted_table("problem: {n: {values: [8], match: exact}}\nmacros: [n]\n", NULL, 0);
    assert_invalid(ktune_plan_open(&plan, table, SIGNATURE, sizes, 1, 0, &test_err),
                   "scripted: 'n' shapes the code");
    ktune_table_close(table);
}

static void a_bad_launch_queues_nothing(void **state)
{
    (void)state;
    ktune_plan *plan = open_plan(
        test_scripted_table(ARGS("align: 16", "count: n") "constraints: [n != 7]\n", NULL, 0), 8,
        0);
    test_vectors v = test_make_vectors(8);
    const void *const args[] = {&v.x, &v.y, NULL};
    const size_t kernels_run = fake->kernels_run;
    const struct {
        test_vectors v;
        const char *cause;
    } cases[] = {
        {{9, v.x, v.y}, "scripted: 'n' is 9, but the plan serves sizes from 0 to 8"},
        {{-1, v.x, v.y}, "'n' is -1"},
        {{4, NULL, v.y}, "'x' is NULL, but must have 4 elements"},
        {{4, v.x + 1, v.y}, "must be on a multiple of 16 bytes"},
        {{4, v.x, (float *)((char *)v.y + 2)}, "must be on a multiple of 4 bytes"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_invalid(test_launch_on(plan, &cases[i].v, NULL, &test_err), cases[i].cause);
    assert_invalid(ktune_plan_launch(plan, &v.n, 0, args, 2, NULL, &test_err), "but 0 sizes");
    assert_invalid(ktune_plan_launch(plan, &v.n, 1, args, 3, NULL, &test_err), "has 2 arguments");
    assert_invalid(ktune_plan_launch(plan, &v.n, 1, NULL, 2, NULL, &test_err), "but 0 are given");
    assert_invalid(ktune_plan_launch(plan, &v.n, 1, args + 1, 2, NULL, &test_err),
                   "args[1] is NULL");
    assert_invalid(test_launch_on(NULL, &v, NULL, &test_err), "needs a plan");
    assert_fails(test_launch_on(plan, &(test_vectors){7, v.x, v.y}, NULL, &test_err),
                 KTUNE_ERROR_NO_CONFIG, "n != 7");
    assert_int_equal(test_launch_on(plan, &cases[0].v, NULL, NULL), KTUNE_ERROR_INVALID);
    assert_int_equal(fake->kernels_run, kernels_run);

    assert_ok(test_launch_on(plan, &(test_vectors){0}, NULL, &test_err));
    assert_ok(test_launch_on(plan, &v, NULL, &test_err));
    test_check_vectors(&v, 2);
    ktune_plan_close(plan);
}

static void scratch_is_enough_for_every_size_and_no_more(void **state)
{
    static const struct {
        const char *changes;
        size_t bytes;
    } cases[] = {
        {ARGS("", "count: n"), 4096},
        {ARGS("", "count: 2000 - n"), 8192},
        {ARGS("", "count: n + (n & 0)"), 4096},
        {ARGS("", "count: n, when: n == 777"), 4096},
        {ARGS("", "count: n, when: n > 1024"), 0},
        {ARGS("", "count: n, align: 1024"), 4096 + 768},
        {ARGS("", "count: n * n if block == 128 else n") "constraints: [block != 128 or n <= 64]\n",
         16384},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const test_winner tuned[] = {winners[0], {GPU, "n=1000", "block=256", KT_MEASURED}};
        ktune_plan *plan = open_plan(test_scripted_table(cases[i].changes, tuned, 2), 1000, 0);
        assert_int_equal(ktune_plan_scratch_bytes(plan), cases[i].bytes);
        check_launch(plan, 64, 128, KTUNE_MATCH_NEAREST);
        check_launch(plan, 777, 256, KTUNE_MATCH_NEAREST);
        check_launch(plan, 1000, 256, KTUNE_MATCH_EXACT);
        ktune_plan_close(plan);
    }
}

static void the_callers_scratch_must_be_given_and_must_fit(void **state)
{
    (void)state;
    ktune_plan *plan = open_plan(test_scripted_table("", NULL, 0), 64, KTUNE_PLAN_CALLER_SCRATCH);
    assert_int_equal(fake->live_allocations, 1); /* the state */
    char *pool = test_device_filled(0, 512);
    assert_invalid(ktune_plan_set_scratch(plan, pool, 255, &test_err), "needs 256");
    assert_invalid(ktune_plan_set_scratch(plan, pool + 4, 256, &test_err), "multiple of 256");
    assert_invalid(ktune_plan_set_scratch(NULL, pool, 256, &test_err), "needs a plan");
    assert_ok(ktune_plan_set_scratch(plan, pool, 256, &test_err));
    check_launch(plan, 0, 64, KTUNE_MATCH_DEFAULT);
    assert_ok(ktune_plan_set_scratch(plan, NULL, 0, &test_err));
    assert_invalid(test_launch_on(plan, &(test_vectors){0}, NULL, &test_err),
                   "needs 256 bytes from ktune_plan_set_scratch()");
    test_device_free(pool);
    ktune_plan_close(plan);
}

static void the_default_stands_in_for_another_gpus_winner_that_cannot_run(void **state)
{
    static const char *const cases[] = {
        "let: {fault: '\"does_not_compile\" if block == 256 else \"right\"', micros: block / 64, "
        "shared: 0}",
        /* With the kernel's static bytes, this is too much. */
        "let: {fault: '\"right\"', micros: block / 64, shared: gpu.max_shared if block == 256 else "
        "0}",
    };
    const test_winner elsewhere = {"sm_80", "n=64", "block=256", KT_MEASURED};
    (void)state;
    ktune_plan *plan = open_plan(test_scripted_table("", &elsewhere, 1), 64, 0);
    check_launch(plan, 64, 256, KTUNE_MATCH_SIMILAR_GPU);
    ktune_plan_close(plan);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        plan = open_plan(test_scripted_table(cases[i], &elsewhere, 1), 64, 0);
        check_launch(plan, 64, 64, KTUNE_MATCH_DEFAULT);
        ktune_plan_close(plan);
    }
}

static void a_table_for_another_gpu_gives_only_what_is_legal_on_this_one(void **state)
{
    const test_winner elsewhere = {"sm_80", "n=64", "block=256", KT_MEASURED};
    const kt_space *space =
        test_load_space(test_scripted_space("constraints: [block < 256 or gpu.cc == 80]"));
    ktune_db *db;
    ktune_table *table;
    (void)state;
    assert_ok(ktune_open(&db, test_store_winners("foreign.db", space, &elsewhere, 1), &test_err));
    assert_ok(ktune_table_open(&table, db, "scripted", "sm_80", "n=?", &test_err));
    ktune_close(db);
    ktune_plan *plan = open_plan(table, 64, 0);
    check_launch(plan, 64, 64, KTUNE_MATCH_DEFAULT);
    ktune_plan_close(plan);
}

#define STEP(fault)                                                                                \
    "  - {kernel: " fault ", grid: 1, block: block, shared_bytes: shared, "                        \
    "args: [count, time, x, y, ticket, spare]}\n"

static void state_is_cleared_after_a_step_is_refused(void **state)
{
    (void)state;
    ktune_plan *plan =
        open_plan(test_scripted_table("launch:\n" STEP("scripted<leaves_state>")
                                          STEP("'scripted<{fault}>'") "  - zero: ticket\n",
                                      NULL, 0),
                  8, 0);
    test_vectors v = test_make_vectors(8);
    test_fail_driver_call("cuLaunchKernel", 2, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    assert_fails(test_launch_on(plan, &v, NULL, &test_err), KTUNE_ERROR_CUDA, "OUT_OF_RESOURCES");
    test_check_vectors(&v, 2);
    check_launch(plan, 8, 64, KTUNE_MATCH_DEFAULT);
    ktune_plan_close(plan);
}

static ktune_plan *open_plan_that_leaves_state(void)
{
    return open_plan(test_scripted_table("launch:\n" STEP("scripted<leaves_state>"), NULL, 0), 8,
                     0);
}

static void the_first_launch_zeroes_the_state_and_makes_no_stream(void **state)
{
    (void)state;
    test_fail_driver_call("cuStreamCreate", -1, CUDA_ERROR_OUT_OF_MEMORY);
    ktune_plan *plan = open_plan_that_leaves_state();
    test_vectors v = test_make_vectors(8);
    assert_ok(test_launch_on(plan, &v, NULL, &test_err));
    test_check_vectors(&v, 2);
    test_fail_driver_call("", 0, 0);
    ktune_plan_close(plan);
}

/* The kernel does nothing once the state is set, so a second replay must leave y at zero. */
static void a_captured_first_launch_zeroes_the_state_outside_the_graph(void **state)
{
    static const char *const calls[] = {"cuStreamIsCapturing", "cuStreamCreate", "cuMemsetD8Async",
                                        "cuStreamSynchronize"};
    (void)state;
    ktune_plan *plan = open_plan_that_leaves_state();
    test_vectors v = test_make_vectors(8);
    CUstream stream = test_new_stream();
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_cuda(cuMemsetD8Async, (CUdeviceptr)v.y, 0, 8 * sizeof(float), stream);
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        test_fail_driver_call(calls[i], 1, CUDA_ERROR_OUT_OF_MEMORY);
        assert_fails(test_launch_on(plan, &v, stream, &test_err), KTUNE_ERROR_NO_MEMORY, calls[i]);
    }
    assert_ok(test_launch_on(plan, &v, stream, &test_err));
    test_replay_capture(stream, 2);
    test_check_vectors(&v, 0);
    assert_cuda(cuStreamDestroy_v2, stream);
    ktune_plan_close(plan);
}

static void a_failed_driver_call_fails_the_open_and_leaks_nothing(void **state)
{
    static const char *const calls[] = {"cuMemAlloc_v2",       "cuModuleLoadData",
                                        "cuModuleGetFunction", "cuFuncSetAttribute",
                                        "cuCtxPushCurrent_v2", "cuDeviceGetName"};
    ktune_table *table = test_scripted_table("", winners, 2);
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        ktune_plan *plan;
        test_fail_driver_call(calls[i], -1, CUDA_ERROR_OUT_OF_MEMORY);
        assert_fails(ktune_plan_open(&plan, table, SIGNATURE, &(int64_t){9}, 1, 0, &test_err),
                     KTUNE_ERROR_NO_MEMORY, calls[i]);
        assert_int_equal(nothing_is_left_on_the_gpu(state), 0);
    }
    test_fail_driver_call("", 0, 0);
    ktune_table_close(table);
}

static void closing_after_the_context_is_gone_touches_no_other(void **state)
{
    (void)state;
    CUcontext context = test_push_new_context();
    ktune_plan *plan = open_plan(test_scripted_table("", NULL, 0), 8, 0);
    test_destroy_context(context);
    const size_t allocations = fake->live_allocations;
    ktune_plan_close(plan);
    assert_int_equal(fake->live_allocations, allocations);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, nothing_is_left_on_the_gpu)
    const struct CMUnitTest tests[] = {
        TEST(each_size_gets_the_lookups_config_with_nothing_allocated),
        TEST(a_lazy_plan_loads_and_grows_as_its_launches_need),
        TEST(a_checked_launch_refuses_a_short_buffer),
        TEST(scalars_are_the_callers_and_may_come_in_any_order),
        TEST(a_signature_that_does_not_fit_is_refused_with_the_cause),
        TEST(a_bad_open_is_refused),
        TEST(a_bad_launch_queues_nothing),
        TEST(scratch_is_enough_for_every_size_and_no_more),
        TEST(the_callers_scratch_must_be_given_and_must_fit),
        TEST(the_default_stands_in_for_another_gpus_winner_that_cannot_run),
        TEST(a_table_for_another_gpu_gives_only_what_is_legal_on_this_one),
        TEST(state_is_cleared_after_a_step_is_refused),
        TEST(the_first_launch_zeroes_the_state_and_makes_no_stream),
        TEST(a_captured_first_launch_zeroes_the_state_outside_the_graph),
        TEST(a_failed_driver_call_fails_the_open_and_leaks_nothing),
        cmocka_unit_test(closing_after_the_context_is_gone_touches_no_other),
    };
    fake = test_use_fake_gpu();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
