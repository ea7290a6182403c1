/* A third way for gather.cuh: the blocks are one cluster, and read each other's shared memory. */
#pragma once

#include "cluster.cuh"
#include "gather.cuh"
#include "stored.cuh"

namespace gather
{

/* It makes no round trip to L2, but a cluster has few blocks. */
template <typename Op, int BLOCK>
struct cluster {
    using Value = typename Op::Value;
    Value collected = Op::identity();

    __device__ cluster(Slot *, Slot *)
    {
    }

    __device__ bool publish(Value value)
    {
        __shared__ Stored<Value> own;
        if (threadIdx.x == 0)
            own = value;
        synchronise_cluster();
        if (blockIdx.x == 0 && threadIdx.x < gridDim.x)
            collected = *in_cluster_block(&own, threadIdx.x);
        synchronise_cluster();
        return blockIdx.x == 0;
    }

    __device__ Value collect() const
    {
        return collected;
    }
};

} // namespace gather
