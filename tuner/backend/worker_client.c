#include "tuner/backend/worker_client.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>

#include "base/util/clock.h"
#include "tuner/process/lock.h"
#include "tuner/process/wire.h"
#include "tuner/worker/support.h"
#include "tuner/worker/worker.h"

/* For starting, and for fills and the reference, which may be slow on purpose. */
#define PATIENCE_S 300.0
#define FAREWELL_S 30.0 /* for a wrapper to print its summary */

static double patience_s(const kt_remote *remote)
{
    return fmax(PATIENCE_S, remote->limit_s) + remote->space->command.limit_s;
}

static void enter(kt_remote *remote, kt_remote_state state)
{
    remote->state = state;
    remote->deadline = state == KT_REMOTE_IDLE      ? HUGE_VAL
                       : state == KT_REMOTE_RUNNING ? kt_now() + remote->limit_s
                                                    : kt_now() + patience_s(remote);
}

/* If the worker has died, the next wait finds that out. */
static ktune_status tell(const kt_remote *remote, int kind, kt_text *message, ktune_error *err)
{
    const bool is_whole = !message->failed;
    kt_send(remote->child.socket, kind, message);
    return is_whole ? KTUNE_OK : kt_no_memory(err);
}

ktune_status kt_remote_start(kt_remote *remote, ktune_error *err)
{
    if (remote->state != KT_REMOTE_ABSENT)
        return KTUNE_OK;
    KT_TRY(kt_pool_request(remote->pool, &(const kt_build *){0}, kt_support_program(), err));
    KT_TRY(remote->wrapper
               ? kt_child_start_wrapped(&remote->child, KT_WORKER_ROLE, remote->wrapper, err)
               : kt_child_start(&remote->child, KT_WORKER_ROLE, err));
    enter(remote, KT_REMOTE_STARTING);
    kt_text message = {0};
    KT_PUT(&message, remote->device);
    kt_put_space(&message, remote->space);
    return tell(remote, KT_MESSAGE_SPACE, &message, err);
}

/* The driver may take long to let go of a GPU, and the others must not wait for that. */
static int end_process(kt_remote *remote, bool is_polite)
{
    kt_turn_leave();
    if (is_polite)
        kt_child_dismiss(&remote->child, FAREWELL_S);
    const int status = kt_child_stop(&remote->child);
    kt_turn_resume();
    remote->state = KT_REMOTE_ABSENT;
    return status;
}

void kt_remote_stop(kt_remote *remote)
{
    end_process(remote, remote->wrapper && remote->state == KT_REMOTE_IDLE);
}

ktune_status kt_remote_send(kt_remote *remote, const kt_job *job, ktune_error *err)
{
    kt_text message = {0};
    KT_PUT(&message, *job);
    kt_put_point(&message, &job->point);
    kt_put_point(&message, &job->baseline);
    remote->limit_s = job->limit_s;
    enter(remote, KT_REMOTE_SETTING_UP);
    return tell(remote, KT_MESSAGE_JOB, &message, err);
}

static ktune_status supply_code(kt_remote *remote, kt_message *request, ktune_error *err)
{
    const kt_program asked = kt_take_program(request, &remote->space->sources);
    const kt_program *support = kt_support_program();
    KT_TRY(kt_message_check(request, err));
    kt_code code;
    kt_text reply = {0};
    ktune_error cause = {0};
    const ktune_status status =
        kt_pool_obtain(remote->pool, &code, asked.key == support->key ? support : &asked, &cause);
    KT_TRY(kt_check_interrupt(err));
    if (status == KTUNE_OK)
        kt_put_code(&reply, &code);
    else
        KT_PUT(&reply, cause);
    enter(remote, remote->state); /* the compiler's time is not the worker's */
    return tell(remote, status == KTUNE_OK ? KT_MESSAGE_CODE : KT_MESSAGE_NO_CODE, &reply, err);
}

static ktune_status take_death(kt_remote *remote, bool *is_done, kt_reading *reading,
                               ktune_error *err)
{
    const kt_remote_state state = remote->state;
    const int status = end_process(remote, false);
    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
    if (state == KT_REMOTE_STARTING)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "the worker process could not start: %s", cause);
    *is_done = state != KT_REMOTE_IDLE;
    *reading = (kt_reading){0};
    /* SIGKILL comes from outside, and mostly from a shortage of memory: try that one again. */
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    kt_reading_fail(reading, was_killed ? KT_OUTCOME_NO_MEMORY : KT_OUTCOME_CRASHED,
                    "the worker process ended: %s", cause);
    return KTUNE_OK;
}

static ktune_status take_message(kt_remote *remote, kt_arena *scratch, bool *is_done,
                                 kt_reading *reading, ktune_error *err)
{
    kt_message message;
    ktune_error cause;
    if (!kt_receive(&message, remote->child.socket, scratch))
        return take_death(remote, is_done, reading, err);
    switch (message.kind) {
    case KT_MESSAGE_NEED_CODE:
        return supply_code(remote, &message, err);
    case KT_MESSAGE_READY:
        enter(remote, KT_REMOTE_IDLE);
        return KTUNE_OK;
    case KT_MESSAGE_RUNNING:
        enter(remote, KT_REMOTE_RUNNING);
        return KTUNE_OK;
    case KT_MESSAGE_READING:
        KT_TAKE(&message, *reading);
        *is_done = true;
        enter(remote, KT_REMOTE_IDLE);
        if (reading->is_context_lost)
            kt_remote_stop(remote);
        return kt_message_check(&message, err);
    default:
        KT_TAKE(&message, cause);
        kt_remote_stop(remote);
        KT_TRY(kt_message_check(&message, err));
        return kt_fail(err, cause.status, "%s", cause.message);
    }
}

static ktune_status take_timeout(kt_remote *remote, bool *is_done, kt_reading *reading,
                                 ktune_error *err)
{
    const kt_remote_state state = remote->state;
    kt_remote_stop(remote);
    if (state != KT_REMOTE_RUNNING)
        return kt_fail(err, KTUNE_ERROR_CUDA, "%s took over %.0f s",
                       state == KT_REMOTE_STARTING ? "starting the GPU" : "a fill or the reference",
                       patience_s(remote));
    *is_done = true;
    *reading = (kt_reading){0};
    kt_reading_fail(reading, KT_OUTCOME_TIMED_OUT, KT_TIMEOUT_DETAIL "%g s", remote->limit_s);
    return KTUNE_OK;
}

ktune_status kt_remote_wait(kt_remote *remote, double seconds, bool *is_done, kt_reading *reading,
                            ktune_error *err)
{
    const bool is_present = remote->state != KT_REMOTE_ABSENT;
    const double left = is_present ? remote->deadline - kt_now() : HUGE_VAL;
    bool is_readable = false;
    *is_done = false;
    KT_TRY(kt_pool_wait(remote->pool, is_present ? remote->child.socket : -1, &is_readable,
                        fmin(seconds, left), err));
    if (!is_readable)
        return left <= 0 ? take_timeout(remote, is_done, reading, err) : KTUNE_OK;
    kt_arena scratch = {0};
    const ktune_status status = take_message(remote, &scratch, is_done, reading, err);
    kt_arena_free(&scratch);
    return status;
}

ktune_status kt_remote_run(kt_remote *remote, const kt_job *job, kt_reading *reading,
                           ktune_error *err)
{
    for (bool is_done = false; !is_done;) {
        KT_TRY(kt_check_interrupt(err));
        KT_TRY(kt_remote_start(remote, err));
        if (remote->state == KT_REMOTE_IDLE)
            KT_TRY(kt_remote_send(remote, job, err));
        KT_TRY(kt_remote_wait(remote, HUGE_VAL, &is_done, reading, err));
    }
    return KTUNE_OK;
}
