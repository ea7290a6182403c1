/* Predicates: a space's rules, bound to one problem and GPU. */
#ifndef KT_TUNER_DOMAIN_PREDICATE_H
#define KT_TUNER_DOMAIN_PREDICATE_H

#include "base/space/point.h"
#include "tuner/domain/config.h"

/* Bit i stands for param i. */
typedef uint64_t kt_param_set;
_Static_assert(KT_MAX_PARAMS <= 64, "a kt_param_set has a bit for each param");

static inline kt_param_set kt_param_bit(size_t param)
{
    return (kt_param_set)1 << param;
}

static inline size_t kt_lowest_param(kt_param_set set)
{
    return (size_t)__builtin_ctzll(set);
}

static inline kt_param_set kt_first_params(size_t count)
{
    return count > 0 ? ~(kt_param_set)0 >> (64 - count) : 0;
}

/* The params whose slots are marked in `used`. */
kt_param_set kt_params_of_slots(const bool *used);

/* The product of these params' value counts. */
double kt_count_combinations(kt_param_set params, const kt_space *space);

typedef enum kt_predicate_result { KT_HOLDS, KT_FAILS, KT_FAULTS } kt_predicate_result;

/* A rule, or one side of a rule's `and`. */
typedef struct kt_predicate {
    const kt_expr *tree;
    size_t rule;
    kt_param_set params; /* that it reads */
    size_t size;         /* of the tree, in nodes: the cost of testing it */
    bool has_failed;     /* for some config that was looked at */
} kt_predicate;

typedef struct kt_predicates {
    kt_predicate *items;
    size_t count;
} kt_predicates;

/* Predicates that always hold at `point`, as most launch limits do, are left out. */
ktune_status kt_predicates_bind(kt_predicates *out, const kt_space *space, const kt_point *point,
                                kt_arena *arena, ktune_error *err);

/* Only the predicate's own params need be set in `config`. */
kt_predicate_result kt_predicate_test(const kt_predicate *predicate, const kt_space *space,
                                      const kt_choice *config);

#endif
