/* What varies in a space: `problem`, `params`, and the `default` among them. */
#include "base/space/read/reader.h"

enum { MAX_SHAPES = 4096, MAX_DEFAULTS = 256, MAX_TOTAL_VALUES = 4 * KT_MAX_VALUES };

static ktune_status read_key_match(kt_reader *r, kt_key *key, const kt_node *entry)
{
    static const kt_key_match matches[] = {KT_KEY_NEAREST, KT_KEY_AT_LEAST, KT_KEY_EXACT};
    const kt_node *node = kt_node_find(entry, "match");
    size_t choice = 0;
    KT_TRY(kt_read_choice(r, &choice, node, KT_LIST("nearest", "at_least", "exact")));
    if (key->match != KT_KEY_STRING)
        key->match = matches[choice];
    else if (node && matches[choice] != KT_KEY_EXACT)
        return kt_fail_at(r->err, node->place, "'%s' is a string, and strings match exactly",
                          key->name);
    return KTUNE_OK;
}

/* The first shape declares the keys. */
static ktune_status declare_key(kt_reader *r, const kt_node *entry, const kt_value *first)
{
    kt_key *key = &r->space->keys[r->space->key_count];
    KT_TRY(kt_read_define_slot(r, entry, KT_KEY_SLOTS + r->space->key_count++));
    const bool is_string = first->kind == KT_STRING || first->kind == KT_BOOL;
    *key = (kt_key){.name = entry->key, .match = is_string ? KT_KEY_STRING : KT_KEY_NEAREST};
    KT_TRY(read_key_match(r, key, entry));

    const kt_node *node = kt_node_find(entry, "default");
    kt_value *fallback;
    if (!node)
        return KTUNE_OK;
    KT_TRY(KT_NEW(fallback, 1, r->arena, r->err));
    KT_TRY(kt_read_value(r, fallback, node));
    key->fallback = fallback;
    return kt_key_accept(key, fallback, node->place, r->err);
}

static ktune_status read_shape_entry(kt_reader *r, kt_shape *shape, const kt_node *entry)
{
    const bool is_first = shape == r->space->shapes;
    size_t key = r->space->key_count;
    if (!is_first)
        KT_TRY(kt_space_find_key(&key, r->space, entry->key, entry->key_place, r->err));
    const char *const *extra_keys = is_first ? KT_LIST("range", "multiple_of", "match", "default")
                                             : KT_LIST("range", "multiple_of");
    const bool has_values = !kt_entry_is_range_alone(entry);
    kt_values *values = &shape->values[key];
    KT_TRY(has_values ? kt_read_values(r, values, entry, extra_keys)
                      : kt_read_map(r, entry, "a range of sizes", extra_keys));
    if (is_first)
        KT_TRY(declare_key(r, entry, has_values ? values->items : &(kt_value){.kind = KT_INT}));
    for (size_t i = 0; i < values->count; i++)
        KT_TRY(kt_key_accept(&r->space->keys[key], &values->items[i], entry->place, r->err));
    return kt_read_key_range(r, shape, key, entry);
}

static ktune_status read_shape(kt_reader *r, kt_shape *shape, const kt_node *map)
{
    if (map->kind != KT_NODE_MAP || map->count > KT_MAX_KEYS)
        return kt_fail_at(r->err, map->place,
                          "a problem must be a map from at most %d keys to their values",
                          KT_MAX_KEYS);
    for (size_t i = 0; i < map->count; i++)
        KT_TRY(read_shape_entry(r, shape, &map->items[i]));
    for (size_t i = 0; i < r->space->key_count; i++) {
        const kt_key *key = &r->space->keys[i];
        if (shape->values[i].count > 0)
            continue;
        if (!key->fallback)
            return kt_fail_at(r->err, map->place, "this problem needs a value for '%s'", key->name);
        shape->values[i] = (kt_values){.items = (kt_value *)key->fallback, .count = 1};
    }
    return KTUNE_OK;
}

/* Ranges make many values from few bytes, so their sum is bounded too. */
static ktune_status count_values(kt_reader *r, size_t *total, const kt_values *values,
                                 kt_place place)
{
    *total += values->count;
    if (*total > MAX_TOTAL_VALUES)
        return kt_fail_at(r->err, place, "there are over %d values in all", MAX_TOTAL_VALUES);
    return KTUNE_OK;
}

ktune_status kt_read_problem(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *node = kt_read_top(r, "problem");
    size_t count;
    const kt_node *maps = kt_node_as_list(node, &count);
    if (node && (count == 0 || count > MAX_SHAPES))
        return kt_fail_at(r->err, node->place, "'problem' must list 1 to %d maps", MAX_SHAPES);
    space->shape_count = node ? count : 1; /* with no keys there is one problem */
    KT_TRY(KT_NEW(space->keys, KT_MAX_KEYS, r->arena, r->err));
    KT_TRY(KT_NEW(space->shapes, space->shape_count, r->arena, r->err));
    for (size_t i = 0, total = 0; i < count; i++) {
        KT_TRY(read_shape(r, &space->shapes[i], &maps[i]));
        for (size_t key = 0; key < space->key_count; key++)
            KT_TRY(count_values(r, &total, &space->shapes[i].values[key], maps[i].place));
    }
    return KTUNE_OK;
}

ktune_status kt_read_params(kt_reader *r)
{
    const kt_node *section;
    KT_TRY(kt_read_section(r, &section, "params", KT_MAX_PARAMS));
    KT_TRY(KT_NEW(r->space->params, section->count, r->arena, r->err));
    r->space->param_count = section->count;
    for (size_t i = 0, total = 0; i < section->count; i++) {
        const kt_node *entry = &section->items[i];
        kt_param *param = &r->space->params[i];
        *param = (kt_param){.name = entry->key, .place = entry->key_place};
        KT_TRY(kt_read_define_slot(r, entry, KT_PARAM_SLOTS + i));
        KT_TRY(kt_read_values(r, &param->values, entry, KT_LIST("when")));
        KT_TRY(count_values(r, &total, &param->values, entry->place));
    }
    return KTUNE_OK;
}

static ktune_status read_default_entry(kt_reader *r, kt_values *config, const kt_node *entry)
{
    size_t param;
    kt_value value;
    KT_TRY(kt_space_find_param(&param, r->space, entry->key, entry->key_place, r->err));
    KT_TRY(kt_read_listed_value(r, &value, entry));
    const kt_values *values = &r->space->params[param].values;
    const size_t index = kt_values_find(values, &value);
    if (index == values->count)
        return kt_fail_at(r->err, entry->place, "'%s' is not one of the values of '%s'",
                          entry->text ? entry->text : value.string, entry->key);
    config->items[param] = values->items[index];
    return KTUNE_OK;
}

static ktune_status read_default(kt_reader *r, kt_values *config, const kt_node *map)
{
    if (map->kind != KT_NODE_MAP)
        return kt_fail_at(r->err, map->place, "a default must be a map from params to values");
    config->count = r->space->param_count;
    KT_TRY(KT_NEW(config->items, config->count, r->arena, r->err));
    for (size_t i = 0; i < config->count; i++)
        config->items[i] = r->space->params[i].values.items[0];
    for (size_t i = 0; i < map->count; i++)
        KT_TRY(read_default_entry(r, config, &map->items[i]));
    return KTUNE_OK;
}

ktune_status kt_read_defaults(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *maps = kt_node_as_list(kt_read_top(r, "default"), &space->default_count);
    if (space->default_count > MAX_DEFAULTS)
        return kt_fail_at(r->err, maps->place, "there are over %d defaults", MAX_DEFAULTS);
    KT_TRY(KT_NEW(space->defaults, space->default_count, r->arena, r->err));
    for (size_t i = 0; i < space->default_count; i++)
        KT_TRY(read_default(r, &space->defaults[i], &maps[i]));
    return KTUNE_OK;
}
