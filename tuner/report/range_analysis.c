#include "tuner/report/range_analysis.h"

#include <math.h>
#include <stdlib.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/space/stale.h"

static ktune_status list_configs(kt_range_analysis *a, ktune_error *err)
{
    const kt_regions *regions = &a->table->regions;
    KT_TRY(KT_NEW(a->config_of_region, regions->count + 1, &a->arena, err));
    for (size_t i = 0; i < regions->count; i++) {
        const size_t first = kt_regions_first_alike(regions, i);
        a->config_of_region[i] = first < i ? a->config_of_region[first] : a->config_count;
        if (first < i)
            continue;
        KT_TRY(KT_GROW(a->configs, a->config_count, &a->arena, err));
        KT_TRY(kt_region_point(&a->configs[a->config_count++], a->table, &regions->items[i],
                               &a->arena, err));
    }
    return KTUNE_OK;
}

typedef struct collector {
    kt_range_analysis *analysis;
    kt_db *db;
    kt_map configs; /* by their text, an entry of `config_of_region` */
    kt_map sizes;
    kt_timed_size *current;
    ktune_error *err;
} collector;

static void collector_free(collector *c)
{
    kt_map_free(&c->configs);
    kt_map_free(&c->sizes);
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    const collector *c = context;
    const size_t *config = kt_map_get(&c->configs, kt_hash_string(0, trial->config));
    if (trial->result.outcome != KT_OUTCOME_OK)
        return KTUNE_OK;
    c->current->best_us = fmin(c->current->best_us, trial->result.time_us);
    if (config)
        c->current->times_us[*config] = trial->result.time_us;
    return KTUNE_OK;
}

static ktune_status take_series(collector *c, kt_series series)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_range_analysis *a = c->analysis;
    const kt_range_table *table = a->table;
    kt_point point;
    if (series.gpu != table->row.gpu || series.origin != KT_MEASURED ||
        kt_point_set_stored(&point, table->space, series.problem, NULL, &scratch, NULL) !=
            KTUNE_OK ||
        !kt_range_has(&table->range, &point, table->space))
        return KTUNE_OK;
    const kt_sizes sizes = kt_sizes_of(&point, table->space);
    if (!(c->current = kt_map_get(&c->sizes, kt_sizes_hash(&sizes)))) {
        KT_TRY(KT_NEW(c->current, 1, &a->arena, c->err));
        *c->current = (kt_timed_size){sizes, .best_us = HUGE_VAL};
        KT_TRY(KT_NEW(c->current->times_us, a->config_count + 1, &a->arena, c->err));
        KT_TRY(kt_map_put(&c->sizes, kt_sizes_hash(&sizes), c->current, c->err));
    }
    const bool was_timed = isfinite(c->current->best_us);
    series.space = table->row.space; /* so that only the table's own timed code counts */
    series.call_pattern = table->row.call_pattern;
    KT_TRY(kt_db_each_trial(c->db, &series, take_trial, c, c->err));
    if (was_timed || !isfinite(c->current->best_us))
        return KTUNE_OK;
    KT_TRY(KT_GROW(a->sizes, a->size_count, &a->arena, c->err));
    a->sizes[a->size_count++] = c->current;
    return KTUNE_OK;
}

static int compare_sizes(const void *left, const void *right)
{
    const int64_t *a = (*(kt_timed_size *const *)left)->sizes.at;
    const int64_t *b = (*(kt_timed_size *const *)right)->sizes.at;
    size_t key = 0;
    while (key + 1 < KT_MAX_KEYS && a[key] == b[key])
        key++;
    return (a[key] > b[key]) - (a[key] < b[key]);
}

/* The listed problems' trials count as well as the samples'. The latest are read last. */
static ktune_status read_times(kt_range_analysis *a, kt_db *db, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    KT_SCOPED(collector) c = {a, db, .err = err};
    const kt_regions *regions = &a->table->regions;
    for (size_t i = 0; i < regions->count; i++)
        KT_TRY(kt_map_put(&c.configs, kt_hash_string(0, regions->items[i].config),
                          &a->config_of_region[i], err));
    for (int of_samples = 0; of_samples < 2; of_samples++) {
        kt_series *all;
        size_t count;
        KT_TRY((of_samples ? kt_db_list_samples : kt_db_list_series)(
            db, &all, &count, a->table->space->name, &scratch, err));
        while (count-- > 0)
            KT_TRY(take_series(&c, all[count]));
    }
    if (a->size_count > 1)
        qsort((void *)a->sizes, a->size_count, sizeof(kt_timed_size *), compare_sizes);
    return KTUNE_OK;
}

ktune_status kt_range_analysis_make(kt_range_analysis *out, kt_db *db, const kt_range_table *table,
                                    ktune_error *err)
{
    *out = (kt_range_analysis){.table = table};
    KT_TRY(list_configs(out, err));
    if (!db || table->row.origin != KT_MEASURED)
        return KTUNE_OK;
    KT_TRY(kt_db_begin(db, err));
    return kt_db_end(db, read_times(out, db, err), err);
}

void kt_range_analysis_free(kt_range_analysis *analysis)
{
    kt_arena_free(&analysis->arena);
}

static json_t *timed_size_to_json(const kt_range_analysis *a, const kt_timed_size *timed)
{
    const kt_space *space = a->table->space;
    json_t *sizes = json_object();
    json_t *times = json_array();
    for (size_t key = 0; key < space->key_count; key++)
        if (space->keys[key].match != KT_KEY_STRING)
            kt_json_set(&sizes, space->keys[key].name, json_integer(timed->sizes.at[key]));
    for (size_t i = 0; i < a->config_count; i++)
        kt_json_append(&times, kt_json_if_known(timed->times_us[i]));
    return json_pack("{so sf so}", "sizes", sizes, "best_us", timed->best_us, "times_us", times);
}

json_t *kt_range_analysis_to_json(const kt_range_analysis *a)
{
    json_t *object = kt_range_table_to_json(a->table);
    json_t *configs = json_array();
    json_t *sizes = json_array();
    for (size_t i = 0; i < a->config_count; i++)
        kt_json_append(&configs, kt_config_to_json(&a->configs[i], a->table->space));
    for (size_t i = 0; i < a->size_count; i++)
        kt_json_append(&sizes, timed_size_to_json(a, a->sizes[i]));
    kt_json_set(&object, "stale", json_boolean(a->table->is_stale));
    kt_json_set(&object, "timed_configs", configs);
    kt_json_set(&object, "timed_sizes", sizes);
    return object;
}

ktune_status kt_range_tables_read(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                                  kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_space_files) files = {0};
    size_t kept = 0;
    KT_TRY(kt_snapshot_read_tables(out, db, space, gpu, arena, err));
    kt_snapshot_drop_outranked(out);
    for (size_t i = 0; i < out->table_count; i++) {
        kt_range_table table = out->tables[i];
        const kt_space_row *row = out->spaces[table.space_index].row;
        if (kept > 0 && out->tables[kept - 1].space != table.space &&
            kt_streq(out->tables[kept - 1].space->name, table.space->name))
            continue;
        table.is_stale = kt_space_is_stale(&files, row, table.space) ||
                         table.row.verify_hash != row->verify_hash;
        out->tables[kept++] = table;
    }
    out->table_count = kept;
    return KTUNE_OK;
}

bool kt_range_table_matches(const kt_range_table *table, const kt_settings *asked)
{
    const kt_space *space = table->space;
    for (const kt_setting *s = asked->items; s < asked->items + asked->count; s++) {
        size_t key;
        kt_span span;
        if (kt_space_find_key(&key, space, s->name, KT_NOWHERE, NULL) != KTUNE_OK)
            return false;
        const kt_span own = table->range.box.spans[key];
        if (space->keys[key].match == KT_KEY_STRING
                ? !kt_value_equal(&s->value, &table->range.strings[key])
                : kt_span_parse(&span, &s->value, 1, &space->keys[key], NULL) != KTUNE_OK ||
                      span.most < own.least || span.least > own.most)
            return false;
    }
    return true;
}
