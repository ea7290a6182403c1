/* What the tuner checks sums against. It shares no code with the kernel that it checks. */
#pragma once

namespace reference
{

/* A double that carries its own rounding errors along (Knuth's two-sum): about 100 bits in all. */
struct Sum {
    double high = 0;
    double low = 0;

    __device__ void add(double term)
    {
        const double rounded = high + term;
        const double term_kept = rounded - high;
        low += (high - (rounded - term_kept)) + (term - term_kept);
        high = rounded;
    }

    /* After an infinity, `low` is NaN. */
    __device__ double value() const
    {
        return isfinite(high) ? high + low : high;
    }
};

/*
 * Thread t of the grid's `threads` gets the sum of terms t, t + threads, ..., and likewise the sum
 * of the magnitudes. Launches with fewer and fewer threads, down to one, give the totals.
 */
template <typename In, typename Out>
__global__ void fold(const In *terms, const In *magnitudes, long long n, Out *sums,
                     double *magnitude_sums)
{
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    Sum sum;
    double magnitude = 0;
    for (long long i = thread; i < n; i += gridDim.x * blockDim.x) {
        sum.add(terms[i]);
        magnitude += fabs(double(magnitudes[i]));
    }
    sums[thread] = Out(sum.value());
    magnitude_sums[thread] = magnitude;
}

/*
 * Scattered odd numbers from -63 to 63. They mostly cancel, so partial sums stay far below 2^24 and
 * are exact in any order; and as none is zero, a single dropped element changes the total.
 */
template <typename T>
__global__ void fill_summable(T *out, long long n)
{
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned long long bits = (i + 1) * 0x9E3779B97F4A7C15ULL;
        bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL;
        out[i] = T(2 * int(bits >> 58) - 63);
    }
}

} // namespace reference
