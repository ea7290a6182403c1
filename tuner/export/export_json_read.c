#include "tuner/export/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"
#include "base/util/printable.h"

enum { MAX_GPUS = 4096, MAX_REVISIONS = 65536 };

static const kt_gpu *find_gpu(const kt_snapshot *snapshot, const kt_gpu *model)
{
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        if (kt_gpu_is_same_model(&snapshot->gpus[i].gpu, model))
            return &snapshot->gpus[i].gpu;
    return NULL;
}

/* The index of a revision, or the number of spaces if it is not there. */
static size_t find_space(const kt_snapshot *snapshot, const char *name, uint64_t revision)
{
    size_t i = 0;
    while (i < snapshot->space_count && (snapshot->spaces[i].space->revision != revision ||
                                         !kt_streq(snapshot->spaces[i].space->name, name)))
        i++;
    return i;
}

static ktune_status check_list(kt_field list, size_t limit)
{
    if (json_array_size(list.json) > limit)
        return kt_field_fail(list, "there are over %zu", limit);
    return kt_field_expect(list, JSON_ARRAY);
}

static ktune_status read_model(kt_gpu *out, const kt_field *object, const char *name_member)
{
    const kt_field name_field = kt_field_member(object, name_member);
    const char *name = "";
    KT_TRY(kt_field_text(&name, name_field));
    if (name[0] == '\0' || strlen(name) >= sizeof out->name)
        return kt_field_fail(name_field, "a GPU's name has 1 to %zu bytes", sizeof out->name - 1);
    KT_TRY(kt_field_locate(name_field, kt_gpu_check_name(name, KT_NOWHERE, name_field.err)));
    *out = kt_gpu_named(name);
    KT_TRY(kt_field_count(&out->traits[KT_GPU_CC], kt_field_member(object, "cc")));
    return kt_field_count(&out->traits[KT_GPU_SMS], kt_field_member(object, "sms"));
}

static ktune_status read_gpu(kt_snapshot *snapshot, kt_field field)
{
    kt_gpu gpu;
    KT_TRY(read_model(&gpu, &field, "name"));
    for (kt_trait trait = 0; trait < KT_TRAIT_COUNT; trait++) {
        const kt_field member = kt_field_member(&field, kt_trait_name(trait));
        KT_TRY(kt_field_count(&gpu.traits[trait], member));
        if (gpu.traits[trait] != 0 && !kt_gpu_has_traits(&gpu))
            return kt_field_fail(member, "a GPU with no 'cc' is known by its name alone");
    }
    if (find_gpu(snapshot, &gpu))
        return kt_field_fail(field, "the GPU '%s' is listed twice", gpu.name);
    KT_TRY(KT_GROW(snapshot->gpus, snapshot->gpu_count, field.arena, field.err));
    snapshot->gpus[snapshot->gpu_count++].gpu = gpu;
    return KTUNE_OK;
}

/* What is no pair of digits changes the text, which then fails to match its revision. */
static void add_from_hex(kt_text *out, const char *digits)
{
    for (; digits[0] != '\0' && digits[1] != '\0'; digits += 2) {
        const char byte = (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
        kt_text_add(out, &byte, 1);
    }
}

static ktune_status read_source(kt_file *out, kt_field field)
{
    const kt_field lines = kt_field_member(&field, "lines");
    const bool is_hex = json_is_string(kt_field_member(&field, "encoding").json);
    KT_TRY(kt_field_text(&out->name, kt_field_member(&field, "name")));
    KT_TRY(kt_field_expect(lines, JSON_ARRAY));
    KT_SCOPED(kt_text) text = {0};
    for (size_t i = 0; i < json_array_size(lines.json); i++) {
        const char *line = "";
        KT_TRY(kt_field_text(&line, kt_field_item(&lines, i)));
        kt_text_puts(&text, i > 0 ? "\n" : "");
        (is_hex ? add_from_hex : kt_text_puts)(&text, line);
    }
    return KT_GOT(out->text = kt_text_finish(&text, field.arena), field.err);
}

static ktune_status read_space(kt_snapshot *snapshot, kt_field field)
{
    const kt_field document_field = kt_field_member(&field, "document");
    const char *name = "";
    uint64_t revision = 0;
    kt_node *document;
    const kt_field files = kt_field_member(&field, "sources");
    kt_sources sources = {.count = json_array_size(files.json)};
    kt_space *space;
    KT_TRY(kt_field_text(&name, kt_field_member(&field, "name")));
    KT_TRY(kt_field_hash(&revision, kt_field_member(&field, "revision")));
    KT_TRY(kt_field_expect(document_field, JSON_OBJECT));
    KT_TRY(KT_NEW(document, 1, field.arena, field.err));
    KT_TRY(kt_field_node(document, document_field));
    KT_TRY(check_list(files, KT_MAX_FILES));
    KT_TRY(KT_NEW(sources.files, sources.count, field.arena, field.err));
    for (size_t i = 0; i < sources.count; i++)
        KT_TRY(read_source(&sources.files[i], kt_field_item(&files, i)));
    KT_TRY(kt_field_locate(document_field,
                           kt_space_read(&space, document, sources, field.arena, field.err)));
    if (!kt_streq(space->name, name))
        return kt_field_fail(field, "it is named '%s', but its document says '%s'", name,
                             space->name);
    if (space->revision != revision)
        return kt_field_fail(field,
                             "the document or a source of '%s' was edited after the export, "
                             "so its winners no longer hold",
                             name);
    if (find_space(snapshot, name, revision) < snapshot->space_count)
        return kt_field_fail(field, "this revision of '%s' is listed twice", name);
    KT_TRY(KT_GROW(snapshot->spaces, snapshot->space_count, field.arena, field.err));
    snapshot->spaces[snapshot->space_count++].space = space;
    return KTUNE_OK;
}

static ktune_status read_settings(kt_settings *out, kt_field field)
{
    *out = (kt_settings){0};
    KT_TRY(kt_field_expect(field, JSON_OBJECT));
    KT_TRY(KT_NEW(out->items, json_object_size(field.json), field.arena, field.err));
    for (void *at = json_object_iter(field.json); at; at = json_object_iter_next(field.json, at)) {
        kt_setting *setting = &out->items[out->count++];
        setting->name = json_object_iter_key(at);
        KT_TRY(kt_field_value(&setting->value, kt_field_member(&field, setting->name)));
        if (setting->value.kind == KT_STRING)
            KT_TRY(kt_field_locate(field, kt_printable_check("the value", setting->value.string,
                                                             KT_NOWHERE, field.err)));
    }
    return KTUNE_OK;
}

/* Other tools rewrite 2.0 as 2, so a listed value gets the space's own spelling back. */
static ktune_status accept_param(kt_value *value, const kt_param *param, kt_field field)
{
    const size_t index = kt_values_find(&param->values, value);
    if (index < param->values.count) {
        *value = param->values.items[index];
        return KTUNE_OK;
    }
    const bool is_string = value->kind == KT_STRING;
    for (size_t i = 0; i < param->values.count; i++)
        if ((param->values.items[i].kind == KT_STRING) == is_string)
            return KTUNE_OK;
    return kt_field_fail(field, is_string ? "expected a number or a boolean, without quotes"
                                          : "expected a string");
}

static ktune_status read_config(kt_point *out, const kt_space *space, kt_field config)
{
    kt_settings settings;
    KT_TRY(read_settings(&settings, config));
    KT_TRY(kt_field_locate(config, kt_point_set_config(out, space, &settings, config.err)));
    for (size_t i = 0; i < space->param_count; i++)
        KT_TRY(accept_param(&out->slots[KT_PARAM_SLOTS + i], &space->params[i],
                            kt_field_member(&config, space->params[i].name)));
    return KTUNE_OK;
}

static ktune_status read_problem(kt_point *out, const kt_space *space, kt_field problem)
{
    kt_settings settings;
    KT_TRY(read_settings(&settings, problem));
    return kt_field_locate(problem, kt_point_set_problem(out, space, &settings, problem.err));
}

static ktune_status read_flag(bool *out, kt_field field)
{
    *out = json_is_true(field.json);
    return !field.json || json_is_boolean(field.json)
               ? KTUNE_OK
               : kt_field_fail(field, "expected true or false");
}

static ktune_status read_call_pattern(kt_call_pattern *out, kt_field field)
{
    const char *name = NULL;
    if (field.json)
        KT_TRY(kt_field_text(&name, field));
    return kt_call_pattern_find(out, name)
               ? KTUNE_OK
               : kt_field_fail(field, "expected \"back-to-back\", \"after-kernel\" or \"both\"");
}

static ktune_status read_objective(kt_winner_row *out, const kt_field *winner)
{
    const kt_field objective = kt_field_member(winner, "objective");
    const char *name = NULL;
    if (objective.json)
        KT_TRY(kt_field_text(&name, objective));
    if (!kt_objective_find(&out->objective, name))
        return kt_field_fail(objective, "expected \"time\", \"energy\" or \"edp\"");
    KT_TRY(read_flag(&out->is_sustained, kt_field_member(winner, "sustained")));
    return kt_field_amount(&out->energy_uj, kt_field_member(winner, "energy_uj"));
}

static ktune_status read_baselines(const char **out, kt_field field)
{
    kt_baseline_results baselines = {0};
    if (field.json && !kt_baselines_from_json(&baselines, field.json))
        return kt_field_fail(field, "expected a list of baselines, each with its name and result");
    return kt_baselines_format(out, &baselines, field.arena, field.err);
}

static ktune_status read_result(kt_winner_row *out, const kt_field *winner)
{
    const kt_field origin = kt_field_member(winner, "origin");
    const kt_field time = kt_field_member(winner, "time_us");
    const char *origin_name = "";
    KT_TRY(kt_field_text(&origin_name, origin));
    if (!kt_origin_find(&out->first_origin, origin_name))
        return kt_field_fail(origin, "expected \"measured\", \"imported\" or \"replayed\"");
    out->origin = out->first_origin;
    if (!json_is_number(time.json))
        return kt_field_fail(time, "expected a number");
    KT_TRY(kt_field_amount(&out->time_us, time));
    KT_TRY(kt_field_amount(&out->spread, kt_field_member(winner, "spread")));
    KT_TRY(kt_field_amount(&out->default_us, kt_field_member(winner, "default_us")));
    KT_TRY(kt_field_amount(&out->bytes, kt_field_member(winner, "bytes")));
    KT_TRY(kt_field_amount(&out->flops, kt_field_member(winner, "flops")));
    KT_TRY(kt_field_count(&out->trial_count, kt_field_member(winner, "trials")));
    KT_TRY(read_flag(&out->is_provisional, kt_field_member(winner, "provisional")));
    KT_TRY(read_call_pattern(&out->call_pattern, kt_field_member(winner, "call_pattern")));
    KT_TRY(read_baselines(&out->baselines, kt_field_member(winner, "baselines")));
    KT_TRY(read_flag(&out->bits_vary, kt_field_member(winner, "bits_vary")));
    return kt_field_hash(&out->verify_hash, kt_field_member(winner, "verify_hash"));
}

/* The space and the GPU that a winner or a range table names. */
static ktune_status read_owners(size_t *space, const kt_gpu **gpu, const kt_snapshot *snapshot,
                                kt_field field)
{
    const char *name = "";
    uint64_t revision = 0;
    KT_TRY(kt_field_text(&name, kt_field_member(&field, "space")));
    KT_TRY(kt_field_hash(&revision, kt_field_member(&field, "revision")));
    *space = find_space(snapshot, name, revision);
    if (*space == snapshot->space_count)
        return kt_field_fail(field, "\"spaces\" has no revision %s of '%s'",
                             kt_hash_format(revision).digits, name);
    kt_gpu model;
    KT_TRY(read_model(&model, &field, "gpu"));
    if (!(*gpu = find_gpu(snapshot, &model)))
        return kt_field_fail(field, "\"gpus\" has no '%s' with this 'cc' and 'sms'", model.name);
    return KTUNE_OK;
}

static ktune_status read_winner(kt_snapshot *snapshot, kt_field field)
{
    size_t space;
    const kt_gpu *gpu;
    kt_point point;
    kt_winner_row row = {0};
    KT_TRY(read_owners(&space, &gpu, snapshot, field));
    KT_TRY(read_problem(&point, snapshot->spaces[space].space, kt_field_member(&field, "problem")));
    KT_TRY(read_config(&point, snapshot->spaces[space].space, kt_field_member(&field, "config")));
    KT_TRY(read_result(&row, &field));
    KT_TRY(read_objective(&row, &field));
    return kt_snapshot_add(snapshot, space, gpu, &point, &row, field.arena, field.err);
}

/* Range tables. */

static ktune_status read_ends(kt_span *out, kt_field ends)
{
    if (json_array_size(ends.json) != 2 || !json_is_number(json_array_get(ends.json, 0)) ||
        !json_is_number(json_array_get(ends.json, 1)))
        return kt_field_fail(ends, "expected the least and the greatest size, as in [1, 1024]");
    KT_TRY(kt_field_count(&out->least, kt_field_item(&ends, 0)));
    KT_TRY(kt_field_count(&out->most, kt_field_item(&ends, 1)));
    return out->least <= out->most ? KTUNE_OK
                                   : kt_field_fail(ends, "the least size is above the greatest");
}

/* Each range is read as a span, and then stands in the problem as its least size. */
static ktune_status read_range(kt_range *out, const kt_space *space, kt_field problem)
{
    kt_box given = {0};
    kt_point first;
    KT_TRY(kt_field_expect(problem, JSON_OBJECT));
    for (size_t key = 0; key < space->key_count; key++) {
        const kt_field entry = kt_field_member(&problem, space->keys[key].name);
        kt_span *span = &given.spans[key];
        if (!json_is_object(entry.json))
            continue;
        KT_TRY(read_ends(span, kt_field_member(&entry, "range")));
        KT_TRY(kt_field_count(&span->step, kt_field_member(&entry, "multiple_of")));
        span->step += span->step == 0;
        KT_TRY(
            kt_field_locate(entry, kt_span_accept(span, &space->keys[key], KT_NOWHERE, entry.err)));
        if (json_object_set_new(problem.json, entry.name, json_integer(span->least)) != 0)
            return kt_no_memory(entry.err);
    }
    KT_TRY(read_problem(&first, space, problem));
    *out = kt_range_at(&first, space);
    for (size_t key = 0; key < space->key_count; key++)
        out->box.spans[key] = given.spans[key].step > 0 ? given.spans[key] : out->box.spans[key];
    return KTUNE_OK;
}

static ktune_status read_box(kt_box *out, const kt_range *range, const kt_space *space,
                             kt_field sizes)
{
    KT_TRY(kt_field_expect(sizes, JSON_OBJECT));
    for (size_t key = 0; key < space->key_count; key++) {
        out->spans[key].step = 1;
        if (space->keys[key].match != KT_KEY_STRING)
            KT_TRY(read_ends(&out->spans[key], kt_field_member(&sizes, space->keys[key].name)));
    }
    return kt_box_contains(&range->box, out)
               ? KTUNE_OK
               : kt_field_fail(sizes, "it lies outside the table's range");
}

/* A fallback is just a config. */
static ktune_status read_regions(kt_regions *out, const kt_range *range, const kt_space *space,
                                 kt_field list, bool are_fallbacks)
{
    KT_TRY(check_list(list, 2 * KT_MAX_REGIONS));
    for (size_t i = 0; i < json_array_size(list.json); i++) {
        const kt_field item = kt_field_item(&list, i);
        kt_region region = {range->box, .is_fallback = are_fallbacks};
        kt_point point;
        KT_TRY(kt_field_expect(item, JSON_OBJECT));
        if (!are_fallbacks)
            KT_TRY(read_box(&region.box, range, space, kt_field_member(&item, "sizes")));
        KT_TRY(read_config(&point, space, are_fallbacks ? item : kt_field_member(&item, "config")));
        KT_TRY(KT_GOT(region.config = kt_config_key(&point, space, list.arena), list.err));
        KT_TRY(KT_GROW(out->items, out->count, list.arena, list.err));
        out->items[out->count++] = region;
    }
    return KTUNE_OK;
}

static ktune_status read_loss(kt_loss *out, kt_field loss)
{
    if (!loss.json || json_is_null(loss.json))
        return KTUNE_OK;
    KT_TRY(kt_field_expect(loss, JSON_OBJECT));
    for (const char *const *name = KT_LIST("mean", "worst", "held_out_sizes"); *name; name++)
        if (!json_is_number(kt_field_member(&loss, *name).json))
            return kt_field_fail(loss, "it needs a number for '%s'", *name);
    KT_TRY(kt_field_amount(&out->mean, kt_field_member(&loss, "mean")));
    KT_TRY(kt_field_amount(&out->worst, kt_field_member(&loss, "worst")));
    return kt_field_count(&out->sizes, kt_field_member(&loss, "held_out_sizes"));
}

static ktune_status read_range_table(kt_snapshot *snapshot, kt_field field)
{
    size_t index;
    const kt_gpu *gpu;
    kt_range range;
    kt_regions regions = {0};
    kt_range_table_row row = {.origin = KT_IMPORTED};
    KT_TRY(read_owners(&index, &gpu, snapshot, field));
    const kt_space *space = snapshot->spaces[index].space;
    KT_TRY(read_range(&range, space, kt_field_member(&field, "problem")));
    KT_TRY(read_regions(&regions, &range, space, kt_field_member(&field, "regions"), false));
    KT_TRY(read_regions(&regions, &range, space, kt_field_member(&field, "fallbacks"), true));
    if (regions.count == 0)
        return kt_field_fail(field, "it has neither regions nor fallbacks");
    KT_TRY(read_flag(&row.fills_gaps, kt_field_member(&field, "fills_gaps")));
    if (row.fills_gaps)
        KT_TRY(kt_field_count(&row.winner_count, kt_field_member(&field, "winners")));
    KT_TRY(read_flag(&row.is_provisional, kt_field_member(&field, "provisional")));
    KT_TRY(kt_field_count(&row.trial_count, kt_field_member(&field, "trials")));
    KT_TRY(kt_field_hash(&row.verify_hash, kt_field_member(&field, "verify_hash")));
    KT_TRY(read_call_pattern(&row.call_pattern, kt_field_member(&field, "call_pattern")));
    KT_TRY(read_loss(&row.loss, kt_field_member(&field, "loss")));
    const kt_point first = kt_range_first(&range, space);
    KT_TRY(KT_GOT(row.strings = kt_problem_strings(&first, space, field.arena), field.err));
    KT_TRY(KT_GOT(row.problem = kt_range_key(&range, space, field.arena), field.err));
    KT_TRY(KT_GOT(row.regions = kt_regions_format(&regions, space, field.arena), field.err));
    return kt_field_locate(
        field, kt_snapshot_add_table(snapshot, index, gpu, &row, field.arena, field.err));
}

/* The file. */

static ktune_status read_list(kt_snapshot *snapshot, kt_field list, size_t limit,
                              ktune_status (*read_item)(kt_snapshot *, kt_field))
{
    KT_TRY(check_list(list, limit));
    for (size_t i = 0; i < json_array_size(list.json); i++) {
        KT_TRY(kt_field_expect(kt_field_item(&list, i), JSON_OBJECT));
        KT_TRY(read_item(snapshot, kt_field_item(&list, i)));
    }
    return KTUNE_OK;
}

bool kt_is_export(kt_field root)
{
    const char *format = json_string_value(json_object_get(root.json, "format"));
    return format && kt_streq(format, KT_EXPORT_FORMAT);
}

static ktune_status check_format(kt_field root)
{
    const kt_field version_field = kt_field_member(&root, "version");
    int64_t version = 0;
    if (!kt_is_export(root))
        return kt_field_fail(root, "not a file from `tune export --format json`: "
                                   "it has no \"format\": \"" KT_EXPORT_FORMAT "\"");
    KT_TRY(kt_field_count(&version, version_field));
    if (version > KT_EXPORT_VERSION)
        return kt_field_fail(root,
                             "a newer ktune wrote the export: its version is %" PRId64
                             ", and this one reads up to %d",
                             version, KT_EXPORT_VERSION);
    return version > 0 ? KTUNE_OK : kt_field_fail(version_field, "expected 1 or more");
}

ktune_status kt_export_from_json(kt_snapshot *out, const kt_json_stream *stream)
{
    const kt_field root = stream->header;
    *out = (kt_snapshot){0};
    if (stream->is_truncated)
        return kt_field_fail(root, "not valid JSON: the file is cut short");
    KT_TRY(check_format(root));
    KT_TRY(read_list(out, kt_field_member(&root, "gpus"), MAX_GPUS, read_gpu));
    KT_TRY(read_list(out, kt_field_member(&root, "spaces"), MAX_REVISIONS, read_space));
    KT_TRY(read_list(out, kt_field_member(&root, "winners"), SIZE_MAX, read_winner));
    if (json_object_get(root.json, "energy_winners"))
        KT_TRY(read_list(out, kt_field_member(&root, "energy_winners"), SIZE_MAX, read_winner));
    if (json_object_get(root.json, "range_tables"))
        KT_TRY(read_list(out, kt_field_member(&root, "range_tables"), SIZE_MAX, read_range_table));
    kt_snapshot_sort(out);
    for (size_t i = 0; i < out->table_count; i++) {
        const kt_range_table *table = &out->tables[i];
        if (kt_snapshot_is_table_outranked(out, i))
            return kt_field_fail(root, "'%s' has two range tables for %s on %s: remove one",
                                 table->space->name, table->row.problem, table->gpu->name);
    }
    for (size_t i = 0; i < out->winner_count; i++) {
        const kt_winner *winner = &out->winners[i];
        if (kt_snapshot_is_outranked(out, i))
            return kt_field_fail(root, "'%s' has two winners for %s on %s: remove one",
                                 winner->space->name, winner->row.problem, winner->gpu->name);
    }
    return KTUNE_OK;
}

ktune_status kt_export_json_read(kt_snapshot *out, const char *path, kt_arena *arena,
                                 ktune_error *err)
{
    KT_SCOPED(kt_json_stream) stream = {0};
    KT_TRY(kt_json_stream_open(&stream, path, arena, err));
    return kt_export_from_json(out, &stream);
}
