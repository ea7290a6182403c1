/* The kernels of weigh.cu and of the examples. Each covers only what its grid does. */
#include <string.h>

#include "tests/fake/fake.h"
#include "tests/fake/weigh.h"

static long long least(long long a, long long b)
{
    return a < b ? a : b;
}

/* With a block of 32 it crashes, so that a test can lose a worker. */
static void weigh(fake_run *run)
{
    const int weight_count = FAKE_PARAMETER(run, 0, int);
    const weigh_job job = FAKE_PARAMETER(run, 1, weigh_job);
    const float *weights = run->block[0] == 32 ? NULL : fake_variable_data(run, "weights");
    const long long n = least(job.n, (long long)run->grid[0] * run->block[0]);
    if (!fake_touch(run, weights, weight_count, sizeof *weights) || !weights ||
        !fake_touch(run, job.x, n, sizeof *job.x) || !fake_touch(run, job.y, n, sizeof *job.y))
        return;
    for (long long i = 0; i < n; i++)
        job.y[i] = (float)job.gain * weights[i % weight_count] * job.x[i] + (float)job.offset;
    run->micros += 1;
}

/* The first four parameters of the transposes and the convolution. */
typedef struct picture {
    long long rows, columns;
    const float *in;
    float *out;
} picture;

static bool take_picture(picture *p, fake_run *run)
{
    *p = (picture){FAKE_PARAMETER(run, 0, int), FAKE_PARAMETER(run, 1, int),
                   FAKE_PARAMETER(run, 2, const float *), FAKE_PARAMETER(run, 3, float *)};
    return fake_touch(run, p->in, p->rows * p->columns, sizeof *p->in) &&
           fake_touch(run, p->out, p->rows * p->columns, sizeof *p->out);
}

static void transpose_part(fake_run *run, long long rows, long long columns)
{
    picture p;
    if (!take_picture(&p, run))
        return;
    for (long long row = 0; row < least(rows, p.rows); row++)
        for (long long column = 0; column < least(columns, p.columns); column++)
            p.out[column * p.rows + row] = p.in[row * p.columns + column];
}

static void transpose(fake_run *run)
{
    const bool downwards = fake_template_number(run, 4);
    transpose_part(run, run->grid[!downwards] * fake_template_number(run, 0),
                   run->grid[downwards] * fake_template_number(run, 1));
    run->micros *= fake_template_number(run, 3) ? 1 : 2;
}

static void transpose_reference(fake_run *run)
{
    transpose_part(run, INT32_MAX, INT32_MAX);
}

static float filter_pixel(const picture *p, const float *filter, long long radius, long long row,
                          long long column)
{
    float sum = 0;
    for (long long y = row - radius; y <= row + radius; y++)
        for (long long x = column - radius; x <= column + radius; x++, filter++)
            if (y >= 0 && y < p->rows && x >= 0 && x < p->columns)
                sum += *filter * p->in[y * p->columns + x];
    return sum;
}

static void convolve(fake_run *run)
{
    const long long radius = fake_template_number(run, 0);
    const long long columns = fake_template_number(run, 3) * run->grid[0] * run->block[0];
    const long long rows = fake_template_number(run, 4) * run->grid[1] * run->block[1];
    const float *filter = fake_variable_data(run, "filter");
    picture p;
    if (!take_picture(&p, run) || !fake_touch(run, filter, 1, sizeof *filter))
        return;
    for (long long row = 0; row < least(rows, p.rows); row++)
        for (long long column = 0; column < least(columns, p.columns); column++)
            p.out[row * p.columns + column] = filter_pixel(&p, filter, radius, row, column);
}

typedef struct csr_matrix {
    int rows;
    const int *starts, *columns;
    const float *values;
} csr_matrix;

static void multiply_csr(fake_run *run, long long lanes)
{
    const csr_matrix a = FAKE_PARAMETER(run, 0, csr_matrix);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    float *y = FAKE_PARAMETER(run, 2, float *);
    if (!fake_touch(run, a.values, a.starts[a.rows], sizeof *a.values))
        return;
    for (long long row = 0; row < least(a.rows, run->block[0] / lanes * run->grid[0]); row++) {
        y[row] = 0;
        for (int k = a.starts[row]; k < a.starts[row + 1]; k++)
            y[row] += a.values[k] * x[a.columns[k]];
    }
}

static void csr_by_thread(fake_run *run)
{
    multiply_csr(run, 1);
}

static void csr_by_warp(fake_run *run)
{
    multiply_csr(run, fake_template_number(run, 0));
}

typedef struct ell_matrix {
    int rows, width;
    const int *columns;
    const float *values;
} ell_matrix;

static void ell(fake_run *run)
{
    const ell_matrix a = FAKE_PARAMETER(run, 0, ell_matrix);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    float *y = FAKE_PARAMETER(run, 2, float *);
    const long long rows = least(a.rows, (long long)run->grid[0] * run->block[0]);
    if (!fake_touch(run, a.values, (size_t)a.rows * a.width, sizeof *a.values))
        return;
    for (long long k = 0; k < a.width; k++)
        for (long long row = 0, at = k * a.rows; row < rows; row++, at++)
            y[row] = (k > 0 ? y[row] : 0) + a.values[at] * x[a.columns[at]];
}

/* Those of groups.cu, which do nothing without their launch attributes. */

static void double_if(fake_run *run, bool has_attribute)
{
    const long long n = FAKE_PARAMETER(run, 0, long long);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    float *y = FAKE_PARAMETER(run, 2, float *);
    if (!has_attribute || !fake_touch(run, x, n, sizeof *x) || !fake_touch(run, y, n, sizeof *y))
        return;
    for (long long i = 0; i < n; i++)
        y[i] = 2 * x[i];
}

static void by_cluster(fake_run *run)
{
    double_if(run, (run->cluster_blocks > 0 ? run->cluster_blocks : 1) ==
                       FAKE_PARAMETER(run, 3, unsigned));
}

static void by_grid(fake_run *run)
{
    double_if(run, run->is_cooperative);
}

/* Those of the Python package's tests, and of the README. */

/* scale<BLOCK, ITEMS>, which is quickest with the most items. */
static void scale(fake_run *run)
{
    const long long items = fake_template_number(run, 1);
    const long long n = least(FAKE_PARAMETER(run, 3, int), items * run->grid[0] * run->block[0]);
    float *y = FAKE_PARAMETER(run, 0, float *);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    if (!fake_touch(run, x, n, sizeof *x) || !fake_touch(run, y, n, sizeof *y))
        return;
    for (long long i = 0; i < n; i++)
        y[i] = FAKE_PARAMETER(run, 2, float) * x[i];
    run->micros += 8.0 / (double)items;
}

/* flip<T, sizeof(T), COLUMNS> reverses each row. */
static void flip(fake_run *run)
{
    const long long size = fake_template_number(run, 1);
    const long long columns = fake_template_number(run, 2);
    const long long n = columns * FAKE_PARAMETER(run, 2, int);
    char *y = FAKE_PARAMETER(run, 0, char *);
    const char *x = FAKE_PARAMETER(run, 1, const char *);
    if (!fake_touch(run, x, n, size) || !fake_touch(run, y, n, size))
        return;
    for (long long i = 0; i < n; i++)
        memcpy(y + size * i, x + size * (i + columns - 1 - 2 * (i % columns)), size);
}

const fake_kernel fake_user_kernels[] = {
    {"scale", scale},
    {"flip", flip},
    {"by_cluster", by_cluster},
    {"by_grid", by_grid},
    {"weigh", weigh},
    {"transpose", transpose},
    {"transpose_reference", transpose_reference},
    {"convolve", convolve},
    {"csr_by_thread", csr_by_thread},
    {"csr_by_warp", csr_by_warp},
    {"ell", ell},
    {0},
};
