/*
 * Two ways to bring the blocks' partial results together in one block. Each has:
 *
 *   publish(value)   stores thread 0's partial result; true throughout the block that collects
 *   collect()        there, combines a thread's share of the partial results, in a fixed order
 */
#pragma once

#include "block_reduce.cuh"
#include "waiting.cuh"

namespace gather
{

/* Room for any operator's partial result, even with a flag beside each of its words. */
struct Slot {
    unsigned long long cells[4];
};

/* An atomic counter elects the last block to finish, so none waits. That is 3 round trips to L2. */
template <typename Op, int BLOCK>
struct ticket {
    using Value = typename Op::Value;
    Value *const partials;
    unsigned *const finished_count;

    __device__ ticket(Slot *scratch, Slot *state)
        : partials(reinterpret_cast<Value *>(scratch)),
          finished_count(reinterpret_cast<unsigned *>(state))
    {
    }

    __device__ bool publish(Value value)
    {
        bool is_last = false;
        if (threadIdx.x == 0) {
            partials[blockIdx.x] = value;
            __threadfence();
            /* atomicInc wraps, which leaves the ticket at zero for the next launch. */
            is_last = atomicInc(finished_count, gridDim.x - 1) == gridDim.x - 1;
            if (is_last)
                __threadfence();
        }
        return __syncthreads_or(is_last);
    }

    __device__ Value collect() const
    {
        Value value = Op::identity();
#pragma unroll 4
        for (unsigned block = threadIdx.x; block < gridDim.x; block += BLOCK)
            value = Op::combine(value, partials[block]);
        return value;
    }
};

/*
 * Each 32-bit word is stored with a ready flag in one 64-bit store, which needs no fence: one round
 * trip to L2. Only the collector spins, so the other blocks always make progress. It is the grid's
 * last block, which waits the least.
 */
template <typename Op, int BLOCK>
struct mailbox {
    using Value = typename Op::Value;
    static constexpr int WORDS = Words<Value>::COUNT;
    static constexpr unsigned long long READY = 1ULL << 32;
    static_assert(WORDS * sizeof READY <= sizeof(Slot), "a value fits in a slot");
    /* Each round of loads costs L2's latency, so a small block's threads read several at once. */
    static constexpr int AT_ONCE = BLOCK < 256 ? 256 / BLOCK : 1;
    volatile unsigned long long *const cells;
    Value own;

    __device__ mailbox(Slot *, Slot *state) : cells(state->cells)
    {
    }

    __device__ bool publish(Value value)
    {
        own = value;
        if (!sends(blockIdx.x)) {
            __syncthreads(); /* the block is about to use its shared memory again */
            return true;
        }
        const Words<Value> partial(value);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (threadIdx.x == 0)
                cells[blockIdx.x * WORDS + i] = READY | partial.words[i];
        return false;
    }

    __device__ static bool sends(int block)
    {
        return block < int(gridDim.x) - 1;
    }

    /* Read a block's partial result, and say whether it is ready. A block with none always is. */
    __device__ bool try_load(Words<Value> &partial, int block) const
    {
        unsigned long long all = READY;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            unsigned long long cell = READY;
            if (sends(block))
                cell = cells[block * WORDS + i];
            partial.words[i] = unsigned(cell);
            all &= cell;
        }
        return all != 0;
    }

    __device__ void clear(int block) const
    {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            cells[block * WORDS + i] = 0;
    }

    /* Combine `value` with one round of this thread's partial results, which lie BLOCK apart. */
    __device__ Value receive(Value value, int first) const
    {
        Words<Value> partials[AT_ONCE];
        spin_until([&] {
            bool are_ready = true;
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                are_ready &= try_load(partials[k], first + k * BLOCK);
            return are_ready;
        });
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++)
            if (sends(first + k * BLOCK)) {
                clear(first + k * BLOCK);
                value = Op::combine(value, partials[k].value());
            }
        return value;
    }

    __device__ Value collect() const
    {
        Value value = threadIdx.x == 0 ? own : Op::identity();
#pragma unroll 1
        for (int first = threadIdx.x; sends(first); first += AT_ONCE * BLOCK)
            value = receive(value, first);
        return value;
    }
};

} // namespace gather
