/* The built-in kernels are right in any config, and their references agree with the CPU. */
#include <math.h>
#include <string.h>

#include "tests/support/support.h"

enum { NPY_HEADER_BYTES = 128 };

static void assert_succeeds(test_output run)
{
    if (run.status != 0)
        fail_msg("status %d:\n%s%s", run.status, run.out, run.err);
}

static const void *dumped(const char *name, size_t bytes)
{
    size_t size;
    const char *file = test_read(test_path(test_format("dump/%s.npy", name)), &size);
    assert_int_equal(size, NPY_HEADER_BYTES + bytes);
    return file + NPY_HEADER_BYTES;
}

static const size_t sizes[] = {0, 1, 1009, (1 << 25) + 3};

static void the_sum_reference_agrees_with_the_cpu(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * KT_COUNT(sizes); i++) {
        const size_t n = sizes[i / 2];
        const size_t width = i % 2 == 0 ? sizeof(float) : sizeof(double);
        assert_succeeds(test_shell("tune run --space reduce --problem n=%zu,type=f%zu --dump dump",
                                   n, 8 * width));
        const void *input = dumped("input", n * width);
        const void *expected = dumped("result.expected", width);
        long double sum = 0;
        for (size_t at = 0; at < n; at++)
            sum +=
                width == sizeof(float) ? ((const float *)input)[at] : ((const double *)input)[at];
        const double found =
            width == sizeof(float) ? *(const float *)expected : *(const double *)expected;
        const double rounding = width == sizeof(float) ? 0x1p-24 : 0x1p-51;
        if (!(fabs((double)(found - sum)) <= rounding * (double)sum) || (n > 0 && sum == 0))
            fail_msg("n=%zu: the reference gives %.17g, the CPU %.17g", n, found, (double)sum);
    }
}

static void the_histogram_reference_agrees_with_the_cpu(void **state)
{
    (void)state;
    for (size_t i = 0; i < KT_COUNT(sizes); i++) {
        uint32_t counts[256] = {0};
        assert_succeeds(
            test_shell("tune run --space histogram --problem n=%zu --dump dump", sizes[i]));
        const unsigned char *samples = dumped("samples", sizes[i]);
        for (size_t at = 0; at < sizes[i]; at++)
            counts[samples[at]]++;
        assert_memory_equal(dumped("counts.expected", sizeof counts), counts, sizeof counts);
    }
}

static void assert_no_config_fails(const char *flags)
{
    const test_output run = test_shell("tune --strategy random --json %s", flags);
    assert_succeeds(run);
    assert_contains(run.out, "\"failures\": {}");
}

/* The operations' own tests hold the same kernels against the CPU, and so the references too. */
static void configs_of_every_type_pass_at_awkward_sizes(void **state)
{
    (void)state;
    assert_no_config_fails("--space reduce --budget 300 --problem n=0,7,1000003");
    assert_no_config_fails("--space histogram --budget 300 --problem n=0,7,1000003");
    assert_no_config_fails(
        "--space reduce --budget 8 --problem n=1000003 --problem "
        "type=f16,bf16,f32,f64,u8,i32,i64 --problem op=sum,min,max,argmin,argmax");
    assert_no_config_fails("--space histogram --budget 16 --problem n=1000003 --problem "
                           "type=u8,u16,i32,f32,f64 --problem bins=7,65535");
}

/* A winner has passed its audit: exact data, constant data and offset buffers at this size too. */
static void sizes_past_32_bits_have_winners(void **state)
{
    static const char *const problems[] = {"histogram --problem count_bytes=8", "reduce",
                                           "reduce --problem type=u8,op=argmax"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(problems); i++) {
        const test_output run =
            test_shell("tune --space %s --problem n=2^32+5 --budget 2 --json", problems[i]);
        if (strstr(run.err, "no-memory"))
            skip();
        assert_succeeds(run);
        assert_contains(run.out, "\"failures\": {}");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sum_reference_agrees_with_the_cpu),
        cmocka_unit_test(the_histogram_reference_agrees_with_the_cpu),
        cmocka_unit_test(configs_of_every_type_pass_at_awkward_sizes),
        cmocka_unit_test(sizes_past_32_bits_have_winners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
