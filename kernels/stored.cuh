/*
 * A partial result in memory. It is copied word by word, since the compiler may read a member of a
 * packed struct as if that were aligned.
 */
#pragma once

#include "block_reduce.cuh"

template <typename Value>
struct alignas(Value) Stored {
    Words<Value> memory;

    __device__ static void copy(Words<Value> &to, const Words<Value> &from)
    {
#pragma unroll
        for (int i = 0; i < Words<Value>::COUNT; i++)
            to.words[i] = from.words[i];
    }

    __device__ void operator=(Value value)
    {
        copy(memory, Words<Value>(value));
    }

    __device__ operator Value() const
    {
        Words<Value> registers;
        copy(registers, memory);
        return registers.value();
    }
};
