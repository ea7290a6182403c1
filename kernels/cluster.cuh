/* Thread block clusters, whose blocks can read each other's shared memory. They need Hopper. */
#pragma once

__device__ inline void synchronise_cluster()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
}

/*
 * A block's shared memory ends with the block, so it must wait for the others to read that. This
 * barrier saves the memory fence, and must follow the use of what the thread has read.
 */
__device__ inline void leave_cluster()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
#endif
}

template <typename T>
__device__ const T *in_cluster_block(const T *shared, unsigned rank)
{
#if __CUDA_ARCH__ >= 900
    asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
#endif
    return shared;
}
