/* Plans among threads, contexts, graphs and other people's memory. */
#include "tests/support/device.h"

#include <pthread.h>

enum { N = 1000, THREADS = 4 };

static ktune_plan *open_plan(const ktune_table *table, unsigned flags)
{
    ktune_plan *plan;
    assert_ok(
        ktune_plan_open(&plan, table, TEST_SCRIPTED_SIGNATURE, &(int64_t){N}, 1, flags, &test_err));
    return plan;
}

static int set_up(void **table)
{
    const char *gpu = test_gpu()->name;
    const test_winner winners[] = {{gpu, "n=10", "block=128", KT_MEASURED},
                                   {gpu, "n=1000", "block=256", KT_MEASURED}};
    *table = test_scripted_table("", winners, KT_COUNT(winners));
    return 0;
}

static int tear_down(void **table)
{
    ktune_table_close(*table);
    return 0;
}

typedef struct job {
    const ktune_table *table;
    CUcontext context; /* NULL leaves the thread without one */
    ktune_plan *plan;  /* NULL has the thread open one */
    CUstream stream;
    test_vectors vectors;
    pthread_t thread;
    ktune_error err;
} job;

static void *work(void *argument)
{
    job *j = argument;
    if (j->context)
        kt_cuda.cuCtxSetCurrent(j->context);
    if (!j->plan && ktune_plan_open(&j->plan, j->table, TEST_SCRIPTED_SIGNATURE, &(int64_t){N}, 1,
                                    0, &j->err) != KTUNE_OK)
        return NULL;
    test_vectors part = j->vectors;
    for (part.n = 0; part.n <= N; part.n += N / 50)
        test_launch_on(j->plan, &part, j->stream, &j->err);
    return NULL;
}

static void start(job *j)
{
    j->stream = test_new_stream();
    j->vectors = test_make_vectors(N);
    assert_int_equal(pthread_create(&j->thread, NULL, work, j), 0);
}

static void finish(job *j)
{
    pthread_join(j->thread, NULL);
    assert_string_equal(j->err.message, "");
    test_check_vectors(&j->vectors, 2);
    assert_cuda(cuStreamDestroy_v2, j->stream);
    ktune_plan_close(j->plan);
}

static void threads_open_plans_from_one_table_and_launch_together(void **table)
{
    job jobs[THREADS] = {0};
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i].table = *table;
        start(&jobs[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        finish(&jobs[i]);
}

static void a_thread_with_no_context_may_use_a_plan(void **table)
{
    job j = {.plan = open_plan(*table, 0)};
    start(&j);
    finish(&j);
}

static void each_context_has_a_plan_of_its_own(void **table)
{
    ktune_plan *first = open_plan(*table, 0);
    test_vectors v = test_make_vectors(N);
    job j = {.table = *table, .context = test_push_new_context()};
    assert_fails(test_launch_on(first, &v, NULL, &test_err), KTUNE_ERROR_INVALID,
                 "another CUDA context");
    start(&j);
    finish(&j);
    test_destroy_context(j.context);

    assert_ok(test_launch_on(first, &v, NULL, &test_err));
    test_check_vectors(&v, 2);
    ktune_plan_close(first);
}

static void a_plan_may_be_opened_and_launched_within_a_capture(void **table)
{
    test_vectors v = test_make_vectors(N);
    CUstream stream = test_new_stream();
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    ktune_plan *plan = open_plan(*table, 0);
    assert_ok(test_launch_on(plan, &v, stream, &test_err));
    assert_ok(test_launch_on(plan, &(test_vectors){N, v.y, v.x}, stream, &test_err));
    test_replay_capture(stream, 3); /* each multiplies x by 4 */
    test_check_vectors(&v, 2 * 4 * 4);
    assert_cuda(cuStreamDestroy_v2, stream);
    ktune_plan_close(plan);
}

static void the_callers_scratch_is_used_and_may_change(void **table)
{
    ktune_plan *plan = open_plan(*table, KTUNE_PLAN_CALLER_SCRATCH);
    const size_t bytes = ktune_plan_scratch_bytes(plan);
    assert_in_range(bytes, N * sizeof(float), N * sizeof(float) + 255);
    float *pools[] = {test_device_filled(0xFF, bytes), test_device_filled(0xFF, bytes)};
    for (size_t i = 0; i < KT_COUNT(pools); i++) {
        test_vectors v = test_make_vectors(N);
        float last;
        assert_ok(ktune_plan_set_scratch(plan, pools[i], bytes, &test_err));
        assert_ok(test_launch_on(plan, &v, NULL, &test_err));
        test_check_vectors(&v, 2);
        test_device_read(&last, pools[i] + N - 1, sizeof last);
        assert_true(last == 2 * N); /* the kernel leaves a copy of y there */
        test_device_free(pools[i]);
    }
    ktune_plan_close(plan);
}

/* The kernel has 16 static bytes, so the first of these is over 48 KiB too. */
static void shared_memory_is_opted_in_to(void **state)
{
    (void)state;
    const int64_t most = test_gpu()->traits[KT_GPU_MAX_SHARED];
    const int64_t amounts[] = {49152, most < 65536 + 16 ? 65000 : 65536, most - 16};
    for (size_t i = 0; i < KT_COUNT(amounts); i++) {
        ktune_table *table = test_scripted_table(
            test_format("let: {fault: '\"right\"', micros: block / 64, shared: %d}",
                        (int)amounts[i]),
            NULL, 0);
        ktune_plan *plan = open_plan(table, 0);
        test_vectors v = test_make_vectors(N);
        ktune_table_close(table);
        assert_ok(test_launch_on(plan, &v, NULL, &test_err));
        test_check_vectors(&v, 2);
        ktune_plan_close(plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_may_be_opened_and_launched_within_a_capture),
        cmocka_unit_test(threads_open_plans_from_one_table_and_launch_together),
        cmocka_unit_test(a_thread_with_no_context_may_use_a_plan),
        cmocka_unit_test(each_context_has_a_plan_of_its_own),
        cmocka_unit_test(the_callers_scratch_is_used_and_may_change),
        cmocka_unit_test(shared_memory_is_opted_in_to),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
