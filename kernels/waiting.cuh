/* The ways in which a block waits for work outside itself. */
#pragma once

/*
 * A dependent launch (Hopper and later) may start before the kernel ahead of it has ended. It must
 * read and write no value in global memory until await_predecessor() returns. In a plain launch
 * both of these do nothing.
 */
__device__ inline void admit_successor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void await_predecessor()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/*
 * Spin until another block has made `is_done()` true. Two launches that overlap on one `state`
 * buffer could wait for ever, so after some tens of seconds this faults instead.
 */
template <typename Test>
__device__ void spin_until(Test is_done)
{
#pragma unroll 1
    for (unsigned tries = 0; !is_done(); tries++)
        if (tries == 1U << 26)
            __trap();
}
