// y = A x for a sparse matrix, three ways.

// Row i has the entries from starts[i] up to starts[i + 1].
struct Csr {
    int rows;
    const int *starts;
    const int *columns;
    const float *values;
};

// Every row has `width` entries, padded with zeros. Entry k of row i is at k * rows + i.
struct Ell {
    int rows;
    int width;
    const int *columns;
    const float *values;
};

// One thread per row: no thread idles on short rows, but on long ones the reads are not coalesced.
__global__ void csr_by_thread(Csr a, const float *__restrict__ x, float *__restrict__ y)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= a.rows)
        return;
    float sum = 0;
    for (int k = a.starts[row]; k < a.starts[row + 1]; k++)
        sum += a.values[k] * x[a.columns[k]];
    y[row] = sum;
}

// LANES threads of a warp per row.
template <int LANES>
__global__ void csr_by_warp(Csr a, const float *__restrict__ x, float *__restrict__ y)
{
    const int row = blockIdx.x * (blockDim.x / LANES) + threadIdx.x / LANES;
    const int lane = threadIdx.x % LANES;
    float sum = 0;
    if (row < a.rows)
        for (int k = a.starts[row] + lane; k < a.starts[row + 1]; k += LANES)
            sum += a.values[k] * x[a.columns[k]];
    // Threads past the last row take part too, since the mask names them.
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(0xFFFFFFFF, sum, distance, LANES);
    if (row < a.rows && lane == 0)
        y[row] = sum;
}

// One thread per row, with coalesced reads, at the price of reading the padding.
__global__ void ell(Ell a, const float *__restrict__ x, float *__restrict__ y)
{
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= a.rows)
        return;
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < a.width; k++) {
        const size_t at = (size_t)k * a.rows + row;
        sum += a.values[at] * x[a.columns[at]];
    }
    y[row] = sum;
}
