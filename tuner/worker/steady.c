#include "tuner/worker/steady.h"

#include <math.h>

#include "base/util/clock.h"

#define BATCH_US 5e3          /* longer than a read of the counter, so that the queue stays full */
#define LONGEST_PERIOD_US 1e5 /* of the counter */
#define STUCK_US 1e6          /* a counter that stands for this long is of no use */
#define LEAD_IN_US 2e5        /* for the clocks, and the sensor, to follow a change of work */

/* Just short of a multiple of the usual periods, so that few reads fall inside a window. */
#define WINDOW_US 3.75e5

/* An end of a window may be late by a batch, or by a period if that is less. */
#define WINDOW_OVER_LATENESS 50

#define IDLE_S 2.0 /* after which a GPU has cooled enough to matter */
#define LEAST_WARM_UP_US 2e6
#define MOST_WARM_UP_US 8e6
#define SETTLED_RATIO 0.01 /* between two windows in a row */

typedef struct load {
    kt_steady_meter *meter;
    kt_steady_work work;
    unsigned batch_launches;
    size_t queued; /* batches */
    size_t finished;
    double now_us; /* from the start to the end of the last finished batch */
    bool has_counter;
    unsigned long long highest_mj; /* that it has shown */
    ktune_error *err;
} load;

/* An end of a window. */
typedef struct reading {
    size_t batches;
    double time_us;
    unsigned long long energy_mj;
} reading;

static ktune_status open_meter(kt_steady_meter *meter, ktune_error *err)
{
    kt_steady_meter_free(meter);
    kt_nvml_open(&meter->nvml, meter->device);
    KT_TRY(KT_CUDA(err, cuEventCreate, &meter->start, CU_EVENT_DEFAULT));
    for (size_t i = 0; i < KT_COUNT(meter->ends); i++)
        KT_TRY(KT_CUDA(err, cuEventCreate, &meter->ends[i], CU_EVENT_DEFAULT));
    meter->is_open = true;
    return KTUNE_OK;
}

void kt_steady_meter_free(kt_steady_meter *meter)
{
    if (meter->start)
        kt_cuda.cuEventDestroy_v2(meter->start);
    for (size_t i = 0; i < KT_COUNT(meter->ends) && meter->ends[i]; i++)
        kt_cuda.cuEventDestroy_v2(meter->ends[i]);
    kt_nvml_free(&meter->nvml);
    *meter = (kt_steady_meter){.device = meter->device};
}

static CUevent end_of(const load *l, size_t batch)
{
    return l->meter->ends[batch % KT_COUNT(l->meter->ends)];
}

/* Fill the queue, and wait for its first batch. */
static ktune_status advance(load *l)
{
    float milliseconds;
    for (; l->queued <= l->finished + KT_QUEUED_BATCHES; l->queued++) {
        for (unsigned i = 0; i < l->batch_launches; i++)
            KT_TRY(l->work.launch(l->work.context, l->err));
        KT_TRY(KT_CUDA(l->err, cuEventRecord, end_of(l, l->queued), l->work.stream));
    }
    CUevent end = end_of(l, l->finished++);
    KT_TRY(KT_CUDA(l->err, cuEventSynchronize, end));
    KT_TRY(KT_CUDA(l->err, cuEventElapsedTime, &milliseconds, l->meter->start, end));
    l->now_us = 1e3 * (double)milliseconds;
    return KTUNE_OK;
}

/* 0 if the read fails or goes backwards. */
static unsigned long long read_counter(load *l)
{
    unsigned long long millijoules;
    if (!kt_nvml_read_energy(&l->meter->nvml, &millijoules) || millijoules < l->highest_mj)
        return 0;
    l->highest_mj = millijoules;
    return millijoules;
}

/* Run until `time_us`, and then until the counter moves between two good reads in a row. */
static ktune_status run_to_update(load *l, reading *out, double time_us)
{
    while (l->now_us < time_us)
        KT_TRY(advance(l));
    const double stuck_us = l->now_us + STUCK_US;
    unsigned long long energy_mj = read_counter(l);
    unsigned long long before = 0;
    l->has_counter &= l->highest_mj > 0;
    while (l->has_counter && (before == 0 || energy_mj <= before)) {
        l->has_counter = l->now_us < stuck_us;
        before = energy_mj;
        KT_TRY(advance(l));
        energy_mj = read_counter(l);
    }
    *out = (reading){l->finished, l->now_us, energy_mj};
    return KTUNE_OK;
}

/* Measure a window that starts at `*edge`, and move that to its end. */
static ktune_status take_window(load *l, kt_sustained *out, reading *edge)
{
    const reading first = *edge;
    const double batch_us = l->batch_launches * l->work.launch_us;
    const double lateness_us = l->has_counter ? fmin(batch_us, LONGEST_PERIOD_US) : 0;
    KT_TRY(run_to_update(l, edge,
                         first.time_us + fmax(WINDOW_US, WINDOW_OVER_LATENESS * lateness_us)));
    const double launches = (double)(edge->batches - first.batches) * l->batch_launches;
    const bool has_energy = l->has_counter && edge->energy_mj > first.energy_mj;
    *out = (kt_sustained){(edge->time_us - first.time_us) / launches,
                          has_energy ? 1e3 * (double)(edge->energy_mj - first.energy_mj) / launches
                                     : 0};
    return KTUNE_OK;
}

static bool agree(kt_sustained a, kt_sustained b)
{
    return fabs(a.time_us - b.time_us) <= SETTLED_RATIO * b.time_us &&
           fabs(a.energy_uj - b.energy_uj) <= SETTLED_RATIO * b.energy_uj;
}

ktune_status kt_steady_measure(kt_steady_meter *meter, kt_sustained *out, kt_steady_work work,
                               ktune_error *err)
{
    load l = {meter, work, (unsigned)ceil(BATCH_US / fmax(work.launch_us, 1)), .has_counter = true,
              .err = err};
    bool is_settled = kt_now() < meter->warm_until;
    reading edge;
    if (!meter->is_open)
        KT_TRY(open_meter(meter, err));
    KT_TRY(KT_CUDA(err, cuEventRecord, meter->start, work.stream));
    KT_TRY(run_to_update(&l, &edge, is_settled ? LEAD_IN_US : LEAST_WARM_UP_US));
    KT_TRY(take_window(&l, out, &edge));
    while (!is_settled && l.now_us < MOST_WARM_UP_US) {
        const kt_sustained before = *out;
        KT_TRY(take_window(&l, out, &edge));
        is_settled = agree(before, *out);
    }
    KT_TRY(KT_CUDA(err, cuStreamSynchronize, work.stream));
    meter->warm_until = kt_now() + IDLE_S;
    return KTUNE_OK;
}
