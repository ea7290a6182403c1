/*
 * A kernel for tests: y = 2 * x, in a chosen time and with a chosen fault. Pass one buffer as both
 * to work in place. One thread does it all, so that the fake driver can run this same code as C; it
 * behaves alike on a real GPU.
 */
enum Fault {
    right,
    writes_half,
    writes_nothing,
    writes_nan,
    writes_before, /* y[-1] */
    writes_after,  /* y[n] */
    changes_input,
    leaves_state,       /* and does nothing, in no time, while the state is set */
    right_once,         /* it writes nothing after its first call */
    varies,             /* y[0] is off by a rounding error on every other call */
    needs_whole_tiles,  /* it drops the last n % 256 elements */
    needs_alignment,    /* it drops the first element unless x is on a multiple of 16 bytes */
    needs_zero_scratch, /* it adds what it finds there */
    crashes,            /* it writes through a null pointer */
    traps,
    reads_after, /* x[n], to no effect */
    races,       /* only in the eyes of the fake compute-sanitizer */
    hangs,       /* for HANG_SECONDS of real time */
    kills_host,  /* the fake driver ends the process; a real GPU traps */
    does_not_compile,
    crashes_compiler, /* these two need the fake NVRTC */
    stalls_compiler,
    needs_vectors,  /* it drops the last n % 8 elements, and is like needs_alignment too */
    hangs_if_small, /* for a second, at n = 1 */
};

enum { HANG_SECONDS = 20 };

#ifdef __CUDACC__
#define ANYWHERE static __device__
#else
#define ANYWHERE static
#endif

/* `state` has one element and `scratch` has n. Either may be null. */
ANYWHERE void act(enum Fault fault, unsigned earlier_calls, long long n, float *x, float *y,
                  unsigned *state, float *scratch)
{
    if (fault == writes_nothing || (fault == right_once && earlier_calls > 0) || (state && *state))
        return;
    const long long first =
        (fault == needs_alignment || fault == needs_vectors) && (unsigned long long)x % 16 != 0;
    const long long end = fault == writes_half         ? n / 2
                          : fault == needs_whole_tiles ? n - n % 256
                          : fault == needs_vectors     ? n - n % 8
                                                       : n;
    for (long long i = first; i < end; i++) {
        y[i] = 2 * x[i] + (fault == needs_zero_scratch && scratch ? scratch[i] : 0);
        if (scratch)
            scratch[i] = y[i];
    }
    if (fault == leaves_state && state)
        *state = 1;
    if (n == 0)
        return;
    const float zero = 0;
    if (fault == writes_nan)
        y[n / 2] = zero / zero;
    if (fault == varies && earlier_calls % 2 != 0)
        y[0] *= 1 + 0x1p-23F;
    if (fault == writes_before || fault == writes_after)
        y[fault == writes_before ? -1 : n] = 0;
    if (fault == changes_input)
        x[n - 1] += 1;
    if (fault == reads_after && scratch)
        scratch[0] = x[n];
}

/* The sum of x in floats, through `lanes` running sums; with no lanes, in a double; with -1, the
 * mean. */
ANYWHERE void add(int lanes, long long n, const float *x, float *sum, float *magnitude)
{
    double exact = 0;
    double size = 0;
    float rounded = 0;
    for (long long i = 0; i < n && lanes <= 0; i++) {
        exact += x[i];
        size += x[i] < 0 ? -x[i] : x[i];
    }
    for (int lane = 0; lane < lanes; lane++) {
        float part = 0;
        for (long long i = lane * n / lanes; i < (lane + 1) * n / lanes; i++)
            part += x[i];
        rounded += part;
    }
    *sum = lanes == 0 ? (float)exact : lanes < 0 ? (float)exact / (float)n : rounded;
    if (lanes == 0)
        *magnitude = (float)size;
}

#ifdef __CUDACC__
__global__ void scripted_sum(int lanes, long long n, const float *x, float *sum, float *magnitude)
{
    add(lanes, n, x, sum, magnitude);
}

static __device__ void spin(double micros)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 1000 * micros);
}

/* TWIN only tells instances apart. The kernel has 16 bytes of static shared memory. */
template <Fault FAULT, int TWIN = 0>
__global__ void scripted(long long n, float micros, float *x, float *y, unsigned *state,
                         float *scratch)
{
    static_assert(FAULT != does_not_compile, "scripted not to compile");
    static unsigned calls;
    __shared__ volatile int ballast[4];
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z != 0)
        return;
    ballast[n % 4] = 0;
    if (FAULT == crashes)
        *(volatile float *)(unsigned long long)ballast[n % 4] = 0;
    if (FAULT == traps || FAULT == kills_host)
        __trap();
    if (!state || !*state)
        spin(FAULT == hangs_if_small && n == 1 ? 1e6
             : FAULT == hangs                  ? 1e6 * HANG_SECONDS
                                               : micros);
    act(FAULT, calls++, n, x, y, state, scratch);
}
#endif
