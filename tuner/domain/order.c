#include "tuner/domain/order.h"

enum { SELECTIVITY_DRAWS = 1024, MAX_SWEEPS = 4 };

/* The share of random combinations that each predicate lets through; never quite 0. */
static void sample_selectivities(double *out, const kt_param_group *group)
{
    kt_random random = {0};
    kt_choice config[KT_MAX_PARAMS] = {0};
    for (size_t i = 0; i < group->predicate_count; i++) {
        double passed = 0.5;
        for (size_t draw = 0; draw < SELECTIVITY_DRAWS; draw++) {
            kt_param_group_draw_any(group, config, &random);
            passed += kt_predicate_test(group->predicates[i], group->space, config) != KT_FAILS;
        }
        out[i] = passed / (SELECTIVITY_DRAWS + 1);
    }
}

/* The size of the search tree, if predicates are independent and prune at their last param. */
static double estimate_cost(const uint8_t *order, const kt_param_group *group,
                            const double *selectivities)
{
    kt_param_set assigned = 0;
    double nodes = 1;
    double cost = 0;
    for (size_t level = 0; level < group->width; level++) {
        const kt_param_set param = kt_param_bit(order[level]);
        assigned |= param;
        nodes *= (double)group->space->params[order[level]].values.count;
        cost += nodes;
        for (size_t i = 0; i < group->predicate_count; i++)
            if ((group->predicates[i]->params & param) &&
                !(group->predicates[i]->params & ~assigned))
                nodes *= selectivities[i];
    }
    return cost;
}

static void move_param(uint8_t *order, size_t from, size_t to)
{
    const uint8_t param = order[from];
    if (from < to)
        memmove(&order[from], &order[from + 1], to - from);
    else
        memmove(&order[to + 1], &order[to], from - to);
    order[to] = param;
}

/* Hill climbing from the file's order, by moving one param at a time. */
ktune_status kt_order_params(uint8_t *out, const kt_param_group *group, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const size_t width = group->width;
    double *selectivities;
    KT_TRY(KT_NEW(selectivities, group->predicate_count, &scratch, err));
    sample_selectivities(selectivities, group);
    memcpy(out, group->params, width);
    double least = estimate_cost(out, group, selectivities);
    for (size_t move = 0; move < MAX_SWEEPS * width * width; move++) {
        const size_t from = move / width % width;
        const size_t to = move % width;
        move_param(out, from, to);
        const double cost = estimate_cost(out, group, selectivities);
        if (cost < least)
            least = cost;
        else
            move_param(out, to, from);
    }
    return KTUNE_OK;
}
