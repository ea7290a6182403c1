/* Kernel Tuner's cache: a header, then a flat entry for each config, with times in milliseconds. */
#include "tuner/recording/results/reader.h"

static ktune_status read_columns(kt_results_reader *r, const kt_field *header)
{
    const kt_field keys = kt_field_member(header, "tune_params_keys");
    KT_TRY(kt_field_expect(keys, JSON_ARRAY));
    for (size_t i = 0; i < json_array_size(keys.json); i++) {
        const char *name;
        KT_TRY(kt_field_text(&name, kt_field_item(&keys, i)));
        KT_TRY(kt_field_locate(
            keys, kt_recording_add_column(r->out, name, KT_NOWHERE, r->arena, r->err)));
    }
    return KTUNE_OK;
}

/* A size may also be an expression of the params, or "callable". Neither says what was measured. */
static ktune_status read_problem_size(kt_results_reader *r, kt_field size)
{
    const bool is_list = json_is_array(size.json);
    const size_t count =
        is_list ? json_array_size(size.json) : size.json && !json_is_null(size.json);
    kt_setting sizes[KT_COUNT(kt_problem_size_keys)];
    kt_settings problem = {sizes, 0};
    for (size_t i = 0; i < count && i < KT_COUNT(sizes); i++) {
        kt_value value;
        int64_t integer;
        KT_TRY(kt_results_read_value(&value, is_list ? kt_field_item(&size, i) : size));
        if (kt_value_to_int(&integer, &value))
            sizes[problem.count++] = (kt_setting){kt_problem_size_keys[i], kt_int(integer)};
    }
    KT_TRY(KT_GOT(r->out->problem = kt_settings_canonical(&problem, r->arena), r->err));
    return problem.count == count ? KTUNE_OK
                                  : kt_leave_out(&r->left_out, size.name, r->arena, r->err);
}

/* A failure's name stands under "__error__", or in older files under the objective. */
static bool find_failure(kt_result *out, const kt_results_reader *r, json_t *entry)
{
    for (void *at = json_object_iter(entry); at; at = json_object_iter_next(entry, at))
        if (kt_results_find_failure(out, json_string_value(json_object_iter_value(at))) &&
            !kt_strings_have(&r->out->columns, json_object_iter_key(at)))
            return true;
    const json_t *error = json_object_get(entry, "__error__");
    *out = (kt_result){.outcome = KT_OUTCOME_FAILED};
    return error && !json_is_null(error);
}

static ktune_status read_entry(void *context, kt_field entry)
{
    kt_results_reader *r = context;
    kt_result result;
    if (!find_failure(&result, r, entry.json))
        KT_TRY(kt_results_read_time(&result, kt_field_member(&entry, "time"),
                                    kt_field_member(&entry, "times"), 1e3));
    KT_TRY(kt_results_list_unused(r, entry, KT_LIST("time", "times", "__error__")));
    return kt_results_add_row(r, &entry, result);
}

ktune_status kt_results_read_cache(kt_results_reader *r)
{
    const kt_field *header = &r->stream->header;
    const char *objective = json_string_value(json_object_get(header->json, "objective"));
    KT_TRY(read_columns(r, header));
    KT_TRY(read_problem_size(r, kt_field_member(header, "problem_size")));
    KT_TRY(kt_results_read_metadata(r, header));
    if (objective && !kt_streq(objective, "time"))
        r->other_objective = objective;
    KT_TRY(kt_results_list_unused(r, *header,
                                  KT_LIST("device_name", "kernel_name", "problem_size",
                                          "tune_params_keys", "tune_params", "objective",
                                          "schema_version", "ktune")));
    return kt_json_stream_each(r->stream, read_entry, r);
}
