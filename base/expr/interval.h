/*
 * Interval arithmetic with common divisors: what can be proved of an operation's result when its
 * operands range over many values at once.
 */
#ifndef KT_BASE_EXPR_INTERVAL_H
#define KT_BASE_EXPR_INTERVAL_H

#include "base/expr/eval.h"

typedef enum kt_verdict { KT_UNDECIDED, KT_ALWAYS, KT_NEVER } kt_verdict;

typedef enum kt_knowledge { KT_NOTHING_KNOWN, KT_IS_BOUNDED, KT_ALWAYS_FAULTS } kt_knowledge;

/* A bounded expression never faults, and is a constant, always an integer or always a float. */
typedef struct kt_bounds {
    kt_knowledge known;
    kt_value low;
    kt_value high;
    uint64_t divisor; /* of every value; 0 for the constant 0, and 1 if none is known */
} kt_bounds;

kt_bounds kt_bounds_of_value(const kt_value *value);
kt_bounds kt_bounds_of_range(int64_t low, int64_t high);

/* Bounds that hold for the values of both. */
kt_bounds kt_bounds_union(const kt_bounds *a, const kt_bounds *b);

/* The bounds of `op`, which is no leaf, given those of each of its operands. */
kt_bounds kt_bounds_apply(kt_op op, const kt_bounds *operands);

/* Undecided unless `x` is bounded. */
kt_verdict kt_bounds_truth(const kt_bounds *x);

static inline bool kt_bounds_is_constant(const kt_bounds *x)
{
    return x->known == KT_IS_BOUNDED && kt_value_equal(&x->low, &x->high);
}

static inline bool kt_bounds_is_integer(const kt_bounds *x)
{
    return x->known == KT_IS_BOUNDED && (x->low.kind == KT_INT || x->low.kind == KT_BOOL);
}

#endif
