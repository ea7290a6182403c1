#include "tuner/worker/timer.h"

#include <math.h>

#include "base/util/clock.h"

#define LONG_CALL_US 200.0 /* from here on, launch overhead hardly shows in a plain call's time */
#define LOSER_RATIO 1.08
#define FAR_BEHIND_RATIO 5.0
#define IDLE_S 0.25 /* after which a GPU may have lowered its clocks */
#define WARM_UP_S 0.02

ktune_status kt_timer_open(kt_timer *out, ktune_error *err)
{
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

static ktune_status capture(CUgraphExec *out, const kt_buffers *buffers,
                            const kt_runnable *runnable, unsigned calls, ktune_error *err)
{
    CUstream stream = buffers->support.stream;
    CUgraph graph = NULL;
    ktune_status status = KTUNE_OK;
    KT_TRY(KT_CUDA(err, cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    for (unsigned call = 0; call < calls && status == KTUNE_OK; call++)
        status = kt_buffers_call(buffers, runnable, call, err);
    const CUresult ended = kt_cuda.cuStreamEndCapture(stream, &graph);
    if (status == KTUNE_OK)
        status = kt_driver_check(ended, "cuStreamEndCapture", err);
    if (status == KTUNE_OK)
        status = KT_CUDA(err, cuGraphInstantiateWithFlags, out, graph, 0);
    if (status == KTUNE_OK)
        status = KT_CUDA(err, cuGraphUpload, *out, stream);
    if (graph)
        kt_cuda.cuGraphDestroy(graph);
    return status;
}

/* What precedes the timed work also keeps the GPU busy until all of that work has been queued. */
static ktune_status take_sample(const kt_timer *timer, double *out_us, kt_buffers *buffers,
                                CUgraphExec graph, unsigned calls, ktune_error *err)
{
    CUstream stream = buffers->support.stream;
    KT_TRY(kt_buffers_reset(buffers, calls, err));
    KT_TRY(buffers->space->is_cache_warm ? KT_CUDA(err, cuGraphLaunch, graph, stream)
                                         : kt_support_flush(&buffers->support, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->start, stream));
    KT_TRY(KT_CUDA(err, cuGraphLaunch, graph, stream));
    KT_TRY(KT_CUDA(err, cuEventRecord, timer->stop, stream));
    KT_TRY(KT_CUDA(err, cuStreamSynchronize, stream));
    KT_TRY(kt_timer_read(timer, out_us, err));
    *out_us /= calls;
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
    CUgraphExec graph = NULL;
    ktune_status status = capture(&graph, buffers, runnable, timing.calls, err);
    if (status == KTUNE_OK)
        status = warm_up(timer, &buffers->support, err);
    for (bool goes_on = true; goes_on && status == KTUNE_OK;) {
        double *sample = &measurement->samples_us[measurement->sample_count++];
        status = take_sample(timer, sample, buffers, graph, timing.calls, err);
        goes_on = measurement->sample_count < KT_MAX_SAMPLES && !has_lost(timing, measurement) &&
                  has_time_for_sample(timing);
    }
    if (graph)
        kt_cuda.cuGraphExecDestroy(graph);
    timer->idle_since = kt_now();
    return status;
}
