/*
 * The constraint solver: a depth-first search over a group's params, which prunes by
 * bounds and divisors, and solves each distinct set of residuals (residual.h) only once.
 */
#ifndef KT_TUNER_DOMAIN_SOLVER_H
#define KT_TUNER_DOMAIN_SOLVER_H

#include "tuner/domain/group.h"

typedef struct kt_solution {
    const kt_diagram *diagram; /* the legal combinations, or the first ones if not complete */
    bool is_complete;
    int64_t work; /* that was done */
} kt_solution;

/*
 * Find the group's legal combinations that differ from the config `centre` only in `varied`. Gives
 * up after about `max_work` nodes of expressions have been analysed, or the equivalent, and stops
 * at a fault, which it records in the group. `order` has the param of each level of the diagram.
 */
ktune_status kt_solve(kt_solution *out, kt_param_group *group, const uint8_t *order,
                      const kt_choice *centre, kt_param_set varied, int64_t max_work,
                      kt_arena *arena, ktune_error *err);

#endif
