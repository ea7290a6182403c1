/* Where the operations get their configs and code, and what they refuse, on the fake GPU. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <ktune/ops.h>

#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These are too slow for a shipped table ever to have them. */
#define FIRST_WINNER                                                                               \
    "reduce<op::sum<float>, Stream<float, 64, 16, 8, (Cache)0, (Fetch)0>, (Finish)0, 1, "          \
    "gather::ticket>"
#define CONFIG(block)                                                                              \
    "block=" #block " unroll=8 fetch=direct cache=normal finish=shared gather=ticket pad=1 "       \
    "items=8 blocks_per_sm=1 pdl=false prefetch=false"

static fake_probe *fake;

static const test_winner winners[] = {{"Fake GPU", "n=1024", CONFIG(64), KT_MEASURED},
                                      {"Fake GPU", "n=4096", CONFIG(128), KT_MEASURED}};

static ktune_handle *open_handle(const char *path)
{
    ktune_db *db;
    ktune_handle *handle;
    assert_ok(ktune_open(&db, path, &test_err));
    assert_ok(ktune_handle_open(&handle, db, &test_err));
    ktune_close(db);
    return handle;
}

/* Sum 1 to n. */
static ktune_status sum(ktune_handle *handle, int64_t n)
{
    const test_vectors v = test_make_vectors(n);
    const ktune_status status =
        ktune_reduce(handle, v.y, KTUNE_F32, v.x, KTUNE_F32, n, KTUNE_SUM, NULL, &test_err);
    assert_true(status != KTUNE_OK || v.y[0] == (float)(n * (n + 1)) / 2);
    test_device_free(v.x);
    test_device_free(v.y);
    return status;
}

/* A process loads NVRTC once, so whether it needs to is seen in a new one: this program again. */
static int sum_and_report(const char *path, const char *cache)
{
    setenv("KTUNE_LOG", test_format("%s.log", path), 1);
    setenv("KTUNE_CACHE", cache, 1);
    ktune_handle *handle = open_handle(path);
    const bool is_summed = sum(handle, 1024) == KTUNE_OK;
    const bool has_nvrtc = strstr(test_read("/proc/self/maps", NULL), "libnvrtc") != NULL;
    if (is_summed)
        printf("block %u, %s", fake->last_block, has_nvrtc ? "compiled" : "not compiled");
    else
        printf("status %d: %s", test_err.status, test_err.message);
    ktune_handle_close(handle);
    return 0;
}

static const char *sum_in_new_process(const char *settings, const char *path, const char *cache)
{
    const test_output output =
        test_shell("%s /proc/%d/exe '%s' '%s'", settings, getpid(), path, cache);
    assert_string_equal(output.err, "");
    return output.out;
}

static const char *tuned_db(const char *name, bool has_code)
{
    const kt_space *space = test_load_space(test_source_path("spaces/reduce.yaml"));
    const char *path = test_store_winners(name, space, winners, KT_COUNT(winners));
    if (has_code)
        test_store_code(path, space, &winners[0]);
    return path;
}

static void run_sql(const char *path, const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_changes(db), 1);
    sqlite3_close(db);
}

static void stored_code_needs_no_compiler(void **state)
{
    (void)state;
    assert_string_equal(sum_in_new_process("", tuned_db("code.db", true), "off"),
                        "block 64, not compiled");
}

static void tuning_a_logs_problems_leaves_nothing_to_log_or_to_compile(void **state)
{
    (void)state;
    const char *path = test_store_winners(
        "loop.db", test_load_space(test_source_path("spaces/reduce.yaml")), NULL, 0);
    assert_contains(sum_in_new_process("", path, "off"), ", compiled");
    const test_output tuned = test_shell(
        "tune --db loop.db --space reduce --problems loop.db.log --budget 3 && rm loop.db.log");
    assert_int_equal(tuned.status, 0);
    assert_contains(sum_in_new_process("", path, "off"), "not compiled");
    assert_int_equal(access(test_path("loop.db.log"), F_OK), -1);
}

static void missing_or_damaged_code_is_rebuilt_once(void **state)
{
    static const char *const harms[] = {
        "DELETE FROM cubins",
        "UPDATE cubins SET image = x''",
        "UPDATE cubins SET image = substr(image, 1, length(image) / 2)",
        "UPDATE cubins SET symbols = 'other' || char(10)",
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(harms); i++) {
        const char *path = tuned_db(test_format("harmed-%zu.db", i), true);
        const char *cache = test_path(test_format("cache-%zu", i));
        run_sql(path, harms[i]);
        assert_string_equal(sum_in_new_process("", path, cache), "block 64, compiled");
        assert_string_equal(sum_in_new_process("", path, cache), "block 64, not compiled");
    }
}

static void damaged_or_refused_cached_code_is_replaced(void **state)
{
    (void)state;
    const char *path = tuned_db("bare.db", false);
    const char *cache = test_path("cache");
    assert_string_equal(sum_in_new_process("", path, cache), "block 64, compiled");
    for (int size = 0; size <= 2000; size += 2000) {
        assert_int_equal(test_shell("truncate -c -s %d cache/*", size).status, 0);
        assert_string_equal(sum_in_new_process("", path, cache), "block 64, compiled");
        assert_string_equal(sum_in_new_process("", path, cache), "block 64, not compiled");
    }
    assert_string_equal(sum_in_new_process("FAKE_CUDA_FAIL=cuModuleLoadData:1:209", path, cache),
                        "block 64, compiled");
}

static void having_no_code_and_no_compiler_is_a_clear_error(void **state)
{
    (void)state;
    const char *report =
        sum_in_new_process("KTUNE_NVRTC=./none.so", tuned_db("no.db", false), "off");
    assert_contains(report, test_format("status %d: reduce: cannot load", KTUNE_ERROR_NO_COMPILER));
}

static void a_handle_loads_only_what_its_calls_need(void **state)
{
    (void)state;
    ktune_handle *handle = open_handle(tuned_db("lazy.db", false));
    assert_int_equal(fake->live_modules + fake->live_allocations, 0);
    for (size_t i = 0; i < 4; i++) {
        assert_ok(sum(handle, i % 2 == 0 ? 1000 : 4000));
        assert_int_equal(fake->last_block, i % 2 == 0 ? 64 : 128);
        assert_int_equal(fake->live_modules, i == 0 ? 1 : 2);
        assert_int_equal(fake->live_allocations, 2);
    }
    ktune_handle_close(handle);
    assert_int_equal(fake->live_modules + fake->live_allocations, 0);
}

static void check_the_winner_is_passed_over(ktune_handle *handle)
{
    assert_ok(sum(handle, 1024));
    assert_string_not_equal(fake->last_kernel, FIRST_WINNER);
    ktune_handle_close(handle);
}

static void winners_of_an_edited_kernel_are_passed_over(void **state)
{
    (void)state;
    assert_int_equal(test_shell("cp -r '%s' '%s' . && echo 'int edit;' >>kernels/reduce.cu",
                                test_source_path("spaces"), test_source_path("kernels"))
                         .status,
                     0);
    const kt_space *edited = test_load_space(test_path("spaces/reduce.yaml"));
    check_the_winner_is_passed_over(
        open_handle(test_store_winners("edited.db", edited, winners, 2)));

    ktune_handle *handle = open_handle(tuned_db("edited.db", false));
    assert_ok(sum(handle, 1024));
    assert_string_equal(fake->last_kernel, FIRST_WINNER);
    ktune_handle_close(handle);
}

static void a_database_that_goes_bad_leaves_the_shipped_tables(void **state)
{
    (void)state;
    ktune_handle *handle = open_handle(tuned_db("bad.db", false));
    test_write("bad.db", "this is no database\n");
    check_the_winner_is_passed_over(handle);
}

static void what_cannot_be_served_is_refused_with_the_cause(void **state)
{
    static const struct {
        ktune_type result_type, type;
        int64_t count;
        ktune_reduction reduction;
        ktune_status status;
        const char *cause;
    } reductions[] = {
        {KTUNE_I16, KTUNE_I16, 1, KTUNE_MAX, KTUNE_ERROR_UNSUPPORTED, "the input is i16"},
        {KTUNE_F64, KTUNE_F32, 1, KTUNE_SUM, KTUNE_ERROR_UNSUPPORTED, "sum of f32 is f32, not f64"},
        {KTUNE_U8, KTUNE_U8, 1, KTUNE_SUM, KTUNE_ERROR_UNSUPPORTED, "sum of u8 is u64, not u8"},
        {KTUNE_F32, KTUNE_F16, 1, KTUNE_MIN, KTUNE_ERROR_UNSUPPORTED, "min of f16 is f16, not f32"},
        {KTUNE_I32, KTUNE_BF16, 1, KTUNE_ARGMAX, KTUNE_ERROR_UNSUPPORTED, "is i64, not i32"},
        {KTUNE_F32, 0, 1, KTUNE_SUM, KTUNE_ERROR_INVALID, "0 is not a ktune_type"},
        {KTUNE_F32, KTUNE_F32, 1, 11, KTUNE_ERROR_INVALID, "11 is not a ktune_reduction"},
        {KTUNE_F32, KTUNE_F32, -1, KTUNE_SUM, KTUNE_ERROR_INVALID, "negative"},
        {KTUNE_F32, KTUNE_F32, 1, KTUNE_SUM, KTUNE_ERROR_INVALID, "'result' is NULL"},
    };
    static const struct {
        ktune_type counts_type, type;
        int64_t bins;
        double high;
        ktune_status status;
        const char *cause;
    } histograms[] = {
        {KTUNE_U64, KTUNE_F16, 256, 256, KTUNE_ERROR_UNSUPPORTED, "the samples are f16"},
        {KTUNE_I32, KTUNE_U8, 256, 256, KTUNE_ERROR_UNSUPPORTED, "the counts are i32"},
        {KTUNE_U64, KTUNE_F32, 1 << 28, 256, KTUNE_ERROR_UNSUPPORTED, "over the limit"},
        {KTUNE_U64, KTUNE_F32, 256, INFINITY, KTUNE_ERROR_INVALID, "too wide"},
        {KTUNE_U64, KTUNE_F64, 256, 1e307, KTUNE_ERROR_INVALID, "too wide"},
        {KTUNE_U64, KTUNE_U8, 0, 256, KTUNE_ERROR_INVALID, "can hold nothing"},
        {KTUNE_U64, KTUNE_U8, 256, NAN, KTUNE_ERROR_INVALID, "can hold nothing"},
        {KTUNE_U64, KTUNE_U8, 256, 256, KTUNE_ERROR_INVALID, "'counts' is NULL"},
    };
    (void)state;
    ktune_handle *handle;
    assert_ok(ktune_handle_open(&handle, NULL, &test_err));
    for (__auto_type c = reductions; c < reductions + KT_COUNT(reductions); c++)
        assert_fails(ktune_reduce(handle, NULL, c->result_type, NULL, c->type, c->count,
                                  c->reduction, NULL, &test_err),
                     c->status, c->cause);
    for (__auto_type c = histograms; c < histograms + KT_COUNT(histograms); c++)
        assert_fails(ktune_histogram(handle, NULL, c->counts_type, c->bins, NULL, c->type, 1, 0,
                                     c->high, NULL, &test_err),
                     c->status, c->cause);
    assert_fails(ktune_histogram(handle, NULL, KTUNE_U32, 256, NULL, KTUNE_U8, (int64_t)1 << 32, 0,
                                 256, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "could wrap a u32 count");
    assert_fails(ktune_handle_open_with_flags(&(ktune_handle *){0}, NULL, KTUNE_PLAN_CALLER_SCRATCH,
                                              &test_err),
                 KTUNE_ERROR_INVALID, "does not take the flags");
    assert_fails(sum(NULL, 1), KTUNE_ERROR_INVALID, "the handle is NULL");
    ktune_handle_close(handle);
    ktune_handle_close(NULL);
}

static void a_call_that_ran_out_of_memory_can_be_made_again(void **state)
{
    (void)state;
    ktune_handle *handle = open_handle(tuned_db("memory.db", false));
    const test_vectors v = test_make_vectors(4);
    test_fail_driver_call("cuMemAlloc_v2", -1, CUDA_ERROR_OUT_OF_MEMORY);
    assert_fails(
        ktune_reduce(handle, v.y, KTUNE_F32, v.x, KTUNE_F32, 4, KTUNE_SUM, NULL, &test_err),
        KTUNE_ERROR_NO_MEMORY, "working memory");
    test_fail_driver_call("", 0, 0);
    assert_ok(sum(handle, 4));
    ktune_handle_close(handle);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_code_needs_no_compiler),
        cmocka_unit_test(tuning_a_logs_problems_leaves_nothing_to_log_or_to_compile),
        cmocka_unit_test(missing_or_damaged_code_is_rebuilt_once),
        cmocka_unit_test(damaged_or_refused_cached_code_is_replaced),
        cmocka_unit_test(having_no_code_and_no_compiler_is_a_clear_error),
        cmocka_unit_test(a_handle_loads_only_what_its_calls_need),
        cmocka_unit_test(winners_of_an_edited_kernel_are_passed_over),
        cmocka_unit_test(a_database_that_goes_bad_leaves_the_shipped_tables),
        cmocka_unit_test(what_cannot_be_served_is_refused_with_the_cause),
        cmocka_unit_test(a_call_that_ran_out_of_memory_can_be_made_again),
    };
    fake = test_use_fake_gpu();
    return argc == 3 ? sum_and_report(argv[1], argv[2]) : cmocka_run_group_tests(tests, NULL, NULL);
}
