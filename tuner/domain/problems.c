#include "tuner/domain/problems.h"

#include <string.h>

#include "base/space/data.h"
#include "base/util/map.h"
#include "tuner/io/problem_log.h"

enum { MAX_PROBLEMS = 16384, MAX_RANGES = 1024 };
enum { MAX_REPEATS = 1000000 /* of problems that several shapes have */ };

static ktune_status parse_choice(kt_settings *out, const char *choice, kt_arena *arena,
                                 ktune_error *err)
{
    const char *name = NULL;
    const char *at = choice;
    do {
        at += strspn(at, ", ");
        const size_t length = kt_name_length(at);
        if (length > 0 && at[length] == '=') {
            KT_TRY(KT_GOT(name = kt_arena_copy(arena, at, length), err));
            at += length + 1;
        }
        if (!name || *at == '\0' || *at == ',' || *at == ' ')
            return kt_fail_at(err, KT_NOWHERE, "--problem needs key=value[,value...], not '%s'",
                              choice);
        if (at[0] == '0' && kt_is_digit(at[1])) /* 1,000,000 would be three values */
            return kt_fail_at(err, KT_NOWHERE,
                              "--problem %s: a value starts with a zero; write 1024 or 1_024",
                              choice);
        KT_TRY(KT_GROW(out->items, out->count, arena, err));
        out->items[out->count].name = name;
        KT_TRY(kt_settings_scan_value(&out->items[out->count++].value, &at, arena, err));
    } while (at[strspn(at, ", ")] != '\0');
    return KTUNE_OK;
}

ktune_status kt_problem_flags_parse(kt_settings *out, const kt_strings *flags, kt_arena *arena,
                                    ktune_error *err)
{
    *out = (kt_settings){0};
    for (size_t i = 0; i < flags->count; i++)
        KT_TRY(parse_choice(out, flags->items[i], arena, err));
    return KTUNE_OK;
}

typedef struct collector {
    const kt_space *space;
    kt_value **found; /* the keys of each problem: points are large, and there may be too many */
    size_t count;
    size_t repeats;
    kt_range *ranges;
    size_t range_count;
    kt_map seen;
    kt_arena scratch;
    kt_arena *arena;
    ktune_error *err;
} collector;

static void collector_free(collector *l)
{
    kt_map_free(&l->seen);
    kt_arena_free(&l->scratch);
}

static ktune_status add(collector *l, const kt_point *point)
{
    const kt_value *keys = &point->slots[KT_KEY_SLOTS];
    const uint64_t hash = kt_problem_hash(point, l->space);
    if (kt_map_get(&l->seen, hash) && l->repeats++ < MAX_REPEATS)
        return KTUNE_OK;
    if (l->count == MAX_PROBLEMS || l->repeats > MAX_REPEATS)
        return kt_fail_at(l->err, KT_NOWHERE,
                          "'%s' has over %d problems; choose some with --problem", l->space->name,
                          MAX_PROBLEMS);
    if (l->space->data_file_count > 0)
        KT_TRY(kt_data_check_problem(l->space, point, &l->scratch, l->err));
    KT_TRY(KT_GROW(l->found, l->count, &l->scratch, l->err));
    KT_TRY(KT_NEW(l->found[l->count], l->space->key_count, &l->scratch, l->err));
    memcpy(l->found[l->count++], keys, l->space->key_count * sizeof *keys);
    return kt_map_put(&l->seen, hash, l, l->err);
}

static ktune_status add_range(collector *l, const kt_range *range, const kt_point *first)
{
    const uint64_t hash =
        kt_hash_bytes(kt_problem_hash(first, l->space), &range->box, sizeof range->box);
    if (kt_map_get(&l->seen, hash) && l->repeats++ < MAX_REPEATS)
        return KTUNE_OK;
    if (l->range_count == MAX_RANGES || l->repeats > MAX_REPEATS)
        return kt_fail_at(l->err, KT_NOWHERE, "'%s' has over %d ranges; choose some with --problem",
                          l->space->name, MAX_RANGES);
    if (l->space->reference_kind == KT_REFERENCE_FILES)
        return kt_fail_at(l->err, l->space->reference_place,
                          "'expect' holds only for the problems that the space lists, so a range "
                          "needs a 'reference' or a 'command'");
    KT_TRY(KT_GROW(l->ranges, l->range_count, l->arena, l->err));
    l->ranges[l->range_count++] = *range;
    return kt_map_put(&l->seen, hash, l, l->err);
}

static ktune_status make_points(kt_problems *out, const collector *l)
{
    out->ranges = l->ranges;
    out->range_count = l->range_count;
    KT_TRY(KT_NEW(out->items, l->count, l->arena, l->err));
    for (out->count = 0; out->count < l->count; out->count++)
        memcpy(&out->items[out->count].slots[KT_KEY_SLOTS], l->found[out->count],
               l->space->key_count * sizeof(kt_value));
    return KTUNE_OK;
}

/* What `--problem` gives for each key. Its ranges are still text, since a shape may add a step. */
typedef struct choices {
    kt_values values[KT_MAX_KEYS];
    kt_values ranges[KT_MAX_KEYS];
} choices;

/* A walk over the combinations of one shape's keys, of which those that are chosen are replaced. */
typedef struct product {
    const kt_shape *shape;
    const choices *chosen;
    bool takes_ranges; /* of each key that has any, instead of its values */
    kt_point point;
    kt_span spans[KT_MAX_KEYS]; /* with a step of 0 for a key that is at one of its values */
} product;

static ktune_status add_combination(collector *l, const product *p)
{
    kt_range range = kt_range_at(&p->point, l->space);
    bool is_range = false;
    for (size_t key = 0; key < l->space->key_count; key++) {
        range.box.spans[key] = p->spans[key].step > 0 ? p->spans[key] : range.box.spans[key];
        is_range |= p->spans[key].least < p->spans[key].most;
    }
    return is_range ? add_range(l, &range, &p->point) : add(l, &p->point);
}

static ktune_status add_product(collector *l, product *p, size_t key);

static ktune_status add_with_span(collector *l, product *p, size_t key, kt_span span)
{
    p->spans[key] = span;
    p->point.slots[KT_KEY_SLOTS + key] = kt_int(span.least);
    return add_product(l, p, key + 1);
}

/* Add every combination of the keys from `key` on. */
static ktune_status add_product(collector *l, product *p, size_t key)
{
    if (key == l->space->key_count)
        return add_combination(l, p);
    const kt_key_range *own_range = p->shape->ranges[key];
    const kt_values *ranges = &p->chosen->ranges[key];
    const bool is_chosen = p->chosen->values[key].count + ranges->count > 0;
    kt_span span;
    if (p->takes_ranges && ranges->count > 0) {
        for (size_t i = 0; i < ranges->count; i++) {
            KT_TRY(kt_span_parse(&span, &ranges->items[i], own_range ? own_range->step : 1,
                                 &l->space->keys[key], l->err));
            KT_TRY(add_with_span(l, p, key, span));
        }
        return KTUNE_OK;
    }
    if (p->takes_ranges && own_range && !is_chosen) {
        KT_TRY(kt_span_evaluate(&span, own_range, &l->space->keys[key], &p->point, l->err));
        return add_with_span(l, p, key, span);
    }
    const kt_values *values = is_chosen ? &p->chosen->values[key] : &p->shape->values[key];
    for (size_t i = 0; i < values->count; i++) {
        p->point.slots[KT_KEY_SLOTS + key] = values->items[i];
        KT_TRY(add_product(l, p, key + 1));
    }
    return KTUNE_OK;
}

static ktune_status add_shape(collector *l, const kt_shape *shape, const choices *chosen)
{
    bool has_ranges = false;
    bool has_values = true;
    for (size_t key = 0; key < l->space->key_count; key++) {
        const bool is_alone = shape->ranges[key] && shape->ranges[key]->is_alone;
        has_ranges |= shape->ranges[key] || chosen->ranges[key].count > 0;
        has_values &=
            chosen->values[key].count > 0 || (!is_alone && chosen->ranges[key].count == 0);
    }
    if (has_values)
        KT_TRY(add_product(l, &(product){shape, chosen, .takes_ranges = false}, 0));
    return has_ranges ? add_product(l, &(product){shape, chosen, .takes_ranges = true}, 0)
                      : KTUNE_OK;
}

static ktune_status read_chosen(collector *l, choices *out, const kt_strings *flags)
{
    kt_settings given;
    KT_TRY(kt_problem_flags_parse(&given, flags, l->arena, l->err));
    for (size_t i = 0, index; i < given.count; i++) {
        kt_value *value = &given.items[i].value;
        KT_TRY(kt_space_find_key(&index, l->space, given.items[i].name, KT_NOWHERE, l->err));
        const kt_key *key = &l->space->keys[index];
        const bool is_range = key->match != KT_KEY_STRING && kt_value_is_span(value);
        kt_values *values = is_range ? &out->ranges[index] : &out->values[index];
        if (!is_range)
            KT_TRY(kt_key_accept(key, value, KT_NOWHERE, l->err));
        KT_TRY(KT_GROW(values->items, values->count, l->arena, l->err));
        values->items[values->count++] = *value;
    }
    return KTUNE_OK;
}

static size_t count_shared_keys(const kt_shape *shape, const choices *chosen)
{
    size_t count = 0;
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_values *own = &shape->values[key];
        bool is_shared = false;
        for (size_t i = 0; i < chosen->values[key].count; i++)
            is_shared |= kt_values_find(own, &chosen->values[key].items[i]) < own->count;
        count += is_shared;
    }
    return count;
}

ktune_status kt_problems_list(kt_problems *out, const kt_space *space, const kt_strings *flags,
                              kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(collector) l = {.space = space, .arena = arena, .err = err};
    choices chosen = {0};
    size_t most = 0;
    *out = (kt_problems){0};
    KT_TRY(read_chosen(&l, &chosen, flags));
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) > most)
            most = count_shared_keys(&space->shapes[i], &chosen);
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) == most)
            KT_TRY(add_shape(&l, &space->shapes[i], &chosen));
    return make_points(out, &l);
}

ktune_status kt_problems_read(kt_problems *out, const kt_space *space, const char *path,
                              kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(collector) l = {.space = space, .arena = arena, .err = err};
    kt_settings *lines;
    size_t count;
    *out = (kt_problems){0};
    KT_TRY(kt_problem_log_read(&lines, &count, path, space->name, arena, err));
    for (size_t i = 0; i < count; i++) {
        kt_point point = {0};
        const ktune_status status = kt_point_set_problem(&point, space, &lines[i], err);
        if (status != KTUNE_OK) {
            const char *line = kt_settings_canonical(&lines[i], arena);
            kt_error_prefix(err, "%s: %s: ", path, line ? line : "");
            return status;
        }
        KT_TRY(add(&l, &point));
    }
    return make_points(out, &l);
}

bool kt_point_choose_default(kt_point *point, const kt_space *space, const kt_domain *domain)
{
    kt_choice first[KT_MAX_PARAMS];
    if (!kt_domain_first(domain, first))
        return false;
    if (!kt_point_set_default(point, space))
        kt_choices_to_point(point, space, first);
    return true;
}
