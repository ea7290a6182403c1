/* A one-pass sum of floats, as plain as a kernel that people tune gets. `n` is a multiple of 4. */

template <int BLOCK, int PAD, bool HAS_WARP_TAIL>
__device__ float add_across_block(float own)
{
    __shared__ float tree[BLOCK + BLOCK / 32 * PAD];
    const auto slot = [](unsigned i) { return i + i / 32 * PAD; };
    tree[slot(threadIdx.x)] = own;
#pragma unroll
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        if (HAS_WARP_TAIL && half < 32)
            __syncwarp();
        else
            __syncthreads();
        if (threadIdx.x < half)
            tree[slot(threadIdx.x)] += tree[slot(threadIdx.x + half)];
    }
    return threadIdx.x == 0 ? tree[0] : 0;
}

template <int BLOCK, int UNROLL, int PAD, bool HAS_WARP_TAIL>
__global__ void sum(const float4 *input, int n, float *result, float *partials, unsigned *ticket)
{
    float own = 0;
#pragma unroll UNROLL
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < n / 4; i += gridDim.x * BLOCK)
        own += (input[i].x + input[i].y) + (input[i].z + input[i].w);
    own = add_across_block<BLOCK, PAD, HAS_WARP_TAIL>(own);

    bool is_last = false;
    if (threadIdx.x == 0) {
        partials[blockIdx.x] = own;
        __threadfence();
        is_last = atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1;
    }
    if (!__syncthreads_or(is_last))
        return;
    own = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += BLOCK)
        own += __ldcg(partials + block);
    own = add_across_block<BLOCK, PAD, HAS_WARP_TAIL>(own);
    if (threadIdx.x == 0)
        *result = own;
}

/* The reference, for one block. As a template it costs nothing where it is not used. */
template <typename Wide>
__global__ void plain_sum(const float *input, int n, float *result)
{
    __shared__ Wide total;
    Wide own = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        own += input[i];
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    atomicAdd(&total, own);
    __syncthreads();
    if (threadIdx.x == 0)
        *result = total;
}
