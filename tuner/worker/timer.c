#include "tuner/worker/timer.h"

#include <math.h>

#include "base/util/clock.h"

#define LONG_CALL_US 200.0 /* from here on, launch overhead hardly shows in a plain call's time */
#define LOSER_RATIO 1.08
#define HOPELESS_RATIO 5.0
#define IDLE_S 0.25 /* after which a GPU may have lowered its clocks */
#define WARM_UP_S 0.02

ktune_status kt_stopwatch_open(kt_stopwatch *out, ktune_error *err)
{
    out->idle_since = -IDLE_S;
    KT_TRY(KT_CUDA(err, cuEventCreate, &out->start, CU_EVENT_DEFAULT));
    return KT_CUDA(err, cuEventCreate, &out->stop, CU_EVENT_DEFAULT);
}

void kt_stopwatch_close(kt_stopwatch *watch)
{
    if (watch->start)
        kt_cuda.cuEventDestroy_v2(watch->start);
    if (watch->stop)
        kt_cuda.cuEventDestroy_v2(watch->stop);
}

ktune_status kt_stopwatch_call(const kt_stopwatch *watch, const kt_stage *stage,
                               const kt_runnable *runnable, ktune_error *err)
{
    KT_TRY(KT_CUDA(err, cuEventRecord, watch->start, stage->support.stream));
    KT_TRY(kt_stage_call(stage, runnable, 0, err));
    return KT_CUDA(err, cuEventRecord, watch->stop, stage->support.stream);
}

ktune_status kt_stopwatch_read(const kt_stopwatch *watch, double *out_us, ktune_error *err)
{
    float milliseconds;
    KT_TRY(KT_CUDA(err, cuEventElapsedTime, &milliseconds, watch->start, watch->stop));
    *out_us = 1e3 * (double)milliseconds;
    return KTUNE_OK;
}

static ktune_status warm_up(const kt_stopwatch *watch, const kt_support *support, ktune_error *err)
{
    if (kt_now() - watch->idle_since < IDLE_S)
        return KTUNE_OK;
    for (const double end = kt_now() + WARM_UP_S; kt_now() < end;) {
        for (int i = 0; i < 8; i++)
            KT_TRY(kt_support_flush(support, err));
        KT_TRY(KT_CUDA(err, cuStreamSynchronize, support->stream));
    }
    return KTUNE_OK;
}

static ktune_status capture(CUgraphExec *out, const kt_stage *stage, const kt_runnable *runnable,
                            unsigned calls, ktune_error *err)
{
    CUstream stream = stage->support.stream;
    CUgraph graph = NULL;
    ktune_status status = KTUNE_OK;
    KT_TRY(KT_CUDA(err, cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    for (unsigned call = 0; call < calls && status == KTUNE_OK; call++)
        status = kt_stage_call(stage, runnable, call, err);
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

/* What precedes the timed span also keeps the GPU busy until all of that span has been queued. */
static ktune_status take_sample(const kt_stopwatch *watch, double *out_us, kt_stage *stage,
                                CUgraphExec graph, unsigned calls, ktune_error *err)
{
    CUstream stream = stage->support.stream;
    KT_TRY(kt_stage_reset(stage, calls, err));
    KT_TRY(stage->space->is_cache_warm ? KT_CUDA(err, cuGraphLaunch, graph, stream)
                                       : kt_support_flush(&stage->support, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, watch->start, stream));
    KT_TRY(KT_CUDA(err, cuGraphLaunch, graph, stream));
    KT_TRY(KT_CUDA(err, cuEventRecord, watch->stop, stream));
    KT_TRY(KT_CUDA(err, cuStreamSynchronize, stream));
    KT_TRY(kt_stopwatch_read(watch, out_us, err));
    *out_us /= calls;
    return KTUNE_OK;
}

static bool has_time_for_sample(kt_race race)
{
    return kt_now() + 2e-6 * race.plain_us * race.calls < race.deadline;
}

bool kt_race_is_needless(kt_race race)
{
    const bool is_hopeless = race.rival_us > 0 && race.plain_us > 10 * LONG_CALL_US &&
                             race.plain_us > HOPELESS_RATIO * race.rival_us;
    return is_hopeless || !has_time_for_sample(race);
}

/* It takes two slow times to lose, since one may be a disturbance. */
static bool is_lost(kt_race race, const kt_reading *reading)
{
    const bool plain_counts = race.plain_us > LONG_CALL_US;
    double fastest = plain_counts ? race.plain_us : HUGE_VAL;
    for (size_t i = 0; i < reading->sample_count; i++)
        fastest = fmin(fastest, reading->samples_us[i]);
    return race.rival_us > 0 && reading->sample_count + plain_counts >= 2 &&
           fastest > LOSER_RATIO * race.rival_us;
}

ktune_status kt_stopwatch_race(kt_stopwatch *watch, kt_stage *stage, const kt_runnable *runnable,
                               kt_race race, kt_reading *reading, ktune_error *err)
{
    CUgraphExec graph = NULL;
    ktune_status status = capture(&graph, stage, runnable, race.calls, err);
    if (status == KTUNE_OK)
        status = warm_up(watch, &stage->support, err);
    for (bool goes_on = true; goes_on && status == KTUNE_OK;) {
        double *sample = &reading->samples_us[reading->sample_count++];
        status = take_sample(watch, sample, stage, graph, race.calls, err);
        goes_on = reading->sample_count < KT_MAX_SAMPLES && !is_lost(race, reading) &&
                  has_time_for_sample(race);
    }
    if (graph)
        kt_cuda.cuGraphExecDestroy(graph);
    watch->idle_since = kt_now();
    return status;
}
