/* The built-in kernels are right in every config, and their references agree with the CPU. */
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
        uint64_t counts[256] = {0};
        assert_succeeds(
            test_shell("tune run --space histogram --problem n=%zu --dump dump", sizes[i]));
        const unsigned char *samples = dumped("samples", sizes[i]);
        for (size_t at = 0; at < sizes[i]; at++)
            counts[samples[at]]++;
        assert_memory_equal(dumped("counts.expected", sizeof counts), counts, sizeof counts);
    }
}

static void every_config_passes_at_awkward_sizes(void **state)
{
    static const char *const spaces[] = {"reduce", "histogram"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(spaces); i++) {
        const test_output run = test_shell(
            "tune --space %s --strategy exhaustive --problem n=0,7,1000003 --json", spaces[i]);
        assert_succeeds(run);
        assert_contains(run.out, "\"failures\": {}");
    }
}

/* A winner has passed its audit: exact data, constant data and offset buffers at this size too. */
static void sizes_past_32_bits_have_winners(void **state)
{
    (void)state;
    test_output run = test_shell("tune --space histogram --problem n=2^32+5 --budget 2 --json");
    if (strstr(run.err, "no-memory"))
        skip();
    assert_succeeds(run);
    assert_contains(run.out, "\"failures\": {}");
    run = test_shell("tune --space reduce --problem n=2^32+5,type=f32 --budget 2 --json");
    if (strstr(run.err, "no-memory"))
        skip();
    assert_succeeds(run);
    assert_contains(run.out, "\"failures\": {}");
}

static void mutants_are_rejected(void **state)
{
    static const struct {
        const char *fault, *space, *file, *edit, *verdict;
    } mutants[] = {
        {"drops the tail", "reduce", "stream.cuh", "s/< head + tail/< head/", "wrong-result"},
        {"drops the tail", "histogram", "stream.cuh", "s/< head + tail/< head/", "wrong-result"},
        {"drops a block", "reduce", "reduce.cu", "s/block < gridDim.x;/block < gridDim.x - 1;/",
         "wrong-result"},
        {"drops a block", "histogram", "histogram.cu", "s/if (total > 0)/if (blockIdx.x > 0)/",
         "wrong-result"},
        {"leaves its ticket set", "reduce", "reduce.cu",
         "s/atomicInc(ticket, gridDim.x - 1)/atomicAdd(ticket, 1)/", "dirty-state"},
        /* One element of 2^24 is far within the tolerance: only the exact data can show this. */
        {"drops one element of many", "reduce", "reduce.cu",
         "s/[*]result = sum;/*result = n > 1 << 20 ? sum - input[0] : sum;/",
         "in the case of line"},
        {"needs an aligned pointer", "reduce", "stream.cuh", "s/head = min(n,/head = min(0LL,/",
         "with offset buffers"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(mutants); i++) {
        const test_output run =
            test_shell("rm -rf m && mkdir m && cp -RL '%s' '%s' m && sed -i '%s' m/kernels/%s && "
                       "tune --db m/db --space m/spaces/%s.yaml --problem n=2^24 %s --budget 2",
                       test_source_path("kernels"), test_source_path("spaces"), mutants[i].edit,
                       mutants[i].file, mutants[i].space,
                       kt_same(mutants[i].space, "reduce") ? "--problem type=f32" : "");
        if (run.status != 1 || !strstr(run.err, "every config failed") ||
            !strstr(run.err, mutants[i].verdict))
            fail_msg("the %s that %s:\n%s%s", mutants[i].space, mutants[i].fault, run.out, run.err);
    }
}

static void the_classic_tail_without_volatile_gives_28(void **state)
{
    (void)state;
    const test_output run =
        test_shell("tune --space '%s'", test_source_path("examples/classic/classic.yaml"));
    assert_succeeds(run);
    assert_contains(run.err, "1 wrong-result: variant=plain_tail");
    assert_contains(run.err, "sum[0]: expected 256, found 28");
    assert_null(strstr(run.out, "plain_tail"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sum_reference_agrees_with_the_cpu),
        cmocka_unit_test(the_histogram_reference_agrees_with_the_cpu),
        cmocka_unit_test(every_config_passes_at_awkward_sizes),
        cmocka_unit_test(sizes_past_32_bits_have_winners),
        cmocka_unit_test(mutants_are_rejected),
        cmocka_unit_test(the_classic_tail_without_volatile_gives_28),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
