/* Every type of ktune_histogram(), over many ranges, against its rule as the CPU works it out. */
#include "tests/support/device.h"

#include <ktune/ops.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/expr/element.h"
#include "base/expr/type.h"

enum { SAMPLES = 100003 };

typedef struct layout {
    int64_t bins;
    double low, high;
} layout;

static ktune_handle *handle;

static double edge(layout l, int64_t i)
{
    return i == l.bins ? l.high : l.low + (double)i * (l.high - l.low) / (double)l.bins;
}

/* -1 for none. */
static int64_t bin_by_rule(layout l, double x)
{
    int64_t first = 0;
    if (!(x >= l.low && x < l.high))
        return -1;
    for (int64_t end = l.bins; end - first > 1;) {
        const int64_t middle = (first + end) / 2;
        *(edge(l, middle) <= x ? &first : &end) = middle;
    }
    return first;
}

static uint64_t *count_on_gpu(ktune_type type, const void *samples, int64_t n, layout l,
                              size_t width)
{
    const size_t bins = (size_t)l.bins;
    void *counts = test_device_filled(0xFF, bins * width);
    uint64_t *found = calloc(bins, sizeof *found);
    assert_ok(ktune_histogram(handle, counts, width == 8 ? KTUNE_U64 : KTUNE_U32, l.bins, samples,
                              type, n, l.low, l.high, NULL, &test_err));
    test_device_read(found, counts, bins * width);
    for (size_t i = bins; width == 4 && i-- > 0;) {
        uint32_t narrow;
        memcpy(&narrow, (char *)found + 4 * i, sizeof narrow);
        found[i] = narrow;
    }
    test_device_free(counts);
    return found;
}

/* Most are on an edge or a step beside it; the rest are anywhere, in the range or not. */
static kt_bits awkward_sample(kt_type type, layout l, kt_random *random)
{
    const uint64_t kind = kt_random_below(random, 8);
    const double near = edge(l, (int64_t)kt_random_below(random, (uint64_t)l.bins + 1));
    if (kind == 0)
        return kt_random_below(random, UINT64_MAX);
    if (kind == 1 && kt_type_is_float(type))
        return kt_element_from_double(
            type, (double[]){NAN, INFINITY, -INFINITY, 0.0, -0.0}[kt_random_below(random, 5)]);
    const double x = near + (kind == 2) * (l.high - l.low) / (double)l.bins * 0.37;
    const kt_bits bits = kt_type_is_float(type) ? kt_element_from_double(type, x)
                                                : (kt_bits)(long long)fmax(-1e18, fmin(x, 1e18));
    return bits + kt_random_below(random, 3) - 1;
}

static void check(ktune_type public_type, layout l, size_t counter_width)
{
    static char samples[8 * SAMPLES];
    const kt_type type = (kt_type)(public_type - KTUNE_I8);
    const size_t width = kt_type_size(type);
    uint64_t *expected = calloc((size_t)l.bins + 1, sizeof *expected); /* the first is for none */
    kt_random random = {(uint64_t)l.bins};
    for (size_t i = 0; i < SAMPLES; i++) {
        const kt_bits bits = awkward_sample(type, l, &random) & ~0ULL >> (64 - 8 * width);
        memcpy(samples + i * width, &bits, width);
        expected[1 + bin_by_rule(l, kt_element_to_double(type, bits))]++;
    }
    void *memory = test_device_copy(samples, SAMPLES * width);
    uint64_t *found = count_on_gpu(public_type, memory, SAMPLES, l, counter_width);
    for (int64_t bin = 0; bin < l.bins; bin++)
        if (found[bin] != expected[1 + bin])
            fail_msg("%s in %lld bins from %.17g to %.17g: bin %lld has %llu, not %llu",
                     kt_type_name(type), (long long)l.bins, l.low, l.high, (long long)bin,
                     (unsigned long long)found[bin], (unsigned long long)expected[1 + bin]);
    test_device_free(memory);
    free(found);
    free(expected);
}

static void samples_follow_the_rule(void **state)
{
    static const ktune_type types[] = {KTUNE_U8, KTUNE_U16, KTUNE_I32, KTUNE_F32, KTUNE_F64};
    static const int64_t bins[] = {1, 10, 256, 1000, 4096, 65535, 65536, 200001, (1 << 20) + 1};
    static const double ranges[][2] = {
        {0, 1},         {-1, 1},           {0.9, 1.1},      {0, 256},        {0, 65536},
        {3, 250},       {-0.5, 255.5},     {-1.5e9, 1.5e9}, {-1e300, 1e300}, {-0x1p31, 0x1p31},
        {0, 0x1p-1060}, {1e9, 1e9 + 1e-5}, {-7, 100000000},
    };
    (void)state;
    for (size_t t = 0; t < KT_COUNT(types); t++)
        for (size_t b = 0; b < KT_COUNT(bins); b++)
            for (size_t r = 0; r < KT_COUNT(ranges); r++)
                check(types[t], (layout){bins[b], ranges[r][0], ranges[r][1]}, r % 2 ? 8 : 4);
}

static int64_t bin_of(ktune_type type, const void *sample, layout l)
{
    void *memory = test_device_copy(sample, kt_type_size((kt_type)(type - KTUNE_I8)));
    uint64_t *counts = count_on_gpu(type, memory, 1, l, 8);
    int64_t bin = l.bins - 1;
    while (bin >= 0 && counts[bin] == 0)
        bin--;
    test_device_free(memory);
    free(counts);
    return bin;
}

static void plain_scaling_would_get_these_wrong(void **state)
{
    const layout wide = {100, -1500000000, 1500000000};
    (void)state;
    assert_int_equal(bin_of(KTUNE_I32, &(int32_t){-1500000000}, wide), 0);
    assert_int_equal(bin_of(KTUNE_I32, &(int32_t){0}, wide), 50);
    assert_int_equal(bin_of(KTUNE_I32, &(int32_t){1499999999}, wide), 99);
    assert_int_equal(bin_of(KTUNE_F64, &(double){1.0}, (layout){10, 0.9, 1.1}), 5);
    assert_int_equal(bin_of(KTUNE_F32, &(float){0.99999994F}, (layout){10, -1, 1}), 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_follow_the_rule),
        cmocka_unit_test(plain_scaling_would_get_these_wrong),
    };
    test_gpu();
    assert_ok(ktune_handle_open(&handle, NULL, &test_err));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ktune_handle_close(handle);
    return failures;
}
