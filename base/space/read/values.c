#include "base/space/read/reader.h"

#include <math.h>

#include "base/util/hash.h"
#include "base/util/map.h"

static ktune_status append(kt_reader *r, kt_values *values, kt_value value, kt_place place)
{
    if (values->count == KT_MAX_VALUES)
        return kt_fail_at(r->err, place, "there are over %d values", KT_MAX_VALUES);
    KT_TRY(KT_GROW(values->items, values->count, r->arena, r->err));
    values->items[values->count++] = value;
    return KTUNE_OK;
}

/* Equal values have equal hashes: 1, 1.0 and true do. */
static uint64_t hash_value(const kt_value *value)
{
    int64_t integer;
    if (kt_value_to_int(&integer, value))
        return kt_hash_number(0, (uint64_t)integer);
    return kt_hash_string(1, kt_value_format(value, &(kt_value_text){0}));
}

static ktune_status read_list(kt_reader *r, kt_values *out, const kt_node *node)
{
    size_t count;
    const kt_node *items = kt_node_as_list(node, &count);
    if (count == 0)
        return kt_fail_at(r->err, node->place, "the list of values is empty");
    KT_SCOPED(kt_map) seen = {0};
    for (const kt_node *item = items; item < items + count; item++) {
        kt_value value;
        KT_TRY(kt_read_listed_value(r, &value, item));
        if (kt_map_get(&seen, hash_value(&value)))
            return kt_fail_at(r->err, item->place, "'%s' is in the list twice",
                              item->text ? item->text : value.string);
        KT_TRY(kt_map_put(&seen, hash_value(&value), out, r->err));
        KT_TRY(append(r, out, value, item->place));
    }
    return KTUNE_OK;
}

typedef struct range {
    kt_value from;
    kt_value to;
    kt_value stride;
    bool is_geometric;
    kt_place place;
} range;

static ktune_status read_number(kt_reader *r, kt_value *out, const kt_node *map, const char *key)
{
    const kt_node *node;
    KT_TRY(kt_read_required(r, &node, map, key, "a range"));
    KT_TRY(kt_read_value(r, out, node));
    if (out->kind != KT_INT && out->kind != KT_FLOAT)
        return kt_fail_at(r->err, node->place, "'%s' must be a number, not '%s'", key, node->text);
    return KTUNE_OK;
}

static ktune_status read_range(kt_reader *r, range *out, const kt_node *map)
{
    const bool has_step = kt_node_find(map, "step") != NULL;
    *out = (range){.stride = kt_int(1), .place = map->place};
    out->is_geometric = kt_node_find(map, "times") != NULL;
    KT_TRY(read_number(r, &out->from, map, "from"));
    KT_TRY(read_number(r, &out->to, map, "to"));
    if (out->is_geometric && has_step)
        return kt_fail_at(r->err, map->place, "a range takes 'step' or 'times', not both");
    if (out->is_geometric || has_step)
        KT_TRY(read_number(r, &out->stride, map, has_step ? "step" : "times"));

    if (kt_as_float(&out->from) > kt_as_float(&out->to))
        return kt_fail_at(r->err, map->place, "the range is empty: 'from' is above 'to'");
    if (out->is_geometric && (kt_as_float(&out->stride) <= 1 || kt_as_float(&out->from) <= 0))
        return kt_fail_at(r->err, map->place, "'times' must be above 1, and 'from' above 0");
    if (kt_as_float(&out->stride) <= 0)
        return kt_fail_at(r->err, map->place, "'step' must be above 0");
    return KTUNE_OK;
}

static ktune_status expand_ints(kt_reader *r, kt_values *out, const range *span)
{
    const kt_op op = span->is_geometric ? KT_OP_MULTIPLY : KT_OP_ADD;
    kt_value value = span->from;
    for (kt_value is_within = kt_bool(true); kt_is_true(&is_within);) {
        KT_TRY(append(r, out, value, span->place));
        if (kt_int_arithmetic(op, value.integer, span->stride.integer, &value) != KT_FAULT_NONE)
            break;
        kt_binary(KT_OP_LESS_EQUAL, &value, &span->to, &is_within);
    }
    return KTUNE_OK;
}

/* Rounded to 12 digits of the range's scale, so that 0.1 + 2 * 0.1 is the 0.3 that was meant. */
static double round_to_scale(double value, double scale)
{
    const double unit = pow(10, 11 - floor(log10(scale)));
    return isfinite(unit) ? round(value * unit) / unit + 0.0 : value;
}

static ktune_status expand_floats(kt_reader *r, kt_values *out, const range *span)
{
    const double from = kt_as_float(&span->from);
    const double to = kt_as_float(&span->to);
    const double stride = kt_as_float(&span->stride);
    const double strides = span->is_geometric ? log(to / from) / log(stride) : (to - from) / stride;
    for (int i = 0; i <= strides + 1e-9; i++) {
        const double value = span->is_geometric ? from * pow(stride, i) : from + i * stride;
        const double scale = span->is_geometric ? value : fmax(fabs(from), fabs(to));
        const double real = round_to_scale(value, scale);
        if (!isfinite(real) || (i > 0 && real <= out->items[i - 1].real))
            return kt_fail_at(r->err, span->place, "the range is too wide for steps so small");
        KT_TRY(append(r, out, kt_float(real), span->place));
    }
    return KTUNE_OK;
}

/* Check a map's keys: `own`, and then `extra` if there are any. */
static ktune_status check_keys(kt_reader *r, const kt_node *map, const char *const *own,
                               const char *const *extra)
{
    const char *known[16] = {0};
    size_t count = 0;
    for (; *own; own++)
        known[count++] = *own;
    for (; extra && *extra; extra++)
        known[count++] = *extra;
    return kt_read_map(r, map, "a set of values", known);
}

ktune_status kt_read_values(kt_reader *r, kt_values *out, const kt_node *node,
                            const char *const *extra_keys)
{
    *out = (kt_values){0};
    if (node->kind != KT_NODE_MAP)
        return read_list(r, out, node);
    const kt_node *inner = kt_node_find(node, "values");
    if (inner) {
        KT_TRY(check_keys(r, node, KT_LIST("values"), extra_keys));
        return kt_read_values(r, out, inner, NULL);
    }
    range span;
    KT_TRY(check_keys(r, node, KT_LIST("from", "to", "step", "times", "values"), extra_keys));
    KT_TRY(read_range(r, &span, node));
    const bool is_int = span.from.kind == KT_INT && span.stride.kind == KT_INT;
    return is_int ? expand_ints(r, out, &span) : expand_floats(r, out, &span);
}
