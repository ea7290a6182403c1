/*
 * Stand-ins for kernels/. They compute the same results and need the same memory and state, but
 * share no code with the real ones, which only a GPU can test.
 */
#include "tests/fake/fake.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"

enum { BINS = 256 };

static kt_type real_type(const fake_run *run, size_t index)
{
    return strcmp(run->function->template_args[index], "float") == 0 ? KT_F32 : KT_F64;
}

static double load(const void *items, kt_type type, long long i)
{
    return type == KT_F32 ? ((const float *)items)[i] : ((const double *)items)[i];
}

static void store(void *items, kt_type type, long long i, double value)
{
    if (type == KT_F32)
        ((float *)items)[i] = (float)value;
    else
        ((double *)items)[i] = value;
}

static bool touch(fake_run *run, const void *items, kt_type type, long long count)
{
    return fake_touch(run, items, count, kt_type_size(type));
}

/* Each factor of two from the best block and unrolling costs a tenth, and so do idle SMs. */
static void charge(fake_run *run, long long block, long long unroll)
{
    const int steps = abs(__builtin_ctzll(block) - 9) + abs(__builtin_ctzll(unroll) - 1) +
                      (run->grid[0] < (unsigned)fake_gpu.sms);
    run->micros = (1 + run->micros) * (1 + 0.1 * steps);
}

/* reduce<T, BLOCK, UNROLL, ...>. If the ticket is not zero, no block knows that it is the last. */
static void reduce(fake_run *run)
{
    const kt_type type = real_type(run, 0);
    const void *input = FAKE_PARAMETER(run, 0, const void *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    void *result = FAKE_PARAMETER(run, 2, void *);
    void *block_sums = FAKE_PARAMETER(run, 3, void *);
    const unsigned *ticket = FAKE_PARAMETER(run, 4, unsigned *);
    if (!touch(run, input, type, n) || !touch(run, result, type, 1) ||
        !touch(run, block_sums, type, run->grid[0]) || !touch(run, ticket, KT_U32, 1) || *ticket)
        return;
    long double sum = 0;
    for (long long i = 0; i < n; i++)
        sum += load(input, type, i);
    memset(block_sums, 0x55, (size_t)run->grid[0] * kt_type_size(type));
    store(result, type, 0, (double)sum);
    charge(run, fake_template_number(run, 1), fake_template_number(run, 2));
}

static void fold(fake_run *run)
{
    const kt_type in = real_type(run, 0);
    const kt_type out = real_type(run, 1);
    const void *terms = FAKE_PARAMETER(run, 0, const void *);
    const void *magnitudes = FAKE_PARAMETER(run, 1, const void *);
    const long long n = FAKE_PARAMETER(run, 2, long long);
    void *sums = FAKE_PARAMETER(run, 3, void *);
    double *magnitude_sums = FAKE_PARAMETER(run, 4, double *);
    const long long threads = (long long)run->grid[0] * run->block[0];
    if (!touch(run, terms, in, n) || !touch(run, magnitudes, in, n) ||
        !touch(run, sums, out, threads) || !touch(run, magnitude_sums, KT_F64, threads))
        return;
    for (long long thread = 0; thread < threads; thread++) {
        long double sum = 0;
        magnitude_sums[thread] = 0;
        for (long long i = thread; i < n; i += threads) {
            sum += load(terms, in, i);
            magnitude_sums[thread] += fabs(load(magnitudes, in, i));
        }
        store(sums, out, thread, (double)sum);
    }
}

static void fill_summable(fake_run *run)
{
    const kt_type type = real_type(run, 0);
    void *out = FAKE_PARAMETER(run, 0, void *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    if (!touch(run, out, type, n))
        return;
    for (long long i = 0; i < n; i++)
        store(out, type, i, (double)(i * 37 % 64 * 2 - 63));
}

static void count_bytes(fake_run *run, bool overwrites)
{
    const unsigned char *samples = FAKE_PARAMETER(run, 0, const unsigned char *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    kt_bits *counts = FAKE_PARAMETER(run, 2, kt_bits *);
    if (!touch(run, samples, KT_U8, n) || !touch(run, counts, KT_U64, BINS))
        return;
    if (overwrites)
        memset(counts, 0, BINS * sizeof *counts);
    for (long long i = 0; i < n; i++)
        counts[samples[i]]++;
}

/* histogram<BLOCK, WIDTH, UNROLL, ...> */
static void histogram(fake_run *run)
{
    count_bytes(run, run->grid[0] == 1);
    charge(run, fake_template_number(run, 0), fake_template_number(run, 2));
    run->micros *= fake_template_number(run, 1) == 1 ? 4 : 1;
}

static void count(fake_run *run)
{
    count_bytes(run, false);
}

const fake_kernel fake_builtin_kernels[] = {
    {"reduce", reduce},       {"fold", fold},   {"fill_summable", fill_summable},
    {"histogram", histogram}, {"count", count}, {0},
};
