#include "tuner/recording/results/reader.h"

#include <math.h>
#include <stdlib.h>

#define FAILURE_TIME 1e20 /* how Kernel Tuner 0.4.1 marks one */

const char *const kt_problem_size_keys[3] = {"problem_size_x", "problem_size_y", "problem_size_z"};

ktune_status kt_results_read_value(kt_value *out, kt_field field)
{
    KT_TRY(kt_field_value(out, field));
    if (out->kind != KT_STRING)
        return KTUNE_OK;
    if (out->string[0] == '\0')
        return kt_field_fail(field, "a value cannot be empty or NaN");
    return kt_field_locate(field, kt_value_parse(out, out->string, KT_NOWHERE, field.err));
}

/* A search may come back to a config. The later result counts. */
static ktune_status find_row(kt_results_reader *r, size_t **row, uint64_t config_hash)
{
    kt_recording *out = r->out;
    *row = kt_map_get(&r->rows_by_config, config_hash);
    r->repeats += *row != NULL;
    if (*row)
        return KTUNE_OK;
    KT_TRY(kt_arena_grow(r->arena, &out->cells, out->row_count,
                         out->columns.count * sizeof(kt_value), r->err));
    KT_TRY(KT_GROW(out->times_us, out->row_count, r->arena, r->err));
    KT_TRY(KT_GROW(out->results, out->row_count, r->arena, r->err));
    KT_TRY(KT_NEW(*row, 1, r->arena, r->err));
    **row = out->row_count++;
    return kt_map_put(&r->rows_by_config, config_hash, *row, r->err);
}

ktune_status kt_results_add_row(kt_results_reader *r, const kt_field *values, kt_result result)
{
    kt_recording *out = r->out;
    kt_value cells[KT_MAX_PARAMS];
    size_t *row;
    if (out->columns.count == 0)
        return kt_field_fail(*values, "there is no param");
    if (out->row_count == KT_RECORDING_MAX_ROWS)
        return kt_field_fail(*values, "there are over %d results", KT_RECORDING_MAX_ROWS);
    for (size_t i = 0; i < out->columns.count; i++)
        KT_TRY(kt_results_read_value(&cells[i], kt_field_member(values, out->columns.items[i])));
    KT_TRY(find_row(r, &row, kt_recording_hash_config(out, cells)));
    memcpy(&out->cells[*row * out->columns.count], cells, out->columns.count * sizeof *cells);
    out->results[*row] = result;
    out->times_us[*row] = result.outcome == KT_OUTCOME_OK ? result.time_us : (double)INFINITY;
    return KTUNE_OK;
}

static ktune_status read_optional_text(const char **out, const kt_field *parent, const char *name)
{
    const kt_field field = kt_field_member(parent, name);
    const char *text = json_string_value(field.json);
    const bool is_given = field.json && !json_is_null(field.json) && (!text || text[0] != '\0');
    return is_given ? kt_field_text(out, field) : KTUNE_OK;
}

ktune_status kt_results_read_metadata(kt_results_reader *r, const kt_field *header)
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

ktune_status kt_results_list_unused(kt_results_reader *r, kt_field object, const char *const *known)
{
    for (void *at = json_object_iter(object.json); at;
         at = json_object_iter_next(object.json, at)) {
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

ktune_status kt_results_read_time(kt_result *out, kt_field time, kt_field samples, double unit_us)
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

bool kt_results_find_failure(kt_result *out, const char *text)
{
    static const kt_result failures[] = {
        {.outcome = KT_OUTCOME_COMPILE_FAILED, .detail = "CompilationFailedConfig"},
        {.outcome = KT_OUTCOME_LAUNCH_FAILED, .detail = "RuntimeFailedConfig"},
        {.outcome = KT_OUTCOME_FAILED, .detail = "InvalidConfig"},
        {.outcome = KT_OUTCOME_FAILED, .detail = "ErrorConfig"},
    };
    for (size_t i = 0; text && i < KT_COUNT(failures); i++) {
        if (kt_streq(text, failures[i].detail)) {
            *out = failures[i];
            return true;
        }
    }
    return false;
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

static ktune_status add_notes(kt_results_reader *r)
{
    kt_recording *out = r->out;
    const kt_place file = {.file = out->path};
    if (r->has_assumed_unit)
        KT_TRY(kt_note(&out->notes, file, r->arena, r->err,
                       "it names no unit of time, so milliseconds are assumed; set "
                       "metadata.timeunit if that is wrong"));
    if (r->other_objective)
        KT_TRY(kt_note(&out->notes, file, r->arena, r->err,
                       "its objective is '%s', but ktune ranks by time", r->other_objective));
    if (r->stream->is_truncated)
        KT_TRY(kt_note(&out->notes, file, r->arena, r->err,
                       "the file is cut short; its %zu complete results are read%s",
                       out->row_count + r->repeats,
                       r->stream->has_partial_entry ? ", and a half-written one is dropped" : ""));
    if (r->repeats > 0)
        KT_TRY(kt_note(&out->notes, file, r->arena, r->err,
                       "results left out for a later one of their config: %zu", r->repeats));
    return kt_note_left_out(&out->notes, out->path, &r->left_out, r->arena, r->err);
}

static ktune_status read_results(kt_results_reader *r)
{
    const kt_json_stream *stream = r->stream;
    KT_TRY(kt_recording_begin(r->out, stream->header.name, r->arena, r->err));
    if (!stream->list_name)
        return fail_unknown_format(stream);
    KT_TRY(kt_streq(stream->list_name, "cache") ? kt_results_read_cache(r) : kt_results_read_t4(r));
    if (r->out->row_count == 0)
        return kt_field_fail(stream->header, "the file holds no complete result");
    kt_recording_finish(r->out);
    return add_notes(r);
}

ktune_status kt_results_read(kt_recording *out, kt_json_stream *stream)
{
    kt_results_reader r = {
        .out = out, .stream = stream, .arena = stream->header.arena, .err = stream->header.err};
    const ktune_status status = read_results(&r);
    kt_map_free(&r.rows_by_config);
    return status;
}
