#include "tuner/recording/results/results.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/expr/literal.h"
#include "tuner/io/notes.h"
#include "tuner/recording/reader.h"

#define FAILURE_TIME 1e20 /* how Kernel Tuner 0.4.1 marks one */

const char *const kt_problem_size_keys[3] = {"problem_size_x", "problem_size_y", "problem_size_z"};

const kt_failure_names kt_failure_table[KT_FAILURE_TABLE_SIZE] = {
    {KT_OUTCOME_COMPILE_FAILED, "compile", "CompilationFailedConfig"},
    {KT_OUTCOME_LAUNCH_FAILED, "runtime", "RuntimeFailedConfig"},
    {KT_OUTCOME_TIMED_OUT, "timeout", "RuntimeFailedConfig"},
    {KT_OUTCOME_FAILED, "constraints", "InvalidConfig"},
    {KT_OUTCOME_WRONG_RESULT, "correctness", "RuntimeFailedConfig"},
    {KT_OUTCOME_FAILED, "runtime", "ErrorConfig"},
};

typedef struct reader {
    kt_recording_reader *table;
    kt_recording *out;
    kt_strings left_out;
    size_t result_count;
    const char *other_objective; /* what the file ranks by, if that is not the time */
    double unit_us;              /* of a T4 file's times; 0 if it names none */
    bool has_assumed_unit;
    kt_arena *arena;
    ktune_error *err;
} reader;

/* A string is read as in a T1 file: "16" is a number, but "1/2" and "" are pasted as they are. */
static ktune_status read_value(kt_value *out, kt_field field)
{
    KT_TRY(kt_field_value(out, field));
    if (out->kind == KT_STRING)
        *out = kt_value_of_literal(out->string);
    return KTUNE_OK;
}

/* `values` has a member for each column. Of a config's results, the last one counts. */
static ktune_status add_result(reader *r, const kt_field *values, kt_result result)
{
    kt_recording *out = r->out;
    kt_text *extras = &r->table->extras;
    kt_recorded_result kept = {result.outcome, result.samples, {result.spread}};
    kt_value cells[KT_MAX_PARAMS];
    size_t row;
    if (out->columns.count == 0)
        return kt_field_fail(*values, "there is no param");
    for (size_t i = 0; i < out->columns.count; i++)
        KT_TRY(read_value(&cells[i], kt_field_member(values, out->columns.items[i])));
    KT_TRY(kt_recording_find_row(r->table, &row, cells));
    if (result.outcome != KT_OUTCOME_OK)
        kept.detail = result.detail;
    if (row == extras->size / sizeof kept)
        KT_TRY(KT_GOT(kt_text_extend(extras, sizeof kept), r->err));
    memcpy(extras->data + row * sizeof kept, &kept, sizeof kept);
    r->table->rows.times_us[row] =
        result.outcome == KT_OUTCOME_OK ? result.time_us : (double)INFINITY;
    r->result_count++;
    return KTUNE_OK;
}

static ktune_status read_optional_text(const char **out, const kt_field *parent, const char *name)
{
    const kt_field field = kt_field_member(parent, name);
    const char *text = json_string_value(field.json);
    const bool is_given = field.json && !json_is_null(field.json) && (!text || text[0] != '\0');
    return is_given ? kt_field_text(out, field) : KTUNE_OK;
}

static ktune_status read_metadata(reader *r, const kt_field *header)
{
    const kt_field own = kt_field_member(header, "ktune");
    const char *origin = "";
    KT_TRY(read_optional_text(&r->out->gpu_name, header, "device_name"));
    KT_TRY(read_optional_text(&r->out->space_name, header, "kernel_name"));
    KT_TRY(read_optional_text(&r->out->problem, &own, "problem"));
    KT_TRY(read_optional_text(&origin, &own, "origin"));
    r->out->is_replayed = kt_streq(origin, kt_origin_name(KT_REPLAYED));
    return KTUNE_OK;
}

/* List as left out the members of `object` that are neither `known` nor columns. */
static ktune_status list_unused(reader *r, json_t *object, const char *const *known)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);
        const char *const *match = known;
        while (*match && !kt_streq(*match, name))
            match++;
        if (!*match && !kt_strings_have(&r->out->columns, name))
            KT_TRY(kt_leave_out(&r->left_out, name, r->arena, r->err));
    }
    return KTUNE_OK;
}

/* Set the mean as the time, and the interquartile range as the spread, in the file's unit. */
static ktune_status summarise(kt_result *out, kt_field samples)
{
    const size_t count = json_array_size(samples.json);
    double *sorted;
    if (count == 0)
        return KTUNE_OK;
    KT_TRY(KT_GOT(sorted = calloc(count, sizeof *sorted), samples.err));
    for (size_t i = 0; i < count; i++) {
        const json_t *sample = json_array_get(samples.json, i);
        if (!json_is_number(sample))
            continue;
        sorted[out->samples++] = json_number_value(sample);
        out->time_us += json_number_value(sample);
    }
    qsort(sorted, (size_t)out->samples, sizeof *sorted, kt_compare_doubles);
    out->time_us /= out->samples > 0 ? out->samples : 1;
    out->spread = sorted[3 * out->samples / 4] - sorted[out->samples / 4];
    free(sorted);
    return KTUNE_OK;
}

/* NaN stands for what Python could not write as a number. */
static ktune_status read_number(double *out, kt_field field)
{
    const char *text = json_string_value(field.json);
    char *end = NULL;
    *out = !text ? json_number_value(field.json) : text[0] ? strtod(text, &end) : (double)NAN;
    if (json_is_number(field.json) || (text && (!end || *end == '\0')))
        return KTUNE_OK;
    return kt_field_fail(field, "expected a time, or the name of a failure");
}

/* A success, from `time` or else from the mean of `samples`; or a failure, if it is not finite. */
static ktune_status read_time(kt_result *out, kt_field time, kt_field samples, double unit_us)
{
    *out = (kt_result){0};
    KT_TRY(summarise(out, samples));
    if (json_is_null(time.json))
        out->time_us = (double)NAN;
    else if (time.json)
        KT_TRY(read_number(&out->time_us, time));
    else if (out->samples == 0)
        return kt_field_fail(*samples.parent, "there is neither a time nor a failure");
    if (!isfinite(out->time_us) || out->time_us >= FAILURE_TIME) {
        *out = (kt_result){.outcome = KT_OUTCOME_FAILED};
        return KTUNE_OK;
    }
    if (out->time_us * unit_us <= 0)
        return kt_field_fail(time.json ? time : samples, "a time must be above 0");
    out->spread = fmin(out->spread / 2 / out->time_us, 1);
    out->time_us *= unit_us;
    out->samples += out->samples == 0;
    return KTUNE_OK;
}

/* Whether `json` is one of Kernel Tuner's names for a failure. */
static bool find_failure(kt_result *out, const json_t *json)
{
    for (size_t i = 0; json_is_string(json) && i < KT_FAILURE_TABLE_SIZE; i++) {
        const kt_failure_names *names = &kt_failure_table[i];
        if (kt_streq(json_string_value(json), names->kernel_tuner)) {
            *out = (kt_result){.outcome = names->outcome, .detail = names->kernel_tuner};
            return true;
        }
    }
    return false;
}

/* Kernel Tuner's cache: a header, then a flat entry for each config, with times in milliseconds. */

static ktune_status read_columns(reader *r, const kt_field *header)
{
    const kt_field keys = kt_field_member(header, "tune_params_keys");
    KT_TRY(kt_field_expect(keys, JSON_ARRAY));
    for (size_t i = 0; i < json_array_size(keys.json); i++) {
        const char *name;
        KT_TRY(kt_field_text(&name, kt_field_item(&keys, i)));
        KT_TRY(kt_field_locate(keys, kt_recording_add_column(r->table, name, KT_NOWHERE)));
    }
    return KTUNE_OK;
}

/* A size may also be an expression of the params, or "callable". Neither says what was measured. */
static ktune_status read_problem_size(reader *r, kt_field size)
{
    const bool is_list = json_is_array(size.json);
    const size_t count =
        is_list ? json_array_size(size.json) : size.json && !json_is_null(size.json);
    kt_setting sizes[KT_COUNT(kt_problem_size_keys)];
    kt_settings problem = {sizes, 0};
    for (size_t i = 0; i < count && i < KT_COUNT(sizes); i++) {
        kt_value value;
        int64_t integer;
        const kt_field item = is_list ? kt_field_item(&size, i) : size;
        KT_TRY(kt_field_value(&value, item));
        if (value.kind == KT_STRING)
            KT_TRY(kt_field_locate(item, kt_value_parse(&value, value.string, KT_NOWHERE, r->err)));
        if (kt_value_to_int(&integer, &value))
            sizes[problem.count++] = (kt_setting){kt_problem_size_keys[i], kt_int(integer)};
    }
    KT_TRY(KT_GOT(r->out->problem = kt_settings_canonical(&problem, r->arena), r->err));
    return problem.count == count ? KTUNE_OK
                                  : kt_leave_out(&r->left_out, size.name, r->arena, r->err);
}

/* A failure's name stands under "__error__", or in older files under the objective. */
static bool find_entry_failure(kt_result *out, const reader *r, json_t *entry)
{
    for (void *at = json_object_iter(entry); at; at = json_object_iter_next(entry, at))
        if (find_failure(out, json_object_iter_value(at)) &&
            !kt_strings_have(&r->out->columns, json_object_iter_key(at)))
            return true;
    const json_t *error = json_object_get(entry, "__error__");
    *out = (kt_result){.outcome = KT_OUTCOME_FAILED};
    return error && !json_is_null(error);
}

static ktune_status read_cache_entry(void *context, kt_field entry)
{
    reader *r = context;
    kt_result result;
    if (!find_entry_failure(&result, r, entry.json))
        KT_TRY(read_time(&result, kt_field_member(&entry, "time"), kt_field_member(&entry, "times"),
                         1e3));
    KT_TRY(list_unused(r, entry.json, KT_LIST("time", "times", "__error__")));
    return add_result(r, &entry, result);
}

static ktune_status read_cache(reader *r, kt_json_stream *file)
{
    const kt_field *header = &file->header;
    const char *objective = json_string_value(json_object_get(header->json, "objective"));
    KT_TRY(read_columns(r, header));
    KT_TRY(read_problem_size(r, kt_field_member(header, "problem_size")));
    KT_TRY(read_metadata(r, header));
    if (objective && !kt_streq(objective, "time"))
        r->other_objective = objective;
    KT_TRY(list_unused(r, header->json,
                       KT_LIST("device_name", "kernel_name", "problem_size", "tune_params_keys",
                               "tune_params", "objective", "schema_version", "ktune")));
    return kt_json_stream_each(file, read_cache_entry, r);
}

/* T4 results. Writers differ on where the time is, and on how its unit is spelt. */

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
static ktune_status find_time(reader *r, kt_field *out, const kt_field *measurements)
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
    const char *text = json_is_string(field.json) ? json_string_value(field.json) : "";
    *out = (kt_result){.outcome = KT_OUTCOME_OK};
    if (strcasecmp(text, "correct") == 0)
        return KTUNE_OK;
    for (size_t i = 0; i < KT_FAILURE_TABLE_SIZE; i++) {
        const kt_failure_names *names = &kt_failure_table[i];
        out->outcome = names->outcome;
        out->detail = names->outcome == KT_OUTCOME_FAILED ? names->kernel_tuner : NULL;
        if (strcasecmp(text, names->t4) == 0)
            return KTUNE_OK;
    }
    return kt_field_fail(field,
                         "expected correct, compile, runtime, timeout, correctness or constraints");
}

static ktune_status read_outcome(reader *r, kt_result *out, const kt_field *entry)
{
    const kt_field measurements = kt_field_member(entry, "measurements");
    const kt_field times = kt_field_member(entry, "times");
    kt_field time;
    double unit_us = r->unit_us;
    KT_TRY(find_time(r, &time, &measurements));
    KT_TRY(list_unused(r, times.json, KT_LIST("runtimes")));
    KT_TRY(read_invalidity(out, kt_field_member(entry, "invalidity")));
    const kt_field value = kt_field_member(&time, "value");
    if (out->outcome != KT_OUTCOME_OK || find_failure(out, value.json))
        return KTUNE_OK;
    KT_TRY(read_unit(&unit_us, kt_field_member(&time, "unit")));
    r->has_assumed_unit |= unit_us == 0;
    return read_time(out, value, kt_field_member(&times, "runtimes"), unit_us == 0 ? 1e3 : unit_us);
}

/* The first result says which params there are. */
static ktune_status check_columns(reader *r, kt_field config)
{
    KT_TRY(kt_field_expect(config, JSON_OBJECT));
    for (void *at = json_object_iter(config.json); at;
         at = json_object_iter_next(config.json, at)) {
        const char *name = json_object_iter_key(at);
        if (r->out->row_count == 0)
            KT_TRY(kt_field_locate(config, kt_recording_add_column(r->table, name, KT_NOWHERE)));
        else if (!kt_strings_have(&r->out->columns, name))
            return kt_field_fail(config, "the first result has no param '%s'", name);
    }
    return KTUNE_OK;
}

static ktune_status read_t4_entry(void *context, kt_field entry)
{
    reader *r = context;
    const kt_field config = kt_field_member(&entry, "configuration");
    const char *objective =
        json_string_value(json_array_get(json_object_get(entry.json, "objectives"), 0));
    kt_result result;
    if (objective && !is_time_measurement(objective) && !r->other_objective)
        KT_TRY(KT_GOT(r->other_objective = kt_arena_strdup(r->arena, objective), entry.err));
    KT_TRY(check_columns(r, config));
    KT_TRY(list_unused(r, entry.json,
                       KT_LIST("configuration", "times", "invalidity", "correctness",
                               "measurements", "objectives")));
    KT_TRY(read_outcome(r, &result, &entry));
    return add_result(r, &config, result);
}

static ktune_status read_t4(reader *r, kt_json_stream *file)
{
    const kt_field metadata = kt_field_member(&file->header, "metadata");
    KT_TRY(read_unit(&r->unit_us, kt_field_member(&metadata, "timeunit")));
    KT_TRY(read_metadata(r, &metadata));
    KT_TRY(list_unused(r, file->header.json, KT_LIST("schema_version", "metadata")));
    KT_TRY(
        list_unused(r, metadata.json, KT_LIST("timeunit", "device_name", "kernel_name", "ktune")));
    return kt_json_stream_each(file, read_t4_entry, r);
}

static ktune_status fail_unknown_format(const kt_json_stream *stream)
{
    const kt_field root = stream->header;
    if (json_object_get(root.json, "Results"))
        return kt_field_fail(root, "this is KTT's own output format; convert it to T4");
    if (json_object_get(root.json, "ConfigurationSpace"))
        return kt_field_fail(root, "this is a T1 file, which holds no results; give it to --space");
    if (stream->is_truncated)
        return kt_field_fail(root, "not valid JSON: the file ends before any result");
    return kt_field_fail(root,
                         "there is neither T4's list \"results\" nor Kernel Tuner's \"cache\"");
}

static ktune_status add_notes(reader *r, const kt_json_stream *file)
{
    kt_recording *out = r->out;
    const kt_place place = {.file = out->path};
    if (r->has_assumed_unit)
        KT_TRY(kt_note(&out->notes, place, r->arena, r->err,
                       "it names no unit of time, so milliseconds are assumed; set "
                       "metadata.timeunit if that is wrong"));
    if (r->other_objective)
        KT_TRY(kt_note(&out->notes, place, r->arena, r->err,
                       "its objective is '%s', but ktune ranks by time", r->other_objective));
    if (file->is_truncated)
        KT_TRY(kt_note(&out->notes, place, r->arena, r->err,
                       "the file is cut short; its %zu complete results are read%s",
                       r->result_count,
                       file->has_partial_entry ? ", and a half-written one is dropped" : ""));
    if (r->result_count > out->row_count)
        KT_TRY(kt_note(&out->notes, place, r->arena, r->err,
                       "results left out for a later one of their config: %zu",
                       r->result_count - out->row_count));
    return kt_note_left_out(&out->notes, out->path, &r->left_out, r->arena, r->err);
}

ktune_status kt_recording_read_results(kt_recording_reader *table)
{
    reader r = {table, table->out, .arena = table->arena, .err = table->err};
    kt_json_stream *file = table->file;
    if (!file->list_name)
        return fail_unknown_format(file);
    KT_TRY(kt_streq(file->list_name, "cache") ? read_cache(&r, file) : read_t4(&r, file));
    if (r.result_count == 0)
        return kt_field_fail(file->header, "the file holds no complete result");
    if (table->keeps_results)
        KT_TRY(KT_GOT(r.out->results = (void *)kt_text_finish(&table->extras, r.arena), r.err));
    return add_notes(&r, file);
}
