/*
 * Each test fails the first allocation of a call, then the second, and so on until a run meets no
 * fault. Every run must return NO_MEMORY or the right answer, and leak nothing on the host or the
 * fake GPU.
 */
#include "tests/allocation/failing_allocator.h"
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <ktune/ops.h>

#include <stdlib.h>
#include <unistd.h>

#include "base/util/file.h"
#include "gpu/nvrtc.h"
#include "gpu/toolchain.h"
#include "runtime/ops/handle.h"
#include "tests/fake/weigh.h"

#define GPU "Fake GPU"

static fake_probe *fake;

/* An attempt frees what it has made, and checks its answer if it gets one. */
typedef ktune_status attempt_function(void);

static void check_status(ktune_status status, long nth)
{
    if (status != KTUNE_OK &&
        (!allocator_has_failed() || status != KTUNE_ERROR_NO_MEMORY || test_err.status != status))
        fail_msg("allocation %ld: status %d: %s", nth, status, test_err.message);
}

/* Whether a run's later allocations fail too. Time is quadratic, so long calls get only ONCE. */
typedef enum fault { ONCE, FROM_THEN_ON } fault;

static void fail_each_allocation(attempt_function *attempt, fault kind)
{
    assert_ok(attempt()); /* whatever the process keeps for good is allocated now */
    const long host_blocks = allocator_live_blocks();
    const size_t device_objects = fake->live_allocations + fake->live_modules;
    long nth = 0;
    do {
        test_err.status = KTUNE_OK;
        allocator_fail(++nth, kind == FROM_THEN_ON);
        const ktune_status status = attempt();
        allocator_stop_failing();
        check_status(status, nth);
        if (allocator_live_blocks() != host_blocks ||
            fake->live_allocations + fake->live_modules != device_objects)
            fail_msg("allocation %ld: something has leaked", nth);
    } while (allocator_has_failed());
    assert_true(nth > 1);
    print_message("%ld allocations\n", nth - 1);
}

/* This is done once per process, so every run but the last must fail and leave no trace. */
static void finding_and_loading_nvrtc_is_tried_again(void **state)
{
    const kt_toolchain *toolchain;
    const kt_nvrtc *nvrtc;
    (void)state;
    for (int stage = 0; stage < 2; stage++) {
        ktune_status status = KTUNE_ERROR_NO_MEMORY;
        const long blocks = allocator_live_blocks();
        long nth = 0;
        while (status != KTUNE_OK) {
            assert_true(stage > 0 || allocator_live_blocks() == blocks);
            allocator_fail(++nth, false);
            status = stage == 0 ? kt_toolchain_find(&toolchain, &test_err)
                                : kt_nvrtc_load(&nvrtc, &test_err);
            allocator_stop_failing();
            check_status(status, nth);
            assert_int_equal(status != KTUNE_OK, allocator_has_failed());
        }
        assert_true(nth > 1);
    }
}

/* What the attempts work on. Each test sets those that it needs. */
static const char *db_path;
static ktune_db *db;
static ktune_table *table;
static test_vectors vectors;

static int release_all(void **state)
{
    (void)state;
    allocator_stop_failing();
    ktune_close(db);
    ktune_table_close(table);
    db = NULL;
    table = NULL;
    unsetenv("KTUNE_LOG");
    unsetenv("KTUNE_CACHE");
    return 0;
}

static ktune_status open_database(void)
{
    ktune_db *opened;
    const ktune_status status = ktune_open(&opened, db_path, &test_err);
    assert_int_equal(opened != NULL, status == KTUNE_OK);
    ktune_close(opened);
    return status;
}

static void opening_a_database(void **state)
{
    (void)state;
    db_path = test_store_winners("open.db", test_lookup_space("params: {block: [1]}\nname: a", "1"),
                                 NULL, 0);
    fail_each_allocation(open_database, ONCE);
    setenv("KTUNE_DB", db_path, 1);
    db_path = NULL;
    fail_each_allocation(open_database, FROM_THEN_ON);
}

static void check_lookup(const ktune_table *opened, const int64_t *sizes, size_t count,
                         int64_t block, ktune_match match)
{
    ktune_match found;
    const long before = allocator_calls();
    assert_int_equal(ktune_config_int(ktune_lookup(opened, sizes, count, &found), "block", 0),
                     block);
    assert_int_equal(found, match);
    assert_int_equal(allocator_calls(), before);
}

static ktune_status look_up_one_size(void)
{
    ktune_table *opened;
    KT_TRY(ktune_table_open(&opened, db, "tiles", "sm_80", "tile=4x4 m=64 n=?", &test_err));
    check_lookup(opened, (int64_t[]){1024}, 1, 128, KTUNE_MATCH_EXACT);
    check_lookup(opened, (int64_t[]){2048}, 1, 128, KTUNE_MATCH_NEAREST);
    check_lookup(opened, (int64_t[]){1 << 24}, 1, 256, KTUNE_MATCH_SIMILAR_GPU);
    check_lookup(opened, (int64_t[]){40}, 1, 32, KTUNE_MATCH_DEFAULT);
    ktune_table_close(opened);
    return KTUNE_OK;
}

static ktune_status look_up_two_sizes(void)
{
    ktune_table *opened;
    KT_TRY(ktune_table_open(&opened, db, "tiles", "sm_80", "tile=4x4 m=? n=?", &test_err));
    check_lookup(opened, (int64_t[]){64, 1024}, 2, 128, KTUNE_MATCH_EXACT);
    check_lookup(opened, (int64_t[]){60, 1 << 24}, 2, 256, KTUNE_MATCH_SIMILAR_GPU);
    ktune_table_close(opened);
    return KTUNE_OK;
}

static void opening_a_table_and_looking_up(void **state)
{
    static const test_winner winners[] = {
        {"sm_80", "tile=4x4 m=64 n=1024", "block=128", KT_MEASURED},
        {"sm_80", "tile=8x2 m=64 n=1024", "block=256", KT_MEASURED},
        {"sm_86", "tile=4x4 m=64 n=2^24", "block=256", KT_IMPORTED}};
    const kt_space *space = test_lookup_space("name: tiles\n"
                                              "problem: {tile: [4x4, 8x2], m: [64], n: [1024]}\n"
                                              "params: {block: [32, 128, 256]}\n"
                                              "constraints: [block <= n, n % 7 != m]",
                                              "ceil_div(n, block)");
    (void)state;
    assert_ok(ktune_open(&db, test_store_winners("tiles.db", space, winners, 3), &test_err));
    fail_each_allocation(look_up_one_size, ONCE);
    fail_each_allocation(look_up_two_sizes, FROM_THEN_ON);
}

static ktune_status look_up_in_regions(void)
{
    ktune_table *opened;
    KT_TRY(ktune_table_open(&opened, db, "line", "sm_80", "n=?", &test_err));
    check_lookup(opened, (int64_t[]){100}, 1, 32, KTUNE_MATCH_NEAREST);
    check_lookup(opened, (int64_t[]){1024}, 1, 256, KTUNE_MATCH_EXACT);
    check_lookup(opened, (int64_t[]){1025}, 1, 128, KTUNE_MATCH_NEAREST);
    ktune_table_close(opened);
    return KTUNE_OK;
}

static void opening_a_range_table(void **state)
{
    test_winner winner = {"sm_80", "n=1024", "block=256", KT_MEASURED};
    test_tuning tuning = {
        test_lookup_space("name: line\nproblem: {n: [1024]}\nparams: {block: [32, 128, 256]}",
                          "ceil_div(n, block)"),
        &winner,
        1,
        {{.gpu = "sm_80"}},
        1};
    test_range_table *line = &tuning.tables[0];
    (void)state;
    assert_ok(kt_range_parse(&line->range, tuning.space, "n=1..4096", &test_arena, &test_err));
    assert_ok(kt_regions_parse(&line->regions,
                               "n=1..500: block=32\nn=501..4096: block=128\nfallback: block=256\n",
                               &line->range, tuning.space, &test_arena, &test_err));
    assert_ok(ktune_open(&db, test_store_tuning("line.db", &tuning), &test_err));
    fail_each_allocation(look_up_in_regions, ONCE);
}

static const test_winner scripted_winners[] = {{GPU, "n=16", "block=128", KT_MEASURED},
                                               {GPU, "n=64", "block=256", KT_MEASURED}};

/* The fake GPU's memory is the host's, and its work is done as soon as it is queued. */
static ktune_status open_plan_and_launch(void)
{
    ktune_plan *plan;
    vectors.y[vectors.n - 1] = 0;
    KT_TRY(ktune_plan_open(&plan, table, TEST_SCRIPTED_SIGNATURE, &vectors.n, 1, 0, &test_err));
    assert_ok(test_launch_on(plan, &vectors, NULL, &test_err));
    assert_int_equal(fake->last_block, 256);
    assert_true(vectors.y[vectors.n - 1] == 2 * (float)vectors.n);
    ktune_plan_close(plan);
    return KTUNE_OK;
}

static void launching_code_from_the_database(void **state)
{
    const kt_space *space = test_load_space(test_scripted_space(""));
    const char *path = test_store_winners("scripted.db", space, scripted_winners, 2);
    (void)state;
    test_store_code(path, space, &scripted_winners[0]);
    table = test_open_table(path, "scripted", "n=?");
    fail_each_allocation(open_plan_and_launch, ONCE);
    fail_each_allocation(open_plan_and_launch, FROM_THEN_ON);
}

/* With no database to open, the allocations left are those of the cache and the compiler. */
static void open_table_without_code(void)
{
    table = test_scripted_table("", &scripted_winners[1], 1);
    assert_int_equal(unlink(table->db_path), 0);
}

static void launching_code_from_the_cache(void **state)
{
    (void)state;
    open_table_without_code();
    fail_each_allocation(open_plan_and_launch, ONCE);
}

static void launching_code_from_nvrtc(void **state)
{
    (void)state;
    setenv("KTUNE_CACHE", "off", 1);
    open_table_without_code();
    fail_each_allocation(open_plan_and_launch, ONCE);
}

/* A problem is logged only once, so each attempt has a file of its own. */
static ktune_status launch_and_log(void)
{
    static int serial;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.log", getenv("HOME"), serial++);
    setenv("KTUNE_LOG", path, 1);
    KT_TRY(open_plan_and_launch());
    assert_true(allocator_has_failed() || kt_is_file(path));
    return KTUNE_OK;
}

static void logging_a_problem_never_fails_a_launch(void **state)
{
    (void)state;
    open_table_without_code();
    fail_each_allocation(launch_and_log, ONCE);
}

static ktune_status launch_with_struct_and_symbol(void)
{
    static const float weights[4] = {1, 2, 3, 4};
    const weigh_job job = {.offset = 1, .x = vectors.x, .gain = 10, .y = vectors.y};
    ktune_plan *plan;
    vectors.y[2] = 0;
    KT_TRY(ktune_plan_open(&plan, table, "Job job", &vectors.n, 1, 0, &test_err));
    assert_ok(ktune_plan_set_symbol(plan, "weights", weights, sizeof weights, NULL, &test_err));
    assert_ok(ktune_plan_launch(plan, &vectors.n, 1, (const void *[]){&job}, 1, NULL, &test_err));
    assert_true(vectors.y[2] == 10 * weights[2] * vectors.x[2] + 1);
    ktune_plan_close(plan);
    return KTUNE_OK;
}

static void launching_with_a_struct_and_a_symbol(void **state)
{
    const kt_space *space = test_load_space(test_source_path("tests/fake/weigh.yaml"));
    const test_winner winner = {GPU, "n=8", "block=64", KT_MEASURED};
    const char *path = test_store_winners("weigh.db", space, &winner, 1);
    (void)state;
    test_store_code(path, space, &winner);
    table = test_open_table(path, "weigh", "n=?");
    fail_each_allocation(launch_with_struct_and_symbol, ONCE);
}

static ktune_status sum(ktune_handle *opened)
{
    vectors.y[0] = 0;
    KT_TRY(ktune_reduce(opened, vectors.y, KTUNE_F32, vectors.x, KTUNE_F32, vectors.n, KTUNE_SUM,
                        NULL, &test_err));
    assert_int_equal(fake->last_block, 64);
    assert_true(vectors.y[0] == (float)(vectors.n * (vectors.n + 1)) / 2);
    return KTUNE_OK;
}

static ktune_status open_handle_and_sum(void)
{
    ktune_handle *opened;
    KT_TRY(ktune_handle_open(&opened, db, &test_err));
    const ktune_status status = sum(opened);
    if (status != KTUNE_OK && opened->entry_count > 0) {
        /* The handle has kept a plan whose first load failed, and that must still work. */
        const ktune_error failure = test_err;
        assert_ok(sum(opened));
        test_err = failure;
    }
    ktune_handle_close(opened);
    return status;
}

static void reducing_with_the_users_winner(void **state)
{
    const kt_space *space = test_load_space(test_source_path("spaces/reduce.yaml"));
    const test_winner winner = {
        GPU, "n=64",
        "block=64 unroll=8 fetch=direct cache=normal finish=shared "
        "gather=ticket pad=1 items=8 blocks_per_sm=1 pdl=false prefetch=false",
        KT_MEASURED};
    const char *path = test_store_winners("reduce.db", space, &winner, 1);
    (void)state;
    test_store_code(path, space, &winner);
    assert_ok(ktune_open(&db, path, &test_err));
    fail_each_allocation(open_handle_and_sum, ONCE);
}

enum { SAMPLE_COUNT = 6 };
static const void *samples;

static ktune_status open_handle_and_count(void)
{
    ktune_handle *opened;
    uint32_t *counts = (uint32_t *)vectors.y;
    counts[0] = counts[1] = 0;
    KT_TRY(ktune_handle_open(&opened, db, &test_err));
    const ktune_status status = ktune_histogram(opened, counts, KTUNE_U32, 2, samples, KTUNE_U8,
                                                SAMPLE_COUNT, 0, 10, NULL, &test_err);
    assert_true(status != KTUNE_OK || (counts[0] == 2 && counts[1] == 3));
    ktune_handle_close(opened);
    return status;
}

static void a_histogram_with_a_shipped_winner(void **state)
{
    (void)state;
    samples = test_device_copy((uint8_t[SAMPLE_COUNT]){0, 4, 5, 7, 9, 10}, SAMPLE_COUNT);
    fail_each_allocation(open_handle_and_count, ONCE);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, release_all)
    const struct CMUnitTest tests[] = {
        TEST(finding_and_loading_nvrtc_is_tried_again),
        TEST(opening_a_database),
        TEST(opening_a_table_and_looking_up),
        TEST(opening_a_range_table),
        TEST(launching_code_from_the_database),
        TEST(launching_code_from_the_cache),
        TEST(launching_code_from_nvrtc),
        TEST(logging_a_problem_never_fails_a_launch),
        TEST(launching_with_a_struct_and_a_symbol),
        TEST(reducing_with_the_users_winner),
        TEST(a_histogram_with_a_shipped_winner),
    };
    allocator_install();
    fake = test_use_fake_gpu();
    test_gpu();
    vectors = test_make_vectors(60);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
