/*
 * A filter over a line of samples, written the Kernel Tuner way: each tunable is a macro.
 * `input` has taps - 1 more elements than `output`.
 */
#ifndef kernel_tuner /* for a build by hand */
#define block_size_x 256
#define tile_size 1
#define use_constant 0
#define loop_unroll_factor_taps 1
#define taps 9
#endif

__constant__ float weights[taps];

extern "C" __global__ void smooth(float *output, const float *input, const float *global_weights,
                                  int count)
{
    const int first = blockIdx.x * block_size_x * tile_size + threadIdx.x;
#pragma unroll
    for (int tile = 0; tile < tile_size; tile++) {
        const int i = first + tile * block_size_x;
        if (i >= count)
            return;
        float sum = 0;
#pragma unroll loop_unroll_factor_taps
        for (int tap = 0; tap < taps; tap++)
            sum += input[i + tap] * (use_constant ? weights[tap] : global_weights[tap]);
        output[i] = sum;
    }
}
