#include "base/space/read/reader.h"

static ktune_status read_dimensions(kt_reader *r, kt_formula out[3], const kt_node *node)
{
    size_t count;
    const kt_node *items = kt_node_as_list(node, &count);
    if (node && (count < 1 || count > 3))
        return kt_fail_at(r->err, node->place, "'%s' must have one to three sizes", node->key);
    for (size_t axis = 0; axis < count; axis++)
        KT_TRY(kt_read_formula(r, &out[axis], &items[axis]));
    return KTUNE_OK;
}

/* A launch packs its structs on the stack. */
static ktune_status read_step_args(kt_reader *r, kt_step *step, const kt_node *node)
{
    size_t members = 0;
    KT_TRY(kt_read_arg_names(r, &step->args, &step->arg_count, node));
    for (size_t i = 0; i < step->arg_count; i++)
        members += r->space->args[step->args[i]].member_count;
    if (members > KT_MAX_ARGS)
        return kt_fail_at(r->err, node->place, "a step's structs have over %d members in all",
                          KT_MAX_ARGS);
    return KTUNE_OK;
}

static ktune_status read_zero_step(kt_reader *r, kt_step *step, const kt_node *map)
{
    const kt_node *buffer = kt_node_find(map, "zero");
    step->is_zero = true;
    KT_TRY(kt_read_map(r, map, "a 'zero' step", KT_LIST("zero", "when")));
    KT_TRY(read_step_args(r, step, buffer));
    const kt_arg *arg = step->arg_count == 1 ? &r->space->args[step->args[0]] : NULL;
    if (!arg || !kt_arg_is_buffer(arg) || arg->role == KT_ROLE_IN)
        return kt_fail_at(r->err, buffer->place, "'zero' takes one buffer that is not an input");
    return KTUNE_OK;
}

static ktune_status read_kernel_step(kt_reader *r, kt_step *step, const kt_node *map)
{
    const kt_node *kernel;
    const kt_node *grid;
    const kt_node *block;
    KT_TRY(kt_read_map(r, map, "a step",
                       KT_LIST("kernel", "grid", "block", "shared_bytes", "args", "cluster", "pdl",
                               "cooperative", "when", "zero", "host")));
    KT_TRY(kt_read_required(r, &kernel, map, "kernel", "a step"));
    KT_TRY(kt_read_required(r, &grid, map, "grid", "a step"));
    KT_TRY(kt_read_required(r, &block, map, "block", "a step"));
    KT_TRY(kt_read_template(r, &step->kernel, kernel));
    KT_TRY(read_dimensions(r, step->grid, grid));
    KT_TRY(read_dimensions(r, step->block, block));
    KT_TRY(read_dimensions(r, step->cluster, kt_node_find(map, "cluster")));
    KT_TRY(kt_read_formula(r, &step->shared_bytes, kt_node_find(map, "shared_bytes")));
    KT_TRY(kt_read_formula(r, &step->pdl, kt_node_find(map, "pdl")));
    KT_TRY(kt_read_formula(r, &step->cooperative, kt_node_find(map, "cooperative")));
    return read_step_args(r, step, kt_node_find(map, "args"));
}

/* `stream` is no arg of the space, so the step notes its place instead. */
static ktune_status read_host_args(kt_reader *r, kt_step *step, const kt_node *node)
{
    size_t count;
    const kt_node *items = kt_node_as_list(node, &count);
    kt_node others = {
        .kind = KT_NODE_LIST, .key = "args", .place = node ? node->place : step->place};
    for (size_t i = 0; i < count; i++) {
        const bool is_stream = items[i].kind == KT_NODE_TEXT && kt_streq(items[i].text, "stream") &&
                               !kt_space_find_arg(r->space, "stream");
        if (is_stream && step->stream_place > 0)
            return kt_fail_at(r->err, items[i].place, "a step can pass 'stream' only once");
        if (is_stream)
            step->stream_place = i + 1;
        else
            KT_TRY(kt_node_append(&others, items[i], r->arena, r->err));
    }
    return read_step_args(r, step, &others);
}

static ktune_status read_host_step(kt_reader *r, kt_step *step, const kt_node *map)
{
    step->is_host = true;
    if (!step->sees_symbols)
        return kt_fail_at(r->err, map->place, "a fill must be a kernel, not a host function");
    for (const kt_arg *arg = r->space->args; arg < r->space->args + r->space->arg_count; arg++)
        if (arg->symbol.pieces)
            return kt_fail_at(r->err, arg->symbol.place,
                              "a space with a 'host' step cannot have a 'symbol'; pass '%s' to the "
                              "host function, and copy it there",
                              arg->name);
    KT_TRY(kt_read_map(r, map, "a 'host' step", KT_LIST("host", "args", "when")));
    KT_TRY(kt_read_template(r, &step->kernel, kt_node_find(map, "host")));
    return read_host_args(r, step, kt_node_find(map, "args"));
}

ktune_status kt_read_step(kt_reader *r, kt_step *out, const kt_node *node)
{
    out->place = node->place;
    KT_TRY(kt_node_find(node, "zero")   ? read_zero_step(r, out, node)
           : kt_node_find(node, "host") ? read_host_step(r, out, node)
                                        : read_kernel_step(r, out, node));
    return kt_read_formula(r, &out->when, kt_node_find(node, "when"));
}

ktune_status kt_read_steps(kt_reader *r, kt_steps *out, const kt_node *node)
{
    const kt_node *items = kt_node_as_list(node, &out->count);
    if (node && (out->count < 1 || out->count > KT_MAX_STEPS))
        return kt_fail_at(r->err, node->place, "'%s' must have 1 to %d steps", node->key,
                          KT_MAX_STEPS);
    KT_TRY(KT_NEW(out->items, out->count, r->arena, r->err));
    for (size_t i = 0; i < out->count; i++) {
        out->items[i].sees_symbols = true;
        KT_TRY(kt_read_step(r, &out->items[i], &items[i]));
    }
    return KTUNE_OK;
}
