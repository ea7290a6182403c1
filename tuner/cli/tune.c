/* `tune --space` and `tune --replay`. */
#include "tuner/cli/commands.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/util/clock.h"
#include "base/util/suggest.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/backend/replay.h"
#include "tuner/cli/file_search.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/recorded.h"
#include "tuner/cli/summary.h"

typedef struct setup {
    const kt_flags *flags;
    kt_session session;
    kt_gpu_options gpu;
    kt_progress progress;
    kt_recorded recorded;
    kt_space *space;
    kt_problems problems;
    kt_arena *arena;
    ktune_error *err;
} setup;

static void show_progress(kt_progress *progress, const kt_event *event)
{
    static const char *const stages[] = {[KT_STAGE_AUDIT] = "audit",
                                         [KT_STAGE_PLAYOFF] = "playoff",
                                         [KT_STAGE_SANITIZER] = "compute-sanitizer"};
    const char *label = event->task->label;
    const kt_range_task *range = event->task->range;
    if (range && range->fills_gaps)
        kt_progress_draw(progress, 0, "%s: timing the gaps", label);
    else if (event->stage != KT_STAGE_SEARCH)
        kt_progress_draw(progress, event->share, "%s: %s", label, stages[event->stage]);
    else if (event->best_us > 0)
        kt_progress_draw(progress, event->share, "%s: %zu tried, best %.2f us", label, event->tried,
                         event->best_us);
    else
        kt_progress_draw(progress, event->share, "%s: %zu tried", label, event->tried);
}

/* The gaps are part of tuning the listed problems, so they are no steps of their own. */
static size_t count_steps(const kt_session *session)
{
    size_t count = session->task_count;
    for (size_t i = 0; i < session->range_count; i++)
        count += !session->ranges[i]->fills_gaps;
    return count;
}

static void show_event(void *context, const kt_event *event)
{
    setup *s = context;
    const kt_task *task = event->task;
    char gpu[32] = "";
    if (s->session.backends.count > 1)
        snprintf(gpu, sizeof gpu, "GPU %d: ", event->device);
    if (s->progress.step_count == 0)
        s->progress.step_count = count_steps(&s->session);
    if (event->kind == KT_EVENT_WARNING) {
        kt_progress_clear(&s->progress);
        fprintf(stderr, "tune: warning: %s%s\n", gpu, event->message);
    } else if (event->kind == KT_EVENT_TASK_END) {
        kt_progress_step(&s->progress, task->tried > 0, "%s%s: %zu tried, %zu reused", gpu,
                         task->label, task->tried, task->reused);
    } else if (kt_progress_is_due(&s->progress) ||
               (s->progress.is_terminal && event->stage == KT_STAGE_SANITIZER)) {
        show_progress(&s->progress, event);
    }
}

static ktune_status read_strategy(setup *s)
{
    const char *name = s->flags->strategy ? s->flags->strategy : "auto";
    s->session.options.has_strategy = !kt_streq(name, "auto");
    for (size_t i = 0; kt_strategy_names[i]; i++) {
        if (kt_streq(name, kt_strategy_names[i])) {
            s->session.options.strategy =
                s->session.options.has_strategy ? (kt_strategy)i : KT_STRATEGY_MODEL;
            return KTUNE_OK;
        }
    }
    const ktune_status status = kt_fail_at(s->err, KT_NOWHERE, "unknown strategy '%s'", name);
    kt_suggest(s->err, name, kt_strategy_names);
    return status;
}

static ktune_status read_budget(setup *s)
{
    const char *text = s->flags->budget;
    int64_t trials = 0;
    if (text && kt_flag_int(&trials, "--budget", text, 1, INT64_MAX, NULL) == KTUNE_OK) {
        s->session.options.budget_trials = (size_t)trials;
        return KTUNE_OK;
    }
    if (!text ||
        (!kt_is_digit(text[strlen(text) - 1]) &&
         kt_flag_seconds(&s->session.options.budget_s, "--budget", text, NULL) == KTUNE_OK))
        return KTUNE_OK;
    return kt_fail_at(
        s->err, KT_NOWHERE,
        "--budget needs a number of configs, such as 200, or a time, such as 30s; not "
        "'%s'",
        text);
}

static ktune_status refuse_conflicts(const setup *s)
{
    const kt_flags *flags = s->flags;
    const char *conflict =
        flags->problems && flags->problem.count > 0 ? "give --problem or --problems, not both"
        : flags->gpu && !flags->replay
            ? "--gpu names a recording's GPU; choose a real one with --device"
        : flags->sanitize && flags->replay ? "--sanitize needs a GPU, and --replay uses none"
        : flags->call_pattern && flags->replay
            ? "--call-pattern needs a GPU, and --replay uses none"
        : flags->renew && (flags->replay || flags->shard)
            ? "--renew goes with neither --replay nor --shard"
        : flags->problems && !flags->space ? "--problems needs --space"
        : flags->prior.count > 0 && s->session.options.strategy != KT_STRATEGY_MODEL
            ? "only the strategies model and auto learn from --prior"
            : NULL;
    return conflict ? kt_fail_at(s->err, KT_NOWHERE, "%s", conflict) : KTUNE_OK;
}

static ktune_status read_options(setup *s)
{
    const kt_flags *flags = s->flags;
    int64_t seed = 0;
    s->session.options = (kt_session_options){.db_path = flags->db,
                                              .retunes = flags->retune,
                                              .renews = flags->renew,
                                              .uses_shipped = !flags->no_shipped,
                                              .leaves_gaps = flags->no_gaps,
                                              .on_event = show_event,
                                              .event_context = s};
    s->gpu = (kt_gpu_options){.device = KT_ALL_DEVICES,
                              .timeout_s = KT_DEFAULT_TIMEOUT_S,
                              .sanitizes = flags->sanitize,
                              .control = &s->session.control};
    KT_TRY(read_strategy(s));
    KT_TRY(read_budget(s));
    KT_TRY(kt_flag_seconds(&s->gpu.timeout_s, "--timeout", flags->timeout, s->err));
    KT_TRY(kt_flag_int(&seed, "--seed", flags->seed, 0, INT64_MAX, s->err));
    KT_TRY(kt_flag_jobs(&s->gpu.jobs, flags, s->err));
    if (!flags->device || !kt_streq(flags->device, "all"))
        KT_TRY(kt_flag_device(&s->gpu.device, flags, s->err));
    KT_TRY(kt_flag_shard(&s->session.options.shard, flags, s->err));
    s->session.options.seed = (uint64_t)seed;
    return refuse_conflicts(s);
}

static ktune_status read_priors(setup *s)
{
    const kt_strings *paths = &s->flags->prior;
    kt_prior *priors;
    KT_TRY(KT_NEW(priors, paths->count + 1, s->arena, s->err));
    for (size_t i = 0; i < paths->count; i++) {
        kt_recording recording;
        KT_TRY(kt_recording_read(&recording, paths->items[i], s->arena, s->err));
        KT_TRY(kt_recorded_configs(&priors[i], &recording, s->space, s->arena, s->err));
    }
    s->session.options.priors = priors;
    s->session.options.prior_count = paths->count;
    return KTUNE_OK;
}

static ktune_status read_replay(setup *s)
{
    kt_recorded *recorded = &s->recorded;
    KT_TRY(kt_recording_read(&recorded->recording, s->flags->replay, s->arena, s->err));
    KT_TRY(kt_recorded_resolve(recorded, s->flags, s->arena, s->err));
    s->space = recorded->space;
    s->session.options.space_path = recorded->space_path;
    s->problems = recorded->problems;
    return KTUNE_OK;
}

static ktune_status read_space(setup *s)
{
    const kt_flags *flags = s->flags;
    KT_TRY(kt_flag_space(&s->space, &s->session.options.space_path, flags, s->arena, s->err));
    return flags->problems
               ? kt_problems_read(&s->problems, s->space, flags->problems, s->arena, s->err)
               : kt_problems_list(&s->problems, s->space, &flags->problem, s->arena, s->err);
}

static ktune_status read_inputs(setup *s)
{
    const kt_flags *flags = s->flags;
    KT_TRY(flags->replay ? read_replay(s) : read_space(s));
    if (flags->problems && s->problems.count == 0)
        fprintf(stderr, "%s lists no problem of '%s'.\n", flags->problems, s->space->name);
    kt_file_search_apply(&s->session.options, s->space, flags);
    return read_priors(s);
}

static ktune_status open_gpus(setup *s)
{
    kt_strings notes = {0};
    const ktune_status status =
        kt_gpu_backends_open(&s->session.backends, s->space, s->gpu, &notes, s->arena, s->err);
    for (size_t i = 0; i < notes.count; i++)
        fprintf(stderr, "tune: %s\n", notes.items[i]);
    if (status == KTUNE_ERROR_NO_GPU)
        kt_error_append(s->err,
                        "\nTuning needs a GPU. Without one you can:\n"
                        "  tune check --space %s --compile   check and compile the space\n"
                        "  tune --replay FILE.csv   search a recorded run\n"
                        "  tune import, list, best, export   use winners from elsewhere",
                        s->flags->space);
    return status;
}

static ktune_status list_renewals(setup *s)
{
    if (!s->flags->renew || s->flags->problems || s->flags->problem.count > 0)
        return KTUNE_OK;
    KT_TRY(kt_session_list_tuned(&s->session, &s->problems, s->err));
    return s->problems.count + s->problems.range_count > 0
               ? KTUNE_OK
               : kt_fail(s->err, KTUNE_ERROR_NOT_FOUND, "%s has no winner of '%s' on %s to renew",
                         s->flags->db, s->space->name, s->session.backends.items[0]->gpu.name);
}

/* A shard's work is its search: its share may well have no config that passes. */
static ktune_status check_tasks(const kt_session *session, ktune_error *err)
{
    const kt_backends *backends = &session->backends;
    size_t left = 0;
    for (size_t i = 0; i < session->task_count + session->range_count; i++) {
        const kt_task *task = kt_session_task(session, i);
        left += task->state != KT_TASK_DONE &&
                (task->state != KT_TASK_ALL_FAILED || session->options.shard.count == 0) &&
                (!task->range || !task->range->fills_gaps || session->control.is_stopped);
    }
    if (left > 0 && session->control.is_stopped)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "interrupted; the same command resumes");
    if (left > 0)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "%zu of %zu problems were left without a winner",
                       left, count_steps(session));
    if (backends->unusable_count > 0)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "%zu of %zu GPUs could not be tuned",
                       backends->unusable_count, backends->unusable_count + backends->count);
    return KTUNE_OK;
}

static bool has_results(const kt_session *session)
{
    for (size_t i = 0; i < session->task_count + session->range_count; i++)
        if (kt_session_task(session, i)->tried + kt_session_task(session, i)->reused > 0)
            return true;
    return false;
}

static kt_session *_Atomic running; /* for the signal handler */

/* timeout(1) and some schedulers send one signal twice, so only a later one ends the process. */
static void on_signal(int number)
{
    static _Atomic double first_at;
    kt_session *session = running;
    if (first_at == 0) {
        first_at = kt_now();
        if (session)
            kt_session_stop(session);
    } else if (kt_now() - first_at > 1) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static ktune_status tune(setup *s, double began)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    kt_session *session = &s->session;
    session->space = s->space;
    KT_TRY(s->flags->replay ? kt_replay_open(&session->backends, &s->recorded.recording, s->space,
                                             s->recorded.gpu_name, s->arena, s->err)
                            : open_gpus(s));
    KT_TRY(list_renewals(s));
    running = session;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup has it ignored */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN); /* a reader that has gone must not cost the results */
    s->progress = kt_progress_start(0);
    const ktune_status status = kt_session_run(session, &s->problems, s->err);
    kt_progress_clear(&s->progress);
    if (status != KTUNE_OK && has_results(session))
        kt_summary_print(session, kt_now() - began, s->flags->json, s->arena, NULL);
    KT_TRY(status);
    KT_TRY(kt_summary_print(session, kt_now() - began, s->flags->json, s->arena, s->err));
    return check_tasks(session, s->err);
}

ktune_status kt_command_tune(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    const double began = kt_now();
    setup s = {
        .flags = flags, .session.control.helper = KT_OWN_PROGRAM, .arena = arena, .err = err};
    KT_TRY(read_options(&s));
    KT_TRY(read_inputs(&s));
    const ktune_status status = tune(&s, began);
    running = NULL;
    kt_session_close(&s.session);
    return status;
}
