/* The tuner's own kernels, compiled as C. One thread does the work of each row of blocks. */
#include "tests/fake/fake.h"

#include <math.h>

#include "tuner/worker/support_jobs.h"

static struct {
    unsigned x, y;
} blockIdx;
static const struct {
    unsigned x;
} threadIdx = {0}, blockDim = {1}, gridDim = {1};

static void add_up(kt_bits *total, kt_bits part)
{
    *total += part;
}

static void linger(void)
{
}

static void atomicMax(kt_bits *most, kt_bits value)
{
    *most = value > *most ? value : *most;
}

#define KERNEL static void
#include "tuner/worker/support_kernels.cu" /* NOLINT(bugprone-suspicious-include) */

/* It ends early if the run faults. */
#define FOR_EACH_ROW(run)                                                                          \
    for (blockIdx.y = 0; blockIdx.y < (run)->grid[1] && (run)->fault == CUDA_SUCCESS; blockIdx.y++)

static bool touch_elements(fake_run *run, kt_bits address, kt_bits count, kt_type type)
{
    return fake_touch(run, (const void *)address, count, kt_type_size(type));
}

static bool touch_own_copy(fake_run *run, kt_device_array span)
{
    return touch_elements(run, own_copy(span), span.count, span.type);
}

static bool touch_guards(fake_run *run, kt_device_array span)
{
    return touch_elements(run, own_copy(span) - KT_GUARD_BYTES, KT_GUARD_BYTES, KT_U8) &&
           touch_elements(run, end_of_own_copy(span), KT_GUARD_BYTES, KT_U8);
}

/* NULL if the run faults. */
static kt_findings *touch_findings(fake_run *run, size_t index)
{
    kt_findings *findings = FAKE_PARAMETER(run, index, kt_findings *);
    return fake_touch(run, findings, sizeof *findings / sizeof(kt_bits), sizeof(kt_bits)) ? findings
                                                                                          : NULL;
}

static void fill(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    const kt_fill_job job = FAKE_PARAMETER(run, 1, kt_fill_job);
    if (job.pattern == KT_PATTERN_COPY)
        touch_elements(run, job.first, span.count, span.type);
    FOR_EACH_ROW (run) {
        if (touch_own_copy(run, span))
            ktune_fill(span, job);
    }
}

static void invert_late(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    if (touch_elements(run, span.address, span.count, span.type))
        ktune_invert_late(span);
}

static void paint_guards(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    FOR_EACH_ROW (run) {
        if (touch_guards(run, span))
            ktune_paint_guards(span);
    }
}

static void check_guards(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    kt_findings *findings = touch_findings(run, 1);
    FOR_EACH_ROW (run) {
        if (touch_guards(run, span))
            ktune_check_guards(span, findings);
    }
}

static void checksum(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    kt_findings *findings = touch_findings(run, 1);
    FOR_EACH_ROW (run) {
        if (touch_own_copy(run, span))
            ktune_checksum(span, findings);
    }
}

static void compare(fake_run *run)
{
    const kt_device_array span = FAKE_PARAMETER(run, 0, kt_device_array);
    const kt_compare_job job = FAKE_PARAMETER(run, 1, kt_compare_job);
    kt_findings *findings = touch_findings(run, 2);
    if (job.expected)
        touch_elements(run, job.expected, span.count, span.type);
    if (job.scale)
        touch_elements(run, job.scale, span.count / job.scale_span, job.scale_type);
    FOR_EACH_ROW (run) {
        if (touch_own_copy(run, span))
            ktune_compare(span, job, findings);
    }
}

static void flush(fake_run *run)
{
    kt_bits *zeros = FAKE_PARAMETER(run, 0, kt_bits *);
    const kt_bits count = FAKE_PARAMETER(run, 1, kt_bits);
    if (fake_touch(run, zeros, count, sizeof *zeros))
        ktune_flush(zeros, count);
}

const fake_kernel fake_support_kernels[] = {
    {"ktune_fill", fill},
    {"ktune_invert_late", invert_late},
    {"ktune_paint_guards", paint_guards},
    {"ktune_check_guards", check_guards},
    {"ktune_checksum", checksum},
    {"ktune_compare", compare},
    {"ktune_flush", flush},
    {0},
};
