/* Steps with `cluster` and `cooperative`, tuned and then launched by a plan. */
#include "tests/support/device.h"

#include <stdlib.h>

#include "tests/support/tuning.h"

static test_output tune_groups(const char *sections)
{
    test_write("groups.cu", test_read(test_source_path("tests/fake/groups.cu"), NULL));
    test_write("groups.yaml",
               test_format("name: groups\nsource: groups.cu\nproblem: {n: [4096]}\n%s", sections));
    return test_expect(0, "tune --space groups.yaml --json");
}

/* At a size that was not tuned, directly and from a CUDA graph. */
static void check_plan(void)
{
    const int64_t most = 5000;
    ktune_table *table = test_open_table(getenv("KTUNE_DB"), "groups", "n=?");
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, "const float *x, float *y", &most, 1, 0, &test_err));
    test_vectors v = test_make_vectors(4999);
    assert_ok(test_launch_on(plan, &v, NULL, &test_err));
    test_check_vectors(&v, 2);

    CUstream stream = test_new_stream();
    v = test_make_vectors(1001);
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(test_launch_on(plan, &v, stream, &test_err));
    test_replay_capture(stream, 2);
    test_check_vectors(&v, 2);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

#define ARGS                                                                                       \
    "args:\n"                                                                                      \
    "  count: {type: i64, value: n}\n"                                                             \
    "  x: {type: f32, count: n, role: in}\n"                                                       \
    "  y: {type: f32, count: n, role: out}\n"

#define CLUSTERS(sizes)                                                                            \
    "params: {size: [" sizes "]}\n" ARGS "  blocks: {type: u32, value: size}\n"                    \
    "launch: {kernel: by_cluster, grid: 'size * ceil_div(n, 64 * size)', block: 64,"               \
    " cluster: size, args: [count, x, y, blocks]}\n"

static void every_legal_cluster_size_passes(void **state)
{
    (void)state;
    if (test_gpu()->traits[KT_GPU_CC] < 90)
        skip();
    const test_output run = tune_groups(CLUSTERS("1, 2, 3, 8, 32"));
    assert_json(run, "winners.0.trials", "4");
    assert_json(run, "failures", "{}");
    assert_contains(run.err, "at most 16 blocks");
}

static void a_plan_launches_clusters_beyond_the_portable_size(void **state)
{
    (void)state;
    if (test_gpu()->traits[KT_GPU_CC] != 90)
        skip();
    assert_json(tune_groups(CLUSTERS("16")), "failures", "{}");
    check_plan();
}

static void a_cooperative_grid_synchronises_unless_it_cannot_be_resident(void **state)
{
    (void)state;
    test_gpu();
    const test_output run = tune_groups(
        "params: {blocks: [3, 16, 100000]}\n" ARGS "  copy: {type: f32, count: n, role: scratch}\n"
        "launch: {kernel: by_grid, grid: blocks, block: 64, cooperative: true,"
        " args: [count, x, y, copy]}\n");
    assert_json(run, "failures.launch-failed.count", "1");
    assert_json(run, "failures.launch-failed.config.blocks", "100000");
    assert_contains(test_json(run, "failures.launch-failed.detail"), "cooperative");
    assert_string_equal(test_sql("SELECT count(*) FROM trials WHERE outcome = 'ok'"), "2");
    check_plan();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TUNING_TEST(every_legal_cluster_size_passes),
        TUNING_TEST(a_plan_launches_clusters_beyond_the_portable_size),
        TUNING_TEST(a_cooperative_grid_synchronises_unless_it_cannot_be_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
