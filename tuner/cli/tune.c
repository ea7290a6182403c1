/* `tune --space` and `tune --replay`. */
#include "tuner/cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "base/util/clock.h"
#include "base/util/suggest.h"
#include "gpu/device.h"
#include "tuner/backend/gpu_backend.h"
#include "tuner/backend/replay.h"
#include "tuner/cli/recorded.h"
#include "tuner/cli/summary.h"
#include "tuner/compile/compile.h"
#include "tuner/process/child.h"

#define DEFAULT_TIMEOUT_S 5.0

typedef struct setup {
    const kt_flags *flags;
    kt_tuning_options options;
    kt_lab_options lab;
    kt_recorded recorded;
    kt_space *space;
    kt_problems problems;
    kt_backend **backends;
    size_t backend_count;
    size_t unusable_count; /* of the GPUs that --device all names */
    kt_arena *arena;
    ktune_error *err;
} setup;

static ktune_status read_strategy(setup *s)
{
    static const char *const names[] = {[KT_STRATEGY_EXHAUSTIVE] = "exhaustive",
                                        [KT_STRATEGY_RANDOM] = "random",
                                        [KT_STRATEGY_MODEL] = "model",
                                        "auto",
                                        NULL};
    const char *name = s->flags->strategy ? s->flags->strategy : "auto";
    s->options.strategy_name = name;
    s->options.is_auto = kt_streq(name, "auto");
    for (size_t i = 0; names[i]; i++) {
        s->options.strategy = s->options.is_auto ? KT_STRATEGY_MODEL : (kt_strategy)i;
        if (kt_streq(name, names[i]))
            return KTUNE_OK;
    }
    const ktune_status status = kt_fail_at(s->err, KT_NOWHERE, "unknown strategy '%s'", name);
    kt_suggest(s->err, name, names);
    return status;
}

static ktune_status read_budget(setup *s)
{
    const char *text = s->flags->budget;
    int64_t trials = 0;
    if (text && kt_flag_int(&trials, "--budget", text, 1, INT64_MAX, NULL) == KTUNE_OK) {
        s->options.budget_trials = (size_t)trials;
        return KTUNE_OK;
    }
    if (!text || (!kt_is_digit(text[strlen(text) - 1]) &&
                  kt_flag_seconds(&s->options.budget_s, "--budget", text, NULL) == KTUNE_OK))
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
        : flags->problems && !flags->space ? "--problems needs --space"
        : flags->prior.count > 0 && s->options.strategy != KT_STRATEGY_MODEL
            ? "only the strategies model and auto learn from --prior"
            : NULL;
    return conflict ? kt_fail_at(s->err, KT_NOWHERE, "%s", conflict) : KTUNE_OK;
}

static bool wants_all_devices(const kt_flags *flags)
{
    return flags->device && kt_streq(flags->device, "all");
}

static ktune_status read_options(setup *s)
{
    const kt_flags *flags = s->flags;
    int64_t seed = 0;
    s->options = (kt_tuning_options){.db_path = flags->db,
                                     .timeout_s = DEFAULT_TIMEOUT_S,
                                     .is_retune = flags->retune,
                                     .sanitizes = flags->sanitize,
                                     .uses_shipped = !flags->no_shipped};
    KT_TRY(read_strategy(s));
    KT_TRY(read_budget(s));
    KT_TRY(kt_flag_seconds(&s->options.timeout_s, "--timeout", flags->timeout, s->err));
    KT_TRY(kt_flag_int(&seed, "--seed", flags->seed, 0, INT64_MAX, s->err));
    KT_TRY(kt_flag_jobs(&s->lab.jobs, flags, s->err));
    if (!wants_all_devices(flags))
        KT_TRY(kt_flag_device(&s->lab.device, flags, s->err));
    KT_TRY(kt_flag_shard(&s->options.shard, flags, s->err));
    s->options.seed = (uint64_t)seed;
    s->lab.sanitizes = flags->sanitize;
    s->lab.timeout_s = s->options.timeout_s;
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
    s->options.priors = priors;
    s->options.prior_count = paths->count;
    return KTUNE_OK;
}

static ktune_status read_replay(setup *s)
{
    kt_recorded *recorded = &s->recorded;
    KT_TRY(kt_recording_read(&recorded->recording, s->flags->replay, s->arena, s->err));
    KT_TRY(kt_recorded_settle(recorded, s->flags, s->arena, s->err));
    s->space = recorded->space;
    s->options.space_path = recorded->space_path;
    s->problems = recorded->problems;
    return KTUNE_OK;
}

static ktune_status read_space(setup *s)
{
    const kt_flags *flags = s->flags;
    KT_TRY(kt_flag_space(&s->space, &s->options.space_path, flags, s->arena, s->err));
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
    return read_priors(s);
}

static void warn_of_mps(const setup *s)
{
    bool is_under_mps = false;
    for (size_t i = 0; i < s->backend_count; i++)
        is_under_mps |= kt_device_is_under_mps(s->backends[i]->device);
    if (is_under_mps)
        fputs("tune: warning: the GPU is shared through MPS, so a config that crashes or hangs can "
              "take its other clients down, and their work slows the trials. Tune on a GPU outside "
              "MPS if you can.\n",
              stderr);
}

static ktune_status choose_compiler(const setup *s)
{
    const kt_backend *first = s->backends[0];
    KT_TRY(
        kt_flag_choose_compiler(s->space, &first->gpu, kt_lab_pool(first->lab), s->arena, s->err));
    for (size_t i = 0; i < s->backend_count; i++) {
        const kt_compiler_info *compiler;
        const int cc = (int)s->backends[i]->gpu.traits[KT_GPU_CC];
        KT_TRY(kt_compiler_find_for_gpu(&compiler, s->space->sources.compiler, cc, s->err));
        s->backends[i]->compiler_version = compiler->version;
    }
    return KTUNE_OK;
}

/* One GPU that cannot be used, such as an old one for the display, must not hold up the rest. */
static ktune_status open_labs(setup *s)
{
    int count = 1;
    if (wants_all_devices(s->flags))
        KT_TRY(kt_device_count(&count, s->err));
    KT_TRY(KT_NEW(s->backends, (size_t)count + 1, s->arena, s->err));
    ktune_status status = kt_fail(s->err, KTUNE_ERROR_NO_GPU, "CUDA sees no GPU");
    for (int i = 0; i < count; i++, s->lab.device++) {
        status = kt_lab_open(&s->backends[s->backend_count], s->space, s->lab, s->err);
        if (status == KTUNE_OK)
            s->lab.pool = kt_lab_pool(s->backends[s->backend_count++]->lab);
        else if (count > 1)
            fprintf(stderr, "tune: warning: GPU %d is left out: %s\n", i, s->err->message);
    }
    warn_of_mps(s);
    s->unusable_count = (size_t)count - s->backend_count;
    return s->backend_count > 0 ? choose_compiler(s) : status;
}

static ktune_status open_backends(setup *s)
{
    const kt_flags *flags = s->flags;
    if (!flags->replay) {
        const ktune_status status = open_labs(s);
        if (status == KTUNE_ERROR_NO_GPU)
            kt_error_append(s->err,
                            "\nTuning needs a GPU. Without one you can:\n"
                            "  tune check --space %s --compile   check and compile the space\n"
                            "  tune --replay FILE.csv   search a recorded run\n"
                            "  tune import, list, best, export   use winners from elsewhere",
                            flags->space);
        return status;
    }
    KT_TRY(KT_NEW(s->backends, 1, s->arena, s->err));
    const ktune_status status = kt_replay_open(s->backends, &s->recorded.recording, s->space,
                                               s->recorded.gpu_name, s->arena, s->err);
    s->backend_count = s->backends[0] != NULL;
    return status;
}

/* A shard's work is its search: its share may well have no config that passes. */
static ktune_status judge(const setup *s, const kt_fleet *fleet)
{
    size_t left = 0;
    for (const kt_task *task = fleet->tasks; task < fleet->tasks + fleet->task_count; task++)
        left += s->options.shard.count > 0 ? !task->is_searched : !task->is_done;
    if (left > 0 && kt_is_interrupted())
        return kt_fail(s->err, KTUNE_ERROR_NO_CONFIG, "interrupted; the same command resumes");
    if (left > 0)
        return kt_fail(s->err, KTUNE_ERROR_NO_CONFIG,
                       "%zu of %zu problems were left without a winner", left, fleet->task_count);
    if (s->unusable_count > 0)
        return kt_fail(s->err, KTUNE_ERROR_NO_GPU, "%zu of %zu GPUs could not be tuned",
                       s->unusable_count, s->unusable_count + s->backend_count);
    return KTUNE_OK;
}

static bool has_findings(const kt_fleet *fleet)
{
    for (size_t i = 0; i < fleet->task_count; i++)
        if (fleet->tasks[i].tried + fleet->tasks[i].reused > 0)
            return true;
    return false;
}

static ktune_status tune(const setup *s, double began)
{
    kt_fleet fleet;
    kt_catch_interrupts();
    ktune_status status =
        kt_fleet_tune(&fleet, s->backends, s->backend_count, &s->problems, &s->options, s->err);
    if (status == KTUNE_OK)
        status = kt_summary_print(&fleet, kt_now() - began, s->flags->json, s->arena, s->err);
    else if (has_findings(&fleet))
        kt_summary_print(&fleet, kt_now() - began, s->flags->json, s->arena, NULL);
    if (status == KTUNE_OK)
        status = judge(s, &fleet);
    kt_fleet_free(&fleet);
    return status;
}

ktune_status kt_command_tune(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    const double began = kt_now();
    setup s = {.flags = flags, .arena = arena, .err = err};
    KT_TRY(read_options(&s));
    KT_TRY(read_inputs(&s));
    ktune_status status = open_backends(&s);
    if (status == KTUNE_OK)
        status = tune(&s, began);
    for (size_t i = 0; i < s.backend_count; i++)
        s.backends[i]->calls->close(s.backends[i]);
    return status;
}
