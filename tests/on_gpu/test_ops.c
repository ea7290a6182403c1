/* The ready-made operations, against the CPU. */
#include "tests/support/device.h"

#include <ktune/ops.h>

#include <math.h>
#include <pthread.h>

enum { BINS = 256, MOST = 5000011, MOST_OFFSET = 15 };

static const int64_t awkward_sizes[] = {0,     1,     2,      3,       15,      17,
                                        255,   257,   1023,   1024,    4097,    8191,
                                        16385, 65537, 262143, 1000003, 1 << 20, MOST};

static int set_up(void **handle)
{
    test_gpu();
    assert_ok(ktune_handle_open((ktune_handle **)handle, NULL, &test_err));
    return 0;
}

static int tear_down(void **handle)
{
    ktune_handle_close(*handle);
    return 0;
}

static double read_real(const void *result, ktune_type type)
{
    float narrow;
    double wide;
    test_device_read(type == KTUNE_F32 ? (void *)&narrow : &wide, result,
                     type == KTUNE_F32 ? 4 : 8);
    return type == KTUNE_F32 ? narrow : wide;
}

static double sum(ktune_handle *handle, const void *input, ktune_type type, int64_t n)
{
    void *result = test_device_filled(0xFF, sizeof(double));
    assert_ok(ktune_reduce(handle, result, type, input, type, n, KTUNE_SUM, NULL, &test_err));
    const double total = read_real(result, type);
    test_device_free(result);
    return total;
}

/* Small odd numbers: their sum is exact in any order, and changes if one is dropped. */
static void sums_are_exact_at_awkward_sizes_and_offsets(void **handle)
{
    enum { COUNT = MOST + MOST_OFFSET };
    kt_random random = {1};
    float *narrow = kt_arena_alloc(&test_arena, COUNT, sizeof *narrow);
    double *wide = kt_arena_alloc(&test_arena, COUNT, sizeof *wide);
    for (size_t i = 0; i < COUNT; i++)
        wide[i] = narrow[i] = 2 * (float)kt_random_below(&random, 8) - 7;
    float *floats = test_device_copy(narrow, COUNT * sizeof *narrow);
    double *doubles = test_device_copy(wide, COUNT * sizeof *wide);
    for (size_t i = 0; i < KT_COUNT(awkward_sizes); i++) {
        for (int offset = 0; offset < 4; offset++) {
            const int64_t n = awkward_sizes[i];
            double expected = 0;
            for (int64_t k = 0; k < n; k++)
                expected += wide[offset + k];
            const double of_floats = sum(*handle, floats + offset, KTUNE_F32, n);
            const double of_doubles = sum(*handle, doubles + offset, KTUNE_F64, n);
            if (of_floats != expected || of_doubles != expected)
                fail_msg("%lld from %d: %g and %g, not %g", (long long)n, offset, of_floats,
                         of_doubles, expected);
        }
    }
    assert_true(sum(*handle, NULL, KTUNE_F32, 0) == 0);
    test_device_free(floats);
    test_device_free(doubles);
}

static void a_sum_has_the_same_bits_every_time(void **handle)
{
    enum { COUNT = 1 << 20 };
    kt_random random = {2};
    float *values = kt_arena_alloc(&test_arena, COUNT, sizeof *values);
    double expected = 0;
    for (size_t i = 0; i < COUNT; i++)
        expected += values[i] = (float)kt_random_below(&random, 1 << 24) * 0x1p-24F;
    float *input = test_device_copy(values, COUNT * sizeof *values);
    const double first = sum(*handle, input, KTUNE_F32, COUNT);
    assert_true(fabs(first - expected) <= 2e-6 * expected);
    for (int i = 0; i < 100; i++)
        assert_true(sum(*handle, input, KTUNE_F32, COUNT) == first);
    test_device_free(input);
}

static ktune_status count_into(ktune_handle *handle, void *counts, const void *samples, int64_t n,
                               CUstream stream)
{
    return ktune_histogram(handle, counts, KTUNE_U64, BINS, samples, KTUNE_U8, n, 0, BINS, stream,
                           &test_err);
}

/* It frees `counts`. */
static void check_counts(void *counts, const uint64_t *expected, int64_t n)
{
    uint64_t found[BINS];
    test_device_read(found, counts, sizeof found);
    for (size_t bin = 0; bin < BINS; bin++)
        if (found[bin] != expected[bin])
            fail_msg("of %lld samples, bin %zu has %llu, not %llu", (long long)n, bin,
                     (unsigned long long)found[bin], (unsigned long long)expected[bin]);
    test_device_free(counts);
}

static void check_histogram(ktune_handle *handle, const void *samples, int64_t n,
                            const uint64_t *expected)
{
    void *counts = test_device_filled(0xFF, BINS * sizeof *expected);
    assert_ok(count_into(handle, counts, samples, n, NULL));
    check_counts(counts, expected, n);
}

static void histograms_are_right_at_awkward_sizes_and_offsets(void **handle)
{
    static const int offsets[] = {0, 1, 8, MOST_OFFSET};
    kt_random random = {3};
    unsigned char *bytes = kt_arena_alloc(&test_arena, MOST + MOST_OFFSET, 1);
    for (size_t i = 0; i < MOST + MOST_OFFSET; i++)
        bytes[i] = (unsigned char)kt_random_below(&random, BINS);
    unsigned char *samples = test_device_copy(bytes, MOST + MOST_OFFSET);
    for (size_t i = 0; i < KT_COUNT(awkward_sizes); i++) {
        for (const int *offset = offsets; offset < offsets + KT_COUNT(offsets); offset++) {
            uint64_t expected[BINS] = {0};
            for (int64_t k = 0; k < awkward_sizes[i]; k++)
                expected[bytes[*offset + k]]++;
            check_histogram(*handle, samples + *offset, awkward_sizes[i], expected);
        }
    }
    test_device_free(samples);
}

static void no_count_wraps_past_32_bits(void **handle)
{
    static const int64_t sizes[] = {INT32_MAX, ((int64_t)1 << 32) + 5};
    test_skip_without_memory((size_t)sizes[1]);
    unsigned char *ones = test_device_filled(1, (size_t)sizes[1] + 1);
    for (size_t i = 0; i < KT_COUNT(sizes); i++)
        check_histogram(*handle, ones + 1, sizes[i], (uint64_t[BINS]){[1] = (uint64_t)sizes[i]});
    test_device_free(ones);
}

static void a_sum_reaches_elements_past_32_bits(void **handle)
{
    static const int64_t n = ((int64_t)1 << 32) + 5;
    static const int64_t places[] = {0, INT32_MAX, (int64_t)1 << 31, (int64_t)1 << 32, n - 1};
    test_skip_without_memory(n * sizeof(float));
    float *input = test_device_filled(0, n * sizeof(float));
    for (size_t i = 0; i < KT_COUNT(places); i++)
        test_device_write(input + places[i], &(float){ldexpf(1, 4 * (int)i)}, sizeof(float));
    assert_true(sum(*handle, input, KTUNE_F32, n) == 0x11111);
    test_device_free(input);
}

static void a_handles_first_calls_may_be_captured(void **state)
{
    enum { COUNT = 1 << 20 };
    ktune_handle *handle;
    (void)state;
    float *input = test_device_filled(0x40, COUNT * sizeof *input);
    float *results = test_device_filled(0xFF, 2 * sizeof *results);
    void *counts = test_device_filled(0xFF, BINS * sizeof(uint64_t));
    CUstream stream = test_new_stream();
    assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(ktune_handle_open(&handle, NULL, &test_err));
    for (int i = 0; i < 2; i++) /* the second may outgrow the memory that the first has captured */
        assert_ok(ktune_reduce(handle, results + i, KTUNE_F32, input, KTUNE_F32, i ? COUNT : 1,
                               KTUNE_SUM, stream, &test_err));
    assert_ok(count_into(handle, counts, input, COUNT, stream));
    test_replay_capture(stream, 3);

    const double element = 0x1.808080p1; /* four bytes of 0x40 */
    assert_true(read_real(results, KTUNE_F32) == element);
    assert_true(fabs(read_real(results + 1, KTUNE_F32) / COUNT - element) < 1e-5);
    check_counts(counts, (uint64_t[BINS]){[0x40] = COUNT}, COUNT);
    assert_cuda(cuStreamDestroy_v2, stream);
    test_device_free(input);
    test_device_free(results);
    ktune_handle_close(handle);
}

typedef struct job {
    CUcontext context;
    test_vectors vectors; /* y[0] gets the sum of x */
    ktune_handle *handle;
    ktune_error err;
} job;

static void *sum_in_context(void *argument)
{
    job *j = argument;
    kt_cuda.cuCtxSetCurrent(j->context);
    if (ktune_handle_open(&j->handle, NULL, &j->err) == KTUNE_OK)
        ktune_reduce(j->handle, j->vectors.y, KTUNE_F32, j->vectors.x, KTUNE_F32, j->vectors.n,
                     KTUNE_SUM, NULL, &j->err);
    return NULL;
}

static void another_thread_sums_in_another_context(void **handle)
{
    const test_vectors v = test_make_vectors(5000);
    assert_true(sum(*handle, v.x, KTUNE_F32, v.n) == 12502500);

    pthread_t thread;
    job j = {.context = test_push_new_context()};
    j.vectors = test_make_vectors(5000);
    assert_int_equal(pthread_create(&thread, NULL, sum_in_context, &j), 0);
    pthread_join(thread, NULL);
    assert_string_equal(j.err.message, "");
    assert_true(read_real(j.vectors.y, KTUNE_F32) == 12502500);
    assert_fails(
        ktune_reduce(*handle, v.y, KTUNE_F32, v.x, KTUNE_F32, 1, KTUNE_SUM, NULL, &test_err),
        KTUNE_ERROR_INVALID, "another CUDA context");
    ktune_handle_close(j.handle);
    test_destroy_context(j.context);
    assert_true(sum(*handle, v.x, KTUNE_F32, v.n) == 12502500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_at_awkward_sizes_and_offsets),
        cmocka_unit_test(a_sum_has_the_same_bits_every_time),
        cmocka_unit_test(histograms_are_right_at_awkward_sizes_and_offsets),
        cmocka_unit_test(no_count_wraps_past_32_bits),
        cmocka_unit_test(a_sum_reaches_elements_past_32_bits),
        cmocka_unit_test(a_handles_first_calls_may_be_captured),
        cmocka_unit_test(another_thread_sums_in_another_context),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
