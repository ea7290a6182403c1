// A 3 x 3 Gaussian blur, with the weights 1 2 1 along each axis. Pixels outside the image are those
// of the nearest edge. Each thread computes ROWS pixels of one column.

// At a pixel's corner, a linear filter gives the mean of the four pixels around it. The mean of
// the four corners is the blur. The texture unit also clamps the coordinates.
template <int ROWS>
__global__ void blur_by_texture(int height, int width, cudaTextureObject_t image, float *out)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    const auto corners = [=](int y) {
        return tex2D<float>(image, x, y) + tex2D<float>(image, x + 1, y);
    };
    float above = corners(top);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const float below = corners(top + i + 1);
        if (x < width && top + i < height)
            out[(size_t)(top + i) * width + x] = (above + below) / 4;
        above = below;
    }
}

template <int ROWS>
__global__ void blur_by_loads(int height, int width, const float *__restrict__ image, float *out)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    if (x >= width)
        return;
    const auto across = [=](int y) {
        const float *row = image + (size_t)min(max(y, 0), height - 1) * width;
        return row[max(x - 1, 0)] + 2 * row[x] + row[min(x + 1, width - 1)];
    };
    float above = across(top - 1), here = across(top);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const float below = across(top + i + 1);
        if (top + i < height)
            out[(size_t)(top + i) * width + x] = (above + 2 * here + below) / 16;
        above = here;
        here = below;
    }
}
