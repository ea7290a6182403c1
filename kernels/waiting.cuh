/* Programmatic dependent launch (PDL), and a bounded spin wait for another block. */
#pragma once

/*
 * With PDL (Hopper and later), the trigger lets the next kernel in the stream start before this one
 * has ended. That kernel must not read or write global memory until its wait returns. Without PDL
 * both do nothing.
 */
__device__ inline void pdl_trigger()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void pdl_wait()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/*
 * Spin until another block has made `is_done()` true. Two launches that overlap on one `state`
 * buffer could wait for ever, so after some tens of seconds this traps instead.
 */
template <typename Test>
__device__ void spin_until(Test is_done)
{
#pragma unroll 1
    for (unsigned tries = 0; !is_done(); tries++)
        if (tries == 1U << 26)
            __trap();
}
