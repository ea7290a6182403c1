#include "bench/launch/bench.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/util/arena.h"

ktune_status make_ones(float **out, size_t count, ktune_error *err)
{
    CUdeviceptr address;
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &address, (count + 1) * sizeof(float)));
    *out = (float *)address; /* NOLINT(performance-no-int-to-ptr) */
    float *ones = malloc(count * sizeof *ones);
    KT_TRY(KT_GOT(ones, err));
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    const ktune_status status =
        KT_CUDA(err, cuMemcpyHtoDAsync_v2, address, ones, count * sizeof *ones, NULL);
    const ktune_status waited = KT_CUDA(err, cuStreamSynchronize, NULL);
    free(ones);
    return status != KTUNE_OK ? status : waited;
}

ktune_status check_sum(const float *sum, int64_t expected, CUstream stream, ktune_error *err)
{
    float found;
    KT_TRY(KT_CUDA(err, cuMemcpyDtoHAsync_v2, &found, (CUdeviceptr)sum, sizeof found, stream));
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, (CUdeviceptr)sum, 0, sizeof found, stream));
    KT_TRY(KT_CUDA(err, cuStreamSynchronize, stream));
    if (found != (float)expected)
        return kt_fail(err, KTUNE_ERROR_CUDA, "%" PRId64 " ones sum to %g", expected,
                       (double)found);
    return KTUNE_OK;
}
