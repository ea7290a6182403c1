#include "tuner/export/export.h"

#include <string.h>

#include "base/util/hash.h"
#include "tuner/io/input_file.h"
#include "tuner/io/json_write.h"

static json_t *winner_to_json(const kt_winner *winner)
{
    const kt_space *space = winner->space;
    const kt_winner_row *row = &winner->row;
    const kt_baseline_results baselines = kt_baselines_parse(row->baselines);
    json_t *object = json_pack("{ss}", "space", space->name);
    kt_json_set(&object, "revision", json_string(kt_hash_format(space->revision).digits));
    kt_json_set(&object, "gpu", json_string(winner->gpu->name));
    kt_json_set(&object, "cc", json_integer(winner->gpu->traits[KT_GPU_CC]));
    kt_json_set(&object, "sms", json_integer(winner->gpu->traits[KT_GPU_SMS]));
    kt_json_set(&object, "problem", kt_json_problem(space, winner->problem));
    kt_json_set(&object, "config", kt_json_config(space, winner->config));
    kt_json_set(&object, "origin", json_string(kt_origin_name(row->first_origin)));
    kt_json_set(&object, "time_us", json_real(row->time_us));
    kt_json_set(&object, "spread", json_real(row->spread));
    kt_json_set(&object, "default_us", kt_json_if_known(row->default_us));
    kt_json_set(&object, "bytes", kt_json_if_known(row->bytes));
    kt_json_set(&object, "flops", kt_json_if_known(row->flops));
    kt_json_set(&object, "trials", json_integer(row->trial_count));
    if (row->is_provisional)
        kt_json_set(&object, "provisional", json_true());
    if (row->call_pattern != KT_BACK_TO_BACK)
        kt_json_set(&object, "call_pattern", json_string(kt_call_pattern_names[row->call_pattern]));
    if (row->objective != KT_TIME)
        kt_json_set(&object, "objective", json_string(kt_objective_names[row->objective]));
    if (row->is_sustained)
        kt_json_set(&object, "sustained", json_true());
    if (row->energy_uj > 0)
        kt_json_set(&object, "energy_uj", json_real(row->energy_uj));
    if (baselines.count > 0)
        kt_json_set(&object, "baselines", kt_baselines_to_json(&baselines));
    if (row->bits_vary)
        kt_json_set(&object, "bits_vary", json_true());
    kt_json_set(&object, "verify_hash", json_string(kt_hash_format(row->verify_hash).digits));
    return object;
}

/* The winners for time, or else the others. `opening` comes before the first. */
static ktune_status add_winners(kt_text *out, const char *opening, const kt_snapshot *snapshot,
                                bool are_for_time, ktune_error *err)
{
    for (const kt_winner *w = snapshot->winners; w < snapshot->winners + snapshot->winner_count;
         w++) {
        if ((w->row.objective == KT_TIME) != are_for_time)
            continue;
        KT_TRY(kt_json_add_members(out, opening, winner_to_json(w), ", ", 0, err));
        kt_text_puts(out, "}");
        opening = ",\n    {";
    }
    return KTUNE_OK;
}

/* A list's items each get a line, as winners do. */
static ktune_status add_lines(kt_text *out, const char *name, json_t *list, ktune_error *err)
{
    kt_text_printf(out, ",\n     \"%s\": [", name);
    for (size_t i = 0; i < json_array_size(list); i++) {
        KT_TRY(kt_json_add_members(out, i == 0 ? "\n      {" : ",\n      {",
                                   json_incref(json_array_get(list, i)), ", ", 0, err));
        kt_text_puts(out, "}");
    }
    kt_text_puts(out, "]");
    return KTUNE_OK;
}

static ktune_status add_range_table(kt_text *out, const char *before, const kt_range_table *table,
                                    ktune_error *err)
{
    json_auto_t *object = kt_range_table_to_json(table);
    json_auto_t *regions = json_incref(json_object_get(object, "regions"));
    json_auto_t *fallbacks = json_incref(json_object_get(object, "fallbacks"));
    for (const char *const *name =
             KT_LIST("origin", "run_marks", "configs", "regions", "fallbacks");
         *name; name++)
        json_object_del(object, *name);
    if (table->row.fills_gaps)
        kt_json_set(&object, "winners", json_integer(table->row.winner_count));
    kt_json_set(&object, "cc", json_integer(table->gpu->traits[KT_GPU_CC]));
    kt_json_set(&object, "sms", json_integer(table->gpu->traits[KT_GPU_SMS]));
    kt_json_set(&object, "verify_hash", json_string(kt_hash_format(table->row.verify_hash).digits));
    KT_TRY(kt_json_add_members(out, before, json_incref(object), ", ", 0, err));
    KT_TRY(add_lines(out, "regions", regions, err));
    KT_TRY(add_lines(out, "fallbacks", fallbacks, err));
    kt_text_puts(out, "}");
    return KTUNE_OK;
}

static json_t *gpu_to_json(const kt_gpu *gpu)
{
    json_t *object = json_pack("{ss}", "name", gpu->name);
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++)
        kt_json_set(&object, kt_trait_name(trait), json_integer(gpu->traits[trait]));
    return object;
}

/* JSON cannot hold bytes that are not UTF-8, but a source file may have them. */
static json_t *hex_to_json(const char *bytes, size_t size)
{
    KT_SCOPED(kt_text) digits = {0};
    for (size_t i = 0; i < size; i++)
        kt_text_printf(&digits, "%02x", (unsigned char)bytes[i]);
    return digits.failed ? NULL : json_string(kt_text_string(&digits));
}

static json_t *source_to_json(const kt_file *file)
{
    const bool is_utf8 = kt_is_utf8(file->text, strlen(file->text));
    json_t *lines = json_array();
    const char *line = file->text;
    do {
        const size_t length = strcspn(line, "\n");
        kt_json_append(&lines, is_utf8 ? json_stringn(line, length) : hex_to_json(line, length));
        line += length;
    } while (*line++ != '\0');
    return json_pack("{ss ss* so}", "name", file->name, "encoding", is_utf8 ? NULL : "hex", "lines",
                     lines);
}

static json_t *space_to_json(const kt_space *space)
{
    KT_SCOPED(kt_text) stored = {0};
    kt_json_add_node(&stored, space->document);
    json_t *document = json_loads(kt_text_string(&stored), 0, NULL);
    json_t *sources = json_array();
    for (size_t i = 0; i < space->sources.count; i++)
        kt_json_append(&sources, source_to_json(&space->sources.files[i]));
    return json_pack("{ss ss so so}", "name", space->name, "revision",
                     kt_hash_format(space->revision).digits, "document", document, "sources",
                     sources);
}

ktune_status kt_export_json(kt_text *out, const kt_snapshot *snapshot, ktune_error *err)
{
    kt_text_printf(out, "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  \"winners\": [",
                   KT_EXPORT_FORMAT, KT_EXPORT_VERSION);
    KT_TRY(add_winners(out, "\n    {", snapshot, true, err));
    /* An earlier ktune skips this list, but would take these for winners for time in the other. */
    KT_TRY(add_winners(out, "\n  ],\n  \"energy_winners\": [\n    {", snapshot, false, err));
    for (size_t i = 0; i < snapshot->table_count; i++)
        KT_TRY(add_range_table(out, i == 0 ? "\n  ],\n  \"range_tables\": [\n    {" : ",\n    {",
                               &snapshot->tables[i], err));
    json_t *gpus = json_array();
    json_t *spaces = json_array();
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (kt_snapshot_has_gpu(snapshot, &snapshot->gpus[i].gpu))
            kt_json_append(&gpus, gpu_to_json(&snapshot->gpus[i].gpu));
    for (size_t i = 0; i < snapshot->space_count; i++)
        kt_json_append(&spaces, space_to_json(snapshot->spaces[i].space));
    json_t *rest = json_pack("{so so}", "gpus", gpus, "spaces", spaces);
    KT_TRY(kt_json_add_members(out, "\n  ],", rest, ",", 2, err));
    kt_text_puts(out, "\n}\n");
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
