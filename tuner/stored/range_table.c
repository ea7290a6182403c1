#include "tuner/stored/range_table.h"

#include "base/util/hash.h"

ktune_status kt_region_point(kt_point *out, const kt_range_table *table, const kt_region *region,
                             kt_arena *arena, ktune_error *err)
{
    kt_range own = table->range;
    own.box = region->box;
    *out = kt_range_first(&own, table->space);
    kt_point_set_gpu(out, table->gpu);
    return kt_point_set_stored(out, table->space, NULL, region->config, arena, err);
}

ktune_status kt_range_table_read(kt_range_table *out, const kt_range_table_row *row,
                                 const kt_space *space, const kt_gpu *gpu, kt_arena *arena,
                                 ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    *out = (kt_range_table){space, gpu, .row = *row};
    KT_TRY(kt_range_parse(&out->range, space, row->problem, arena, err));
    KT_TRY(kt_regions_parse(&out->regions, row->regions, &out->range, space, arena, err));
    for (size_t i = 0; i < out->regions.count; i++)
        KT_TRY(kt_region_point(&(kt_point){0}, out, &out->regions.items[i], &scratch, err));
    return KTUNE_OK;
}

size_t kt_range_table_config_count(const kt_range_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->regions.count; i++)
        count +=
            !table->regions.items[i].is_fallback && kt_regions_first_alike(&table->regions, i) == i;
    return count;
}

static json_t *ends_to_json(kt_span span)
{
    return json_pack("[II]", (json_int_t)span.least, (json_int_t)span.most);
}

json_t *kt_range_to_json(const kt_range *range, const kt_space *space)
{
    const kt_point first = kt_range_first(range, space);
    json_t *object = kt_problem_to_json(&first, space);
    for (size_t key = 0; key < space->key_count; key++) {
        const kt_span span = range->box.spans[key];
        if (span.least < span.most)
            kt_json_set(&object, space->keys[key].name,
                        json_pack("{so sI}", "range", ends_to_json(span), "multiple_of",
                                  (json_int_t)span.step));
    }
    return object;
}

json_t *kt_box_to_json(const kt_box *box, const kt_space *space)
{
    json_t *object = json_object();
    for (size_t key = 0; key < space->key_count; key++)
        if (space->keys[key].match != KT_KEY_STRING)
            kt_json_set(&object, space->keys[key].name, ends_to_json(box->spans[key]));
    return object;
}

static json_t *regions_to_json(const kt_range_table *table, bool of_fallbacks)
{
    KT_SCOPED(kt_arena) scratch = {0};
    json_t *list = json_array();
    for (size_t i = 0; i < table->regions.count; i++) {
        const kt_region *region = &table->regions.items[i];
        kt_point point;
        if (region->is_fallback != of_fallbacks)
            continue;
        json_t *config = kt_region_point(&point, table, region, &scratch, NULL) == KTUNE_OK
                             ? kt_config_to_json(&point, table->space)
                             : NULL;
        kt_json_append(&list, of_fallbacks ? config
                                           : json_pack("{so so}", "sizes",
                                                       kt_box_to_json(&region->box, table->space),
                                                       "config", config));
    }
    return list;
}

json_t *kt_range_table_to_json(const kt_range_table *table)
{
    const kt_space *space = table->space;
    const kt_range_table_row *row = &table->row;
    json_t *loss = row->loss.sizes > 0
                       ? json_pack("{sf sf sI}", "mean", row->loss.mean, "worst", row->loss.worst,
                                   "held_out_sizes", (json_int_t)row->loss.sizes)
                       : json_null();
    return json_pack("{ss ss ss so sb ss ss sb so sI so sI so so}", "space", space->name,
                     "revision", kt_hash_format(space->revision).digits, "gpu", table->gpu->name,
                     "problem", kt_range_to_json(&table->range, space), "fills_gaps",
                     row->fills_gaps, "origin", kt_origin_name(row->origin), "call_pattern",
                     kt_call_pattern_names[row->call_pattern], "provisional", row->is_provisional,
                     "run_marks", kt_marks_to_json(row->run_marks), "trials",
                     (json_int_t)row->trial_count, "loss", loss, "configs",
                     (json_int_t)kt_range_table_config_count(table), "regions",
                     regions_to_json(table, false), "fallbacks", regions_to_json(table, true));
}
