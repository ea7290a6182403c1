/* Trials as T4 results, and as Kernel Tuner's cache. Both get a line for each config. */
#include "tuner/recording/results/results.h"

#include "base/document/json.h"
#include "tuner/io/notes.h"

/* Kernel Tuner has no name for a wrong result, and cannot write its own "ErrorConfig" as T4. */
typedef struct failure_names {
    const char *invalidity; /* T4's */
    const char *error_config;
} failure_names;

static failure_names name_failure(const kt_result *result)
{
    switch (result->outcome) {
    case KT_OUTCOME_COMPILE_FAILED:
        return (failure_names){"compile", "CompilationFailedConfig"};
    case KT_OUTCOME_LAUNCH_FAILED:
    case KT_OUTCOME_CRASHED:
        return (failure_names){"runtime", "RuntimeFailedConfig"};
    case KT_OUTCOME_TIMED_OUT:
        return (failure_names){"timeout", "RuntimeFailedConfig"};
    case KT_OUTCOME_FAILED:
        return result->detail && kt_streq(result->detail, "InvalidConfig")
                   ? (failure_names){"constraints", "InvalidConfig"}
                   : (failure_names){"runtime", "RuntimeFailedConfig"};
    default:
        return (failure_names){"correctness", "RuntimeFailedConfig"};
    }
}

static void add_text_member(kt_text *out, const char *name, const char *text, bool is_first)
{
    kt_json_add_name(out, name, is_first);
    kt_json_add_string(out, text);
}

/* Neither format can say that times were replayed, or hold a problem with names. */
static void add_subject(kt_text *out, const kt_trial_set *set)
{
    add_text_member(out, "device_name", set->gpu->name, true);
    add_text_member(out, "kernel_name", set->space->name, false);
    kt_text_puts(out, ", \"ktune\": {");
    add_text_member(out, "problem", set->series->problem, true);
    add_text_member(out, "origin", kt_origin_name(set->series->origin), false);
    kt_text_puts(out, "}");
}

static void add_config(kt_text *out, const kt_space *space, const kt_value *values)
{
    for (size_t i = 0; i < space->param_count; i++) {
        kt_json_add_name(out, space->params[i].name, i == 0);
        kt_json_add_value(out, values[i]);
    }
}

/* Always with a point: Kernel Tuner passes over a time that is not a float. */
static const char *spell_milliseconds(const kt_result *result, kt_value_text *room)
{
    const kt_value time = kt_float(result->time_us / 1e3);
    return kt_value_format(&time, room);
}

static ktune_status add_common_notes(kt_strings *notes, const kt_trial_set *set, kt_arena *arena,
                                     ktune_error *err)
{
    const kt_set_trial *fastest = NULL;
    for (const kt_set_trial *t = set->trials; t < set->trials + set->count; t++)
        if (t->result.outcome == KT_OUTCOME_OK &&
            (!fastest || t->result.time_us < fastest->result.time_us))
            fastest = t;
    KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                   "not carried over: each time's spread and count of samples, registers, shared "
                   "memory, and the details of failures"));
    if (set->series->origin == KT_REPLAYED)
        KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                       "these times were replayed from a recording; other tuners will not say so"));
    if (!fastest || !set->winner || kt_streq(set->winner, fastest->config))
        return KTUNE_OK;
    return kt_note(notes, KT_NOWHERE, arena, err,
                   "the playoff is not carried over: %s won it, but %s has the fastest trial",
                   set->winner, fastest->config);
}

static void add_t4_result(kt_text *out, const kt_space *space, const kt_set_trial *trial)
{
    kt_value_text room;
    const char *time = spell_milliseconds(&trial->result, &room);
    kt_text_puts(out, "{\"configuration\": {");
    add_config(out, space, trial->values);
    kt_text_puts(out, "}, \"objectives\": [\"time\"], ");
    if (trial->result.outcome == KT_OUTCOME_OK)
        kt_text_printf(out,
                       "\"invalidity\": \"correct\", \"correctness\": 1, "
                       "\"times\": {\"runtimes\": [%s]}, "
                       "\"measurements\": [{\"name\": \"time\", \"value\": %s, \"unit\": \"ms\"}]}",
                       time, time);
    else
        kt_text_printf(out,
                       "\"invalidity\": \"%s\", \"correctness\": 0, "
                       "\"times\": {\"runtimes\": []}, \"measurements\": []}",
                       name_failure(&trial->result).invalidity);
}

ktune_status kt_t4_write(kt_text *out, kt_strings *notes, const kt_trial_set *set, kt_arena *arena,
                         ktune_error *err)
{
    kt_text_puts(out, "{\n\"schema_version\": \"1.0.0\",\n\"metadata\": {");
    add_subject(out, set);
    kt_text_puts(out, ", \"timeunit\": \"milliseconds\"},\n\"results\": [");
    for (size_t i = 0; i < set->count; i++) {
        kt_text_puts(out, i == 0 ? "\n" : ",\n");
        add_t4_result(out, set->space, &set->trials[i]);
    }
    kt_text_puts(out, "\n]\n}\n");
    return out->failed ? kt_no_memory(err) : add_common_notes(notes, set, arena, err);
}

/* As Python's str() has it, since Kernel Tuner finds an entry by that. */
static const char *spell_for_python(const kt_value *value, kt_value_text *room)
{
    if (value->kind == KT_BOOL)
        return value->integer ? "True" : "False";
    const char *text = kt_value_format(value, room);
    char *exponent = value->kind == KT_FLOAT ? strstr(room->text, ".0e") : NULL;
    if (exponent)
        memmove(exponent, exponent + 2, strlen(exponent + 2) + 1);
    return text;
}

static void add_cache_entry(kt_text *out, const kt_space *space, const kt_set_trial *trial)
{
    kt_text key = {0};
    kt_value_text room;
    for (size_t i = 0; i < space->param_count; i++)
        kt_text_printf(&key, "%s%s", i > 0 ? "," : "", spell_for_python(&trial->values[i], &room));
    kt_json_add_name(out, kt_text_string(&key), true);
    out->failed |= key.failed;
    kt_text_free(&key);

    const char *time = spell_milliseconds(&trial->result, &room);
    const char *failure = name_failure(&trial->result).error_config;
    kt_text_puts(out, "{");
    add_config(out, space, trial->values);
    kt_text_puts(out, space->param_count > 0 ? ", " : "");
    if (trial->result.outcome == KT_OUTCOME_OK)
        kt_text_printf(out, "\"time\": %s, \"times\": [%s]", time, time);
    else /* where versions before 1.4 look for it, and where the later ones do */
        kt_text_printf(out, "\"time\": \"%s\", \"__error__\": \"%s\"", failure, failure);
    /* Kernel Tuner cannot write T4 without these. It gives them as 0 for what it did not measure.
     */
    kt_text_puts(out, ", \"compile_time\": 0, \"verification_time\": 0, \"benchmark_time\": 0, "
                      "\"strategy_time\": 0, \"framework_time\": 0}");
}

/* The problem's sizes, in the space's order. Kernel Tuner takes a cache without any for all. */
static void add_problem_size(kt_text *out, const kt_trial_set *set)
{
    size_t count = 0;
    for (size_t key = 0; key < set->space->key_count; key++) {
        if (set->space->keys[key].match == KT_KEY_STRING)
            continue;
        kt_text_puts(out, count++ == 0 ? ",\n\"problem_size\": [" : ", ");
        kt_json_add_value(out, set->problem.slots[KT_KEY_SLOTS + key]);
    }
    kt_text_puts(out, count > 0 ? "]" : "");
}

static void add_params(kt_text *out, const kt_space *space)
{
    kt_text_puts(out, ",\n\"tune_params_keys\": [");
    for (size_t i = 0; i < space->param_count; i++) {
        kt_text_puts(out, i > 0 ? ", " : "");
        kt_json_add_string(out, space->params[i].name);
    }
    kt_text_puts(out, "],\n\"tune_params\": {");
    for (size_t i = 0; i < space->param_count; i++) {
        const kt_values *values = &space->params[i].values;
        kt_json_add_name(out, space->params[i].name, i == 0);
        for (size_t j = 0; j < values->count; j++) {
            kt_text_puts(out, j > 0 ? ", " : "[");
            kt_json_add_value(out, values->items[j]);
        }
        kt_text_puts(out, "]");
    }
    kt_text_puts(out, "}");
}

static ktune_status note_gaps(kt_strings *notes, const kt_trial_set *set, kt_arena *arena,
                              ktune_error *err)
{
    kt_domain *domain;
    KT_TRY(kt_domain_open(&domain, set->space, &set->problem, err));
    const double configs = kt_domain_count(domain).configs;
    kt_domain_close(domain);
    if (configs <= (double)set->count)
        return KTUNE_OK;
    return kt_note(notes, KT_NOWHERE, arena, err,
                   "the cache has %zu of %.0f configs; Kernel Tuner's simulation mode stops at one "
                   "that is missing",
                   set->count, configs);
}

ktune_status kt_tuner_cache_write(kt_text *out, kt_strings *notes, const kt_trial_set *set,
                                  kt_arena *arena, ktune_error *err)
{
    for (size_t i = 0; i < set->space->param_count; i++) {
        const char *name = set->space->params[i].name;
        if (kt_streq(name, "time") || kt_streq(name, "times"))
            return kt_fail_at(err, KT_NOWHERE, "a Kernel Tuner cache cannot hold a param '%s'",
                              name);
    }
    kt_text_puts(out, "{\n");
    add_subject(out, set);
    add_problem_size(out, set);
    add_params(out, set->space);
    kt_text_puts(out, ",\n\"objective\": \"time\",\n\"cache\": {");
    for (size_t i = 0; i < set->count; i++) {
        kt_text_puts(out, i == 0 ? "\n" : ",\n");
        add_cache_entry(out, set->space, &set->trials[i]);
    }
    /* Kernel Tuner knows a closed file by just these three characters. */
    kt_text_puts(out, "}\n}\n");
    if (out->failed)
        return kt_no_memory(err);
    KT_TRY(add_common_notes(notes, set, arena, err));
    KT_TRY(kt_note(notes, KT_NOWHERE, arena, err,
                   "ktune keeps no compile_time and the like, so those are 0"));
    return note_gaps(notes, set, arena, err);
}
