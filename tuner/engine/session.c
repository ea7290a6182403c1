#include "tuner/engine/session.h"

#include <limits.h>
#include <stdio.h>

#include "tuner/process/child.h"
#include "tuner/process/lock.h"

static const kt_tuning *first_of_model(const kt_fleet *fleet, const kt_gpu *gpu)
{
    const kt_tuning *t = fleet->tunings;
    while (!kt_gpu_is_same_model(&t->backend->gpu, gpu))
        t++;
    return t;
}

static ktune_status add_task(kt_fleet *fleet, const kt_point *problem, const kt_gpu *gpu,
                             ktune_error *err)
{
    const kt_space *space = fleet->space;
    kt_task *task = &fleet->tasks[fleet->task_count++];
    task->gpu = gpu;
    task->baseline = *problem;
    task->trials.width = task->retries.width = space->param_count;
    kt_point_set_gpu(&task->baseline, gpu);
    KT_TRY(KT_GOT(task->key = kt_problem_key(&task->baseline, space, &fleet->arena), err));
    KT_TRY(KT_GOT(task->label = kt_problem_label(&task->baseline, space, &fleet->arena), err));
    task->label = task->label[0] != '\0' ? task->label : space->name;
    if (fleet->tuning_count > 1)
        task->label = kt_arena_printf(&fleet->arena, "%s on %s", task->label, gpu->name);
    return KT_GOT(task->label, err);
}

static ktune_status enlist(kt_fleet *fleet, kt_tuning *t, const kt_problems *problems,
                           ktune_error *err)
{
    const kt_tuning *first = first_of_model(fleet, &t->backend->gpu);
    t->space = fleet->space;
    t->is_rule_excluding = fleet->is_rule_excluding;
    t->progress = &fleet->progress;
    t->prefix = fleet->tuning_count > 1
                    ? kt_arena_printf(&fleet->arena, "GPU %d: ", t->backend->device)
                    : "";
    t->tasks = first == t ? fleet->tasks + fleet->task_count : first->tasks;
    t->task_count = problems->count;
    KT_TRY(KT_GOT(t->prefix, err));
    for (size_t i = 0; first == t && i < problems->count; i++)
        KT_TRY(add_task(fleet, &problems->items[i], &t->backend->gpu, err));
    return kt_tuning_begin(t, first == t, err);
}

/* With none free, wait for the like GPUs: one of them may fail, and give its task back. */
static kt_task *take_task(const kt_fleet *fleet, const kt_tuning *t)
{
    for (bool may_come = true; may_come && !kt_is_interrupted() && !fleet->has_bad_input;) {
        may_come = false;
        for (kt_task *task = t->tasks; task < t->tasks + t->task_count; task++) {
            if (!task->taker) {
                task->taker = t;
                return task;
            }
            may_come |= task->domain != NULL;
        }
        may_come = may_come && kt_turn_yield(-1, INT_MAX);
    }
    return NULL;
}

static bool has_heir(const kt_fleet *fleet, const kt_tuning *failed)
{
    for (const kt_tuning *t = fleet->tunings; t < fleet->tunings + fleet->tuning_count; t++)
        if (t->tasks == failed->tasks && t->status == KTUNE_OK)
            return true;
    return false;
}

/* The task keeps its trials, which the next GPU reuses. */
static void retire(kt_fleet *fleet, kt_tuning *t, kt_task *task)
{
    fleet->has_bad_input |= t->status == KTUNE_ERROR_INVALID;
    t->is_relieved = !fleet->has_bad_input && has_heir(fleet, t);
    if (!t->is_relieved)
        return;
    task->taker = NULL;
    task->tried = task->reused = 0;
    task->is_done = false;
    kt_progress_clear(&fleet->progress);
    fprintf(stderr, "tune: warning: GPU %d has failed, so a like one takes its work over: %s\n",
            t->backend->device, t->error.message);
}

static void keep_busy(void *context, size_t index)
{
    kt_fleet *fleet = context;
    kt_tuning *t = &fleet->tunings[index];
    for (kt_task *task; t->status == KTUNE_OK && (task = take_task(fleet, t));) {
        t->status = kt_tuning_do(t, task, &t->error);
        if (t->status != KTUNE_OK)
            retire(fleet, t, task);
    }
    if (t->status == KTUNE_OK && kt_tuning_is_shard(t) && !kt_is_interrupted() &&
        !fleet->has_bad_input)
        t->status = kt_db_writer_add_finish(t->writer, &t->error);
}

/* The first failure is the call's, and any other is only shown. */
static ktune_status dismiss(kt_tuning *t, ktune_status status, ktune_error *err)
{
    const bool has_failed = t->status != KTUNE_OK && !t->is_relieved;
    const ktune_status written = kt_tuning_end(t, has_failed ? NULL : &t->error);
    const ktune_status own = has_failed ? t->status : written;
    if (own == KTUNE_OK)
        return status;
    if (status == KTUNE_OK)
        return kt_fail(err, own, "%s%s", own == KTUNE_ERROR_INVALID ? "" : t->prefix,
                       t->error.message);
    if (own != KTUNE_ERROR_INVALID)
        fprintf(stderr, "tune: %s%s\n", t->prefix, t->error.message);
    return status;
}

ktune_status kt_fleet_tune(kt_fleet *out, kt_backend *const *backends, size_t count,
                           const kt_problems *problems, const kt_tuning_options *options,
                           ktune_error *err)
{
    *out = (kt_fleet){.space = backends[0]->space};
    KT_TRY(KT_NEW(out->is_rule_excluding, out->space->rule_count + 1, &out->arena, err));
    KT_TRY(KT_NEW(out->tasks, count * problems->count + 1, &out->arena, err));
    KT_TRY(KT_NEW(out->tunings, count, &out->arena, err));
    for (; out->tuning_count < count; out->tuning_count++)
        out->tunings[out->tuning_count] =
            (kt_tuning){.options = *options, .backend = backends[out->tuning_count]};

    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && status == KTUNE_OK; i++)
        status = enlist(out, &out->tunings[i], problems, err);
    out->progress = kt_progress_start(out->task_count);
    if (status == KTUNE_OK)
        status = kt_take_turns(keep_busy, out, count, err);
    kt_progress_clear(&out->progress);
    for (size_t i = 0; i < count; i++)
        status = dismiss(&out->tunings[i], status, err);
    return status;
}

void kt_fleet_free(kt_fleet *fleet)
{
    for (size_t i = 0; i < fleet->task_count; i++) {
        kt_trials_free(&fleet->tasks[i].trials);
        kt_trials_free(&fleet->tasks[i].retries);
    }
    for (size_t i = 0; i < fleet->tuning_count; i++)
        kt_arena_free(&fleet->tunings[i].arena);
    kt_arena_free(&fleet->arena);
}
