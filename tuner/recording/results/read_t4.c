/* T4 results. Writers differ on where the time is, and on how its unit is spelt. */
#include "tuner/recording/results/reader.h"

#include <strings.h>

/* `*out` stays as it is if no unit is given. */
static ktune_status read_unit(double *out, kt_field field)
{
    static const struct {
        const char *name, *symbol;
        double us;
    } units[] = {{"nanoseconds", "ns", 1e-3},
                 {"microseconds", "us", 1},
                 {"milliseconds", "ms", 1e3},
                 {"miliseconds", "ms", 1e3}, /* as the published benchmarks have it */
                 {"seconds", "s", 1e6}};
    const char *text = json_string_value(field.json);
    if (!text || text[0] == '\0')
        return KTUNE_OK;
    for (size_t i = 0; i < KT_COUNT(units); i++) {
        if (strcasecmp(text, units[i].name) == 0 || strcasecmp(text, units[i].symbol) == 0) {
            *out = units[i].us;
            return KTUNE_OK;
        }
    }
    return kt_field_fail(field, "'%s' is not a unit of time, such as milliseconds", text);
}

static bool is_time_measurement(const char *name)
{
    return strcasecmp(name, "time") == 0 || strcasecmp(name, "TotalDuration") == 0;
}

/* `out->json` is NULL if no measurement is the time. */
static ktune_status find_time(kt_results_reader *r, kt_field *out, const kt_field *measurements)
{
    *out = kt_field_item(measurements, SIZE_MAX);
    for (size_t i = 0; i < json_array_size(measurements->json); i++) {
        const kt_field item = kt_field_item(measurements, i);
        const char *name = json_string_value(json_object_get(item.json, "name"));
        if (name && !out->json && is_time_measurement(name))
            *out = item;
        else
            KT_TRY(kt_leave_out(&r->left_out, name ? name : "measurements with no name", r->arena,
                                r->err));
    }
    return KTUNE_OK;
}

static ktune_status read_invalidity(kt_result *out, kt_field field)
{
    static const struct {
        const char *name;
        kt_result result;
    } kinds[] = {
        {"correct", {.outcome = KT_OUTCOME_OK}},
        {"compile", {.outcome = KT_OUTCOME_COMPILE_FAILED}},
        {"runtime", {.outcome = KT_OUTCOME_LAUNCH_FAILED}},
        {"timeout", {.outcome = KT_OUTCOME_TIMED_OUT}},
        {"correctness", {.outcome = KT_OUTCOME_WRONG_RESULT}},
        {"constraints", {.outcome = KT_OUTCOME_FAILED, .detail = "InvalidConfig"}},
    };
    const char *text = json_string_value(field.json);
    for (size_t i = 0; text && i < KT_COUNT(kinds); i++) {
        *out = kinds[i].result;
        if (strcasecmp(text, kinds[i].name) == 0)
            return KTUNE_OK;
    }
    return kt_field_fail(field,
                         "expected correct, compile, runtime, timeout, correctness or constraints");
}

static ktune_status read_outcome(kt_results_reader *r, kt_result *out, const kt_field *entry)
{
    const kt_field measurements = kt_field_member(entry, "measurements");
    const kt_field times = kt_field_member(entry, "times");
    kt_field time;
    double unit_us = r->unit_us;
    KT_TRY(find_time(r, &time, &measurements));
    KT_TRY(kt_results_list_unused(r, times, KT_LIST("runtimes")));
    KT_TRY(read_invalidity(out, kt_field_member(entry, "invalidity")));
    const kt_field value = kt_field_member(&time, "value");
    if (out->outcome != KT_OUTCOME_OK ||
        kt_results_find_failure(out, json_string_value(value.json)))
        return KTUNE_OK;
    KT_TRY(read_unit(&unit_us, kt_field_member(&time, "unit")));
    r->has_assumed_unit |= unit_us == 0;
    return kt_results_read_time(out, value, kt_field_member(&times, "runtimes"),
                                unit_us == 0 ? 1e3 : unit_us);
}

/* The first result says which params there are. */
static ktune_status check_columns(kt_results_reader *r, kt_field config)
{
    KT_TRY(kt_field_expect(config, JSON_OBJECT));
    for (void *at = json_object_iter(config.json); at;
         at = json_object_iter_next(config.json, at)) {
        const char *name = json_object_iter_key(at);
        if (r->out->row_count == 0)
            KT_TRY(kt_field_locate(
                config, kt_recording_add_column(r->out, name, KT_NOWHERE, r->arena, r->err)));
        else if (!kt_strings_have(&r->out->columns, name))
            return kt_field_fail(config, "the first result has no param '%s'", name);
    }
    return KTUNE_OK;
}

static ktune_status read_entry(void *context, kt_field entry)
{
    kt_results_reader *r = context;
    const kt_field config = kt_field_member(&entry, "configuration");
    const char *objective =
        json_string_value(json_array_get(json_object_get(entry.json, "objectives"), 0));
    kt_result result;
    if (objective && !is_time_measurement(objective) && !r->other_objective)
        KT_TRY(KT_GOT(r->other_objective = kt_arena_strdup(entry.arena, objective), entry.err));
    KT_TRY(check_columns(r, config));
    KT_TRY(kt_results_list_unused(r, entry,
                                  KT_LIST("configuration", "times", "invalidity", "correctness",
                                          "measurements", "objectives")));
    KT_TRY(read_outcome(r, &result, &entry));
    return kt_results_add_row(r, &config, result);
}

ktune_status kt_results_read_t4(kt_results_reader *r)
{
    const kt_field metadata = kt_field_member(&r->stream->header, "metadata");
    KT_TRY(read_unit(&r->unit_us, kt_field_member(&metadata, "timeunit")));
    KT_TRY(kt_results_read_metadata(r, &metadata));
    KT_TRY(kt_results_list_unused(r, r->stream->header, KT_LIST("schema_version", "metadata")));
    KT_TRY(kt_results_list_unused(r, metadata,
                                  KT_LIST("timeunit", "device_name", "kernel_name", "ktune")));
    return kt_json_stream_each(r->stream, read_entry, r);
}
