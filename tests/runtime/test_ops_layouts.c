/* The operations with many results, on the fake GPU: their configs, preloading, and refusals. */
#include "tests/support/device.h"
#include "tests/support/fake_gpu.h"

#include <ktune/ops.h>

#include <math.h>
#include <string.h>

enum { N = 1 << 16 };

#define SHORT(lanes)                                                                               \
    "method=short lanes=" #lanes " block=256 unroll=4 gather=ticket blocks_per_sm=8"
#define WITH_LANES(lanes) " 128, " #lanes ", 4>"
#define ROWS(op, rows, length)                                                                     \
    "type=f32 op=" op " result=auto rows=" #rows " length=" #length " gap=0"

static fake_probe *fake;
static test_vectors v;

static ktune_handle *open_handle(const char *name, const test_winner *winners, size_t count)
{
    const kt_space *space = test_load_space(test_source_path("spaces/reduce_rows.yaml"));
    ktune_db *db;
    ktune_handle *handle;
    assert_ok(ktune_open(&db, test_store_winners(name, space, winners, count), &test_err));
    assert_ok(ktune_handle_open(&handle, db, &test_err));
    ktune_close(db);
    return handle;
}

static ktune_status reduce(ktune_handle *handle, ktune_reduction op, int64_t rows, int64_t length)
{
    return ktune_reduce_axis(handle, v.y, KTUNE_F32, v.x, KTUNE_F32, rows, length, 1, op, NULL,
                             &test_err);
}

static void an_untuned_operator_takes_the_winners_of_a_similar_one(void **state)
{
    static const test_winner winners[] = {
        {"Fake GPU", ROWS("sum", 64, 1000), SHORT(16), KT_MEASURED},
        {"Fake GPU", ROWS("sum", 2, 8), SHORT(1), KT_MEASURED},
        {"Fake GPU", ROWS("norm", 2, 8), SHORT(2), KT_MEASURED}};
    (void)state;
    ktune_handle *handle = open_handle("similar.db", winners, KT_COUNT(winners));
    ktune_reduction own;
    assert_ok(ktune_handle_add_reduction(&own, handle, "x", "a + b", "0", &test_err));
    assert_ok(reduce(handle, own, 64, 1000));
    assert_contains(fake->last_kernel, "op::custom<float, float>");
    assert_contains(fake->last_kernel, WITH_LANES(16));
    assert_true(v.y[0] == 500500);

    /* Its own winner serves only near the size that it was tuned for. */
    assert_ok(reduce(handle, KTUNE_NORM, 3, 8));
    assert_contains(fake->last_kernel, WITH_LANES(2));
    assert_ok(reduce(handle, KTUNE_NORM, 60, 1000));
    assert_contains(fake->last_kernel, "op::norm<float>");
    assert_contains(fake->last_kernel, WITH_LANES(16));
    ktune_handle_close(handle);
    assert_int_equal(fake->live_modules, 0);
}

static void after_preloading_no_call_loads_or_allocates(void **state)
{
    static const test_winner winners[] = {
        {"Fake GPU", ROWS("sum", 64, 1000), SHORT(16), KT_MEASURED},
        {"Fake GPU", ROWS("sum", 2, 8), SHORT(1), KT_MEASURED}};
    static const int64_t shapes[][2] = {{2, 8}, {64, 1000}, {2, 30000}, {60, 1}, {1, 500}};
    (void)state;
    ktune_handle *handle = open_handle("preload.db", winners, KT_COUNT(winners));
    for (size_t op = 0; op < 2; op++) {
        const ktune_reduction reduction = op == 0 ? KTUNE_SUM : KTUNE_NORM;
        assert_ok(reduce(handle, reduction, 2, 8));
        const fake_probe before = *fake;
        ktune_handle_set_preloading(handle, true);
        assert_ok(ktune_reduce_axis(handle, NULL, KTUNE_F32, NULL, KTUNE_F32, 64, 30000, 1,
                                    reduction, NULL, &test_err));
        ktune_handle_set_preloading(handle, false);
        const fake_probe loaded = *fake;
        assert_int_equal(loaded.kernels_run, before.kernels_run);
        for (size_t i = 0; i < KT_COUNT(shapes); i++)
            assert_ok(reduce(handle, reduction, shapes[i][0], shapes[i][1]));
        assert_int_equal(fake->kernels_run, before.kernels_run + KT_COUNT(shapes));
        assert_int_equal(fake->module_loads, loaded.module_loads);
        assert_int_equal(fake->allocations, loaded.allocations);
    }
    ktune_handle_close(handle);
}

/* Many small matrices need no scratch memory, but one of them does. */
static void preloading_columns_covers_one_matrix_and_one_column(void **state)
{
    static const int64_t shapes[][3] = {{1, 512, 128}, {1, 512, 2}, {8, 512, 1}};
    (void)state;
    ktune_handle *h = open_handle("columns.db", NULL, 0);
    ktune_handle_set_preloading(h, true);
    assert_ok(ktune_reduce_axis(h, NULL, KTUNE_F32, NULL, KTUNE_F32, 256, 512, 128, KTUNE_SUM, NULL,
                                &test_err));
    ktune_handle_set_preloading(h, false);
    const fake_probe loaded = *fake;
    for (size_t i = 0; i < KT_COUNT(shapes); i++)
        assert_ok(ktune_reduce_axis(h, v.y, KTUNE_F32, v.x, KTUNE_F32, shapes[i][0], shapes[i][1],
                                    shapes[i][2], KTUNE_SUM, NULL, &test_err));
    assert_int_equal(fake->module_loads, loaded.module_loads);
    assert_int_equal(fake->allocations, loaded.allocations);
    ktune_handle_close(h);
}

/* The shipped tables are for i32 offsets, which cannot reach so far. A capture runs nothing. */
static void segments_with_i64_offsets_have_a_config_past_two_to_the_31(void **state)
{
    (void)state;
    ktune_handle *h = open_handle("far.db", NULL, 0);
    CUstream stream = test_new_stream();
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    assert_ok(ktune_reduce_segments(h, v.y, KTUNE_F32, v.x, KTUNE_F32, (int64_t)1 << 33, v.x,
                                    KTUNE_I64, 1000, KTUNE_SUM, stream, &test_err));
    test_replay_capture(stream, 0);
    ktune_handle_close(h);
}

static void a_bad_expression_is_refused_with_the_cause(void **state)
{
    static const char *const cases[][2] = {{NULL, "is NULL"},
                                           {" ", "is empty"},
                                           {"a +\nb", "several lines"},
                                           {"a + b // sum", "comment"},
                                           {"a) + (b", "unbalanced"}};
    (void)state;
    ktune_handle *handle = open_handle("custom.db", NULL, 0);
    ktune_reduction own;
    ktune_reduction again;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(ktune_handle_add_reduction(&own, handle, "x", cases[i][0], "0", &test_err),
                     KTUNE_ERROR_INVALID, cases[i][1]);
    assert_fails(reduce(handle, KTUNE_FIRST_CUSTOM, 2, 8), KTUNE_ERROR_INVALID, "of this handle");

    assert_ok(ktune_handle_add_reduction(&own, handle, "x", "a + oops", "0", &test_err));
    assert_fails(reduce(handle, own, 2, 8), KTUNE_ERROR_COMPILE, "oops");
    assert_ok(ktune_handle_add_reduction(&own, handle, "x == ' '", "fmax(a, b)", "0", &test_err));
    assert_ok(ktune_handle_add_reduction(&again, handle, "x == ' '", "fmax(a, b)", "0", &test_err));
    assert_int_equal(own, again);
    assert_ok(reduce(handle, own, 2, 8));
    assert_fails(ktune_reduce(handle, v.y, KTUNE_F16, v.x, KTUNE_F16, 8, own, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "not f16");
    ktune_handle_close(handle);
}

static void a_bad_layout_is_refused_with_the_cause(void **state)
{
    (void)state;
    ktune_handle *h = open_handle("layouts.db", NULL, 0);
    assert_fails(reduce(h, KTUNE_SUM, -2, 8), KTUNE_ERROR_INVALID, "negative");
    assert_fails(reduce(h, KTUNE_SUM, INT64_MAX, 2), KTUNE_ERROR_INVALID, "over 2^56");
    assert_fails(
        ktune_reduce_rows(h, v.y, KTUNE_F32, v.x, KTUNE_F32, 2, 8, 7, KTUNE_SUM, NULL, &test_err),
        KTUNE_ERROR_INVALID, "less than the length");
    assert_fails(ktune_reduce(h, v.y, KTUNE_I64, v.x, KTUNE_I32, 8, KTUNE_NORM, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "needs floating-point input");
    assert_fails(ktune_dot(h, v.y, KTUNE_F32, v.x, NULL, KTUNE_F32, 2, 8, 1, NULL, &test_err),
                 KTUNE_ERROR_INVALID, "'y' is NULL");
    assert_fails(ktune_reduce_segments(h, v.y, KTUNE_F32, v.x, KTUNE_F32, 8, v.x, KTUNE_U32, 1,
                                       KTUNE_SUM, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "must be i32 or i64");
    assert_fails(ktune_reduce_segments(h, v.y, KTUNE_F32, v.x, KTUNE_F32, (int64_t)1 << 31, v.x,
                                       KTUNE_I32, 1, KTUNE_SUM, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "use i64");
    ktune_handle_close(h);
}

static void bad_bins_are_refused_with_the_cause(void **state)
{
    static const double edges[2];
    static const struct {
        ktune_bins bins[2];
        ktune_status status;
        const char *cause;
    } cases[] = {
        {{{0, .high = 1}, {1, .high = 1}}, KTUNE_ERROR_INVALID, "can hold nothing"},
        {{{1, .high = 1}, {1, .high = NAN}}, KTUNE_ERROR_INVALID, "can hold nothing"},
        {{{999, .low = 1e15, 1e15 + 1}, {1, .high = 1}}, KTUNE_ERROR_INVALID, "too narrow"},
        {{{1 << 14, .high = 1}, {1 << 14, .high = 1}}, KTUNE_ERROR_UNSUPPORTED, "over the limit"},
        {{{1, .edges = edges}, {1, .high = 1}}, KTUNE_ERROR_UNSUPPORTED, "only one of the two"},
    };
    (void)state;
    ktune_handle *h = open_handle("bins.db", NULL, 0);
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_fails(ktune_histogram_2d(h, v.y, cases[i].bins, v.x, v.x, KTUNE_F32, NULL, 0, 1, 8,
                                        8, NULL, &test_err),
                     cases[i].status, cases[i].cause);
    assert_fails(
        ktune_histogram_1d(h, v.y, NULL, v.x, KTUNE_F32, NULL, 0, 1, 8, 8, NULL, &test_err),
        KTUNE_ERROR_INVALID, "the bins are NULL");
    assert_fails(
        ktune_bincount(h, v.y, 4, v.x, KTUNE_I32, NULL, 0, (int64_t)1 << 31, 1, 1, NULL, &test_err),
        KTUNE_ERROR_UNSUPPORTED, "fewer than 2^31 rows");
    assert_fails(ktune_bincount(h, v.y, 4, v.x, KTUNE_F32, NULL, 0, 1, 8, 8, NULL, &test_err),
                 KTUNE_ERROR_UNSUPPORTED, "the indices are f32");
    assert_fails(
        ktune_bincount(h, v.y, 4, v.x, KTUNE_I32, v.x, KTUNE_F16, 1, 8, 8, NULL, &test_err),
        KTUNE_ERROR_UNSUPPORTED, "the weights are f16");
    ktune_handle_close(h);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_untuned_operator_takes_the_winners_of_a_similar_one),
        cmocka_unit_test(after_preloading_no_call_loads_or_allocates),
        cmocka_unit_test(preloading_columns_covers_one_matrix_and_one_column),
        cmocka_unit_test(segments_with_i64_offsets_have_a_config_past_two_to_the_31),
        cmocka_unit_test(a_bad_expression_is_refused_with_the_cause),
        cmocka_unit_test(a_bad_layout_is_refused_with_the_cause),
        cmocka_unit_test(bad_bins_are_refused_with_the_cause),
    };
    fake = test_use_fake_gpu();
    test_gpu();
    v = test_make_vectors(N);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
