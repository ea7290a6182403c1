#include "tuner/space/problems.h"

#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "tuner/formats/problem_log.h"

enum { MAX_PROBLEMS = 16384 };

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

typedef struct lister {
    const kt_space *space;
    kt_problems *problems;
    kt_map seen;
    kt_arena *arena;
    ktune_error *err;
} lister;

static ktune_status add(lister *l, const kt_point *point)
{
    const char *key = kt_problem_key(point, l->space, l->arena);
    KT_TRY(KT_GOT(key, l->err));
    if (kt_map_get(&l->seen, kt_hash_string(0, key)))
        return KTUNE_OK;
    if (l->problems->count == MAX_PROBLEMS)
        return kt_fail_at(l->err, KT_NOWHERE,
                          "'%s' has over %d problems; choose some with --problem", l->space->name,
                          MAX_PROBLEMS);
    KT_TRY(KT_GROW(l->problems->items, l->problems->count, l->arena, l->err));
    l->problems->items[l->problems->count++] = *point;
    return kt_map_put(&l->seen, kt_hash_string(0, key), l, l->err);
}

/* Cross the values of the keys from `key` on; a key that `chosen` has takes its values from there.
 */
static ktune_status cross(lister *l, const kt_shape *shape, const kt_shape *chosen, kt_point *point,
                          size_t key)
{
    if (key == l->space->key_count)
        return add(l, point);
    const kt_values *values = &(chosen->values[key].count > 0 ? chosen : shape)->values[key];
    for (size_t i = 0; i < values->count; i++) {
        point->slots[KT_KEY_SLOTS + key] = values->items[i];
        KT_TRY(cross(l, shape, chosen, point, key + 1));
    }
    return KTUNE_OK;
}

static ktune_status read_chosen(lister *l, kt_shape *out, const kt_strings *choices)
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

static ktune_status list(lister *l, const kt_strings *choices)
{
    const kt_space *space = l->space;
    kt_shape chosen = {0};
    size_t most = 0;
    KT_TRY(read_chosen(l, &chosen, choices));
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) > most)
            most = count_shared_keys(&space->shapes[i], &chosen);
    for (size_t i = 0; i < space->shape_count; i++)
        if (count_shared_keys(&space->shapes[i], &chosen) == most)
            KT_TRY(cross(l, &space->shapes[i], &chosen, &(kt_point){0}, 0));
    return KTUNE_OK;
}

ktune_status kt_problems_list(kt_problems *out, const kt_space *space, const kt_strings *choices,
                              kt_arena *arena, ktune_error *err)
{
    lister l = {.space = space, .problems = out, .arena = arena, .err = err};
    *out = (kt_problems){0};
    const ktune_status status = list(&l, choices);
    kt_map_free(&l.seen);
    return status;
}

static ktune_status read_all(lister *l, const char *path)
{
    kt_settings *lines;
    size_t count;
    KT_TRY(kt_problem_log_read(&lines, &count, path, l->space->name, l->arena, l->err));
    for (size_t i = 0; i < count; i++) {
        kt_point point = {0};
        const ktune_status status = kt_point_set_problem(&point, l->space, &lines[i], l->err);
        if (status != KTUNE_OK) {
            kt_error_prefix(l->err, "%s: ", path);
            return status;
        }
        KT_TRY(add(l, &point));
    }
    return KTUNE_OK;
}

ktune_status kt_problems_read(kt_problems *out, const kt_space *space, const char *path,
                              kt_arena *arena, ktune_error *err)
{
    lister l = {.space = space, .problems = out, .arena = arena, .err = err};
    *out = (kt_problems){0};
    const ktune_status status = read_all(&l, path);
    kt_map_free(&l.seen);
    return status;
}

bool kt_point_set_default(kt_point *point, const kt_space *space)
{
    for (size_t i = 0; i < space->default_count; i++) {
        kt_point trial = *point;
        kt_point_set_params(&trial, space, space->defaults[i].items);
        kt_point_hold_idle_params(&trial, space);
        if (!kt_point_broken_rule(&trial, space)) {
            *point = trial;
            return true;
        }
    }
    return false;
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
