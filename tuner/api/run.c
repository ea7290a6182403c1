/* Running a tuner's session. */
#include "tuner/api/tuner.h"

#include "base/util/clock.h"
#include "base/util/file.h"
#include "base/util/hash.h"
#include "gpu/device.h"
#include "tuner/backend/replay.h"
#include "tuner/process/lock.h"

/* Equal in the processes that would store the same winners. */
static ktune_status hash_work(uint64_t *out, const ktune_tuner *tuner, ktune_error *err)
{
    const kt_space *space = tuner->space;
    const kt_problems *problems = &tuner->problems;
    const int device = tuner->options.gpu.device;
    kt_gpu gpu;
    KT_SCOPED(kt_arena) scratch = {0};
    KT_TRY(kt_device_describe(&gpu, device == KT_ALL_DEVICES ? 0 : device, err));
    const uint64_t common = kt_hash_string(kt_hash_string(space->revision, space->name), gpu.name);
    *out = 0;
    for (size_t i = 0; i < problems->count + problems->range_count; i++) {
        const char *key = i < problems->count ? kt_problem_key(&problems->items[i], space, &scratch)
                                              : kt_range_key(&problems->ranges[i - problems->count],
                                                             space, &scratch);
        KT_TRY(KT_GOT(key, err));
        *out += kt_hash_string(common, key);
    }
    return KTUNE_OK;
}

/* Where the file cannot be locked, the processes only repeat each other's work. */
static ktune_status wait_for_others(kt_lock *lock, ktune_tuner *tuner, ktune_error *err)
{
    const kt_control *control = &tuner->session.control;
    const char *path = kt_arena_printf(&tuner->arena, "%s.lock", tuner->flags.db);
    uint64_t work;
    ktune_error cause;
    KT_TRY(KT_GOT(path, err));
    KT_TRY(hash_work(&work, tuner, err));
    if (kt_lock_take(lock, path, work, control, &cause) == KTUNE_ERROR_IO)
        kt_tuner_notify(tuner, KTUNE_EVENT_WARNING, cause.message);
    return kt_control_check(control, err);
}

static ktune_status open_gpus(ktune_tuner *tuner, kt_lock *lock, ktune_error *err)
{
    kt_gpu_options *options = &tuner->options.gpu;
    kt_strings notes = {0};
    options->control = &tuner->session.control;
    if (!kt_is_file(options->control->helper))
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "ktune's helper program is not at %s; give its path as the option 'helper'",
                       options->control->helper);
    if (!tuner->flags.device)
        KT_TRY(kt_device_current(&options->device, err));
    if (tuner->flags.once)
        KT_TRY(wait_for_others(lock, tuner, err));
    const ktune_status status = kt_gpu_backends_open(&tuner->session.backends, tuner->space,
                                                     *options, &notes, &tuner->arena, err);
    kt_tuner_notify_each(tuner, KTUNE_EVENT_NOTE, &notes);
    return status;
}

static ktune_status list_renewals(ktune_tuner *tuner, ktune_error *err)
{
    const kt_flags *flags = &tuner->flags;
    if (!flags->renew || flags->problems || flags->problem.count > 0)
        return KTUNE_OK;
    KT_TRY(kt_session_list_tuned(&tuner->session, &tuner->problems, err));
    return tuner->problems.count + tuner->problems.range_count > 0
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s has no winner of '%s' on %s to renew",
                         flags->db, tuner->space->name, tuner->session.backends.items[0]->gpu.name);
}

static bool has_trials(const kt_session *session)
{
    for (size_t i = 0; i < session->task_count + session->range_count; i++)
        if (kt_session_task(session, i)->tried + kt_session_task(session, i)->reused > 0)
            return true;
    return false;
}

static ktune_status list_winners(ktune_tuner *tuner, ktune_error *err)
{
    const kt_session *session = &tuner->session;
    KT_TRY(KT_NEW(tuner->winners, session->task_count + 1, &tuner->arena, err));
    for (size_t i = 0; i < session->task_count; i++) {
        const kt_task_winner *winner = &session->tasks[i].winners[session->options.objective];
        tuner->winners[i] =
            (ktune_config){.space = tuner->space, .values = &winner->point.slots[KT_PARAM_SLOTS]};
    }
    return KTUNE_OK;
}

/* A shard's work is its search: its share may well have no config that passes. */
static ktune_status check_tasks(const ktune_tuner *tuner, ktune_error *err)
{
    const kt_session *session = &tuner->session;
    const kt_backends *backends = &session->backends;
    size_t left = 0;
    for (size_t i = 0; i < session->task_count + session->range_count; i++) {
        const kt_task *task = kt_session_task(session, i);
        left += task->state != KT_TASK_DONE &&
                (task->state != KT_TASK_ALL_FAILED || session->options.shard.count == 0) &&
                (!task->range || !task->range->fills_gaps || session->control.is_stopped);
    }
    if (left > 0)
        KT_TRY(kt_control_check(&session->control, err));
    if (left > 0)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "%zu of %zu problems were left without a winner",
                       left, kt_tuner_count_steps(tuner));
    if (backends->unusable_count > 0)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "%zu of %zu GPUs could not be tuned",
                       backends->unusable_count, backends->unusable_count + backends->count);
    return KTUNE_OK;
}

static ktune_status run(ktune_tuner *tuner, ktune_error *err)
{
    kt_session *session = &tuner->session;
    KT_SCOPED(kt_lock) lock = {0};
    session->space = tuner->space;
    session->options = tuner->options.session;
    session->options.on_event = kt_tuner_pass_event;
    session->options.event_context = tuner;
    KT_TRY(kt_control_check(&session->control, err));
    KT_TRY(tuner->flags.replay
               ? kt_replay_open(&session->backends, &tuner->recorded.recording, tuner->space,
                                tuner->recorded.gpu_name, &tuner->arena, err)
               : open_gpus(tuner, &lock, err));
    KT_TRY(list_renewals(tuner, err));
    KT_TRY(kt_tuner_use_data(tuner, err));
    kt_tuner_notify(tuner, KTUNE_EVENT_START, NULL);
    const ktune_status status = kt_session_run(session, &tuner->problems, err);
    tuner->has_results = status == KTUNE_OK || has_trials(session);
    KT_TRY(list_winners(tuner, err));
    KT_TRY(status);
    return check_tasks(tuner, err);
}

ktune_status ktune_tuner_run(ktune_tuner *tuner, ktune_error *err)
{
    ktune_error cause = {0}; /* the engine writes to it on the way, even if it then succeeds */
    KT_TRY(kt_tuner_check_unused(tuner, err));
    KT_TRY(ktune_tuner_load(tuner, err));
    const double began = kt_now();
    tuner->has_run = true;
    cause.status = run(tuner, &cause);
    tuner->seconds = tuner->loading_s + kt_now() - began;
    kt_session_release(&tuner->session);
    kt_caller_data_free(&tuner->data);
    if (cause.status != KTUNE_OK && err)
        *err = cause;
    return cause.status;
}

void ktune_tuner_cancel(ktune_tuner *tuner)
{
    if (tuner)
        kt_session_stop(&tuner->session);
}
