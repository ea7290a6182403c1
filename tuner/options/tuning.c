#include "tuner/options/tuning.h"

#include <limits.h>
#include <string.h>

#include "base/util/suggest.h"

static ktune_status read_strategy(kt_session_options *options, const char *name, ktune_error *err)
{
    options->has_strategy = !kt_streq(name, "auto");
    for (size_t i = 0; kt_strategy_names[i]; i++) {
        if (kt_streq(name, kt_strategy_names[i])) {
            options->strategy = options->has_strategy ? (kt_strategy)i : KT_STRATEGY_MODEL;
            return KTUNE_OK;
        }
    }
    const ktune_status status = kt_fail_at(err, KT_NOWHERE, "unknown strategy '%s'", name);
    kt_suggest(err, name, kt_strategy_names);
    return status;
}

static ktune_status read_objective(kt_objective *out, const char *name, ktune_error *err)
{
    if (kt_objective_find(out, name))
        return KTUNE_OK;
    return kt_fail_at(err, KT_NOWHERE, "--objective needs time, energy or edp, not '%s'", name);
}

static ktune_status read_budget(kt_session_options *options, const char *text, ktune_error *err)
{
    int64_t trials = 0;
    if (text && kt_flag_int(&trials, "--budget", text, 1, INT64_MAX, NULL) == KTUNE_OK) {
        options->budget_trials = (size_t)trials;
        return KTUNE_OK;
    }
    if (!text || (!kt_is_digit(text[strlen(text) - 1]) &&
                  kt_flag_seconds(&options->budget_s, "--budget", text, NULL) == KTUNE_OK))
        return KTUNE_OK;
    return kt_fail_at(
        err, KT_NOWHERE,
        "--budget needs a number of configs, such as 200, or a time, such as 30s; not '%s'", text);
}

ktune_status kt_tuning_options_read(kt_tuning_options *out, const kt_flags *flags, ktune_error *err)
{
    int64_t seed = 0;
    int64_t columns = INT_MAX;
    out->session = (kt_session_options){.db_path = flags->db,
                                        .is_sustained = flags->sustained,
                                        .retunes = flags->retune,
                                        .keeps_stored = flags->once,
                                        .renews = flags->renew,
                                        .uses_shipped = !flags->no_shipped,
                                        .leaves_gaps = flags->no_gaps};
    out->gpu = (kt_gpu_options){
        .device = KT_ALL_DEVICES, .timeout_s = KT_DEFAULT_TIMEOUT_S, .sanitizes = flags->sanitize};
    KT_TRY(read_strategy(&out->session, flags->strategy ? flags->strategy : "auto", err));
    KT_TRY(read_objective(&out->session.objective, flags->objective, err));
    KT_TRY(read_budget(&out->session, flags->budget, err));
    KT_TRY(kt_flag_seconds(&out->gpu.timeout_s, "--timeout", flags->timeout, err));
    KT_TRY(kt_flag_int(&seed, "--seed", flags->seed, 0, INT64_MAX, err));
    KT_TRY(kt_flag_jobs(&out->gpu.jobs, flags, err));
    if (!flags->device || !kt_streq(flags->device, "all"))
        KT_TRY(kt_flag_device(&out->gpu.device, flags, err));
    KT_TRY(kt_flag_shard(&out->session.shard, flags, err));
    KT_TRY(kt_flag_int(&columns, "columns", flags->columns, 1, INT_MAX, err));
    out->session.seed = (uint64_t)seed;
    out->columns = (int)columns;
    return KTUNE_OK;
}

ktune_status kt_tuning_options_check(const kt_tuning_options *options, const kt_flags *flags,
                                     ktune_error *err)
{
    const bool needs_load = kt_session_options_need_load(&options->session);
    const char *conflict =
        flags->problems && flags->problem.count > 0 ? "give --problem or --problems, not both"
        : flags->gpu && !flags->replay
            ? "--gpu names a recording's GPU; choose a real one with --device"
        : flags->sanitize && flags->replay ? "--sanitize needs a GPU, and --replay uses none"
        : flags->call_pattern && flags->replay
            ? "--call-pattern needs a GPU, and --replay uses none"
        : needs_load && flags->replay
            ? "--sustained and --objective need a GPU, and --replay uses none"
        : needs_load && flags->shard
            ? "give --sustained or --objective to the run after `tune merge`, not to a shard"
        : flags->renew && options->session.objective != KT_TIME
            ? "--renew is for time alone; leave it out to tune for energy again"
        : flags->renew && (flags->replay || flags->shard)
            ? "--renew goes with neither --replay nor --shard"
        : flags->once && (flags->retune || flags->renew || flags->replay || flags->shard)
            ? "--once goes with none of --retune, --renew, --replay and --shard"
        : flags->problems && !flags->space ? "--problems needs --space"
        : flags->prior.count > 0 && options->session.strategy != KT_STRATEGY_MODEL
            ? "only the strategies model and auto learn from --prior"
            : NULL;
    return conflict ? kt_fail_at(err, KT_NOWHERE, "%s", conflict) : KTUNE_OK;
}

static const char *describe_budget(const kt_search_request *request, kt_arena *arena)
{
    kt_text note = {0};
    kt_text_puts(&note, "the file limits the search to");
    if (request->configs > 0)
        kt_text_printf(&note, " %zu config%s", request->configs, request->configs == 1 ? "" : "s");
    if (request->fraction > 0)
        kt_text_printf(&note, "%s %g%% of the configs", request->configs > 0 ? " or" : "",
                       100 * request->fraction);
    if (request->seconds > 0)
        kt_text_printf(&note, "%s %g s", request->configs > 0 || request->fraction > 0 ? " or" : "",
                       request->seconds);
    kt_text_puts(&note, "; --budget or --strategy overrides that");
    return kt_text_finish(&note, arena);
}

ktune_status kt_tuning_options_complete(kt_tuning_options *options, kt_strings *notes,
                                        const kt_space *space, const kt_flags *flags,
                                        kt_arena *arena, ktune_error *err)
{
    const kt_search_request *request = &space->search;
    /* `--strategy exhaustive` must try every config, so it sets the file's budget aside too. */
    if (flags->strategy || flags->renew)
        return KTUNE_OK;
    if (request->strategy && flags->prior.count == 0) {
        KT_TRY(read_strategy(&options->session, request->strategy, err));
        KT_TRY(kt_strings_printf(notes, arena, err,
                                 "the file's Search gives the strategy %s; --strategy overrides it",
                                 request->strategy));
    }
    if (flags->budget || !(request->configs > 0 || request->fraction > 0 || request->seconds > 0))
        return KTUNE_OK;
    options->session.budget_trials = request->configs;
    options->session.budget_fraction = request->fraction;
    options->session.budget_s = request->seconds;
    return kt_strings_add(notes, describe_budget(request, arena), arena, err);
}
