/* Consecutive elements of an array in registers, for kernels that read several arrays in step. */
#pragma once

#include "pack.cuh"

template <>
struct Word<2> {
    using Type = unsigned short;
};

template <>
struct Word<8> {
    using Type = uint2;
};

/* The element of an optional array that is not there. It is never loaded. */
struct Absent {
};

template <typename T>
constexpr bool IS_ABSENT = false;
template <>
constexpr bool IS_ABSENT<Absent> = true;

/* An array that a function can return. */
template <typename T, int SIZE>
struct Items {
    T items[SIZE];
};

/* SIZE elements that lie `stride` apart, each by a load of its own. */
template <int SIZE, typename T, typename Stride>
__device__ Items<T, SIZE> load_items(const T *first, Stride stride)
{
    Items<T, SIZE> loaded = {};
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        if constexpr (!IS_ABSENT<T>)
            loaded.items[i] = first[i * stride];
    return loaded;
}

/* The elements stay packed until they are used, so that no instruction waits for the load. */
template <typename T, int SIZE>
struct Vector {
    static constexpr int LOAD_BYTES = SIZE * sizeof(T) < 16 ? SIZE * sizeof(T) : 16;
    static constexpr int LOADS = SIZE * sizeof(T) / LOAD_BYTES;
    Pack<T, LOAD_BYTES> packs[LOADS];

    __device__ static bool is_aligned(const T *address)
    {
        return IS_ABSENT<T> || reinterpret_cast<size_t>(address) % LOAD_BYTES == 0;
    }

    template <Cache CACHE = Cache::normal>
    __device__ void load(const T *aligned)
    {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            if constexpr (!IS_ABSENT<T>)
                packs[i].template load<CACHE>(aligned + i * (SIZE / LOADS));
    }

    __device__ void load_unaligned(const T *first)
    {
        const Items<T, SIZE> loaded = load_items<SIZE>(first, 1);
        memcpy(packs, &loaded, sizeof packs);
    }

    __device__ Items<T, SIZE> unpack() const
    {
        Items<T, SIZE> unpacked;
        memcpy(&unpacked, packs, sizeof packs);
        return unpacked;
    }
};
