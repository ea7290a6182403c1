#include "tuner/worker/executor.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/clock.h"
#include "base/util/hash.h"
#include "gpu/device.h"
#include "tuner/worker/host_reference.h"
#include "tuner/worker/probes.h"
#include "tuner/worker/timer.h"
#include "tuner/worker/verify.h"

/* How far a graph's calls may go: in number, in the data of all their copies, and in time. */
static const struct {
    double calls;
    double bytes;
    double microseconds;
} graph_limits[] = {
    [KT_EFFORT_CHECK] = {1, 0, 0},
    [KT_EFFORT_SCREEN] = {24, 0x1p28, 400},
    [KT_EFFORT_PRECISE] = {64, 0x1p31, 4000},
    [KT_EFFORT_REPEAT] = {1, 0, 0},
    [KT_EFFORT_BARE] = {1, 0, 0},
    [KT_EFFORT_ALONE] = {1, 0, 0},
};

struct kt_bench {
    kt_gpu gpu;
    kt_stage stage;
    kt_stopwatch watch;
    uint64_t expected_signature; /* of the scene that the expected outputs belong to */
    kt_runnable runnable;        /* of the job at hand */
};

static ktune_status open_parts(kt_bench *bench, const kt_space *space, int device,
                               kt_code_source source, ktune_error *err)
{
    KT_TRY(kt_device_describe(&bench->gpu, device, err));
    KT_TRY(kt_device_activate(device, err));
    KT_TRY(kt_stopwatch_open(&bench->watch, err));
    return kt_stage_open(&bench->stage, space, &bench->gpu, source, err);
}

ktune_status kt_bench_open(kt_bench **out, const kt_space *space, int device, kt_code_source source,
                           ktune_error *err)
{
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    const ktune_status status = open_parts(*out, space, device, source, err);
    if (status != KTUNE_OK) {
        kt_bench_close(*out);
        *out = NULL;
    }
    return status;
}

void kt_bench_close(kt_bench *bench)
{
    if (!bench)
        return;
    kt_stopwatch_close(&bench->watch);
    kt_stage_close(&bench->stage);
    free(bench);
}

static void take_driver_failure(kt_bench *bench, kt_reading *reading, const ktune_error *cause)
{
    /* A kernel's fault is sticky: every later call reports it. A refused launch is not. */
    const CUresult fault = kt_cuda.cuStreamSynchronize(bench->stage.support.stream);
    reading->is_context_lost = fault != CUDA_SUCCESS;
    if (fault == CUDA_ERROR_LAUNCH_TIMEOUT)
        kt_reading_fail(reading, KT_OUTCOME_TIMED_OUT,
                        "the display's watchdog ended it (" KT_WATCHDOG_ERROR ")");
    else
        kt_reading_fail(reading,
                        reading->is_context_lost ? KT_OUTCOME_CRASHED : KT_OUTCOME_LAUNCH_FAILED,
                        "%s", cause->message);
}

/* Turn a driver's failure into the reading's; and after any damage, trust no buffer. */
static ktune_status settle(kt_bench *bench, ktune_status status, kt_reading *reading,
                           const ktune_error *cause, ktune_error *err)
{
    if (status == KTUNE_ERROR_CUDA) {
        take_driver_failure(bench, reading, cause);
    } else if (status == KTUNE_ERROR_NO_MEMORY) {
        kt_reading_fail(reading, KT_OUTCOME_NO_MEMORY, "%s", cause->message);
        kt_stage_release(&bench->stage);
    } else if (status != KTUNE_OK) {
        return kt_fail(err, status, "%s", cause->message);
    }
    const kt_outcome outcome = reading->outcome;
    if (outcome == KT_OUTCOME_OUT_OF_BOUNDS || outcome == KT_OUTCOME_CHANGED_INPUT ||
        outcome == KT_OUTCOME_NO_MEMORY) {
        kt_stage_forget(&bench->stage);
        bench->expected_signature = 0;
    }
    return KTUNE_OK;
}

static uint64_t scene_signature(kt_stage *stage, const kt_job *job)
{
    const char *problem = kt_problem_key(&job->point, stage->space, &stage->arena);
    return problem ? kt_hash_string(job->scene.test_case + 1, problem) : 0;
}

static ktune_status check_reference_takes(const kt_space *space, const kt_recipe *reference,
                                          const kt_arg *arg, ktune_error *err)
{
    if (reference->operands[arg - space->args].arg)
        return KTUNE_OK;
    return kt_fail_at(err, arg->place, "no step of the reference takes '%s'", arg->name);
}

static ktune_status keep_expected(kt_stage *stage, const kt_recipe *reference, ktune_error *err)
{
    const kt_space *space = stage->space;
    for (size_t i = 0; i < space->arg_count; i++) {
        const kt_arg *arg = &space->args[i];
        const kt_arg *scale = arg->tolerance.scale;
        if (!stage->buffers[i].is_in_play || !kt_arg_is_output(arg))
            continue;
        if (space->reference.count > 0 && arg->role == KT_ROLE_OUT)
            KT_TRY(check_reference_takes(space, reference, arg, err));
        KT_TRY(kt_stage_keep_as_expected(stage, &stage->buffers[i], err));
        if (scale) {
            KT_TRY(check_reference_takes(space, reference, scale, err));
            KT_TRY(kt_stage_keep_as_expected(stage, &stage->buffers[scale - space->args], err));
        }
    }
    return KTUNE_OK;
}

static ktune_status run_reference(kt_stage *stage, const kt_job *job, kt_reading *reading,
                                  ktune_error *err)
{
    const kt_space *space = stage->space;
    kt_runnable reference;
    if (space->oracle == KT_ORACLE_FILES || space->oracle == KT_ORACLE_COMMAND)
        return kt_host_oracle_ask(stage, &job->baseline, err);
    KT_TRY(kt_stage_prepare(stage, &reference,
                            space->reference.count > 0 ? &space->reference : &space->launch,
                            &job->baseline, err));
    KT_TRY(kt_stage_set(stage, &reference.recipe, &job->baseline, err));
    KT_TRY(kt_stage_reset(stage, 1, err));
    KT_TRY(kt_stage_call(stage, &reference, 0, err));
    KT_TRY(kt_check_buffers(stage, (kt_check){.copies = 1}, reading, err));
    return keep_expected(stage, &reference.recipe, err);
}

/* Without expected outputs no config can be judged, so a failure here is never a config's. */
static ktune_status find_expected(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                  ktune_error *err)
{
    const uint64_t signature = scene_signature(&bench->stage, job);
    const kt_space *space = bench->stage.space;
    ktune_error cause;
    if (signature != 0 && signature == bench->expected_signature)
        return KTUNE_OK;
    bench->expected_signature = 0;
    const ktune_status status = run_reference(&bench->stage, job, reading, &cause);
    if (settle(bench, status, reading, &cause, err) == KTUNE_ERROR_INVALID)
        return KTUNE_ERROR_INVALID;
    if (reading->outcome == KT_OUTCOME_NO_MEMORY)
        return KTUNE_OK;
    if (status == KTUNE_OK && reading->outcome == KT_OUTCOME_OK) {
        bench->expected_signature = signature;
        return KTUNE_OK;
    }
    return kt_fail(err, status != KTUNE_OK ? status : KTUNE_ERROR_CUDA, "%s failed at %s: %s",
                   space->oracle != KT_ORACLE_DEFAULT
                       ? "the reference, or a fill,"
                       : "the default config, which gives the expected outputs,",
                   kt_problem_label(&job->point, space, &bench->stage.arena),
                   reading->outcome != KT_OUTCOME_OK ? reading->detail : cause.message);
}

static unsigned whole_calls(double calls, kt_effort effort)
{
    return (unsigned)fmax(1, fmin(calls, graph_limits[effort].calls));
}

static unsigned choose_copies(const kt_bench *bench, kt_effort effort)
{
    const double room =
        fmin(graph_limits[effort].bytes, (double)bench->gpu.traits[KT_GPU_MEMORY_BYTES] / 8);
    return bench->stage.space->is_cache_warm
               ? 1
               : whole_calls(room / (1 + kt_callers_bytes(&bench->runnable.recipe)), effort);
}

static void note_resources(kt_reading *reading, const kt_runnable *runnable)
{
    for (size_t i = 0; i < runnable->recipe.launch_count; i++) {
        const kt_launch *launch = &runnable->recipe.launches[i];
        if (launch->is_skipped || launch->step.is_zero)
            continue;
        const kt_kernel *kernel = &runnable->kernels[launch->kernel];
        const int shared_bytes = kernel->static_shared_bytes + (int)launch->shared_bytes;
        if (kernel->registers > reading->registers)
            reading->registers = kernel->registers;
        if (shared_bytes > reading->shared_bytes)
            reading->shared_bytes = shared_bytes;
    }
}

static ktune_status set_buffers(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                ktune_error *err)
{
    ktune_error cause;
    /* Under the sanitizer, the reference's faults would count as the config's. */
    if (job->effort != KT_EFFORT_BARE && job->effort != KT_EFFORT_ALONE)
        KT_TRY(find_expected(bench, job, reading, err));
    if (reading->outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    return settle(bench, kt_stage_set(&bench->stage, &bench->runnable.recipe, &job->point, &cause),
                  reading, &cause, err);
}

/* Other programs may hold much of the GPU's memory, so take fewer copies until they fit. */
static ktune_status fit_buffers(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                ktune_error *err)
{
    kt_stage *stage = &bench->stage;
    stage->copies = choose_copies(bench, job->effort);
    /* The first shortage frees what earlier problems left, which may be all that it takes. */
    for (bool is_first = true;; is_first = false) {
        *reading = (kt_reading){0};
        KT_TRY(set_buffers(bench, job, reading, err));
        if (reading->outcome != KT_OUTCOME_NO_MEMORY)
            return KTUNE_OK;
        if (!is_first && stage->copies == 1)
            break;
        stage->copies = (stage->copies + 1) / 2;
    }
    kt_reading_fail(reading, KT_OUTCOME_NO_MEMORY,
                    "it needs %.0f bytes, and the GPU has no room for them",
                    kt_bytes_needed(&bench->runnable.recipe));
    return KTUNE_OK;
}

ktune_status kt_bench_set_up(kt_bench *bench, const kt_job *job, kt_reading *reading,
                             ktune_error *err)
{
    kt_stage *stage = &bench->stage;
    ktune_error cause;
    *reading = (kt_reading){0};
    kt_arena_free(&stage->arena);
    kt_modules_trim(&stage->modules);
    stage->scene = job->scene;
    const ktune_status status =
        kt_stage_prepare(stage, &bench->runnable, &stage->space->launch, &job->point, &cause);
    if (status == KTUNE_ERROR_COMPILE) {
        kt_reading_fail(reading, KT_OUTCOME_COMPILE_FAILED, "%s", cause.message);
        return KTUNE_OK;
    }
    KT_TRY(settle(bench, status, reading, &cause, err));
    if (reading->outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    KT_TRY(fit_buffers(bench, job, reading, err));
    note_resources(reading, &bench->runnable);
    return KTUNE_OK;
}

static ktune_status check_outputs(kt_bench *bench, const kt_job *job, unsigned copies,
                                  kt_reading *reading, ktune_error *err)
{
    const kt_check check = {.copies = copies, .compares_outputs = true, .point = &job->point};
    return kt_check_buffers(&bench->stage, check, reading, err);
}

static ktune_status call_and_check(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                   ktune_error *err)
{
    KT_TRY(kt_stage_reset(&bench->stage, 1, err));
    KT_TRY(kt_stopwatch_call(&bench->watch, &bench->stage, &bench->runnable, err));
    return check_outputs(bench, job, 1, reading, err);
}

/* A tuner selects for whatever is fast, bugs included, so the timed calls are checked too. */
static ktune_status check_again(kt_bench *bench, const kt_job *job, unsigned calls,
                                kt_reading *reading, ktune_error *err)
{
    if (!bench->stage.space->is_cache_warm)
        return check_outputs(bench, job, calls, reading, err);
    /* Warm calls all work on one copy, so an `inout` has had many calls' worth of changes. */
    KT_TRY(kt_check_buffers(&bench->stage, (kt_check){.copies = 1}, reading, err));
    return reading->outcome == KT_OUTCOME_OK ? call_and_check(bench, job, reading, err) : KTUNE_OK;
}

/* A short plain call's time is mostly launch overhead, and says nothing. */
static unsigned choose_calls(const kt_bench *bench, const kt_job *job, double plain_us)
{
    const double span_us = graph_limits[job->effort].microseconds;
    const unsigned calls = whole_calls(plain_us > 50 ? span_us / plain_us : HUGE_VAL, job->effort);
    return bench->stage.space->is_cache_warm || calls < bench->stage.copies ? calls
                                                                            : bench->stage.copies;
}

static ktune_status verify_and_time(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                    ktune_error *err)
{
    kt_race race = {.rival_us = job->rival_us, .deadline = kt_now() + job->limit_s / 2};
    KT_TRY(call_and_check(bench, job, reading, err));
    if (reading->outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    KT_TRY(kt_stopwatch_read(&bench->watch, &race.plain_us, err));
    race.calls = choose_calls(bench, job, race.plain_us);
    if (kt_race_is_needless(race)) {
        reading->samples_us[reading->sample_count++] = race.plain_us;
        return KTUNE_OK;
    }
    KT_TRY(kt_stopwatch_race(&bench->watch, &bench->stage, &bench->runnable, race, reading, err));
    KT_TRY(check_again(bench, job, race.calls, reading, err));
    if (reading->outcome != KT_OUTCOME_OK) {
        const kt_reading later = *reading;
        kt_reading_fail(reading, later.outcome, "right at first, but when called again: %s",
                        later.detail);
    }
    return KTUNE_OK;
}

/* Beyond faults and damage, this finds outputs that are NaN or were never written. */
static ktune_status check_alone(kt_bench *bench, const kt_job *job, kt_reading *reading,
                                ktune_error *err)
{
    bench->expected_signature = 0;
    KT_TRY(run_reference(&bench->stage, job, reading, err));
    return reading->outcome == KT_OUTCOME_OK ? check_outputs(bench, job, 1, reading, err)
                                             : KTUNE_OK;
}

static ktune_status do_job(kt_bench *bench, const kt_job *job, kt_reading *reading,
                           ktune_error *err)
{
    switch (job->effort) {
    case KT_EFFORT_CHECK:
        KT_TRY(call_and_check(bench, job, reading, err));
        return kt_probe_late_inputs(&bench->stage, &bench->runnable, &job->point, reading, err);
    case KT_EFFORT_BARE:
        return kt_probe_bare(&bench->stage, &bench->runnable, err);
    case KT_EFFORT_ALONE:
        return check_alone(bench, job, reading, err);
    case KT_EFFORT_REPEAT:
        KT_TRY(
            kt_probe_bits(&reading->bits_vary, &bench->stage, &bench->runnable, job->limit_s, err));
        return check_outputs(bench, job, 1, reading, err);
    default:
        return verify_and_time(bench, job, reading, err);
    }
}

ktune_status kt_bench_run(kt_bench *bench, const kt_job *job, kt_reading *reading, ktune_error *err)
{
    ktune_error cause;
    return settle(bench, do_job(bench, job, reading, &cause), reading, &cause, err);
}

static ktune_status fetch(kt_stage *stage, kt_array *array, CUdeviceptr address, ktune_error *err)
{
    const size_t bytes = array->count * kt_type_size(array->type);
    char *elements;
    KT_TRY(KT_NEW(elements, bytes + 1, &stage->arena, err));
    array->elements = elements;
    return bytes > 0 ? kt_support_read(&stage->support, elements, address, bytes, err) : KTUNE_OK;
}

ktune_status kt_bench_each_array(kt_bench *bench, kt_array_visitor visit, void *context,
                                 ktune_error *err)
{
    kt_stage *stage = &bench->stage;
    for (size_t i = 0; i < stage->space->arg_count; i++) {
        const kt_buffer *buffer = &stage->buffers[i];
        const kt_arg *arg = &stage->space->args[i];
        kt_array array = {
            .name = arg->name, .type = buffer->span.type, .count = buffer->span.count};
        if (!buffer->is_in_play)
            continue;
        KT_TRY(fetch(stage, &array, buffer->span.address, err));
        KT_TRY(visit(context, &array, err));
        if (!kt_arg_is_output(arg))
            continue;
        array.is_expected = true;
        KT_TRY(fetch(stage, &array, buffer->expected.address, err));
        KT_TRY(visit(context, &array, err));
    }
    return KTUNE_OK;
}
