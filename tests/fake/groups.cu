/*
 * y = 2 * x, by blocks that depend on each other. Each kernel writes nothing unless it was launched
 * with its attribute. Blocks have 64 threads.
 */
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

/* Each block doubles the tile that the next one of its cluster has loaded into shared memory. */
extern "C" __global__ void by_cluster(long long n, const float *x, float *y, unsigned size)
{
    __shared__ float tile[64];
    const cg::cluster_group cluster = cg::this_cluster();
    if (cluster.num_blocks() != size)
        return;
    const unsigned next = (cluster.block_rank() + 1) % size;
    const long long own = 64LL * blockIdx.x + threadIdx.x;
    const long long other = own + 64LL * ((int)next - (int)cluster.block_rank());
    tile[threadIdx.x] = own < n ? x[own] : 0;
    cluster.sync();
    if (other < n)
        y[other] = 2 * cluster.map_shared_rank(tile, next)[threadIdx.x];
    cluster.sync(); /* no block may exit while its shared memory is being read */
}

/* The second pass runs backwards, and so reads what other blocks wrote in the first. */
extern "C" __global__ void by_grid(long long n, const float *x, float *y, float *copy)
{
    const cg::grid_group grid = cg::this_grid();
    if (!grid.is_valid())
        return;
    for (long long i = grid.thread_rank(); i < n; i += grid.size())
        copy[i] = x[i];
    grid.sync();
    for (long long i = n - 1 - (long long)grid.thread_rank(); i >= 0; i -= grid.size())
        y[i] = 2 * copy[i];
}
