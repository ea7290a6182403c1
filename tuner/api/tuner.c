/* Opening a tuner, its options, and loading what they name. */
#include "tuner/api/tuner.h"

#include <stdlib.h>

#include "base/util/c_locale.h"
#include "base/util/clock.h"
#include "base/util/suggest.h"
#include "tuner/options/locate.h"

ktune_status ktune_tuner_open(ktune_tuner **out, ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "there is nowhere to put the tuner");
    return KT_GOT(*out = calloc(1, sizeof **out), err);
}

void ktune_tuner_close(ktune_tuner *tuner)
{
    if (!tuner)
        return;
    kt_session_close(&tuner->session);
    kt_caller_data_free(&tuner->data);
    for (size_t i = 0; i < KT_OUTPUT_COUNT; i++)
        free(tuner->outputs[i]);
    kt_arena_free(&tuner->arena);
    free(tuner);
}

static ktune_status check_settable(const ktune_tuner *tuner, ktune_error *err)
{
    KT_TRY(kt_tuner_check(tuner, err));
    return tuner->is_loaded
               ? kt_fail_at(err, KT_NOWHERE,
                            "the space is loaded already; set options and files before the data")
               : KTUNE_OK;
}

static ktune_status find_option(const kt_flag **out, const char *name, ktune_error *err)
{
    kt_suggestion suggestion = {.typed = name};
    for (*out = kt_all_flags; (*out)->name; ++*out) {
        if (!kt_flag_is_among(*out, KT_TUNING_FLAGS "db helper columns "))
            continue;
        if (kt_streq((*out)->name, name))
            return KTUNE_OK;
        kt_suggestion_add(&suggestion, (*out)->name);
    }
    return kt_fail_unknown(err, KT_NOWHERE, suggestion, "unknown option '%s'", name);
}

ktune_status ktune_tuner_set(ktune_tuner *tuner, const char *name, const char *value,
                             ktune_error *err)
{
    const kt_flag *flag;
    KT_TRY(check_settable(tuner, err));
    KT_TRY(find_option(&flag, name ? name : "", err));
    kt_flags changed = tuner->flags;
    if (value)
        KT_TRY(KT_GOT(value = kt_arena_strdup(&tuner->arena, value), err));
    KT_TRY(kt_flags_set(&changed, flag, name, value, &tuner->arena, err));
    KT_TRY(kt_tuning_options_read(&tuner->options, &changed, err));
    tuner->flags = changed;
    return KTUNE_OK;
}

ktune_status ktune_tuner_set_file(ktune_tuner *tuner, const char *path, const char *text,
                                  ktune_error *err)
{
    KT_TRY(check_settable(tuner, err));
    if (!path || !text)
        return kt_fail_at(err, KT_NOWHERE, "a file in memory needs a path and a text");
    const kt_file file = {kt_arena_strdup(&tuner->arena, path),
                          kt_arena_strdup(&tuner->arena, text)};
    if (!file.name || !file.text)
        return kt_no_memory(err);
    KT_TRY(KT_GROW(tuner->files.items, tuner->files.count, &tuner->arena, err));
    tuner->files.items[tuner->files.count++] = file;
    return KTUNE_OK;
}

/* Loading. */

static ktune_status read_options(ktune_tuner *tuner, ktune_error *err)
{
    kt_flags *flags = &tuner->flags;
    if (!flags->db)
        KT_TRY(kt_db_default_path(&flags->db, &tuner->arena, err));
    const char *helper = flags->helper ? flags->helper : kt_helper_locate(&tuner->arena);
    tuner->session.control.helper = helper ? helper : "ktune-helper";
    KT_TRY(kt_tuning_options_read(&tuner->options, flags, err));
    return kt_tuning_options_check(&tuner->options, flags, err);
}

static ktune_status read_replay(ktune_tuner *tuner, kt_inputs *inputs)
{
    kt_recorded *recorded = &tuner->recorded;
    KT_TRY(
        kt_recording_read(&recorded->recording, tuner->flags.replay, inputs->arena, inputs->err));
    KT_TRY(kt_recorded_resolve(recorded, inputs));
    tuner->space = recorded->space;
    tuner->options.session.space_path = recorded->space_path;
    tuner->problems = recorded->problems;
    return KTUNE_OK;
}

static ktune_status read_space(ktune_tuner *tuner, kt_inputs *inputs)
{
    const kt_flags *flags = &tuner->flags;
    KT_TRY(kt_inputs_space(inputs, &tuner->space, &tuner->options.session.space_path, false));
    return flags->problems ? kt_problems_read(&tuner->problems, tuner->space, flags->problems,
                                              inputs->arena, inputs->err)
                           : kt_problems_list(&tuner->problems, tuner->space, &flags->problem,
                                              inputs->arena, inputs->err);
}

static ktune_status read_problems(ktune_tuner *tuner, kt_inputs *inputs)
{
    const kt_flags *flags = &tuner->flags;
    KT_TRY(flags->replay ? read_replay(tuner, inputs) : read_space(tuner, inputs));
    if (!flags->problems || tuner->problems.count > 0)
        return KTUNE_OK;
    return kt_strings_printf(&inputs->diagnostics, inputs->arena, inputs->err,
                             "%s lists no problem of '%s'.", flags->problems, tuner->space->name);
}

static ktune_status read_priors(ktune_tuner *tuner, kt_inputs *inputs)
{
    const kt_strings *paths = &tuner->flags.prior;
    kt_prior *priors;
    KT_TRY(KT_NEW(priors, paths->count + 1, inputs->arena, inputs->err));
    for (size_t i = 0; i < paths->count; i++) {
        kt_recording recording;
        KT_TRY(kt_recording_read(&recording, paths->items[i], inputs->arena, inputs->err));
        KT_TRY(kt_recorded_configs(&priors[i], &recording, tuner->space, inputs, inputs->arena));
    }
    tuner->options.session.priors = priors;
    tuner->options.session.prior_count = paths->count;
    return KTUNE_OK;
}

/* Report the diagnostics of `read`, even if it fails. */
static ktune_status read_inputs(ktune_tuner *tuner,
                                ktune_status (*read)(ktune_tuner *, kt_inputs *), ktune_error *err)
{
    kt_inputs inputs = {&tuner->flags, &tuner->session.control, tuner->files,
                        .arena = &tuner->arena, .err = err};
    const ktune_status status = read(tuner, &inputs);
    kt_tuner_notify_each(tuner, KTUNE_EVENT_DIAGNOSTIC, &inputs.diagnostics);
    return status;
}

static ktune_status load(ktune_tuner *tuner, ktune_error *err)
{
    KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();
    kt_strings notes = {0};
    KT_TRY(read_options(tuner, err));
    KT_TRY(read_inputs(tuner, read_problems, err));
    KT_TRY(kt_tuning_options_complete(&tuner->options, &notes, tuner->space, &tuner->flags,
                                      &tuner->arena, err));
    kt_tuner_notify_each(tuner, KTUNE_EVENT_NOTE, &notes);
    return read_inputs(tuner, read_priors, err);
}

ktune_status ktune_tuner_load(ktune_tuner *tuner, ktune_error *err)
{
    KT_TRY(kt_tuner_check(tuner, err));
    if (!tuner->is_loaded) {
        const double began = kt_now();
        tuner->is_loaded = true;
        tuner->load_error.status = load(tuner, &tuner->load_error);
        tuner->loading_s = kt_now() - began;
    }
    if (tuner->load_error.status != KTUNE_OK && err)
        *err = tuner->load_error;
    return tuner->load_error.status;
}
