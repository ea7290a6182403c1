#include "tuner/worker/support.h"

#include <pthread.h>

#include "base/util/hash.h"

/* The build embeds these files. */
extern const unsigned char kt_support_cu_image[];
extern const unsigned char kt_support_jobs_h_image[];
extern const unsigned char kt_element_h_image[];

enum { BLOCK = 256, BLOCKS_PER_SM = 16, LATE_BLOCKS = 4, LATE_ELEMENTS = 1 << 14 };

static const char *kernel_names[] = {"ktune_fill",       "ktune_paint_guards", "ktune_check_guards",
                                     "ktune_checksum",   "ktune_compare",      "ktune_flush",
                                     "ktune_invert_late"};

static kt_file files[] = {
    {"support_kernels.cu", (const char *)kt_support_cu_image},
    {"tuner/worker/support_jobs.h", (const char *)kt_support_jobs_h_image},
    {"base/expr/element.h", (const char *)kt_element_h_image},
};
static kt_sources sources = {.files = files, .count = KT_COUNT(files)};
static kt_program program = {.sources = &sources,
                             .kernels = {kernel_names, KT_COUNT(kernel_names)}};

static void hash_program(void)
{
    for (size_t i = 0; i < KT_COUNT(files); i++)
        sources.hash = kt_hash_string(sources.hash, files[i].text);
    kt_program_finish(&program);
}

const kt_program *kt_support_program(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hash_program);
    return &program;
}

static ktune_status find_kernels(kt_support *s, ktune_error *err)
{
    CUfunction *const functions[] = {&s->fill,    &s->paint_guards, &s->check_guards, &s->checksum,
                                     &s->compare, &s->flush,        &s->invert_late};
    CUmodule module;
    kt_code code;
    KT_TRY(kt_modules_load(&s->modules, &module, &code, kt_support_program(), err));
    for (size_t i = 0; i < KT_COUNT(functions); i++)
        KT_TRY(KT_CUDA(err, cuModuleGetFunction, functions[i], module, kernel_names[i]));
    return KTUNE_OK;
}

ktune_status kt_support_open(kt_support *out, const kt_gpu *gpu, kt_code_source source,
                             ktune_error *err)
{
    out->modules = (kt_modules){.source = source, .gpu = gpu};
    out->most_blocks = (unsigned)gpu->traits[KT_GPU_SMS] * BLOCKS_PER_SM;
    /* Twice its size, since L2 does not evict in strict order of use. */
    out->zero_bytes = 2 * (size_t)gpu->traits[KT_GPU_L2_BYTES] + KT_GUARD_BYTES;
    if (!out->stream)
        KT_TRY(KT_CUDA(err, cuStreamCreate, &out->stream, CU_STREAM_NON_BLOCKING));
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &out->zeros, out->zero_bytes));
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, out->zeros, 0, out->zero_bytes, out->stream));
    return find_kernels(out, err);
}

void kt_support_close(kt_support *support)
{
    if (support->zeros)
        kt_cuda.cuMemFree_v2(support->zeros);
    if (support->stream && support->stream != CU_STREAM_PER_THREAD)
        kt_cuda.cuStreamDestroy_v2(support->stream);
    kt_modules_free(&support->modules);
}

/* A row of blocks for each copy, with a thread for each item as far as the GPU has room. */
static ktune_status launch(const kt_support *s, CUfunction function, kt_bits items, unsigned copies,
                           void **parameters, ktune_error *err)
{
    if (items == 0 || copies == 0)
        return KTUNE_OK;
    const kt_bits wanted = (items + BLOCK - 1) / BLOCK;
    const unsigned most = (s->most_blocks + copies - 1) / copies;
    return KT_CUDA(err, cuLaunchKernel, function, wanted < most ? (unsigned)wanted : most, copies,
                   1, BLOCK, 1, 1, 0, s->stream, parameters, NULL);
}

ktune_status kt_support_fill(const kt_support *support, kt_device_array array, kt_fill_job job,
                             ktune_error *err)
{
    return launch(support, support->fill, array.count, array.copies, (void *[]){&array, &job}, err);
}

ktune_status kt_support_invert_late(const kt_support *support, kt_device_array array,
                                    ktune_error *err)
{
    /* A few blocks leave room on the GPU for the launch that follows. */
    array.count = array.count < LATE_ELEMENTS ? array.count : LATE_ELEMENTS;
    return launch(support, support->invert_late, (kt_bits)LATE_BLOCKS * BLOCK, 1,
                  (void *[]){&array}, err);
}

ktune_status kt_support_paint_guards(const kt_support *support, kt_device_array array,
                                     ktune_error *err)
{
    return launch(support, support->paint_guards, KT_GUARD_BYTES, array.copies, (void *[]){&array},
                  err);
}

ktune_status kt_support_check_guards(const kt_support *support, kt_device_array array,
                                     CUdeviceptr findings, ktune_error *err)
{
    return launch(support, support->check_guards, KT_GUARD_BYTES, array.copies,
                  (void *[]){&array, &findings}, err);
}

ktune_status kt_support_checksum(const kt_support *support, kt_device_array array,
                                 CUdeviceptr findings, ktune_error *err)
{
    const kt_bits words = (array.count * kt_type_size(array.type) + 7) / 8;
    return launch(support, support->checksum, words, array.copies, (void *[]){&array, &findings},
                  err);
}

ktune_status kt_support_compare(const kt_support *support, kt_device_array array,
                                kt_compare_job job, CUdeviceptr findings, ktune_error *err)
{
    return launch(support, support->compare, array.count, array.copies,
                  (void *[]){&array, &job, &findings}, err);
}

ktune_status kt_support_flush(const kt_support *support, ktune_error *err)
{
    CUdeviceptr zeros = support->zeros;
    kt_bits words = support->zero_bytes / sizeof(kt_bits);
    return launch(support, support->flush, words, 1, (void *[]){&zeros, &words}, err);
}

ktune_status kt_support_ordinary_kernel(const kt_support *support, ktune_error *err)
{
    CUdeviceptr zeros = support->zeros;
    kt_bits words = BLOCK;
    return launch(support, support->flush, words, 1, (void *[]){&zeros, &words}, err);
}

ktune_status kt_support_write(const kt_support *support, CUdeviceptr to, const void *from,
                              size_t bytes, ktune_error *err)
{
    if (bytes > 0)
        KT_TRY(KT_CUDA(err, cuMemcpyHtoDAsync_v2, to, from, bytes, support->stream));
    return KT_CUDA(err, cuStreamSynchronize, support->stream);
}

ktune_status kt_support_read(const kt_support *support, void *out, CUdeviceptr from, size_t bytes,
                             ktune_error *err)
{
    KT_TRY(KT_CUDA(err, cuMemcpyDtoHAsync_v2, out, from, bytes, support->stream));
    return KT_CUDA(err, cuStreamSynchronize, support->stream);
}
