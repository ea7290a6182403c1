/*
 * The tuner's own kernels: they fill buffers, check them, and flush the cache, so that no data has
 * to cross to the host. This is also valid C, which lets tests run it without a GPU.
 */
#include "tuner/worker/support_jobs.h"

#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void

/* Every thread must call this. */
KT_HOST_DEVICE void add_up(kt_bits *total, kt_bits part)
{
    for (int distance = 16; distance > 0; distance /= 2)
        part += __shfl_down_sync(0xFFFFFFFFU, part, distance);
    if (threadIdx.x % 32 == 0 && part != 0)
        atomicAdd(total, part);
}

/* Let a dependent launch start, and give it time to run. */
KT_HOST_DEVICE void linger(void)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    for (const long long end = clock64() + 300000; clock64() < end;)
        __nanosleep(1000);
#endif
}
#endif

#define FOR_EACH(i, count)                                                                         \
    for (kt_bits i = (kt_bits)blockIdx.x * blockDim.x + threadIdx.x; i < (count);                  \
         i += (kt_bits)gridDim.x * blockDim.x)

KT_HOST_DEVICE kt_bits own_copy(kt_device_array array)
{
    return array.address + blockIdx.y * array.stride;
}

KT_HOST_DEVICE kt_bits load(kt_bits address, kt_type type, kt_bits i)
{
    switch (kt_type_size(type)) {
    case 1:
        return ((const unsigned char *)address)[i];
    case 2:
        return ((const unsigned short *)address)[i];
    case 4:
        return ((const unsigned *)address)[i];
    default:
        return ((const kt_bits *)address)[i];
    }
}

KT_HOST_DEVICE void store(kt_bits address, kt_type type, kt_bits i, kt_bits bits)
{
    switch (kt_type_size(type)) {
    case 1:
        ((unsigned char *)address)[i] = (unsigned char)bits;
        break;
    case 2:
        ((unsigned short *)address)[i] = (unsigned short)bits;
        break;
    case 4:
        ((unsigned *)address)[i] = (unsigned)bits;
        break;
    default:
        ((kt_bits *)address)[i] = bits;
    }
}

/* The i-th output of SplitMix64. */
KT_HOST_DEVICE kt_bits random_bits(kt_bits seed, kt_bits i)
{
    kt_bits bits = seed + (i + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31);
}

KT_HOST_DEVICE kt_bits random_real(kt_fill_job job, kt_type type, kt_bits i)
{
    const double share = (double)(random_bits(job.seed, i) >> 11) * 0x1p-53;
    const kt_bits bits = kt_element_from_double(type, job.low + share * (job.high - job.low));
    /* Rounding to a narrow type may reach `high`, which the range leaves out. */
    return kt_element_to_double(type, bits) < job.high ? bits
                                                       : kt_element_from_double(type, job.low);
}

KT_HOST_DEVICE kt_bits pattern_at(kt_fill_job job, kt_type type, kt_bits i)
{
    switch (job.pattern) {
    case KT_PATTERN_REAL:
        return i % 2 == 0 ? job.first : 0;
    case KT_PATTERN_IOTA:
        if (type == KT_BOOLEAN)
            return i % 2;
        return kt_type_is_float(type) ? kt_element_from_double(type, (double)i) : i;
    case KT_PATTERN_RANDOM_INTS:
        return job.first +
               (job.range ? random_bits(job.seed, i) % job.range : random_bits(job.seed, i));
    case KT_PATTERN_RANDOM_FLOATS:
        return random_real(job, type, i);
    case KT_PATTERN_COPY:
        return load(job.first, type, i);
    default:
        return job.first;
    }
}

KERNEL ktune_fill(kt_device_array array, kt_fill_job job)
{
    FOR_EACH (i, array.count)
        store(own_copy(array), array.type, i, pattern_at(job, array.type, i));
}

KERNEL ktune_invert_late(kt_device_array array)
{
    linger();
    FOR_EACH (i, array.count)
        store(array.address, array.type, i, ~load(array.address, array.type, i));
}

KT_HOST_DEVICE kt_bits end_of_own_copy(kt_device_array array)
{
    return own_copy(array) + array.count * kt_type_size(array.type);
}

KERNEL ktune_paint_guards(kt_device_array array)
{
    FOR_EACH (i, KT_GUARD_BYTES) {
        store(own_copy(array) - KT_GUARD_BYTES, KT_U8, i, KT_GUARD_BYTE);
        store(end_of_own_copy(array), KT_U8, i, KT_GUARD_BYTE);
    }
}

KERNEL ktune_check_guards(kt_device_array array, kt_findings *findings)
{
    kt_bits before = 0;
    kt_bits after = 0;
    FOR_EACH (i, KT_GUARD_BYTES) {
        before += load(own_copy(array) - KT_GUARD_BYTES, KT_U8, i) != KT_GUARD_BYTE;
        after += load(end_of_own_copy(array), KT_U8, i) != KT_GUARD_BYTE;
    }
    add_up(&findings->damage_before, before);
    add_up(&findings->damage_after, after);
}

/* It reads whole words, and so perhaps a few bytes of the guard bands. */
KERNEL ktune_checksum(kt_device_array array, kt_findings *findings)
{
    const kt_bits start = own_copy(array) / 8 * 8;
    kt_bits sum = 0;
    FOR_EACH (i, (end_of_own_copy(array) - start + 7) / 8) {
        const kt_bits word = ((const kt_bits *)start)[i];
        sum += (word ^ (word >> 32)) * (2 * i + 1);
    }
    add_up(&findings->checksum, sum);
}

KT_HOST_DEVICE double magnitude(double real)
{
    return real < 0 ? -real : real;
}

/* What `rtol` multiplies. A small part of a complex number carries the large part's error. */
KT_HOST_DEVICE double scale_at(kt_compare_job job, kt_type type, double expected, kt_bits i)
{
    if (job.scale)
        return kt_element_to_double(job.scale_type,
                                    load(job.scale, job.scale_type, i / job.scale_span));
    if (!job.is_complex)
        return expected;
    const double modulus =
        hypot(expected, kt_element_to_double(type, load(job.expected, type, i ^ 1)));
    return modulus - modulus == 0 ? modulus : expected;
}

KT_HOST_DEVICE int is_close(kt_compare_job job, kt_type type, kt_bits found_bits, kt_bits i)
{
    if (!job.expected || !kt_type_is_float(type))
        return found_bits == (job.expected ? load(job.expected, type, i) : 0);
    const double found = kt_element_to_double(type, found_bits);
    const double expected = kt_element_to_double(type, load(job.expected, type, i));
    const double error = magnitude(found - expected);
    const double scale = scale_at(job, type, expected, i);
    /* NaN fails every comparison, and an infinity is close only to itself. */
    return found == expected ||
           (error - error == 0 && error <= job.atol + job.rtol * magnitude(scale));
}

KT_HOST_DEVICE int is_nan(kt_type type, kt_bits bits)
{
    const double value = kt_type_is_float(type) ? kt_element_to_double(type, bits) : 0;
    return value != value;
}

KERNEL ktune_compare(kt_device_array array, kt_compare_job job, kt_findings *findings)
{
    kt_bits mismatches = 0;
    kt_bits nans = 0;
    FOR_EACH (i, array.count) {
        const kt_bits expected = job.expected ? load(job.expected, array.type, i) : 0;
        if (expected == job.poison && job.excuses_unwritten)
            continue;
        if (job.excuses_nan && expected != job.poison && is_nan(array.type, expected))
            nans++;
        else if (!is_close(job, array.type, load(own_copy(array), array.type, i), i) &&
                 mismatches++ == 0)
            atomicMax(&findings->first_mismatch, ~(i * 256 + blockIdx.y));
    }
    add_up(&findings->mismatches, mismatches);
    add_up(&findings->excused_nans, nans);
}

/* Reading, unlike writing, leaves no dirty lines for the timed kernel to pay for. */
KERNEL ktune_flush(kt_bits *zeros, kt_bits count)
{
    kt_bits any = 0;
    FOR_EACH (i, count)
        any |= zeros[i];
    if (any != 0) /* never, but the compiler cannot know */
        zeros[0] = any;
}
