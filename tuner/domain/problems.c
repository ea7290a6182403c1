#include "tuner/domain/problems.h"

#include <string.h>

#include "base/space/data.h"
#include "base/util/map.h"
#include "tuner/io/problem_log.h"

enum { MAX_PROBLEMS = 16384, MAX_REPEATS = 1000000 /* of problems that several shapes have */ };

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

ktune_status kt_problem_flags_parse(kt_settings *out, const kt_strings *choices, kt_arena *arena,
                                    ktune_error *err)
{
    *out = (kt_settings){0};
    for (size_t i = 0; i < choices->count; i++)
        KT_TRY(parse_choice(out, choices->items[i], arena, err));
    return KTUNE_OK;
}

typedef struct collector {
    const kt_space *space;
    kt_value **found; /* the keys of each problem: points are large, and there may be too many */
    size_t count;
    size_t repeats;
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

static ktune_status make_points(kt_problems *out, const collector *l)
{
    KT_TRY(KT_NEW(out->items, l->count, l->arena, l->err));
    for (out->count = 0; out->count < l->count; out->count++)
        memcpy(&out->items[out->count].slots[KT_KEY_SLOTS], l->found[out->count],
               l->space->key_count * sizeof(kt_value));
    return KTUNE_OK;
}

/* Add every combination of the keys from `key` on. Values in `chosen` replace those of `shape`. */
static ktune_status add_product(collector *l, const kt_shape *shape, const kt_shape *chosen,
                                kt_point *point, size_t key)
{
    if (key == l->space->key_count)
        return add(l, point);
    const kt_values *values = &(chosen->values[key].count > 0 ? chosen : shape)->values[key];
    for (size_t i = 0; i < values->count; i++) {
        point->slots[KT_KEY_SLOTS + key] = values->items[i];
        KT_TRY(add_product(l, shape, chosen, point, key + 1));
    }
    return KTUNE_OK;
}

static ktune_status read_chosen(collector *l, kt_shape *out, const kt_strings *choices)
{
    kt_settings given;
    KT_TRY(kt_problem_flags_parse(&given, choices, l->arena, l->err));
    for (size_t i = 0, key; i < given.count; i++) {
        KT_TRY(kt_space_find_key(&key, l->space, given.items[i].name, KT_NOWHERE, l->err));
        KT_TRY(kt_key_accept(&l->space->keys[key], &given.items[i].value, KT_NOWHERE, l->err));
        kt_values *values = &out->values[key];
        KT_TRY(KT_GROW(values->items, values->count, l->arena, l->err));
        values->items[values->count++] = given.items[i].value;
    }
    return KTUNE_OK;
}

static size_t count_shared_keys(const kt_shape *shape, const kt_shape *chosen)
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

ktune_status kt_problems_list(kt_problems *out, const kt_space *space, const kt_strings *choices,
                              kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(collector) l = {.space = space, .arena = arena, .err = err};
    kt_shape chosen = {0};
    size_t most = 0;
    *out = (kt_problems){0};
    KT_TRY(read_chosen(&l, &chosen, choices));
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) > most)
            most = count_shared_keys(&space->shapes[i], &chosen);
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) == most)
            KT_TRY(add_product(&l, &space->shapes[i], &chosen, &(kt_point){0}, 0));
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

bool kt_point_set_baseline(kt_point *point, const kt_space *space, const kt_domain *domain)
{
    kt_choice first[KT_MAX_PARAMS];
    if (!kt_domain_first(domain, first))
        return false;
    if (!kt_point_set_default(point, space))
        kt_choices_to_point(point, space, first);
    return true;
}
