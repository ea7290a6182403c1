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

/*
 * The limits of a timed graph: its calls, the bytes of all their copies of the data, and its time.
 */
static const struct {
    double calls;
    double bytes;
    double microseconds;
} graph_limits[] = {
    [KT_JOB_VERIFY] = {1, 0, 0},           [KT_JOB_SCREEN] = {24, 0x1p28, 400},
    [KT_JOB_TIME] = {64, 0x1p31, 4000},    [KT_JOB_REPEAT] = {1, 0, 0},
    [KT_JOB_SANITIZE] = {1, 0, 0},         [KT_JOB_SELF_CHECK] = {1, 0, 0},
    [KT_JOB_SUSTAIN] = {64, 0x1p31, 2000},
};

struct kt_executor {
    kt_gpu gpu;
    const char *cache_folder;
    kt_buffers buffers;
    kt_timer timer;
    uint64_t expected_signature; /* of the inputs that the expected outputs belong to */
    kt_runnable runnable;        /* of the job at hand */
};

static ktune_status open_parts(kt_executor *executor, const kt_space *space, int device,
                               kt_code_source source, ktune_error *err)
{
    KT_TRY(kt_device_describe(&executor->gpu, device, err));
    KT_TRY(kt_timer_open(&executor->timer, device, err));
    return kt_buffers_open(&executor->buffers, space, &executor->gpu, source, err);
}

ktune_status kt_executor_open(kt_executor **out, const kt_space *space, int device,
                              kt_code_source source, const char *cache_folder, ktune_error *err)
{
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    (*out)->cache_folder = cache_folder;
    const ktune_status status = open_parts(*out, space, device, source, err);
    if (status != KTUNE_OK) {
        kt_executor_close(*out);
        *out = NULL;
    }
    return status;
}

void kt_executor_close(kt_executor *executor)
{
    if (!executor)
        return;
    kt_timer_close(&executor->timer);
    kt_buffers_close(&executor->buffers);
    free(executor);
}

static void take_driver_failure(kt_executor *executor, kt_measurement *measurement,
                                const ktune_error *cause)
{
    /* A kernel's fault is sticky: every later call reports it. A refused launch is not. */
    const CUresult fault = kt_cuda.cuStreamSynchronize(executor->buffers.support.stream);
    measurement->is_context_lost = fault != CUDA_SUCCESS;
    if (fault == CUDA_ERROR_LAUNCH_TIMEOUT) {
        kt_measurement_fail(measurement, KT_OUTCOME_TIMED_OUT,
                            "the display's watchdog ended it (CUDA_ERROR_LAUNCH_TIMEOUT)");
        measurement->result.failure.cause = KT_CAUSE_WATCHDOG;
    } else {
        kt_measurement_fail(measurement,
                            measurement->is_context_lost ? KT_OUTCOME_CRASHED
                                                         : KT_OUTCOME_LAUNCH_FAILED,
                            "%s", cause->message);
    }
}

/* Turn a driver's error into the config's failure. After a stray write, trust no buffer. */
static ktune_status classify_failure(kt_executor *executor, ktune_status status,
                                     kt_measurement *measurement, const ktune_error *cause,
                                     ktune_error *err)
{
    if (status == KTUNE_ERROR_CUDA) {
        take_driver_failure(executor, measurement, cause);
    } else if (status == KTUNE_ERROR_NO_MEMORY) {
        kt_measurement_fail(measurement, KT_OUTCOME_NO_MEMORY, "%s", cause->message);
        kt_buffers_release(&executor->buffers);
    } else if (status != KTUNE_OK) {
        return kt_fail(err, status, "%s", cause->message);
    }
    const kt_outcome outcome = measurement->result.outcome;
    if (outcome == KT_OUTCOME_OUT_OF_BOUNDS || outcome == KT_OUTCOME_CHANGED_INPUT ||
        outcome == KT_OUTCOME_NO_MEMORY) {
        kt_buffers_forget(&executor->buffers);
        executor->expected_signature = 0;
    }
    return KTUNE_OK;
}

static uint64_t inputs_signature(kt_buffers *buffers, const kt_job *job)
{
    const char *problem = kt_problem_key(&job->point, buffers->space, &buffers->arena);
    return problem ? kt_hash_string(kt_input_variant_contents(&job->inputs) + 1, problem) : 0;
}

static ktune_status check_reference_takes(const kt_space *space, const kt_recipe *reference,
                                          const kt_arg *arg, ktune_error *err)
{
    if (reference->operands[arg - space->args].arg)
        return KTUNE_OK;
    return kt_fail_at(err, arg->place, "no step of the reference takes '%s'", arg->name);
}

static ktune_status keep_expected(kt_buffers *buffers, const kt_recipe *reference, ktune_error *err)
{
    const kt_space *space = buffers->space;
    for (size_t i = 0; i < space->arg_count; i++) {
        const kt_arg *arg = &space->args[i];
        const kt_arg *scale = arg->tolerance.scale;
        if (!buffers->items[i].is_used || !kt_arg_is_output(arg))
            continue;
        if (space->reference.count > 0 && arg->role == KT_ROLE_OUT)
            KT_TRY(check_reference_takes(space, reference, arg, err));
        KT_TRY(kt_buffers_keep_as_expected(buffers, &buffers->items[i], err));
        if (scale) {
            KT_TRY(check_reference_takes(space, reference, scale, err));
            KT_TRY(kt_buffers_keep_as_expected(buffers, &buffers->items[scale - space->args], err));
        }
    }
    return KTUNE_OK;
}

static ktune_status run_reference(kt_executor *executor, const kt_job *job,
                                  kt_measurement *measurement, ktune_error *err)
{
    kt_buffers *buffers = &executor->buffers;
    const kt_space *space = buffers->space;
    kt_runnable reference;
    if (space->reference_kind != KT_REFERENCE_DEFAULT &&
        space->reference_kind != KT_REFERENCE_STEPS)
        return kt_host_reference_run(buffers, &job->reference, executor->cache_folder, err);
    KT_TRY(kt_buffers_prepare(buffers, &reference,
                              space->reference.count > 0 ? &space->reference : &space->launch,
                              &job->reference, err));
    KT_TRY(kt_buffers_set(buffers, &reference.recipe, &job->reference, err));
    KT_TRY(kt_buffers_reset(buffers, 1, err));
    KT_TRY(kt_buffers_call(buffers, &reference, 0, err));
    KT_TRY(kt_verify_buffers(buffers, (kt_verification){.copies = 1}, measurement, err));
    return keep_expected(buffers, &reference.recipe, err);
}

/* Without expected outputs no config can be judged, so a failure here is never a config's. */
static ktune_status find_expected(kt_executor *executor, const kt_job *job,
                                  kt_measurement *measurement, ktune_error *err)
{
    const uint64_t signature = inputs_signature(&executor->buffers, job);
    const kt_space *space = executor->buffers.space;
    ktune_error cause;
    if (signature != 0 && signature == executor->expected_signature)
        return KTUNE_OK;
    executor->expected_signature = 0;
    const ktune_status status = run_reference(executor, job, measurement, &cause);
    measurement->is_skipped = status == KTUNE_ERROR_UNSUPPORTED && job->kind == KT_JOB_VERIFY;
    if (measurement->is_skipped)
        return KTUNE_OK;
    if (classify_failure(executor, status, measurement, &cause, err) == KTUNE_ERROR_INVALID)
        return KTUNE_ERROR_INVALID;
    if (measurement->result.outcome == KT_OUTCOME_NO_MEMORY)
        return KTUNE_OK;
    if (status == KTUNE_OK && measurement->result.outcome == KT_OUTCOME_OK) {
        executor->expected_signature = signature;
        return KTUNE_OK;
    }
    return kt_fail(err, status != KTUNE_OK ? status : KTUNE_ERROR_CUDA, "%s failed at %s: %s",
                   space->reference_kind != KT_REFERENCE_DEFAULT
                       ? "the reference, or a fill,"
                       : "the default config, which gives the expected outputs,",
                   kt_problem_label(&job->point, space, &executor->buffers.arena),
                   measurement->result.outcome != KT_OUTCOME_OK ? measurement->detail
                                                                : cause.message);
}

static unsigned clamp_calls(double calls, kt_job_kind kind)
{
    return (unsigned)fmax(1, fmin(calls, graph_limits[kind].calls));
}

static unsigned choose_copies(const kt_executor *executor, kt_job_kind kind)
{
    const double room =
        fmin(graph_limits[kind].bytes, (double)executor->gpu.traits[KT_GPU_MEMORY_BYTES] / 8);
    return executor->buffers.space->is_cache_warm
               ? 1
               : clamp_calls(room / (1 + kt_callers_bytes(&executor->runnable.recipe)), kind);
}

static void note_resources(kt_measurement *measurement, const kt_runnable *runnable)
{
    for (size_t i = 0; i < runnable->recipe.launch_count; i++) {
        const kt_launch *launch = &runnable->recipe.launches[i];
        if (launch->is_skipped || !kt_step_is_kernel(&launch->step))
            continue;
        const kt_kernel *kernel = &runnable->kernels[launch->kernel];
        const int shared_bytes = kernel->static_shared_bytes + (int)launch->shared_bytes;
        if (kernel->registers > measurement->result.registers)
            measurement->result.registers = kernel->registers;
        if (shared_bytes > measurement->result.shared_bytes)
            measurement->result.shared_bytes = shared_bytes;
    }
}

static ktune_status set_buffers(kt_executor *executor, const kt_job *job,
                                kt_measurement *measurement, ktune_error *err)
{
    ktune_error cause;
    /* Under the sanitizer, the reference's faults would count as the config's. */
    if (job->kind != KT_JOB_SANITIZE && job->kind != KT_JOB_SELF_CHECK)
        KT_TRY(find_expected(executor, job, measurement, err));
    if (measurement->result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    return classify_failure(
        executor,
        kt_buffers_set(&executor->buffers, &executor->runnable.recipe, &job->point, &cause),
        measurement, &cause, err);
}

/* Other programs may hold much of the GPU's memory, so take fewer copies until they fit. */
static ktune_status fit_buffers(kt_executor *executor, const kt_job *job,
                                kt_measurement *measurement, ktune_error *err)
{
    kt_buffers *buffers = &executor->buffers;
    buffers->copies = choose_copies(executor, job->kind);
    /* The first shortage frees what earlier problems left, which may be all that it takes. */
    for (bool is_first = true;; is_first = false) {
        *measurement = (kt_measurement){0};
        KT_TRY(set_buffers(executor, job, measurement, err));
        if (measurement->result.outcome != KT_OUTCOME_NO_MEMORY)
            return KTUNE_OK;
        if (!is_first && buffers->copies == 1)
            break;
        buffers->copies = (buffers->copies + 1) / 2;
    }
    kt_measurement_fail(measurement, KT_OUTCOME_NO_MEMORY,
                        "it needs %.0f bytes, and the GPU has no room for them",
                        kt_bytes_needed(&executor->runnable.recipe));
    return KTUNE_OK;
}

ktune_status kt_executor_set_up(kt_executor *executor, const kt_job *job,
                                kt_measurement *measurement, ktune_error *err)
{
    kt_buffers *buffers = &executor->buffers;
    ktune_error cause;
    *measurement = (kt_measurement){0};
    kt_arena_free(&buffers->arena);
    kt_modules_trim(&buffers->modules);
    buffers->inputs = job->inputs;
    const kt_baseline *baseline = kt_job_baseline(job, buffers->space);
    const ktune_status status = kt_buffers_prepare(
        buffers, &executor->runnable, baseline ? &baseline->steps : &buffers->space->launch,
        &job->point, &cause);
    executor->runnable.function = baseline ? baseline->function : NULL;
    if (status == KTUNE_ERROR_COMPILE) {
        kt_measurement_fail(measurement, KT_OUTCOME_COMPILE_FAILED, "%s", cause.message);
        return KTUNE_OK;
    }
    KT_TRY(classify_failure(executor, status, measurement, &cause, err));
    if (measurement->result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    KT_TRY(fit_buffers(executor, job, measurement, err));
    note_resources(measurement, &executor->runnable);
    return KTUNE_OK;
}

static ktune_status check_outputs(kt_executor *executor, const kt_job *job, unsigned copies,
                                  kt_measurement *measurement, ktune_error *err)
{
    const kt_verification check = {.copies = copies,
                                   .compares_outputs = true,
                                   .point = &job->point,
                                   .needs_numbers =
                                       job->kind == KT_JOB_SCREEN || job->kind == KT_JOB_TIME};
    return kt_verify_buffers(&executor->buffers, check, measurement, err);
}

static ktune_status call_and_check(kt_executor *executor, const kt_job *job,
                                   kt_measurement *measurement, ktune_error *err)
{
    KT_TRY(kt_buffers_reset(&executor->buffers, 1, err));
    KT_TRY(kt_timer_call(&executor->timer, &executor->buffers, &executor->runnable, err));
    return check_outputs(executor, job, 1, measurement, err);
}

/* A tuner selects for whatever is fast, bugs included, so the timed calls are checked too. */
static ktune_status check_again(kt_executor *executor, const kt_job *job, kt_timing_job timing,
                                kt_measurement *measurement, ktune_error *err)
{
    const bool reuses_copies = executor->buffers.space->is_cache_warm || timing.is_sustained;
    if (!reuses_copies && !executor->runnable.function)
        return check_outputs(executor, job, timing.calls, measurement, err);
    /* An `inout` has had many calls' worth of changes, or a function has skipped its outputs. */
    KT_TRY(kt_verify_buffers(&executor->buffers, (kt_verification){.copies = 1}, measurement, err));
    return measurement->result.outcome == KT_OUTCOME_OK
               ? call_and_check(executor, job, measurement, err)
               : KTUNE_OK;
}

/* A short plain call's time is mostly launch overhead, and says nothing. */
static unsigned choose_calls(const kt_executor *executor, const kt_job *job, double plain_us)
{
    const double span_us = graph_limits[job->kind].microseconds;
    const unsigned calls = clamp_calls(plain_us > 50 ? span_us / plain_us : HUGE_VAL, job->kind);
    return executor->buffers.space->is_cache_warm || calls < executor->buffers.copies
               ? calls
               : executor->buffers.copies;
}

/*
 * A host function may fail in a capture, or leave work out of it, as on a stream of its own. Its
 * first call also includes its set-up, so the graph or a second call gives the plain time.
 */
static ktune_status try_host_calls(kt_executor *executor, const kt_job *job, bool *avoids_graph,
                                   kt_measurement *measurement, ktune_error *err)
{
    kt_measurement as_graph = {0};
    ktune_status status =
        kt_timer_call_as_graph(&executor->timer, &executor->buffers, &executor->runnable, err);
    if (status == KTUNE_OK)
        status = check_outputs(executor, job, 1, &as_graph, err);
    if (status != KTUNE_ERROR_CUDA)
        KT_TRY(status);
    *avoids_graph = status != KTUNE_OK || as_graph.result.outcome != KT_OUTCOME_OK;
    return *avoids_graph ? call_and_check(executor, job, measurement, err) : KTUNE_OK;
}

static ktune_status time_and_check(kt_executor *executor, const kt_job *job, kt_timing_job timing,
                                   kt_measurement *measurement, ktune_error *err)
{
    kt_runnable timed = executor->runnable;
    timed.is_timed = true;
    KT_TRY(kt_timer_sample(&executor->timer, &executor->buffers, &timed, timing, measurement, err));
    return check_again(executor, job, timing, measurement, err);
}

static ktune_status verify_and_time(kt_executor *executor, const kt_job *job,
                                    kt_measurement *measurement, ktune_error *err)
{
    kt_timing_job timing = {.best_us = job->best_us, .deadline = kt_now() + job->limit_s / 2};
    KT_TRY(call_and_check(executor, job, measurement, err));
    if (measurement->result.outcome == KT_OUTCOME_OK && kt_runnable_calls_host(&executor->runnable))
        KT_TRY(try_host_calls(executor, job, &timing.avoids_graph, measurement, err));
    if (measurement->result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    KT_TRY(kt_timer_read(&executor->timer, &timing.plain_us, err));
    timing.calls = choose_calls(executor, job, timing.plain_us);
    if (job->kind != KT_JOB_SUSTAIN && kt_timing_is_needless(timing)) {
        measurement->samples_us[measurement->sample_count++] = timing.plain_us;
        return KTUNE_OK;
    }
    KT_TRY(time_and_check(executor, job, timing, measurement, err));
    /* A steady load comes second, since only a short run can show that the graph does the work. */
    if (job->kind == KT_JOB_SUSTAIN && measurement->result.outcome == KT_OUTCOME_OK) {
        timing.is_sustained = true;
        timing.avoids_graph = measurement->is_event_timed;
        measurement->sample_count = 0;
        KT_TRY(time_and_check(executor, job, timing, measurement, err));
    }
    if (measurement->result.outcome != KT_OUTCOME_OK) {
        const kt_measurement later = *measurement;
        kt_measurement_fail(measurement, later.result.outcome,
                            "right at first, but when called again: %s", later.detail);
    }
    return KTUNE_OK;
}

/* Beyond faults and damage, this finds outputs that are NaN or were never written. */
static ktune_status check_against_itself(kt_executor *executor, const kt_job *job,
                                         kt_measurement *measurement, ktune_error *err)
{
    executor->expected_signature = 0;
    KT_TRY(run_reference(executor, job, measurement, err));
    return measurement->result.outcome == KT_OUTCOME_OK
               ? check_outputs(executor, job, 1, measurement, err)
               : KTUNE_OK;
}

static ktune_status do_job(kt_executor *executor, const kt_job *job, kt_measurement *measurement,
                           ktune_error *err)
{
    switch (job->kind) {
    case KT_JOB_VERIFY:
        KT_TRY(call_and_check(executor, job, measurement, err));
        return kt_probe_late_inputs(&executor->buffers, &executor->runnable, &job->point,
                                    measurement, err);
    case KT_JOB_SANITIZE:
        return kt_probe_bare(&executor->buffers, &executor->runnable, err);
    case KT_JOB_SELF_CHECK:
        return check_against_itself(executor, job, measurement, err);
    case KT_JOB_REPEAT:
        KT_TRY(kt_probe_bits(&measurement->bits_vary, &executor->buffers, &executor->runnable,
                             job->limit_s, err));
        return check_outputs(executor, job, 1, measurement, err);
    default:
        return verify_and_time(executor, job, measurement, err);
    }
}

ktune_status kt_executor_run(kt_executor *executor, const kt_job *job, kt_measurement *measurement,
                             ktune_error *err)
{
    ktune_error cause;
    if (measurement->is_skipped)
        return KTUNE_OK;
    return classify_failure(executor, do_job(executor, job, measurement, &cause), measurement,
                            &cause, err);
}

static ktune_status fetch(kt_buffers *buffers, kt_array *array, CUdeviceptr address,
                          ktune_error *err)
{
    const size_t bytes = array->count * kt_type_size(array->type);
    char *elements;
    KT_TRY(KT_NEW(elements, bytes + 1, &buffers->arena, err));
    array->elements = elements;
    return bytes > 0 ? kt_support_read(&buffers->support, elements, address, bytes, err) : KTUNE_OK;
}

ktune_status kt_executor_each_array(kt_executor *executor, kt_array_visitor visit, void *context,
                                    ktune_error *err)
{
    kt_buffers *buffers = &executor->buffers;
    for (size_t i = 0; i < buffers->space->arg_count; i++) {
        const kt_buffer *buffer = &buffers->items[i];
        const kt_arg *arg = &buffers->space->args[i];
        kt_array array = {
            .name = arg->name, .type = buffer->operand.type, .count = buffer->operand.count};
        if (!buffer->is_used)
            continue;
        KT_TRY(fetch(buffers, &array, buffer->array.address, err));
        KT_TRY(visit(context, &array, err));
        if (!kt_arg_is_output(arg))
            continue;
        array.is_expected = true;
        KT_TRY(fetch(buffers, &array, buffer->expected.address, err));
        KT_TRY(visit(context, &array, err));
    }
    return KTUNE_OK;
}
