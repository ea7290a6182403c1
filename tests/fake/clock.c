/* Doing work against the scripted clock, and the events that read it. */
#include "tests/fake/fake.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/clock.h"
#include "tests/fake/power.h"

/* From -1 to 1, by a 64-bit linear congruential generator. */
static double next_random(void)
{
    fake_gpu.seed = fake_gpu.seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(fake_gpu.seed >> 11) * 0x1p-52 - 1;
}

static double coldness(CUcontext context)
{
    return context->clock_us < fake_gpu.warmup_us ? 2 - context->clock_us / fake_gpu.warmup_us : 1;
}

static void note_kernel(const fake_run *run)
{
    fake_probe *probe = &fake_cuda_probe;
    probe->kernels_run++;
    memcpy(probe->last_kernel, run->function->label, sizeof probe->last_kernel);
    probe->last_grid = run->grid[0];
    probe->last_block = run->block[0];
    FILE *trace = fake_gpu.trace ? fopen(fake_gpu.trace, "a") : NULL;
    if (trace) {
        fprintf(trace, "%s\n", run->function->label);
        fclose(trace);
    }
}

static void run_kernel(fake_run *run, const fake_work *work)
{
    if (!run->function->module->context) { /* a graph has outlived its module */
        run->fault = CUDA_ERROR_LAUNCH_FAILED;
        return;
    }
    run->parameters = work->parameters;
    note_kernel(run);
    run->function->kernel->run(run);
    run->function->calls++;
    run->micros += fake_gpu.kernel_us;
    if (fake_gpu.watchdog_us > 0 && run->micros + 1e6 * run->hang_seconds > fake_gpu.watchdog_us) {
        run->fault = CUDA_ERROR_LAUNCH_TIMEOUT;
        run->hang_seconds = 0;
    }
}

void fake_perform(const fake_work *items, size_t count, double overhead_us)
{
    CUcontext context = fake_context();
    const double luck = 1 + fake_gpu.noise * next_random();
    context->clock_us += overhead_us;
    for (size_t i = 0; i < count && context->fault == CUDA_SUCCESS; i++) {
        const fake_work *work = &items[i];
        fake_run run = work->run;
        if (work->kind == FAKE_KERNEL)
            run_kernel(&run, work);
        else if (work->kind == FAKE_RECORD)
            *work->event = (struct CUevent_st){.is_recorded = true, .time_us = context->clock_us};
        else
            fake_transfer(&run, work);
        if (run.is_dependent)
            run.micros += i > 0 && items[i - 1].run.is_dependent ? -fake_gpu.pdl_gain_us
                                                                 : fake_gpu.pdl_cost_us;
        context->clock_us += fake_power_run(run.micros * luck * coldness(context),
                                            run.block[0] * run.block[1] * run.block[2]) +
                             1e6 * run.hang_seconds;
        context->fault = run.fault;
        if (run.hang_seconds > 0)
            context->busy_until = fmax(context->busy_until, kt_now() + run.hang_seconds);
    }
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    *phEvent = fake_new(sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(hEvent, CUDA_ERROR_INVALID_HANDLE);
    free(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hEvent, CUDA_ERROR_INVALID_HANDLE);
    return fake_wait();
}

CUresult cuEventQuery(CUevent hEvent)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hEvent, CUDA_ERROR_INVALID_HANDLE);
    return kt_now() < fake_context()->busy_until ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

/* Like the real one, it does not report a fault. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(hStart && hEnd && hStart->is_recorded && hEnd->is_recorded,
                 CUDA_ERROR_INVALID_HANDLE);
    FAKE_REQUIRE(!fake_context() || kt_now() >= fake_context()->busy_until, CUDA_ERROR_NOT_READY);
    *pMilliseconds = (float)((hEnd->time_us - hStart->time_us) / 1000);
    return CUDA_SUCCESS;
}
