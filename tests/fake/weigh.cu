// y = gain * weight * x + offset, by way of a struct with holes in it and constant memory.
namespace scales
{

__constant__ float weights[4];

struct Job {
    signed char offset;
    const float *x;
    short gain;
    long long n;
    float *y;
    float unused;
};

template <int BLOCK>
__global__ void weigh(int weight_count, Job job)
{
    const long long i = (long long)blockIdx.x * BLOCK + threadIdx.x;
    if (i < job.n)
        job.y[i] = job.gain * weights[i % weight_count] * job.x[i] + job.offset;
}

} // namespace scales
