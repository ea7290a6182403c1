/* Sharing a session's tasks out: each GPU takes the next pending task of its model. */
#include "tuner/engine/session.h"
#include "base/util/clock.h"

#include <assert.h>
#include <limits.h>

#include "tuner/engine/range_setup.h"
#include "tuner/engine/range_tuning.h"

typedef struct scheduler {
    kt_session *session;
    kt_run *runs; /* one for each back end */
    size_t run_count;
    bool has_bad_input; /* which no other GPU need meet again */
} scheduler;

static ktune_status add_task(kt_session *session, const kt_point *problem, const kt_gpu *gpu,
                             ktune_error *err)
{
    const kt_space *space = session->space;
    kt_arena *arena = &session->arena;
    kt_task *task = &session->tasks[session->task_count++];
    task->gpu = gpu;
    task->default_point = *problem;
    task->trials.width = task->retries.width = space->param_count;
    kt_point_set_gpu(&task->default_point, gpu);
    KT_TRY(KT_GOT(task->key = kt_problem_key(&task->default_point, space, arena), err));
    KT_TRY(KT_GOT(task->label = kt_problem_label(&task->default_point, space, arena), err));
    task->label = task->label[0] != '\0' ? task->label : space->name;
    if (session->backends.count > 1)
        task->label = kt_arena_printf(arena, "%s on %s", task->label, gpu->name);
    return KT_GOT(task->label, err);
}

/* A renewal has too few configs at a time to keep the compilers busy, so all are asked for now. */
static ktune_status prefetch_renewals(const kt_run *run, ktune_error *err)
{
    for (const kt_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
        kt_point default_point = task->default_point;
        const kt_point *former = &task->former.point;
        if (!task->renews || kt_point_broken_rule(former, run->session->space))
            continue;
        if (kt_point_set_default(&default_point, run->session->space))
            KT_TRY(KT_OPTIONAL(run->backend, prefetch, &default_point, err));
        KT_TRY(KT_OPTIONAL(run->backend, prefetch, former, err));
    }
    return KTUNE_OK;
}

static ktune_status add_run(scheduler *s, kt_backend *backend, const kt_problems *problems,
                            ktune_error *err)
{
    kt_session *session = s->session;
    kt_run *run = &s->runs[s->run_count++];
    *run = (kt_run){.session = session, .backend = backend};
    const kt_run *first = s->runs;
    while (!kt_gpu_is_same_model(&first->backend->gpu, &backend->gpu))
        first++;
    run->tasks = first == run ? session->tasks + session->task_count : first->tasks;
    for (size_t i = 0; first == run && i < problems->count; i++)
        KT_TRY(add_task(session, &problems->items[i], &backend->gpu, err));
    run->task_count = problems->count;
    if (first == run)
        KT_TRY(kt_range_tasks_add(run, problems, err));
    run->ranges = first->ranges;
    run->range_count = first->range_count;
    KT_TRY(kt_run_begin(run, first == run, err));
    return first == run ? prefetch_renewals(run, err) : KTUNE_OK;
}

/* With none pending, wait for the identical GPUs: one of them may fail, and give its task back. */
static kt_task *next_task(const scheduler *s, const kt_run *run)
{
    const kt_control *control = &s->session->control;
    for (bool may_come = true; may_come && !control->is_stopped && !s->has_bad_input;) {
        may_come = false;
        for (size_t i = 0; i < run->task_count + run->range_count; i++) {
            kt_task *task = kt_run_task(run, i);
            if (i == run->task_count && may_come) /* a range starts from the problems' winners */
                break;
            if (task->state == KT_TASK_PENDING)
                return task;
            may_come |= task->state == KT_TASK_RUNNING;
        }
        may_come = may_come && kt_control_yield(control, -1, INT_MAX);
    }
    return NULL;
}

/* The task keeps its trials, which the next GPU reuses. */
static void hand_over(scheduler *s, kt_run *failed, kt_task *task)
{
    s->has_bad_input |= failed->error.status == KTUNE_ERROR_INVALID;
    for (const kt_run *run = s->runs; run < s->runs + s->run_count && !s->has_bad_input; run++)
        failed->is_replaced |= kt_gpu_is_same_model(&run->backend->gpu, &failed->backend->gpu) &&
                               run->error.status == KTUNE_OK;
    if (!failed->is_replaced)
        return;
    task->state = KT_TASK_PENDING;
    task->tried = task->reused = task->winner_number = 0;
    kt_run_warn(failed, "it has failed, so an identical GPU takes its work over: %s",
                failed->error.message);
}

static void work(void *context, size_t index)
{
    scheduler *s = context;
    kt_run *run = &s->runs[index];
    ktune_error *err = &run->error;
    for (kt_task *task; err->status == KTUNE_OK && (task = next_task(s, run));) {
        err->status =
            task->range ? kt_range_tune(task->range, run, err) : kt_task_tune(task, run, err);
        if (err->status != KTUNE_OK)
            hand_over(s, run, task);
    }
    if (err->status == KTUNE_OK && kt_run_is_shard(run) && !s->session->control.is_stopped &&
        !s->has_bad_input)
        err->status = kt_db_writer_add_finish(run->writer, err);
}

/* The first failure is the session's, and a later one is a warning. */
static ktune_status end_run(const scheduler *s, kt_run *run, ktune_status status, ktune_error *err)
{
    const bool has_failed = run->error.status != KTUNE_OK && !run->is_replaced;
    const ktune_status written = kt_run_end(run, has_failed ? NULL : &run->error);
    const ktune_status own = has_failed ? run->error.status : written;
    const bool is_gpus_own = own != KTUNE_OK && own != KTUNE_ERROR_INVALID;
    if (status != KTUNE_OK && is_gpus_own)
        kt_run_warn(run, "%s", run->error.message);
    if (status != KTUNE_OK || own == KTUNE_OK)
        return status;
    kt_error_set(err, own, KT_NOWHERE, "%s", run->error.message);
    if (is_gpus_own && s->session->backends.count > 1)
        kt_error_prefix(err, "GPU %d: ", run->backend->device);
    return own;
}

ktune_status kt_session_run(kt_session *session, const kt_problems *problems, ktune_error *err)
{
    const size_t count = session->backends.count;
    kt_arena *arena = &session->arena;
    scheduler s = {.session = session};
    assert(count > 0 && !session->tasks);
    if (problems->range_count > 0 && kt_session_options_need_load(&session->options))
        return kt_fail_at(err, KT_NOWHERE,
                          "--sustained and --objective cannot tune a range, which has too many "
                          "sizes to put under a steady load; list sizes with --problem");
    KT_TRY(KT_NEW(session->is_rule_excluding, session->space->rule_count + 1, arena, err));
    KT_TRY(KT_NEW(session->tasks, count * problems->count + 1, arena, err));
    KT_TRY(KT_NEW(s.runs, count, arena, err));

    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && status == KTUNE_OK; i++)
        status = add_run(&s, session->backends.items[i], problems, err);
    if (status == KTUNE_OK)
        status = kt_control_run(&session->control, work, &s, count, err);
    for (size_t i = 0; i < s.run_count; i++)
        status = end_run(&s, &s.runs[i], status, err);
    return status;
}

void kt_session_release(kt_session *session)
{
    for (size_t i = 0; i < session->backends.count; i++)
        if (session->backends.items[i]->calls->release)
            session->backends.items[i]->calls->release(session->backends.items[i]);
}

void kt_session_close(kt_session *session)
{
    for (size_t i = 0; i < session->backends.count; i++)
        session->backends.items[i]->calls->close(session->backends.items[i]);
    for (size_t i = 0; i < session->task_count; i++) {
        kt_trials_free(&session->tasks[i].trials);
        kt_trials_free(&session->tasks[i].retries);
    }
    for (size_t i = 0; i < session->range_count; i++)
        kt_range_task_free(session->ranges[i]);
    kt_arena_free(&session->arena);
}

double kt_session_start_computing(kt_session *session)
{
    kt_control_unlock(&session->control);
    return kt_now();
}

ktune_status kt_session_end_computing(kt_session *session, double began, ktune_status status)
{
    const double seconds = kt_now() - began;
    kt_control_lock(&session->control);
    session->searching_s += seconds;
    return status;
}
