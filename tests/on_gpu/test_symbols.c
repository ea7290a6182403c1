/* A struct by value and a __constant__ symbol, from the tuner to a plan. */
#include "tests/support/device.h"

#include "tests/fake/weigh.h"
#include "tuner/io/npy.h"

enum { N = 8 };

static const float ones[N] = {1, 1, 1, 1, 1, 1, 1, 1};
static const float weights[4] = {10, 20, 30, 40};

/* Two winners, so that a plan has two modules to fill. */
static int set_up(void **table)
{
    const char *gpu = test_gpu()->name;
    const test_winner winners[] = {{gpu, "n=2", "block=64", KT_MEASURED},
                                   {gpu, "n=8", "block=128", KT_MEASURED}};
    const kt_space *space = test_load_space(test_source_path("tests/fake/weigh.yaml"));
    *table = test_open_table(test_store_winners("weigh.db", space, winners, 2), "weigh", "n=?");
    return 0;
}

static int tear_down(void **table)
{
    ktune_table_close(*table);
    return 0;
}

static ktune_plan *open_plan(const ktune_table *table, const char *signature)
{
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, signature, &(int64_t){N}, 1, 0, &test_err));
    return plan;
}

static weigh_job make_job(void)
{
    return (weigh_job){.offset = -1,
                       .x = test_device_copy(ones, sizeof ones),
                       .gain = 300,
                       .n = -1, /* the plan's to supply */
                       .y = test_device_filled(0, sizeof ones)};
}

static void check_job(const weigh_job *j, int64_t n, const float *used_weights)
{
    float y[N];
    test_device_read(y, j->y, sizeof y);
    for (int64_t i = 0; i < N; i++)
        assert_float_equal(y[i], i < n ? 300 * used_weights[i % 4] - 1 : 0, 0);
    test_device_free((void *)j->x);
    test_device_free(j->y);
}

static void run_job(ktune_plan *plan, int64_t n, const float *used_weights)
{
    const weigh_job j = make_job();
    assert_ok(ktune_plan_launch(plan, &n, 1, (const void *[]){&j}, 1, NULL, &test_err));
    check_job(&j, n, used_weights);
}

static void the_tuner_packs_the_struct_and_fills_the_symbol(void **state)
{
    static const float expected[N] = {-3, -1, 5, 15, -3, 7, 21, 39};
    const char *path = test_source_path("tests/fake/weigh.yaml");
    const test_output run = test_shell(
        "tune --space '%s' && tune run --space '%s' --config block=128 --dump .", path, path);
    kt_npy y;
    (void)state;
    if (run.status != 0)
        fail_msg("%s", run.err);
    assert_ok(kt_npy_read(&y, test_path("y.npy"), KT_F32, &test_arena, &test_err));
    assert_int_equal(y.count, N);
    assert_memory_equal(y.elements, expected, sizeof expected);
}

static void a_symbol_reaches_every_config_of_its_own_plan(void **table)
{
    ktune_plan *first = open_plan(*table, "struct Job job");
    ktune_plan *second = open_plan(*table, "Job job");
    float *on_device = test_device_copy(ones, sizeof weights);
    assert_ok(ktune_plan_set_symbol(first, "weights", weights, sizeof weights, NULL, &test_err));
    assert_ok(ktune_plan_set_symbol(second, "weights", on_device, sizeof weights, NULL, &test_err));
    run_job(first, N, weights);
    assert_int_equal(ktune_config_int(ktune_plan_config(first, NULL), "block", 0), 128);
    run_job(first, 2, weights);
    assert_int_equal(ktune_config_int(ktune_plan_config(first, NULL), "block", 0), 64);
    run_job(second, N, ones);
    assert_ok(ktune_plan_set_symbol(first, "weights", ones, sizeof weights, NULL, &test_err));
    run_job(first, 2, ones);
    test_device_free(on_device);
    ktune_plan_close(first);
    ktune_plan_close(second);
}

static void members_can_be_passed_one_by_one(void **table)
{
    ktune_plan *plan = open_plan(*table, "float *y, short gain, const float *x, int8_t offset");
    const weigh_job j = make_job();
    const void *args[] = {&j.y, &j.gain, &j.x, &j.offset};
    assert_ok(ktune_plan_set_symbol(plan, "weights", weights, sizeof weights, NULL, &test_err));
    assert_ok(ktune_plan_launch(plan, &(int64_t){5}, 1, args, 4, NULL, &test_err));
    check_job(&j, 5, weights);
    ktune_plan_close(plan);
}

static void a_symbol_in_the_signature_is_copied_at_each_launch(void **table)
{
    ktune_plan *plan;
    float *on_device = test_device_copy(weights, sizeof weights);
    assert_ok(ktune_plan_open(&plan, *table, "Job job, const float *weights", NULL, 1,
                              KTUNE_PLAN_LAZY, &test_err));
    for (int64_t n = 2; n <= N; n *= 2) {
        const weigh_job j = make_job();
        const float *used = n == 4 ? ones : weights;
        test_device_write(on_device, used, sizeof weights);
        assert_ok(
            ktune_plan_launch(plan, &n, 1, (const void *[]){&j, &on_device}, 2, NULL, &test_err));
        check_job(&j, n, used);
    }
    assert_fails(ktune_plan_set_symbol(plan, "weights", ones, 4, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "takes 'weights' through its signature");
    test_device_free(on_device);
    ktune_plan_close(plan);
}

static void misuse_is_refused(void **table)
{
    static const char *const signatures[][2] = {
        {"Job *job", "'job' is a struct, not a pointer"},
        {"Job job, short gain", "'gain' is given twice"},
        {"Job job, float weights", "'weights' is a buffer"},
    };
    ktune_plan *plan;
    const int64_t n = N;
    const weigh_job j = make_job();
    const void *args[] = {&j};
    for (size_t i = 0; i < KT_COUNT(signatures); i++)
        assert_fails(ktune_plan_open(&plan, *table, signatures[i][0], &n, 1, 0, &test_err),
                     KTUNE_ERROR_INVALID, signatures[i][1]);
    plan = open_plan(*table, "Job job");
    assert_fails(ktune_plan_launch(plan, &n, 1, args, 1, NULL, &test_err), KTUNE_ERROR_INVALID,
                 "'weights' needs 16 bytes from ktune_plan_set_symbol(), and has had 0");
    assert_fails(ktune_plan_set_symbol(plan, "weight", ones, 4, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "'weights'");
    assert_fails(ktune_plan_set_symbol(plan, "weights", ones, 20, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "holds only 16");
    assert_fails(ktune_plan_set_symbol(NULL, "weights", ones, 4, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "NULL");
    assert_ok(ktune_plan_set_symbol(plan, "weights", ones, 12, NULL, &test_err));
    assert_fails(ktune_plan_launch(plan, &n, 1, args, 1, NULL, &test_err), KTUNE_ERROR_INVALID,
                 "has had 12");
    check_job(&j, 0, ones);
    ktune_plan_close(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tuner_packs_the_struct_and_fills_the_symbol),
        cmocka_unit_test(a_symbol_reaches_every_config_of_its_own_plan),
        cmocka_unit_test(members_can_be_passed_one_by_one),
        cmocka_unit_test(a_symbol_in_the_signature_is_copied_at_each_launch),
        cmocka_unit_test(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
