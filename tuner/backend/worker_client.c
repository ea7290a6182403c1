#include "tuner/backend/worker_client.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "base/util/clock.h"
#include "tuner/worker/support.h"
#include "tuner/worker/worker.h"

/* For starting, and for fills and the reference, which may be slow on purpose. */
#define SET_UP_LIMIT_S 300.0
#define EXIT_LIMIT_S 30.0 /* for a wrapper to print its summary */

static double set_up_limit_s(const kt_worker_client *client)
{
    return fmax(SET_UP_LIMIT_S, client->timeout_s) + client->space->command.limit_s;
}

static void enter(kt_worker_client *client, kt_worker_client_state state)
{
    client->state = state;
    client->deadline = state == KT_WORKER_IDLE      ? HUGE_VAL
                       : state == KT_WORKER_RUNNING ? kt_now() + client->limit_s
                                                    : kt_now() + set_up_limit_s(client);
}

ktune_status kt_worker_client_start(kt_worker_client *client, ktune_error *err)
{
    if (client->state != KT_WORKER_ABSENT)
        return KTUNE_OK;
    KT_TRY(kt_pool_request(client->pool, &(const kt_build *){0}, kt_support_program(), err));
    KT_TRY(kt_child_start(&client->child, client->control, KT_WORKER_ROLE, client->wrapper, err));
    enter(client, KT_WORKER_STARTING);
    return kt_worker_send_setup(client->child.socket, client->space, client->device,
                                kt_pool_folder(client->pool), err);
}

/* The driver may take long to let go of a GPU, and the others must not wait for that. */
static int end_process(kt_worker_client *client, bool awaits_exit)
{
    kt_control_unlock(client->control);
    if (awaits_exit)
        kt_child_await_exit(&client->child, client->control, EXIT_LIMIT_S);
    const int status = kt_child_stop(&client->child);
    kt_control_lock(client->control);
    client->state = KT_WORKER_ABSENT;
    return status;
}

void kt_worker_client_stop(kt_worker_client *client)
{
    end_process(client, client->wrapper && client->state == KT_WORKER_IDLE);
}

ktune_status kt_worker_client_send(kt_worker_client *client, const kt_job *job, ktune_error *err)
{
    kt_message message = {.kind = KT_MESSAGE_JOB};
    kt_job limited = *job;
    limited.limit_s = client->limit_s = kt_job_limit_s(job, client->timeout_s);
    kt_wire_job(&message, &limited);
    enter(client, KT_WORKER_SETTING_UP);
    return kt_send(client->child.socket, &message, err);
}

static ktune_status supply_code(kt_worker_client *client, kt_message *request, ktune_error *err)
{
    const kt_program *support = kt_support_program();
    kt_program asked = {.sources = &client->space->sources};
    kt_code code;
    ktune_error cause = {0};
    kt_wire_program(request, &asked);
    KT_TRY(kt_message_check(request, err));
    const ktune_status status =
        kt_pool_obtain(client->pool, &code, asked.key == support->key ? support : &asked, &cause);
    KT_TRY(kt_control_check(client->control, err));
    kt_message reply = {.kind = status == KTUNE_OK ? KT_MESSAGE_CODE : KT_MESSAGE_NO_CODE};
    if (status == KTUNE_OK)
        kt_wire_code(&reply, &code);
    else
        KT_WIRE(&reply, cause);
    enter(client, client->state); /* the compiler's time is not the worker's */
    return kt_send(client->child.socket, &reply, err);
}

static ktune_status supply_outputs(kt_worker_client *client, kt_message *request, ktune_error *err)
{
    const kt_callback *reference = &client->space->caller_data->reference;
    kt_reference_call call = {0};
    ktune_error cause = {0};
    kt_wire_reference_call(request, &call);
    KT_TRY(kt_message_check(request, err));
    cause.status = kt_shared_memory_receive(&call.memory, client->child.socket, true, &cause);
    if (cause.status == KTUNE_OK)
        cause.status = reference->run(reference->context, &call, &cause);
    kt_shared_memory_free(&call.memory);
    kt_message reply = {.kind = KT_MESSAGE_OUTPUTS};
    KT_WIRE(&reply, cause);
    enter(client, client->state); /* the caller's time is not the worker's */
    return kt_send(client->child.socket, &reply, err);
}

static ktune_status take_death(kt_worker_client *client, bool *is_done, kt_measurement *measurement,
                               ktune_error *err)
{
    const kt_worker_client_state state = client->state;
    const int status = end_process(client, false);
    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
    if (state == KT_WORKER_STARTING)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "the worker process could not start: %s", cause);
    *is_done = state != KT_WORKER_IDLE;
    *measurement = (kt_measurement){0};
    /* SIGKILL comes from outside, and mostly from a shortage of memory: try that one again. */
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    kt_measurement_fail(measurement, was_killed ? KT_OUTCOME_NO_MEMORY : KT_OUTCOME_CRASHED,
                        "the worker process ended: %s", cause);
    return KTUNE_OK;
}

static ktune_status take_message(kt_worker_client *client, bool *is_done,
                                 kt_measurement *measurement, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_message message;
    ktune_error cause;
    if (!kt_receive(&message, client->child.socket, &scratch))
        return take_death(client, is_done, measurement, err);
    switch (message.kind) {
    case KT_MESSAGE_NEED_CODE:
        return supply_code(client, &message, err);
    case KT_MESSAGE_NEED_OUTPUTS:
        return supply_outputs(client, &message, err);
    case KT_MESSAGE_READY:
        enter(client, KT_WORKER_IDLE);
        return KTUNE_OK;
    case KT_MESSAGE_RUNNING:
        enter(client, KT_WORKER_RUNNING);
        return KTUNE_OK;
    case KT_MESSAGE_MEASUREMENT:
        KT_WIRE(&message, *measurement);
        *is_done = true;
        enter(client, KT_WORKER_IDLE);
        if (measurement->is_context_lost)
            kt_worker_client_stop(client);
        return kt_message_check(&message, err);
    default:
        KT_WIRE(&message, cause);
        kt_worker_client_stop(client);
        KT_TRY(kt_message_check(&message, err));
        return kt_fail(err, cause.status, "%s", cause.message);
    }
}

static ktune_status take_timeout(kt_worker_client *client, bool *is_done,
                                 kt_measurement *measurement, ktune_error *err)
{
    const kt_worker_client_state state = client->state;
    kt_worker_client_stop(client);
    if (state != KT_WORKER_RUNNING)
        return kt_fail(err, KTUNE_ERROR_CUDA, "%s took over %.0f s",
                       state == KT_WORKER_STARTING ? "starting the GPU" : "a fill or the reference",
                       set_up_limit_s(client));
    *is_done = true;
    *measurement = (kt_measurement){0};
    kt_measurement_fail(measurement, KT_OUTCOME_TIMED_OUT, "it ran for over %g s", client->limit_s);
    measurement->result.failure =
        (kt_failure){.cause = KT_CAUSE_RUN_LIMIT, .limit_s = client->timeout_s};
    return KTUNE_OK;
}

ktune_status kt_worker_client_wait(kt_worker_client *client, double seconds, bool *is_done,
                                   kt_measurement *measurement, ktune_error *err)
{
    const bool is_present = client->state != KT_WORKER_ABSENT;
    const double left = is_present ? client->deadline - kt_now() : HUGE_VAL;
    bool is_readable = false;
    *is_done = false;
    KT_TRY(kt_pool_wait(client->pool, is_present ? client->child.socket : -1, &is_readable,
                        fmin(seconds, left), err));
    if (!is_readable)
        return left <= 0 ? take_timeout(client, is_done, measurement, err) : KTUNE_OK;
    return take_message(client, is_done, measurement, err);
}

ktune_status kt_worker_client_run(kt_worker_client *client, const kt_job *job,
                                  kt_measurement *measurement, ktune_error *err)
{
    for (bool is_done = false; !is_done;) {
        KT_TRY(kt_control_check(client->control, err));
        KT_TRY(kt_worker_client_start(client, err));
        if (client->state == KT_WORKER_IDLE)
            KT_TRY(kt_worker_client_send(client, job, err));
        KT_TRY(kt_worker_client_wait(client, HUGE_VAL, &is_done, measurement, err));
    }
    return KTUNE_OK;
}
