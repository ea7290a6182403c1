/*
 * Stand-ins for kernels/: sums of f32 and f64, and histograms of bytes. They need the same memory
 * and state as the real ones but share no code with them, which only a GPU can test.
 */
#include "tests/fake/fake.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/expr/element.h"

typedef struct summary {
    double sum;
    double unused;
    double magnitude;
    kt_bits more_unused[2];
} summary;

static kt_type real_type(const fake_run *run)
{
    return strstr(run->function->label, "float") ? KT_F32 : KT_F64;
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

/* Each factor of two from the best block costs a tenth, and so do idle SMs. */
static void charge(fake_run *run)
{
    const int steps =
        abs(__builtin_ctz(run->block[0]) - 9) + (run->grid[0] < (unsigned)fake_gpu.sms);
    run->micros = (1 + run->micros) * (1 + 0.1 * steps);
}

static summary summarise(const void *input, kt_type type, long long n)
{
    long double sum = 0;
    double magnitude = 0;
    for (long long i = 0; i < n; i++) {
        sum += load(input, type, i);
        magnitude += fabs(load(input, type, i));
    }
    return (summary){.sum = (double)sum, .magnitude = magnitude};
}

/* If the state is not zero, no block comes to write the result. */
static void reduce(fake_run *run)
{
    const kt_type type = real_type(run);
    const void *input = FAKE_PARAMETER(run, 0, const void *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    void *result = FAKE_PARAMETER(run, 3, void *);
    void *scratch = FAKE_PARAMETER(run, 4, void *);
    const kt_bits *state = FAKE_PARAMETER(run, 5, kt_bits *);
    const long long cells = 4LL * run->grid[0];
    if (!touch(run, input, type, n) || !touch(run, result, type, 1) ||
        !touch(run, scratch, KT_U64, cells) || !touch(run, state, KT_U64, cells) || *state)
        return;
    memset(scratch, 0x55, (size_t)cells * sizeof *state);
    store(result, type, 0, summarise(input, type, n).sum);
    charge(run);
}

/* The first summary gets it all, which leaves nothing to merge. */
static void summarise_input(fake_run *run)
{
    const void *input = FAKE_PARAMETER(run, 0, const void *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    summary *summaries = FAKE_PARAMETER(run, 2, summary *);
    const long long threads = (long long)run->grid[0] * run->block[0];
    if (touch(run, input, real_type(run), n) && touch(run, summaries, KT_U64, 5 * threads))
        *summaries = summarise(input, real_type(run), n);
}

static void merge(fake_run *run)
{
    touch(run, FAKE_PARAMETER(run, 1, summary *), KT_U64, 5 * FAKE_PARAMETER(run, 2, long long));
}

static void write_result(fake_run *run)
{
    const summary *all = FAKE_PARAMETER(run, 1, const summary *);
    void *result = FAKE_PARAMETER(run, 2, void *);
    double *magnitude = FAKE_PARAMETER(run, 3, double *);
    if (!touch(run, result, real_type(run), 1) || !touch(run, magnitude, KT_F64, 1))
        return;
    store(result, real_type(run), 0, all->sum);
    *magnitude = all->magnitude;
}

static void fill_summable(fake_run *run)
{
    void *out = FAKE_PARAMETER(run, 0, void *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    if (!touch(run, out, real_type(run), n))
        return;
    for (long long i = 0; i < n; i++)
        store(out, real_type(run), i, (double)(i * 37 % 64 * 2 - 63));
}

static void fill_samples(fake_run *run)
{
    unsigned char *out = FAKE_PARAMETER(run, 0, unsigned char *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    if (!touch(run, out, KT_U8, n))
        return;
    for (long long i = 0; i < n; i++)
        out[i] = (unsigned char)(i * i >> 3);
}

/* From parameter `at` on come: low, high, the counts, their number and their width. */
static void count_bytes(fake_run *run, size_t at)
{
    const unsigned char *samples = FAKE_PARAMETER(run, 0, const unsigned char *);
    const long long n = FAKE_PARAMETER(run, 1, long long);
    const double low = FAKE_PARAMETER(run, at, double);
    const double high = FAKE_PARAMETER(run, at + 1, double);
    unsigned *words = FAKE_PARAMETER(run, at + 2, unsigned *);
    const unsigned bins = FAKE_PARAMETER(run, at + 3, unsigned);
    const unsigned width = FAKE_PARAMETER(run, at + 4, unsigned);
    if (!touch(run, samples, KT_U8, n) || !fake_touch(run, words, bins, width))
        return;
    memset(words, 0, (size_t)bins * width);
    for (long long i = 0; i < n; i++)
        if (samples[i] >= low && samples[i] < high)
            words[(size_t)((samples[i] - low) * bins / (high - low)) * (width / 4)]++;
}

static void clear_counts(fake_run *run)
{
    void *words = FAKE_PARAMETER(run, 0, void *);
    const unsigned bins = FAKE_PARAMETER(run, 1, unsigned);
    const unsigned width = FAKE_PARAMETER(run, 2, unsigned);
    if (fake_touch(run, words, bins, width))
        memset(words, 0, (size_t)bins * width);
}

static void histogram(fake_run *run)
{
    count_bytes(run, 3);
    charge(run);
}

static void count(fake_run *run)
{
    count_bytes(run, 2);
}

const fake_kernel fake_builtin_kernels[] = {
    {"reduce", reduce},
    {"summarise", summarise_input},
    {"merge", merge},
    {"write_result", write_result},
    {"fill_summable", fill_summable},
    {"clear_counts", clear_counts},
    {"histogram", histogram},
    {"count_samples", count},
    {"fill", fill_samples},
    {0},
};
