// Kernels whose last argument makes them wrong by a chosen amount, for the tests of tolerances.

// y = by * x where the mask is set, and else x.
__global__ void rotate(int n, double2 by, const bool *mask, const double2 *x, double2 *y,
                       double error)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    const double2 z = x[i];
    y[i] = mask[i] ? make_double2(by.x * z.x - by.y * z.y, by.x * z.y + by.y * z.x) : z;
    y[i].y += error;
}

__global__ void copy_bytes(int bytes, const unsigned char *x, unsigned char *y, int error)
{
    for (int i = threadIdx.x; i < bytes; i += blockDim.x)
        y[i] = x[i] + (i == bytes - 1 ? error : 0);
}
