#include "tuner/worker/timer.h"

#include <math.h>

#include "base/util/clock.h"

#define LONG_CALL_US 200.0 /* from here on, launch overhead hardly shows in a plain call's time */
#define LOSER_RATIO 1.08
#define FAR_BEHIND_RATIO 5.0
#define IDLE_S 0.25 /* after which a GPU may have lowered its clocks */
#define WARM_UP_S 0.02
#define LEAST_OWN_SHARE 0.1 /* of a graph's time, so that noise cannot make a call's negative */

enum { ORDINARY_KERNELS = 64, ORDINARY_SAMPLES = 7 }; /* to measure an ordinary kernel's time */

ktune_status kt_timer_open(kt_timer *out, int device, ktune_error *err)
{
    out->meter.device = device;
    out->idle_since = -IDLE_S;
    KT_TRY(KT_CUDA(err, cuEventCreate, &out->start, CU_EVENT_DEFAULT));
    return KT_CUDA(err, cuEventCreate, &out->stop, CU_EVENT_DEFAULT);
}

void kt_timer_close(kt_timer *timer)
{
    if (timer->start)
        kt_cuda.cuEventDestroy_v2(timer->start);
    if (timer->stop)
        kt_cuda.cuEventDestroy_v2(timer->stop);
    kt_steady_meter_free(&timer->meter);
}

ktune_status kt_timer_call(const kt_timer *timer, const kt_buffers *buffers,
                           const kt_runnable *runnable, ktune_error *err)
{
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->start, buffers->support.stream));
    KT_TRY(kt_buffers_call(buffers, runnable, 0, err));
    return KT_CUDA(err, cuEventRecord, timer->stop, buffers->support.stream);
}

ktune_status kt_timer_read(const kt_timer *timer, double *out_us, ktune_error *err)
{
    float milliseconds;
    KT_TRY(KT_CUDA(err, cuEventElapsedTime, &milliseconds, timer->start, timer->stop));
    *out_us = 1e3 * (double)milliseconds;
    return KTUNE_OK;
}

static ktune_status warm_up(const kt_timer *timer, const kt_support *support, ktune_error *err)
{
    if (kt_now() - timer->idle_since < IDLE_S)
        return KTUNE_OK;
    for (const double end = kt_now() + WARM_UP_S; kt_now() < end;) {
        for (int i = 0; i < 8; i++)
            KT_TRY(kt_support_flush(support, err));
        KT_TRY(KT_CUDA(err, cuStreamSynchronize, support->stream));
    }
    return KTUNE_OK;
}

/* A timed graph. */
typedef struct graph {
    const kt_runnable *runnable; /* NULL for a graph of the ordinary kernels alone */
    unsigned calls;
    kt_call_pattern pattern;
    CUgraphExec exec; /* NULL if the calls are queued one by one instead */
} graph;

static void graph_free(graph *g)
{
    if (g->exec)
        kt_cuda.cuGraphExecDestroy(g->exec);
}

/* The ordinary kernels among the first `calls`. */
static unsigned count_ordinary(const graph *g, unsigned calls)
{
    return g->pattern == KT_AFTER_KERNEL    ? calls
           : g->pattern == KT_BOTH_PATTERNS ? (calls + 1) / 2
                                            : 0;
}

static ktune_status queue_calls(const graph *g, const kt_buffers *buffers, ktune_error *err)
{
    for (unsigned call = 0; call < g->calls; call++) {
        if (count_ordinary(g, call + 1) > count_ordinary(g, call))
            KT_TRY(kt_support_ordinary_kernel(&buffers->support, err));
        if (g->runnable)
            KT_TRY(kt_buffers_call(buffers, g->runnable, call, err));
    }
    return KTUNE_OK;
}

static ktune_status capture(graph *g, const kt_buffers *buffers, ktune_error *err)
{
    CUstream stream = buffers->support.stream;
    CUgraph captured = NULL;
    KT_TRY(KT_CUDA(err, cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    ktune_status status = queue_calls(g, buffers, err);
    const CUresult ended = kt_cuda.cuStreamEndCapture(stream, &captured);
    if (status == KTUNE_OK)
        status = kt_driver_check(ended, "cuStreamEndCapture", err);
    if (status == KTUNE_OK)
        status = KT_CUDA(err, cuGraphInstantiateWithFlags, &g->exec, captured, 0);
    if (status == KTUNE_OK)
        status = KT_CUDA(err, cuGraphUpload, g->exec, stream);
    if (captured)
        kt_cuda.cuGraphDestroy(captured);
    return status;
}

ktune_status kt_timer_call_as_graph(const kt_timer *timer, kt_buffers *buffers,
                                    const kt_runnable *runnable, ktune_error *err)
{
    KT_SCOPED(graph) g = {runnable, 1, .pattern = KT_BACK_TO_BACK};
    KT_TRY(capture(&g, buffers, err));
    /* Work that the capture missed ran at once, and must not pass for the graph's. */
    KT_TRY(kt_driver_check(kt_cuda.cuCtxSynchronize(), "cuCtxSynchronize", err));
    KT_TRY(kt_buffers_reset(buffers, 1, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->start, buffers->support.stream));
    KT_TRY(KT_CUDA(err, cuGraphLaunch, g.exec, buffers->support.stream));
    return KT_CUDA(err, cuEventRecord, timer->stop, buffers->support.stream);
}

static ktune_status launch(const graph *g, const kt_buffers *buffers, ktune_error *err)
{
    return g->exec ? KT_CUDA(err, cuGraphLaunch, g->exec, buffers->support.stream)
                   : queue_calls(g, buffers, err);
}

/* What precedes the timed work also keeps the GPU busy until all of that work has been queued. */
static ktune_status time_graph(const kt_timer *timer, double *out_us, const kt_buffers *buffers,
                               const graph *g, ktune_error *err)
{
    CUstream stream = buffers->support.stream;
    KT_TRY(buffers->space->is_cache_warm ? launch(g, buffers, err)
                                         : kt_support_flush(&buffers->support, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->start, stream));
    KT_TRY(launch(g, buffers, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->stop, stream));
    KT_TRY(KT_CUDA(err, cuStreamSynchronize, stream));
    return kt_timer_read(timer, out_us, err);
}

static ktune_status time_ordinary_kernels(const kt_timer *timer, double *out_us,
                                          const kt_buffers *buffers, unsigned count,
                                          ktune_error *err)
{
    KT_SCOPED(graph) g = {.calls = count, .pattern = KT_AFTER_KERNEL};
    double samples_us[ORDINARY_SAMPLES];
    kt_result result;
    KT_TRY(capture(&g, buffers, err));
    for (size_t i = 0; i < ORDINARY_SAMPLES; i++)
        KT_TRY(time_graph(timer, &samples_us[i], buffers, &g, err));
    kt_result_summarise(&result, samples_us, ORDINARY_SAMPLES);
    *out_us = result.time_us;
    return KTUNE_OK;
}

/* The difference between two graphs leaves out what starting any graph costs. */
static ktune_status calibrate(kt_timer *timer, const kt_buffers *buffers, ktune_error *err)
{
    double one_us;
    double many_us;
    KT_TRY(time_ordinary_kernels(timer, &one_us, buffers, 1, err));
    KT_TRY(time_ordinary_kernels(timer, &many_us, buffers, 1 + ORDINARY_KERNELS, err));
    timer->ordinary_us = (many_us - one_us) / ORDINARY_KERNELS;
    return KTUNE_OK;
}

/* The time of one call, without the graph's ordinary kernels. */
static double call_us(const kt_timer *timer, const graph *g, double graph_us)
{
    const double own_us = graph_us - count_ordinary(g, g->calls) * timer->ordinary_us;
    return fmax(own_us, LEAST_OWN_SHARE * graph_us) / g->calls;
}

static ktune_status take_sample(const kt_timer *timer, double *out_us, kt_buffers *buffers,
                                const graph *g, ktune_error *err)
{
    double graph_us;
    KT_TRY(kt_buffers_reset(buffers, g->calls, err));
    KT_TRY(time_graph(timer, &graph_us, buffers, g, err));
    *out_us = call_us(timer, g, graph_us);
    return KTUNE_OK;
}

typedef struct bound_graph {
    const graph *graph;
    const kt_buffers *buffers;
} bound_graph;

static ktune_status launch_bound(const void *context, ktune_error *err)
{
    const bound_graph *bound = context;
    return launch(bound->graph, bound->buffers, err);
}

/* A call is charged the graph's mean power for its own time. */
static ktune_status take_sustained_sample(kt_timer *timer, kt_measurement *measurement,
                                          kt_buffers *buffers, const graph *g, ktune_error *err)
{
    kt_steady_work work = {launch_bound, &(bound_graph){g, buffers},
                           .stream = buffers->support.stream};
    kt_sustained whole;
    KT_TRY(kt_buffers_reset(buffers, g->calls, err));
    KT_TRY(time_graph(timer, &work.launch_us, buffers, g, err));
    KT_TRY(kt_steady_measure(&timer->meter, &whole, work, err));
    const double time_us = call_us(timer, g, whole.time_us);
    measurement->result.sustained =
        (kt_sustained){time_us, whole.energy_uj * time_us / whole.time_us};
    measurement->samples_us[measurement->sample_count++] = time_us;
    return KTUNE_OK;
}

static bool has_time_for_sample(kt_timing_job timing)
{
    return kt_now() + 2e-6 * timing.plain_us * timing.calls < timing.deadline;
}

bool kt_timing_is_needless(kt_timing_job timing)
{
    const bool is_far_behind = timing.best_us > 0 && timing.plain_us > 10 * LONG_CALL_US &&
                               timing.plain_us > FAR_BEHIND_RATIO * timing.best_us;
    return is_far_behind || !has_time_for_sample(timing);
}

/* It takes two slow times to lose, since one may be a disturbance. */
static bool has_lost(kt_timing_job timing, const kt_measurement *measurement)
{
    const bool plain_counts = timing.plain_us > LONG_CALL_US;
    double fastest = plain_counts ? timing.plain_us : HUGE_VAL;
    for (size_t i = 0; i < measurement->sample_count; i++)
        fastest = fmin(fastest, measurement->samples_us[i]);
    return timing.best_us > 0 && measurement->sample_count + plain_counts >= 2 &&
           fastest > LOSER_RATIO * timing.best_us;
}

ktune_status kt_timer_sample(kt_timer *timer, kt_buffers *buffers, const kt_runnable *runnable,
                             kt_timing_job timing, kt_measurement *measurement, ktune_error *err)
{
    KT_SCOPED(graph) g = {runnable, timing.calls, .pattern = buffers->space->call_pattern};
    const ktune_status captured = timing.avoids_graph ? KTUNE_OK : capture(&g, buffers, err);
    /* Host code may allocate, and so fail in a capture, only for copies that it has not seen. */
    if (captured != KTUNE_ERROR_CUDA || !kt_runnable_calls_host(runnable))
        KT_TRY(captured);
    measurement->is_event_timed = !g.exec;
    KT_TRY(warm_up(timer, &buffers->support, err));
    if (g.pattern != KT_BACK_TO_BACK && timer->ordinary_us <= 0)
        KT_TRY(calibrate(timer, buffers, err));
    if (timing.is_sustained)
        return take_sustained_sample(timer, measurement, buffers, &g, err);
    do {
        double *sample = &measurement->samples_us[measurement->sample_count++];
        KT_TRY(take_sample(timer, sample, buffers, &g, err));
    } while (measurement->sample_count < KT_MAX_SAMPLES && !has_lost(timing, measurement) &&
             has_time_for_sample(timing));
    timer->idle_since = kt_now();
    return KTUNE_OK;
}
