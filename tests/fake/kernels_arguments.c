/* The kernels that take descriptors, or fp8, bool, complex and vector types. */
#include "tests/fake/fake.h"

#include <math.h>
#include <string.h>

#include "base/expr/element.h"

static float from_bf16(const void *address)
{
    return (float)kt_element_to_double(KT_BF16, *(const uint16_t *)address);
}

/* examples/tma_gemm. The strides are in bytes. */

static void multiply(fake_run *run, const char *a, size_t a_stride, const char *b, size_t b_stride,
                     uint16_t *c)
{
    const size_t m = FAKE_PARAMETER(run, 0, unsigned);
    const size_t n = FAKE_PARAMETER(run, 1, unsigned);
    const size_t k = FAKE_PARAMETER(run, 2, unsigned);
    if (!fake_touch(run, c, m * n, sizeof *c))
        return;
    for (size_t i = 0; i < m * n; i++) {
        float sum = 0;
        for (size_t at = 0; at < 2 * k; at += 2)
            sum += from_bf16(a + i / n * a_stride + at) * from_bf16(b + i % n * b_stride + at);
        c[i] = (uint16_t)kt_element_from_double(KT_BF16, (double)sum);
    }
}

/* On a GPU, any other map would give wrong sums, or leave a barrier waiting for its bytes. */
static bool fits_gemm(const fake_tensor_map *map, const fake_run *run, size_t side)
{
    const long long swizzle = fake_template_number(run, 3);
    return map->rank == 2 && map->type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 &&
           map->shape[0] == FAKE_PARAMETER(run, 2, unsigned) &&
           map->shape[1] == FAKE_PARAMETER(run, side, unsigned) && map->swizzle_bytes == swizzle &&
           map->box[0] == swizzle / 2 && map->box[1] == fake_template_number(run, side);
}

static void tma_gemm(fake_run *run)
{
    fake_tensor_map a;
    fake_tensor_map b;
    if (!fake_take_tensor_map(&a, run, 3) || !fake_take_tensor_map(&b, run, 4))
        return;
    if (fits_gemm(&a, run, 0) && fits_gemm(&b, run, 1))
        multiply(run, a.start, a.strides[1], b.start, b.strides[1],
                 FAKE_PARAMETER(run, 5, uint16_t *));
    else
        run->fault = CUDA_ERROR_LAUNCH_FAILED;
}

static void plain_gemm(fake_run *run)
{
    const size_t stride = 2 * (size_t)FAKE_PARAMETER(run, 2, unsigned);
    multiply(run, FAKE_PARAMETER(run, 3, const char *), stride,
             FAKE_PARAMETER(run, 4, const char *), stride, FAKE_PARAMETER(run, 5, uint16_t *));
}

/* examples/blur. */

static void blur(fake_run *run, const fake_texture *image)
{
    const size_t height = FAKE_PARAMETER(run, 0, unsigned);
    const size_t width = FAKE_PARAMETER(run, 1, unsigned);
    float *out = FAKE_PARAMETER(run, 3, float *);
    if (!fake_touch(run, out, height * width, sizeof *out))
        return;
    for (size_t row = 0; row < height; row++) {
        for (size_t column = 0; column < width; column++) {
            const float x = (float)column;
            const float y = (float)row;
            *out++ =
                (fake_texture_sample(image, x, y) + fake_texture_sample(image, x + 1, y) +
                 fake_texture_sample(image, x, y + 1) + fake_texture_sample(image, x + 1, y + 1)) /
                4;
        }
    }
}

static void blur_by_texture(fake_run *run)
{
    fake_texture image;
    if (fake_take_texture(&image, run, 2))
        blur(run, &image);
}

/* It is slower, so that the texture wins wherever it is legal. */
static void blur_by_loads(fake_run *run)
{
    const fake_texture image = {.start = FAKE_PARAMETER(run, 2, const char *),
                                .height = FAKE_PARAMETER(run, 0, unsigned),
                                .width = FAKE_PARAMETER(run, 1, unsigned),
                                .pitch = sizeof(float) * FAKE_PARAMETER(run, 1, unsigned),
                                .sampling.filterMode = CU_TR_FILTER_MODE_LINEAR};
    if (fake_touch(run, image.start, image.height * image.width, sizeof(float)))
        blur(run, &image);
    run->micros += 5;
}

/* examples/quantize. */
static void quantize(fake_run *run)
{
    enum { GROUP = 128 };
    const kt_type type = strstr(run->function->label, "e4m3") ? KT_F8E4M3 : KT_F8E5M2;
    const size_t groups = FAKE_PARAMETER(run, 0, unsigned);
    const float *x = FAKE_PARAMETER(run, 1, const float *);
    uint8_t *q = FAKE_PARAMETER(run, 2, uint8_t *);
    float *scales = FAKE_PARAMETER(run, 3, float *);
    if (!fake_touch(run, x, groups * GROUP / 4, sizeof(float[4])) ||
        !fake_touch(run, q, groups * GROUP / 4, 4) ||
        !fake_touch(run, scales, groups, sizeof *scales))
        return;
    for (size_t group = 0; group < groups; group++, x += GROUP, q += GROUP) {
        float largest = 1e-20F;
        for (size_t i = 0; i < GROUP; i++)
            largest = fmaxf(largest, fabsf(x[i]));
        scales[group] = largest / (type == KT_F8E4M3 ? 448.0F : 57344.0F);
        for (size_t i = 0; i < GROUP; i++)
            q[i] = (uint8_t)kt_element_from_double(type, (double)(x[i] / scales[group]));
    }
}

/* arguments.cu. */

static void rotate(fake_run *run)
{
    const size_t n = FAKE_PARAMETER(run, 0, unsigned);
    const double *by = fake_parameter(run, 1, sizeof(double[2]));
    const bool *mask = FAKE_PARAMETER(run, 2, const bool *);
    const double *x = FAKE_PARAMETER(run, 3, const double *);
    double *y = FAKE_PARAMETER(run, 4, double *);
    if (!fake_touch(run, mask, n, 1) || !fake_touch(run, x, n, sizeof(double[2])) ||
        !fake_touch(run, y, n, sizeof(double[2])))
        return;
    for (size_t i = 0; i < n; i++, x += 2, y += 2) {
        y[0] = mask[i] ? by[0] * x[0] - by[1] * x[1] : x[0];
        y[1] = (mask[i] ? by[0] * x[1] + by[1] * x[0] : x[1]) + FAKE_PARAMETER(run, 5, double);
    }
}

static void copy_bytes(fake_run *run)
{
    const size_t bytes = FAKE_PARAMETER(run, 0, unsigned);
    const uint8_t *x = FAKE_PARAMETER(run, 1, const uint8_t *);
    uint8_t *y = FAKE_PARAMETER(run, 2, uint8_t *);
    if (bytes == 0 || !fake_touch(run, x, bytes, 1) || !fake_touch(run, y, bytes, 1))
        return;
    memcpy(y, x, bytes);
    y[bytes - 1] = (uint8_t)(y[bytes - 1] + FAKE_PARAMETER(run, 3, int));
}

const fake_kernel fake_argument_kernels[] = {
    {"tma_gemm", tma_gemm},
    {"plain_gemm", plain_gemm},
    {"blur_by_texture", blur_by_texture},
    {"blur_by_loads", blur_by_loads},
    {"quantize", quantize},
    {"plain_quantize", quantize},
    {"rotate", rotate},
    {"copy_bytes", copy_bytes},
    {0},
};
