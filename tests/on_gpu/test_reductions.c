/* Every type and reduction of ktune_reduce(), against the CPU. */
#include "tests/support/device.h"

#include <ktune/ops.h>

#include <math.h>
#include <string.h>

#include "base/expr/element.h"
#include "base/expr/type.h"

enum { MOST = 1000003 };

static const ktune_type types[] = {KTUNE_F16, KTUNE_BF16, KTUNE_F32, KTUNE_F64,
                                   KTUNE_U8,  KTUNE_I32,  KTUNE_I64};

static ktune_handle *handle;

static kt_type inner(ktune_type type)
{
    return (kt_type)(type - KTUNE_I8);
}

static bool is_real(ktune_type type)
{
    return kt_type_is_float(inner(type));
}

static ktune_type result_type(ktune_type type, ktune_reduction reduction)
{
    if (reduction != KTUNE_SUM)
        return reduction == KTUNE_MIN || reduction == KTUNE_MAX ? type : KTUNE_I64;
    return type == KTUNE_F64  ? type
           : is_real(type)    ? KTUNE_F32
           : type == KTUNE_U8 ? KTUNE_U64
                              : KTUNE_I64;
}

/* `values` in this type, on the device, after one element that must not be read. */
static char *upload(ktune_type type, const double *values, size_t n)
{
    const size_t width = kt_type_size(inner(type));
    char *bytes = kt_arena_alloc(&test_arena, n + 1, width);
    memset(bytes, 0x7B, width);
    for (size_t i = 0; i < n; i++) {
        const kt_bits bits = is_real(type) ? kt_element_from_double(inner(type), values[i])
                                           : (kt_bits)(long long)values[i];
        memcpy(bytes + (i + 1) * width, &bits, width);
    }
    return test_device_copy(bytes, (n + 1) * width);
}

static kt_bits reduce_to_bits(ktune_type type, const void *input, int64_t n,
                              ktune_reduction reduction)
{
    const ktune_type out = result_type(type, reduction);
    void *result = test_device_filled(0x5A, 8);
    kt_bits bits = 0;
    assert_ok(ktune_reduce(handle, result, out, input, type, n, reduction, NULL, &test_err));
    test_device_read(&bits, result, kt_type_size(inner(out)));
    test_device_free(result);
    return bits;
}

/* `expected` is in the order of ktune_reduction. */
static void check(ktune_type type, const double *values, size_t n, const double expected[5])
{
    char *memory = upload(type, values, n);
    for (ktune_reduction r = KTUNE_SUM; r <= KTUNE_ARGMAX; r++) {
        const kt_bits bits =
            reduce_to_bits(type, memory + kt_type_size(inner(type)), (int64_t)n, r);
        const double found = kt_element_to_double(inner(result_type(type, r)), bits);
        if (found != expected[r - KTUNE_SUM] && !(isnan(found) && isnan(expected[r - KTUNE_SUM])))
            fail_msg("reduction %d of %zu %s: %g, not %g", r, n, kt_type_name(inner(type)), found,
                     expected[r - KTUNE_SUM]);
    }
    test_device_free(memory);
}

static void check_against_the_cpu(ktune_type type, const double *values, size_t n)
{
    double sum = 0;
    size_t least = 0;
    size_t greatest = 0;
    for (size_t i = 0; i < n; i++) {
        sum += values[i];
        least = values[i] < values[least] ? i : least;
        greatest = values[i] > values[greatest] ? i : greatest;
    }
    check(type, values, n,
          (double[]){sum, values[least], values[greatest], (double)least, (double)greatest});
}

/* Small integers, whose sum is exact in any order. Each extreme comes twice. */
static void results_are_the_cpus(void **state)
{
    static const size_t sizes[] = {1, 2, 33, 4097, 70001, MOST};
    static double values[MOST];
    kt_random random = {1};
    (void)state;
    for (const ktune_type *type = types; type < types + KT_COUNT(types); type++) {
        const double middle = *type == KTUNE_U8 ? 128 : 0;
        for (const size_t *n = sizes; n < sizes + KT_COUNT(sizes); n++) {
            for (size_t i = 0; i < *n; i++)
                values[i] = middle + 2 * (double)kt_random_below(&random, 16) - 15;
            for (int i = 0; i < 4; i++)
                values[kt_random_below(&random, *n)] = middle + (i % 2 ? 99 : -99);
            check_against_the_cpu(*type, values, *n);
        }
    }
}

static void nothing_gives_each_identity(void **state)
{
    static const double highest[] = {INFINITY, INFINITY,  INFINITY, INFINITY,
                                     255,      INT32_MAX, 0x1p63};
    static const double lowest[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY,
                                    0,         INT32_MIN, -0x1p63};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(types); i++)
        check(types[i], NULL, 0, (double[]){0, highest[i], lowest[i], -1, -1});
}

static void infinities_are_values_and_nan_outranks_them(void **state)
{
    static double values[MOST];
    (void)state;
    for (const ktune_type *type = types; is_real(*type); type++) {
        for (int sign = -1; sign <= 1; sign += 2) {
            const double x = sign * (double)INFINITY;
            check(*type, (double[]){x, x, x, x, x, x, x, x, x, x}, 10, (double[]){x, x, x, 0, 0});
        }
        check(*type, (double[]){-0.0, 0.0, -0.0}, 3, (double[]){0, 0, 0, 0, 0});
        check(*type, (double[]){1, INFINITY, -INFINITY}, 3,
              (double[]){NAN, -INFINITY, INFINITY, 2, 1});
        values[5] = INFINITY;
        values[6] = -INFINITY;
        values[500001] = values[500002] = values[MOST - 1] = NAN;
        check(*type, values, MOST, (double[]){NAN, NAN, NAN, 500001, 500001});
    }
}

static void sums_are_taken_in_a_wide_type(void **state)
{
    static double values[4096];
    static const struct {
        ktune_type type;
        double term;
    } sums[] = {{KTUNE_F16, 60000}, {KTUNE_BF16, 255}, {KTUNE_U8, 255}, {KTUNE_I32, INT32_MIN}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(sums); i++) {
        for (size_t k = 0; k < KT_COUNT(values); k++)
            values[k] = sums[i].term;
        check_against_the_cpu(sums[i].type, values, KT_COUNT(values));
    }
}

static void i64_keeps_all_its_bits(void **state)
{
    static const int64_t values[] = {INT64_MAX - 1, INT64_MAX, INT64_MIN + 1, INT64_MIN, INT64_MAX};
    static const int64_t expected[] = {INT64_MAX - 2, INT64_MIN, INT64_MAX, 3, 1};
    (void)state;
    void *input = test_device_copy(values, sizeof values);
    for (ktune_reduction r = KTUNE_SUM; r <= KTUNE_ARGMAX; r++)
        assert_int_equal(reduce_to_bits(KTUNE_I64, input, KT_COUNT(values), r),
                         expected[r - KTUNE_SUM]);
    test_device_free(input);
}

static void sums_and_indexes_go_past_32_bits(void **state)
{
    const int64_t n = ((int64_t)1 << 32) + 5;
    (void)state;
    test_skip_without_memory((size_t)n);
    unsigned char *ones = test_device_filled(1, (size_t)n);
    assert_int_equal(reduce_to_bits(KTUNE_U8, ones, INT32_MAX, KTUNE_SUM), INT32_MAX);
    assert_int_equal(reduce_to_bits(KTUNE_U8, ones, n, KTUNE_SUM), n);
    test_device_write(ones + n - 2, "\2", 1);
    assert_int_equal(reduce_to_bits(KTUNE_U8, ones, n, KTUNE_ARGMAX), n - 2);
    test_device_free(ones);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_the_cpus),
        cmocka_unit_test(nothing_gives_each_identity),
        cmocka_unit_test(infinities_are_values_and_nan_outranks_them),
        cmocka_unit_test(sums_are_taken_in_a_wide_type),
        cmocka_unit_test(i64_keeps_all_its_bits),
        cmocka_unit_test(sums_and_indexes_go_past_32_bits),
    };
    test_gpu();
    assert_ok(ktune_handle_open(&handle, NULL, &test_err));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ktune_handle_close(handle);
    return failures;
}
