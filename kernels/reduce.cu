/*
 * An array reduced to one value, in three stages:
 *
 *   load     each thread reduces its share of the array               stream.cuh, operators.cuh
 *   combine  each block combines its threads' values                  block_reduce.cuh
 *   finish   one block combines the blocks' partial results           gather.cuh
 *
 * Nothing depends on the order in which blocks run, so the result is deterministic for each config.
 */
#include "gather.cuh"
#include "operators.cuh"
#include "reduce_reference.cuh"

template <typename Op>
struct Accumulator {
    typename Op::Value value = Op::identity();

    template <typename T, int SIZE>
    __device__ void take(const T (&items)[SIZE], long long index)
    {
        value = Op::accumulate(value, items, index);
    }
};

/* 1,024 threads per SM allow a thread 64 registers, so that all its loads overlap. */
template <typename Op, typename Input, Finish FINISH, int PAD,
          template <typename, int> class Gather>
__global__ void __launch_bounds__(Input::BLOCK, 1024 / Input::BLOCK)
    reduce(const typename Input::Element *elements, long long n, int prefetches,
           typename Op::Result *result, gather::Slot *scratch, gather::Slot *state)
{
    constexpr int BLOCK = Input::BLOCK;
    pdl_trigger();
    const Input input(elements, n);
    if (prefetches)
        input.prefetch();
    pdl_wait();

    Accumulator<Op> own;
    input.feed(own);
    auto value = reduce_block<Op, BLOCK, PAD, FINISH>(own.value);
    if (gridDim.x > 1) {
        Gather<Op, BLOCK> blocks(scratch, state);
        if (!blocks.publish(value))
            return;
        value = reduce_block<Op, BLOCK, PAD, FINISH>(blocks.collect());
    }
    if (threadIdx.x == 0)
        *result = Op::result(value);
}
