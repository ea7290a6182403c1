#include "tuner/domain/predicate.h"

enum { MAX_SURVEYED = 4096 };

kt_predicate_result kt_predicate_test(const kt_predicate *predicate, const kt_space *space,
                                      const kt_choice *config)
{
    kt_value slots[KT_SLOT_COUNT]; /* the bound tree reads only those set here */
    kt_value truth;
    for (kt_param_set rest = predicate->params; rest; rest &= rest - 1) {
        const size_t param = kt_lowest_param(rest);
        slots[KT_PARAM_SLOTS + param] = space->params[param].values.items[config[param]];
    }
    if (kt_eval(predicate->tree, slots, &truth) != KT_FAULT_NONE)
        return KT_FAULTS;
    return kt_is_true(&truth) ? KT_HOLDS : KT_FAILS;
}

double kt_count_combinations(kt_param_set params, const kt_space *space)
{
    double count = 1;
    for (; params; params &= params - 1)
        count *= (double)space->params[kt_lowest_param(params)].values.count;
    return count;
}

/* Test all `count` combinations of the predicate's params. Returns whether it holds for each. */
static bool survey(kt_predicate *predicate, size_t count, const kt_space *space)
{
    kt_choice config[KT_MAX_PARAMS] = {0};
    bool always_holds = true;
    for (size_t i = 0; i < count && !predicate->has_failed; i++) {
        const kt_predicate_result result = kt_predicate_test(predicate, space, config);
        always_holds &= result == KT_HOLDS;
        predicate->has_failed = result == KT_FAILS;
        for (kt_param_set rest = predicate->params; rest; rest &= rest - 1) {
            const size_t param = kt_lowest_param(rest);
            if (++config[param] < space->params[param].values.count)
                break;
            config[param] = 0;
        }
    }
    return always_holds;
}

kt_param_set kt_params_of_slots(const bool *used)
{
    kt_param_set params = 0;
    for (size_t i = 0; i < KT_MAX_PARAMS; i++)
        params |= used[KT_PARAM_SLOTS + i] ? kt_param_bit(i) : 0;
    return params;
}

/* The sides of an `and` become separate predicates, which prune sooner and read fewer params. */
static ktune_status add_predicates(kt_predicates *out, const kt_expr *tree, size_t rule,
                                   const kt_space *space, kt_arena *arena, ktune_error *err)
{
    if (tree->op == KT_OP_AND) {
        KT_TRY(add_predicates(out, tree->operands[0], rule, space, arena, err));
        return add_predicates(out, tree->operands[1], rule, space, arena, err);
    }
    bool used[KT_SLOT_COUNT] = {0};
    kt_expr_mark_slots(tree, used);
    kt_predicate predicate = {.tree = tree,
                              .rule = rule,
                              .params = kt_params_of_slots(used),
                              .size = kt_expr_size(tree, KT_MAX_EXPR_NODES)};
    const double combinations = kt_count_combinations(predicate.params, space);
    if (combinations <= MAX_SURVEYED && survey(&predicate, (size_t)combinations, space))
        return KTUNE_OK;
    KT_TRY(KT_GROW(out->items, out->count, arena, err));
    out->items[out->count++] = predicate;
    return KTUNE_OK;
}

ktune_status kt_predicates_bind(kt_predicates *out, const kt_space *space, const kt_point *point,
                                kt_arena *arena, ktune_error *err)
{
    kt_point bound = *point;
    bool is_free[KT_SLOT_COUNT] = {0};
    for (size_t i = 0; i < space->param_count; i++) {
        bound.slots[KT_PARAM_SLOTS + i] = space->params[i].values.items[0];
        is_free[KT_PARAM_SLOTS + i] = space->params[i].values.count > 1;
    }
    *out = (kt_predicates){0};
    for (size_t i = 0; i < space->rule_count; i++) {
        const kt_expr *tree =
            kt_expr_bind(arena, space->rules[i].condition.tree, bound.slots, is_free);
        KT_TRY(KT_GOT(tree, err));
        KT_TRY(add_predicates(out, tree, i, space, arena, err));
    }
    return KTUNE_OK;
}
