#include "base/space/read/reader.h"

#include "base/code/options.h"
#include "base/space/read/trees.h"

enum { MAX_CONSTRAINTS = 1024 };

static ktune_status add_rule(kt_reader *r, kt_rule_kind kind, kt_formula condition)
{
    kt_space *space = r->space;
    KT_TRY(KT_GOT(condition.tree, r->err));
    KT_TRY(KT_GOT(condition.text, r->err));
    KT_TRY(KT_GROW(space->rules, space->rule_count, r->arena, r->err));
    space->rules[space->rule_count++] = (kt_rule){kind, condition};
    return KTUNE_OK;
}

static ktune_status read_constraints(kt_reader *r)
{
    size_t count;
    const kt_node *items = kt_node_as_list(kt_read_top(r, "constraints"), &count);
    if (count > MAX_CONSTRAINTS)
        return kt_fail_at(r->err, items->place, "there are over %d constraints", MAX_CONSTRAINTS);
    for (size_t i = 0; i < count; i++) {
        kt_formula condition = {0};
        KT_TRY(kt_read_formula(r, &condition, &items[i]));
        KT_TRY(add_rule(r, KT_RULE_CONSTRAINT, condition));
    }
    return KTUNE_OK;
}

static ktune_status read_param_condition(kt_reader *r, size_t index)
{
    kt_param *param = &r->space->params[index];
    const kt_node *entry = kt_node_find(kt_read_top(r, "params"), param->name);
    KT_TRY(kt_read_formula(r, &param->when, kt_node_find(entry, "when")));
    if (!param->when.tree)
        return KTUNE_OK;
    const kt_expr *is_first = apply(r, kt_expr_slot(r->arena, KT_PARAM_SLOTS + index), KT_OP_EQUAL,
                                    kt_expr_literal(r->arena, param->values.items[0]));
    kt_formula condition = param->when;
    condition.tree = apply(r, is_first, KT_OP_OR, param->when.tree);
    return add_rule(r, KT_RULE_REDUNDANCY, condition);
}

/* Require `holds` wherever the step runs. `subject` is the formula that the limit is on. */
static ktune_status add_limit(kt_reader *r, const kt_step *step, const kt_formula *subject,
                              const kt_expr *holds, const char *demand)
{
    holds = only_if(r, &step->when, holds);
    const char *text = kt_arena_printf(r->arena, "%s (%s)", demand, subject->text);
    return add_rule(r, KT_RULE_LIMIT, (kt_formula){holds, text, subject->place});
}

static ktune_status add_upper_limit(kt_reader *r, const kt_step *step, const kt_formula *subject,
                                    const kt_expr *most, const char *demand)
{
    if (!subject->tree)
        return KTUNE_OK;
    return add_limit(r, step, subject, apply(r, subject->tree, KT_OP_LESS_EQUAL, most), demand);
}

static ktune_status add_hopper_limits(kt_reader *r, const kt_step *step)
{
    const kt_expr *is_hopper = is_hopper_or_later(r);
    if (step->pdl.tree)
        KT_TRY(add_limit(r, step, &step->pdl,
                         kt_expr_if(r->arena, step->pdl.tree, is_hopper, number(r, 1)),
                         "dependent launch needs compute capability 9.0"));
    if (!step->cluster[0].tree)
        return KTUNE_OK;
    const kt_expr *most = kt_expr_if(r->arena, is_hopper, number(r, 16), number(r, 1));
    KT_TRY(add_limit(r, step, step->cluster,
                     apply(r, volume(r, step->cluster, 3), KT_OP_LESS_EQUAL, most),
                     "a cluster needs compute capability 9.0, and has at most 16 blocks"));
    for (size_t axis = 0; axis < 3 && step->cluster[axis].tree; axis++) {
        const kt_expr *blocks = step->grid[axis].tree ? step->grid[axis].tree : number(r, 1);
        const kt_expr *rest = apply(r, blocks, KT_OP_MODULO, step->cluster[axis].tree);
        KT_TRY(add_limit(r, step, &step->cluster[axis], apply(r, rest, KT_OP_EQUAL, number(r, 0)),
                         "the cluster must divide the grid"));
    }
    return KTUNE_OK;
}

/* A descriptor cannot be empty, but a step whose grid is empty too is skipped, and needs none. */
static ktune_status add_descriptor_limits(kt_reader *r, const kt_step *step, const kt_arg *arg)
{
    const kt_descriptor *descriptor = arg->descriptor;
    const kt_formula *buffer_when = &r->space->args[arg->members[0]].when;
    const kt_expr *is_skipped = step->is_host
                                    ? number(r, 0)
                                    : apply(r, volume(r, step->grid, 3), KT_OP_EQUAL, number(r, 0));
    for (size_t i = 0; i < descriptor->limit_count; i++) {
        kt_formula limit = descriptor->limits[i];
        if (i < descriptor->rank)
            limit.tree = apply(r, limit.tree, KT_OP_OR, is_skipped);
        limit.tree =
            only_if(r, &step->when, only_if(r, &arg->when, only_if(r, buffer_when, limit.tree)));
        KT_TRY(add_rule(r, KT_RULE_LIMIT, limit));
    }
    return KTUNE_OK;
}

static ktune_status add_launch_limits(kt_reader *r, const kt_step *step)
{
    for (size_t i = 0; i < step->arg_count; i++)
        if (r->space->args[step->args[i]].descriptor)
            KT_TRY(add_descriptor_limits(r, step, &r->space->args[step->args[i]]));
    if (!kt_step_is_kernel(step))
        return KTUNE_OK;
    kt_formula threads = step->block[0];
    KT_TRY(KT_GOT(threads.tree = volume(r, step->block, 3), r->err));
    KT_TRY(add_upper_limit(r, step, &threads, trait(r, KT_GPU_MAX_THREADS),
                           "a block has at most gpu.max_threads threads"));
    KT_TRY(add_upper_limit(r, step, &step->block[2], number(r, 64), "a block is at most 64 deep"));
    KT_TRY(add_upper_limit(r, step, &step->grid[0], number(r, INT32_MAX),
                           "a grid is at most 2^31 - 1 blocks wide"));
    for (size_t axis = 1; axis < 3; axis++)
        KT_TRY(add_upper_limit(r, step, &step->grid[axis], number(r, UINT16_MAX),
                               "a grid is at most 65535 blocks high and deep"));
    KT_TRY(add_upper_limit(r, step, &step->shared_bytes, trait(r, KT_GPU_MAX_SHARED),
                           "a block has at most gpu.max_shared bytes of shared memory"));
    return add_hopper_limits(r, step);
}

/* As kt_target_runs_on(), for sm_90a or sm_100f. */
static const kt_expr *runs_specific(kt_reader *r, kt_target target)
{
    const kt_expr *cc = trait(r, KT_GPU_CC);
    const int last = target.suffix == 'a' ? target.cc : target.cc / 10 * 10 + 9;
    return apply(r, apply(r, number(r, target.cc), KT_OP_LESS_EQUAL, cc), KT_OP_AND,
                 apply(r, cc, KT_OP_LESS_EQUAL, number(r, last)));
}

/* Options that name only such targets rule other GPUs out. Those with a `{}` are not looked at. */
static ktune_status add_target_limit(kt_reader *r)
{
    kt_space *space = r->space;
    kt_strings words = {0};
    kt_options options;
    for (size_t i = 0; i < space->option_count; i++)
        if (space->options[i].count == 1 && !space->options[i].pieces->value.tree)
            KT_TRY(kt_strings_add(&words, space->options[i].pieces->text, r->arena, r->err));
    if (kt_options_parse(&options, &words, KT_NVRTC, r->arena, NULL) == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(r->err); /* a bad option is reported by compiling */

    const kt_expr *runs = number(r, 0);
    for (size_t i = 0; i < options.target_count; i++) {
        if (!options.targets[i].suffix)
            return KTUNE_OK;
        runs = apply(r, runs, KT_OP_OR, runs_specific(r, options.targets[i]));
    }
    if (options.target_count == 0)
        return KTUNE_OK;
    space->sources.is_arch_specific = true;
    const kt_target first = {options.targets->cc, options.targets->suffix, false};
    const char *text = kt_arena_printf(r->arena, "the options ask for a GPU that runs %s",
                                       kt_target_format(first).text);
    return add_rule(r, KT_RULE_LIMIT, (kt_formula){runs, text, space->options->place});
}

ktune_status kt_read_rules(kt_reader *r)
{
    const kt_space *space = r->space;
    KT_TRY(read_constraints(r));
    for (size_t i = 0; i < space->param_count; i++)
        KT_TRY(read_param_condition(r, i));
    for (size_t i = 0; i < space->launch.count; i++)
        KT_TRY(add_launch_limits(r, &space->launch.items[i]));
    return add_target_limit(r);
}
