/* Device memory, which is host memory, and the cache in front of it. */
#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 512, /* enough for a texture */
    LINE_BYTES = 256,
    MEMORY_BYTES_PER_US = 100000,
    L2_BYTES_PER_US = 400000,
    MOST_SOILED = 64 << 20, /* so that a huge allocation costs only the pages that are used */
};

typedef struct allocation {
    struct allocation *older;
    unsigned char *start;
    size_t size;
    uint64_t touched_at[]; /* for each line, `traffic` after its last use; 0 for never */
} allocation;

static allocation *newest;
static size_t bytes_in_use;
static uint64_t traffic; /* in lines */

static allocation *find(const void *address, size_t size)
{
    for (allocation *a = newest; a; a = a->older) {
        const size_t offset = (uintptr_t)address - (uintptr_t)a->start;
        if (offset <= a->size && size <= a->size - offset)
            return a;
    }
    return NULL;
}

bool fake_touch(fake_run *run, const void *address, size_t count, size_t element_size)
{
    const size_t size = count * element_size;
    allocation *a = find(address, size);
    if (size > 0 && (!a || (uintptr_t)address % element_size != 0))
        run->fault = a ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS;
    if (size == 0 || !a || run->fault != CUDA_SUCCESS)
        return run->fault == CUDA_SUCCESS;

    const size_t offset = (size_t)((const unsigned char *)address - a->start);
    const size_t first = offset / LINE_BYTES;
    const size_t end = (offset + size - 1) / LINE_BYTES + 1;
    size_t hits = 0;
    for (size_t line = first; line < end; line++) {
        const uint64_t last = a->touched_at[line];
        hits += last != 0 && (traffic - last) * LINE_BYTES < fake_gpu.l2_bytes;
        a->touched_at[line] = ++traffic;
    }
    const double cached = (double)hits / (double)(end - first);
    run->micros += (double)size * (cached / L2_BYTES_PER_US + (1 - cached) / MEMORY_BYTES_PER_US);
    return true;
}

void fake_transfer(fake_run *run, const fake_work *work)
{
    if (work->size == 0)
        return;
    const bool is_to_host = work->kind == FAKE_COPY && !find(work->to, work->size);
    const bool is_from_device = work->kind == FAKE_COPY && find(work->from, work->size);
    if (is_from_device && !fake_touch(run, work->from, work->size, 1))
        return;
    if (!is_to_host && !fake_touch(run, work->to, work->size, 1))
        return;
    if (work->kind == FAKE_COPY)
        memmove(work->to, work->from, work->size);
    else
        memset(work->to, work->byte, work->size);
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    *free = fake_gpu.memory_bytes - bytes_in_use;
    *total = fake_gpu.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult fake_allocate(CUdeviceptr *dptr, size_t bytesize)
{
    FAKE_REQUIRE(bytesize > 0, CUDA_ERROR_INVALID_VALUE);
    FAKE_REQUIRE(bytesize <= fake_gpu.memory_bytes - bytes_in_use, CUDA_ERROR_OUT_OF_MEMORY);
    void *start;
    FAKE_REQUIRE(posix_memalign(&start, ALIGNMENT, bytesize) == 0, CUDA_ERROR_OUT_OF_MEMORY);
    memset(start, 0xCD, bytesize < MOST_SOILED ? bytesize : MOST_SOILED);

    allocation *a = fake_new(sizeof *a + (bytesize / LINE_BYTES + 1) * sizeof(uint64_t));
    *a = (allocation){.older = newest, .start = start, .size = bytesize};
    newest = a;
    bytes_in_use += bytesize;
    fake_cuda_probe.allocations++;
    fake_cuda_probe.live_allocations++;
    *dptr = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult fake_free(CUdeviceptr dptr)
{
    allocation **link = &newest;
    while (*link && (CUdeviceptr)(*link)->start != dptr)
        link = &(*link)->older;
    allocation *a = *link;
    FAKE_REQUIRE(a, dptr == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    *link = a->older;
    bytes_in_use -= a->size;
    fake_cuda_probe.live_allocations--;
    free(a->start);
    free(a);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_check_unsafe_call());
    return fake_allocate(dptr, bytesize);
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_check_unsafe_call());
    return fake_free(dptr);
}

static CUresult check_range(CUdeviceptr address, size_t size)
{
    return size == 0 || find((const void *)address, size) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_range(dstDevice, N));
    return fake_submit(
        hStream, &(fake_work){.kind = FAKE_SET, .to = (void *)dstDevice, .size = N, .byte = uc});
}

static CUresult copy(void *to, const void *from, size_t size, CUstream stream)
{
    return fake_submit(stream,
                       &(fake_work){.kind = FAKE_COPY, .to = to, .from = from, .size = size});
}

/* From either side to either side: memory outside every allocation is the host's. */
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    if (find((const void *)dst, 1))
        FAKE_TRY(check_range(dst, ByteCount));
    if (find((const void *)src, 1))
        FAKE_TRY(check_range(src, ByteCount));
    return copy((void *)dst, (const void *)src, ByteCount, hStream);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_range(dstDevice, ByteCount));
    return copy((void *)dstDevice, srcHost, ByteCount, hStream);
}

/* A copy to pageable memory waits for the stream. */
CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_range(srcDevice, ByteCount));
    FAKE_TRY(fake_wait());
    return copy(dstHost, (const void *)srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_range(dstDevice, ByteCount));
    FAKE_TRY(check_range(srcDevice, ByteCount));
    return copy((void *)dstDevice, (const void *)srcDevice, ByteCount, hStream);
}
