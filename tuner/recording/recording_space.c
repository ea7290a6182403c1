/* A recording as a space of its own, or as configs of a given one. */
#include "tuner/recording/recording.h"

#include "base/util/map.h"
#include "tuner/stored/snapshot.h"

static ktune_status add_value(kt_node *parent, const char *key, const kt_value *value,
                              kt_arena *arena, ktune_error *err)
{
    const char *text = kt_arena_strdup(arena, kt_value_format(value, &(kt_value_text){0}));
    return kt_node_append_text(parent, key, text, arena, err);
}

/* A column's distinct values, which are sorted so that the order of the rows does not count. */
static ktune_status add_param(kt_node *params, const kt_recording *recording, size_t column,
                              kt_arena *arena, ktune_error *err)
{
    kt_node list = kt_node_at(KT_NODE_LIST, recording->columns.items[column], params->place);
    const kt_values *values = &recording->values[column];
    for (size_t i = 0; i < values->count; i++)
        if (i == 0 || kt_values_compare(&values->items[i - 1], &values->items[i], 1) != 0)
            KT_TRY(kt_node_append_value(&list, NULL, &values->items[i], list.place, arena, err));
    return kt_node_append(params, list, arena, err);
}

ktune_status kt_recording_space(kt_space **out, const kt_recording *recording,
                                const kt_settings *problem, kt_arena *arena, ktune_error *err)
{
    const kt_place file = {.file = recording->path};
    kt_node keys = kt_node_at(KT_NODE_MAP, "problem", file);
    kt_node params = kt_node_at(KT_NODE_MAP, "params", file);
    kt_node *document;
    for (size_t i = 0; problem && i < problem->count; i++)
        KT_TRY(add_value(&keys, problem->items[i].name, &problem->items[i].value, arena, err));
    for (size_t i = 0; i < recording->columns.count; i++)
        KT_TRY(add_param(&params, recording, i, arena, err));

    KT_TRY(KT_NEW(document, 1, arena, err));
    *document = kt_node_at(KT_NODE_MAP, NULL, file);
    KT_TRY(kt_node_append_text(document, "name", recording->space_name, arena, err));
    if (keys.count > 0)
        KT_TRY(kt_node_append(document, keys, arena, err));
    KT_TRY(kt_node_append(document, params, arena, err));
    return kt_space_read(out, document, (kt_sources){0}, arena, err);
}

/* Find each column's param, and key that param's values by their hashes, salted by the column. */
static ktune_status match_columns(size_t *params, kt_map *values, const kt_recording *recording,
                                  const kt_space *space, ktune_error *err)
{
    const kt_place file = {.file = recording->path};
    bool has_column[KT_MAX_PARAMS] = {0};
    for (size_t column = 0; column < recording->columns.count; column++) {
        KT_TRY(kt_space_find_param(&params[column], space, recording->columns.items[column], file,
                                   err));
        const kt_values *list = &space->params[params[column]].values;
        has_column[params[column]] = true;
        for (kt_value *value = list->items; value < list->items + list->count; value++)
            KT_TRY(kt_map_put(values, kt_hash_value(column, value), value, err));
    }
    for (size_t i = 0; i < space->param_count; i++)
        if (!has_column[i] && space->params[i].values.count > 1)
            return kt_fail_at(err, file, "there is no column for the param '%s'",
                              space->params[i].name);
    return KTUNE_OK;
}

static bool convert_row(kt_choice *config, const kt_recording *recording, size_t row,
                        const kt_space *space, const size_t *params, const kt_map *values)
{
    for (size_t column = 0; column < recording->columns.count; column++) {
        const kt_value *cell = kt_recording_cell(recording, row, column);
        const kt_value *value = kt_map_get(values, kt_hash_value(column, cell));
        if (!value)
            return false;
        config[params[column]] = (kt_choice)(value - space->params[params[column]].values.items);
    }
    return true;
}

/* Whether the rows are configs of the space as they stand, as in the recording's own space. */
static bool needs_no_conversion(const kt_recording *recording, const kt_space *space,
                                const size_t *params)
{
    for (size_t i = 0; i < recording->columns.count; i++) {
        const kt_values *own = &recording->values[i];
        const kt_values *listed = &space->params[i].values;
        if (params[i] != i || own->count > listed->count ||
            kt_values_compare(own->items, listed->items, own->count) != 0)
            return false;
    }
    return recording->columns.count == space->param_count;
}

ktune_status kt_recording_configs(kt_prior *out, const size_t **rows, const kt_recording *recording,
                                  const kt_space *space, kt_arena *arena, ktune_error *err)
{
    size_t params[KT_MAX_PARAMS];
    KT_SCOPED(kt_map) values = {0};
    kt_choice *configs;
    double *times;
    size_t *kept = NULL;
    KT_TRY(match_columns(params, &values, recording, space, err));
    *out = (kt_prior){recording->cells, recording->times_us, recording->row_count};
    if (!rows && needs_no_conversion(recording, space, params))
        return KTUNE_OK;
    KT_TRY(KT_NEW(configs, recording->row_count * space->param_count, arena, err));
    KT_TRY(KT_NEW(times, recording->row_count, arena, err));
    if (rows) {
        KT_TRY(KT_NEW(kept, recording->row_count, arena, err));
        *rows = kept;
    }
    *out = (kt_prior){.configs = configs, .times = times};
    for (size_t row = 0; row < recording->row_count; row++) {
        if (kept)
            kept[out->count] = row;
        if (convert_row(&configs[out->count * space->param_count], recording, row, space, params,
                        &values))
            times[out->count++] = recording->times_us[row];
    }
    return KTUNE_OK;
}
