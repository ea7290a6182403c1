/* A third way for gather.cuh: the blocks are one cluster, and read each other's shared memory. */
#pragma once

#include "gather.cuh"

namespace gather
{

#if __CUDA_ARCH__ >= 900
/* It makes no round trip to L2, but a cluster has few blocks. */
template <typename Op, int BLOCK>
struct cluster {
    using Value = typename Op::Value;
    Value collected = Op::identity();

    __device__ cluster(Slot *, Slot *)
    {
    }

    __device__ static void synchronise()
    {
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    }

    __device__ static const Value *in_block(const Value *shared, unsigned rank)
    {
        asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
        return shared;
    }

    __device__ bool publish(Value value)
    {
        __shared__ Value own;
        if (threadIdx.x == 0)
            own = value;
        synchronise();
        if (blockIdx.x == 0 && threadIdx.x < gridDim.x)
            collected = *in_block(&own, threadIdx.x);
        synchronise(); /* a block's shared memory ends with the block */
        return blockIdx.x == 0;
    }

    __device__ Value collect() const
    {
        return collected;
    }
};
#endif

} // namespace gather
