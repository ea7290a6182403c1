/* One vectorized load of 16 bytes, or a load of one element. */
#pragma once

/*
 * A streaming load (ld.cs) marks its cache line to be evicted first. The read-only path (ld.nc)
 * cannot be used: the compiler may move such a load ahead of the PDL wait.
 */
enum class Cache { normal, streaming };

template <int BYTES>
struct Word;

template <>
struct Word<1> {
    using Type = unsigned char;
};

template <>
struct Word<4> {
    using Type = unsigned;
};

template <>
struct Word<16> {
    using Type = uint4;
};

/* The elements that one load of BYTES brings. */
template <typename T, int BYTES>
struct Pack {
    static constexpr int SIZE = BYTES / sizeof(T);
    using Bits = typename Word<BYTES>::Type;
    Bits bits;

    template <Cache CACHE>
    __device__ void load(const T *aligned)
    {
        const Bits *const address = reinterpret_cast<const Bits *>(aligned);
        bits = CACHE == Cache::streaming ? __ldcs(address) : *address;
    }

    template <typename Sink>
    __device__ void give(Sink &sink, long long index) const
    {
        T items[SIZE];
        memcpy(items, &bits, BYTES);
        sink.take(items, index);
    }
};
