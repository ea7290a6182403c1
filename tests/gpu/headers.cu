// A kernel that needs the runtime's headers, libcu++ and the stand-ins, all of the same version.
#include <climits>
#include <cuda/std/limits>
#include <cuda_fp16.h>

__global__ void clamp(__half *y)
{
    static_assert(cuda::std::numeric_limits<int>::max() == INT_MAX, "");
    *y = __hmin(*y, __float2half(1));
}
