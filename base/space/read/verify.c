#include "base/space/read/reader.h"

enum { MAX_CASES = 256 };

/* Read what `map` says of a tolerance, over what `out` holds. */
static ktune_status read_tolerance(kt_reader *r, kt_tolerance *out, const kt_node *map)
{
    KT_TRY(kt_read_formula(r, &out->rtol, kt_node_find(map, "rtol")));
    KT_TRY(kt_read_formula(r, &out->atol, kt_node_find(map, "atol")));
    const kt_node *scale = kt_node_find(map, "scale");
    const char *name;
    size_t index;
    if (!scale)
        return KTUNE_OK;
    KT_TRY(kt_read_text(r, &name, scale));
    KT_TRY(kt_read_arg_name(r, &index, name, scale->place));
    out->scale = &r->space->args[index];
    const bool is_written = out->scale->role == KT_ROLE_OUT || out->scale->role == KT_ROLE_SCRATCH;
    if (!is_written || out->scale->is_launched || r->space->reference_kind == KT_REFERENCE_DEFAULT)
        return kt_fail_at(r->err, scale->place,
                          "'%s' must be an 'out' buffer that only the reference writes", name);
    return KTUNE_OK;
}

static ktune_status read_outputs(kt_reader *r, const kt_node *outputs)
{
    if (outputs && outputs->kind != KT_NODE_MAP)
        return kt_fail_at(r->err, outputs->place, "'outputs' must map buffers to tolerances");
    for (size_t i = 0, index; outputs && i < outputs->count; i++) {
        const kt_node *entry = &outputs->items[i];
        KT_TRY(kt_read_arg_name(r, &index, entry->key, entry->key_place));
        if (!kt_arg_is_output(&r->space->args[index]))
            return kt_fail_at(r->err, entry->key_place, "'%s' is not an output of 'launch'",
                              entry->key);
        KT_TRY(kt_read_map(r, entry, "a tolerance", KT_LIST("rtol", "atol", "scale")));
        KT_TRY(read_tolerance(r, &r->space->args[index].tolerance, entry));
    }
    return KTUNE_OK;
}

static ktune_status read_case_key(kt_reader *r, kt_case *test, const kt_node *entry)
{
    size_t key;
    kt_value *value;
    KT_TRY(kt_space_find_key(&key, r->space, entry->key, entry->key_place, r->err));
    KT_TRY(KT_NEW(value, 1, r->arena, r->err));
    KT_TRY(kt_read_value(r, value, entry));
    test->problem[key] = value;
    return kt_key_accept(&r->space->keys[key], value, entry->place, r->err);
}

static ktune_status read_case_fill(kt_reader *r, kt_case *test, const kt_node *entry)
{
    size_t arg;
    kt_fill *fill;
    if (r->space->reference_kind == KT_REFERENCE_FILES)
        return kt_fail_at(r->err, entry->key_place,
                          "with 'expect' a case cannot change a fill: the files would be wrong");
    KT_TRY(kt_read_arg_name(r, &arg, entry->key, entry->key_place));
    KT_TRY(KT_NEW(fill, 1, r->arena, r->err));
    test->fills[arg] = fill;
    return kt_read_fill(r, fill, entry, arg);
}

static ktune_status read_case_part(kt_reader *r, kt_case *test, const kt_node *map,
                                   ktune_status (*read_entry)(kt_reader *, kt_case *,
                                                              const kt_node *))
{
    if (map && map->kind != KT_NODE_MAP)
        return kt_fail_at(r->err, map->place, "a case's '%s' must be a map from names", map->key);
    for (size_t i = 0; map && i < map->count; i++)
        KT_TRY(read_entry(r, test, &map->items[i]));
    return KTUNE_OK;
}

ktune_status kt_read_case_problems(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *node = kt_node_find(kt_read_top(r, "verify"), "cases");
    const kt_node *items = kt_node_as_list(node, &space->case_count);
    if (space->case_count > MAX_CASES)
        return kt_fail_at(r->err, node->place, "there are over %d cases", MAX_CASES);
    KT_TRY(KT_NEW(space->cases, space->case_count, r->arena, r->err));
    for (size_t i = 0; i < space->case_count; i++) {
        const kt_node *map = &items[i];
        space->cases[i].place = map->place;
        KT_TRY(kt_read_map(r, map, "a case", KT_LIST("problem", "fill", "rtol", "atol", "when")));
        KT_TRY(read_case_part(r, &space->cases[i], kt_node_find(map, "problem"), read_case_key));
    }
    return KTUNE_OK;
}

static ktune_status read_cases(kt_reader *r, const kt_node *node)
{
    size_t count;
    const kt_node *items = kt_node_as_list(node, &count);
    for (size_t i = 0; i < count; i++) {
        kt_case *test = &r->space->cases[i];
        KT_TRY(read_case_part(r, test, kt_node_find(&items[i], "fill"), read_case_fill));
        KT_TRY(kt_read_formula(r, &test->when, kt_node_find(&items[i], "when")));
        KT_TRY(read_tolerance(r, &test->tolerance, &items[i]));
    }
    return KTUNE_OK;
}

static ktune_status check_expected_files(kt_reader *r)
{
    const kt_space *space = r->space;
    for (const kt_arg *arg = space->args; arg < space->args + space->arg_count; arg++) {
        const kt_arg *scale = arg->tolerance.scale;
        const kt_arg *lacking = !arg->expect.pieces              ? arg
                                : scale && !scale->expect.pieces ? scale
                                                                 : NULL;
        if (kt_arg_is_output(arg) && lacking)
            return kt_fail_at(r->err, space->reference_place, "'expect' needs a file for '%s'",
                              lacking->name);
    }
    return KTUNE_OK;
}

/* Every config is held to the same expected outputs, so none may change their shape. */
static ktune_status check_output(kt_reader *r, const kt_arg *arg)
{
    bool used[KT_SLOT_COUNT] = {0};
    kt_arg content = *arg;
    content.align = (kt_formula){0};
    kt_arg_mark_slots(&content, used);
    for (size_t i = 0; i < r->space->param_count; i++)
        if (used[KT_PARAM_SLOTS + i])
            return kt_fail_at(r->err, arg->place,
                              "the output '%s' must not depend on the param '%s'", arg->name,
                              r->space->params[i].name);
    return KTUNE_OK;
}

ktune_status kt_read_verify(kt_reader *r)
{
    kt_space *space = r->space;
    const kt_node *verify = kt_read_top(r, "verify");
    if (verify)
        KT_TRY(kt_read_map(r, verify, "'verify'",
                           KT_LIST("reference", "expect", "command", "timeout", "rtol", "atol",
                                   "scale", "outputs", "cases")));
    KT_TRY(kt_read_reference(r, verify));
    kt_tolerance common = {0};
    KT_TRY(read_tolerance(r, &common, verify));
    for (size_t i = 0; i < space->arg_count; i++) {
        if (!kt_arg_is_output(&space->args[i]))
            continue;
        KT_TRY(check_output(r, &space->args[i]));
        space->args[i].tolerance = common;
    }
    KT_TRY(read_outputs(r, kt_node_find(verify, "outputs")));
    if (space->reference_kind == KT_REFERENCE_FILES)
        KT_TRY(check_expected_files(r));
    return read_cases(r, kt_node_find(verify, "cases"));
}
