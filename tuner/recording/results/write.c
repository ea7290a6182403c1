/* Trials as T4 results, and as Kernel Tuner's cache. Both get a line for each config. */
#include "tuner/recording/results/results.h"

#include <stdlib.h>

#include "tuner/domain/domain.h"
#include "tuner/io/json_write.h"
#include "tuner/io/notes.h"

/* Kernel Tuner cannot write its own "ErrorConfig" as T4, so an unknown failure is a runtime one. */
static const kt_failure_names *name_failure(const kt_result *result)
{
    kt_outcome outcome = result->outcome;
    const bool is_invalid = result->detail && kt_streq(result->detail, "InvalidConfig");
    if (outcome == KT_OUTCOME_CRASHED || outcome == KT_OUTCOME_NO_MEMORY ||
        (outcome == KT_OUTCOME_FAILED && !is_invalid))
        outcome = KT_OUTCOME_LAUNCH_FAILED;
    const kt_failure_names *names = kt_failure_table;
    while (names->outcome != outcome && names->outcome != KT_OUTCOME_WRONG_RESULT)
        names++; /* the outcomes that have no row are all failed checks */
    return names;
}

/* Neither format can say that times were replayed, or hold a problem with names. */
static json_t *metadata_to_json(const kt_trial_set *set)
{
    return json_pack("{ss ss s{ss ss}}", "device_name", set->gpu->name, "kernel_name",
                     set->space->name, "ktune", "problem", set->series->problem, "origin",
                     kt_origin_name(set->series->origin));
}

/* Without the rounding error of the division. */
static double milliseconds(const kt_result *result)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", result->time_us / 1e3);
    return strtod(text, NULL);
}

static double joules(const kt_result *result)
{
    return result->sustained.energy_uj / 1e6;
}

/* NULL if no trial passed. */
static ktune_status name_fastest(const char **out, const kt_trial_set *set, kt_arena *arena,
                                 ktune_error *err)
{
    const double *times_us = set->trials.times_us;
    size_t fastest = 0;
    kt_set_trial trial;
    kt_point point = set->problem;
    for (size_t i = 1; i < set->count; i++)
        if (times_us[set->order[i]] < times_us[set->order[fastest]])
            fastest = i;
    kt_trial_set_get(&trial, set, fastest);
    kt_point_set_params(&point, set->space, trial.values);
    *out = NULL;
    return trial.result->outcome == KT_OUTCOME_OK
               ? KT_GOT(*out = kt_config_key(&point, set->space, arena), err)
               : KTUNE_OK;
}

static ktune_status add_common_notes(kt_strings *notes, const kt_trial_set *set, kt_arena *arena,
                                     ktune_error *err)
{
    const char *fastest;
    KT_TRY(name_fastest(&fastest, set, arena, err));
    KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                   "not carried over: each time's spread and count of samples, registers, shared "
                   "memory, and the details of failures"));
    if (set->series->origin == KT_REPLAYED)
        KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                       "these times were replayed from a recording; other tuners will not say so"));
    if (!fastest || !set->winner || kt_streq(set->winner, fastest))
        return KTUNE_OK;
    return kt_note(notes, KT_NOWHERE, arena, err,
                   "the playoff is not carried over: %s won it, but %s has the fastest trial",
                   set->winner, fastest);
}

static json_t *t4_result(const kt_space *space, const kt_set_trial *trial)
{
    const bool is_ok = trial->result->outcome == KT_OUTCOME_OK;
    const double time = milliseconds(trial->result);
    json_t *runtimes = is_ok ? json_pack("[f]", time) : json_array();
    json_t *measurements =
        is_ok ? json_pack("[{ss sf ss}]", "name", "time", "value", time, "unit", "ms")
              : json_array();
    if (joules(trial->result) > 0)
        kt_json_append(&measurements, json_pack("{ss sf ss}", "name", "energy", "value",
                                                joules(trial->result), "unit", "J"));
    return json_pack("{so s[s] ss si s{so} so}", "configuration",
                     kt_json_config(space, trial->values), "objectives", "time", "invalidity",
                     is_ok ? "correct" : name_failure(trial->result)->t4, "correctness", is_ok,
                     "times", "runtimes", runtimes, "measurements", measurements);
}

ktune_status kt_t4_write(kt_output_stream *stream, kt_strings *notes, const kt_trial_set *set,
                         kt_arena *arena, ktune_error *err)
{
    kt_text *out = &stream->text;
    kt_set_trial trial;
    json_t *metadata = metadata_to_json(set);
    kt_json_set(&metadata, "timeunit", json_string("milliseconds"));
    json_t *header = json_pack("{ss so}", "schema_version", "1.0.0", "metadata", metadata);
    KT_TRY(kt_json_add_members(out, "{\n", header, ",\n", 0, err));
    kt_text_puts(out, ",\n\"results\": [");
    for (size_t i = 0; i < set->count; i++) {
        kt_trial_set_get(&trial, set, i);
        KT_TRY(kt_output_stream_drain(stream, err));
        KT_TRY(kt_json_add_members(out, i == 0 ? "\n{" : ",\n{", t4_result(set->space, &trial),
                                   ", ", 0, err));
        kt_text_puts(out, "}");
    }
    kt_text_puts(out, "\n]\n}\n");
    return out->failed ? kt_no_memory(err) : add_common_notes(notes, set, arena, err);
}

/* As Python's str() has it, since Kernel Tuner finds an entry by that. */
static const char *format_for_python(const kt_value *value, kt_value_text *room)
{
    if (value->kind == KT_BOOL)
        return value->integer ? "True" : "False";
    const char *text = kt_value_format(value, room);
    char *exponent = value->kind == KT_FLOAT ? strstr(room->text, ".0e") : NULL;
    if (exponent)
        memmove(exponent, exponent + 2, strlen(exponent + 2) + 1);
    return text;
}

/* Kernel Tuner needs these to write T4, and gives them as 0 for what it did not measure. */
static const char *const unmeasured_times[] = {"compile_time", "verification_time",
                                               "benchmark_time", "strategy_time", "framework_time"};

/* An object whose one member is the entry, under its key. */
static json_t *cache_entry(const kt_space *space, const kt_set_trial *trial)
{
    const char *failure = name_failure(trial->result)->kernel_tuner;
    json_t *entry = kt_json_config(space, trial->values);
    if (trial->result->outcome == KT_OUTCOME_OK) {
        kt_json_set(&entry, "time", json_real(milliseconds(trial->result)));
        kt_json_set(&entry, "times", json_pack("[f]", milliseconds(trial->result)));
        if (joules(trial->result) > 0) /* under the name that its NVML observer uses */
            kt_json_set(&entry, "nvml_energy", json_real(joules(trial->result)));
    } else { /* where versions before 1.4 look for it, and where the later ones do */
        kt_json_set(&entry, "time", json_string(failure));
        kt_json_set(&entry, "__error__", json_string(failure));
    }
    for (size_t i = 0; i < KT_COUNT(unmeasured_times); i++)
        if (!json_object_get(entry, unmeasured_times[i]))
            kt_json_set(&entry, unmeasured_times[i], json_integer(0));

    KT_SCOPED(kt_text) key = {0};
    for (size_t i = 0; i < space->param_count; i++)
        kt_text_printf(&key, "%s%s", i > 0 ? "," : "",
                       format_for_python(&trial->values[i], &(kt_value_text){0}));
    return json_pack("{so}", key.failed ? NULL : kt_text_string(&key), entry);
}

static json_t *cache_header(const kt_trial_set *set)
{
    const kt_space *space = set->space;
    json_t *header = metadata_to_json(set);
    json_t *sizes = json_array();
    json_t *names = json_array();
    json_t *params = json_object();
    for (size_t key = 0; key < space->key_count; key++)
        if (space->keys[key].match != KT_KEY_STRING)
            kt_json_append(&sizes, kt_json_value(&set->problem.slots[KT_KEY_SLOTS + key]));
    for (const kt_param *param = space->params; param < space->params + space->param_count;
         param++) {
        json_t *values = json_array();
        for (size_t i = 0; i < param->values.count; i++)
            kt_json_append(&values, kt_json_value(&param->values.items[i]));
        kt_json_append(&names, json_string(param->name));
        kt_json_set(&params, param->name, values);
    }
    kt_json_set(&header, "problem_size", sizes);
    if (header && json_array_size(sizes) == 0) /* Kernel Tuner then takes the cache for any size */
        json_object_del(header, "problem_size");
    kt_json_set(&header, "tune_params_keys", names);
    kt_json_set(&header, "tune_params", params);
    kt_json_set(&header, "objective", json_string("time"));
    return header;
}

static ktune_status note_missing_configs(kt_strings *notes, const kt_trial_set *set,
                                         kt_arena *arena, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_domain) domain = NULL;
    KT_TRY(kt_domain_open(&domain, set->space, &set->problem, err));
    const double configs = kt_domain_count(domain).configs;
    if (configs <= (double)set->count || kt_domain_count(domain).is_unknown)
        return KTUNE_OK;
    return kt_note(notes, KT_NOWHERE, arena, err,
                   "the cache has %zu of %.0f configs; Kernel Tuner's simulation mode stops at one "
                   "that is missing",
                   set->count, configs);
}

ktune_status kt_tuner_cache_write(kt_output_stream *stream, kt_strings *notes,
                                  const kt_trial_set *set, kt_arena *arena, ktune_error *err)
{
    kt_text *out = &stream->text;
    kt_set_trial trial;
    for (size_t i = 0; i < set->space->param_count; i++) {
        const char *name = set->space->params[i].name;
        if (kt_streq(name, "time") || kt_streq(name, "times"))
            return kt_fail_at(err, KT_NOWHERE, "a Kernel Tuner cache cannot hold a param '%s'",
                              name);
    }
    KT_TRY(kt_json_add_members(out, "{\n", cache_header(set), ",\n", 0, err));
    kt_text_puts(out, ",\n\"cache\": {");
    for (size_t i = 0; i < set->count; i++) {
        kt_trial_set_get(&trial, set, i);
        KT_TRY(kt_output_stream_drain(stream, err));
        KT_TRY(kt_json_add_members(out, i == 0 ? "\n" : ",\n", cache_entry(set->space, &trial), "",
                                   0, err));
    }
    /* Kernel Tuner knows a closed file by just these three characters. */
    kt_text_puts(out, "}\n}\n");
    if (out->failed)
        return kt_no_memory(err);
    KT_TRY(add_common_notes(notes, set, arena, err));
    KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                   "ktune keeps no compile_time and the like, so those are 0"));
    return note_missing_configs(notes, set, arena, err);
}
