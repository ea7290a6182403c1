/* The reference kernel and test data for histogramdd.cu, with which they share no code. */
#pragma once

#include "test_data.cuh"

namespace reference
{

/* The bins along one axis: those between `edges`, or if that is null, even ones. */
struct Bins {
    double low, high;
    const double *edges;
    unsigned count;
    int is_closed;

    __device__ double edge(unsigned i) const
    {
        const double even = __dadd_rn(__dmul_rn(i, (high - low) / count), low);
        return edges ? edges[i] : i == count ? high : even;
    }

    /* -1 for none. */
    __device__ long long find(double x) const
    {
        if (!(edge(0) <= x && (x < edge(count) || (is_closed && x == edge(count)))))
            return -1;
        unsigned below = 0;
        for (unsigned above = count; above - below > 1;) {
            const unsigned middle = (below + above) / 2;
            (edge(middle) <= x ? below : above) = middle;
        }
        return below;
    }
};

/* `y` and `weights` may be null. The results must be zero beforehand. */
template <typename T, typename W, typename Result>
__global__ void count_rows(Result *results, const T *x, const T *y, const W *weights,
                           long long rows, long long length, long long pitch, Bins x_bins,
                           Bins y_bins)
{
    long long run = -1; /* one atomic for each run of equal bins keeps constant data quick */
    Result amount = 0;
    FOR_EACH_INDEX (i, rows * length) {
        const long long at = i / length * pitch + i % length;
        const long long row = x_bins.find(x[at]), column = y ? y_bins.find(y[at]) : 0;
        if (row < 0 || column < 0)
            continue;
        const long long bin = (i / length * x_bins.count + row) * y_bins.count + column;
        if (bin != run && run >= 0)
            atomicAdd(results + run, amount);
        amount = (bin == run ? amount : 0) + (weights ? Result(weights[at]) : 1);
        run = bin;
    }
    if (run >= 0)
        atomicAdd(results + run, amount);
}

/*
 *   mixed      three quarters uniform, and then skewed towards the first bins
 *   constant   all in one bin
 *   awkward    on the edges and just beside them, outside the range, infinite and NaN
 */
enum class Spread { mixed, constant, awkward };

template <typename T>
__device__ T beside_an_edge(unsigned long long bits, Bins bins)
{
    const double edge = bins.edge(unsigned(bits >> 32) % (bins.count + 1));
    const int side = int(bits % 3) - 1;
    if constexpr (IS_INTEGER<T>) /* an i64 also gets the same low word, far outside the range */
        return T((long long)edge + side + (bits % 16 == 0 ? 1LL << 32 : 0));
    else if (bits % 16 == 0)
        return T(side * infinity());
    else if constexpr (sizeof(T) == 8)
        return side == 0 ? edge : nextafter(edge, side * 1e300);
    else
        return T(side == 0 ? float(edge) : nextafterf(edge, side * infinity()));
}

template <typename T, Spread SPREAD, int SEED>
__global__ void fill_samples(T *out, long long n, Bins bins)
{
    FOR_EACH_INDEX (i, n) {
        const auto bits = [&](int k) { return random_bits(i + (3 * SEED + k) * n); };
        const double share = SPREAD == Spread::constant ? 0.3
                             : 4 * i < 3 * n            ? (bits(0) >> 11) * 0x1p-53
                                                        : ((bits(0) & bits(1)) >> 11) * 0x1p-53;
        out[i] = SPREAD == Spread::awkward ? beside_an_edge<T>(bits(0), bins)
                                           : T(bins.low + share * (bins.high - bins.low));
    }
}

/*
 *   uneven      irregular, and closer together at the low end
 *   geometric   from 0, and then by a fixed ratio; each edge comes twice
 */
enum class Spacing { uneven, geometric };

/* Sorted random numbers, of which each eight from k on lie between k and k + 8. */
__device__ inline double random_place(unsigned long long i)
{
    const auto draw = [&](int k) { return (random_bits(i / 8 * 8 + k) >> 11) * 0x1p-50; };
    for (int k = 0; k < 8; k++) {
        unsigned rank = 0;
        for (int other = 0; other < 8; other++)
            rank += draw(other) < draw(k);
        if (rank == i % 8)
            return i / 8 * 8 + draw(k);
    }
    return i;
}

template <Spacing SPACING>
__global__ void fill_edges(double *edges, unsigned bins, double low, double high)
{
    FOR_EACH_INDEX (i, bins + 1) {
        const double share = random_place(i) / random_place(bins);
        edges[i] = SPACING == Spacing::uneven ? low + (high - low) * share * (1 + share) / 2
                   : i == 0                   ? 0
                                              : high * exp2(20.0 * (i | 1) / (bins | 1) - 20);
    }
}

} // namespace reference
