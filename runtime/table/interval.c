#include "runtime/table/interval.h"

#include <math.h>

#include "base/expr/expr.h"

enum { LARGEST_CAP = 1 << 26 }; /* a greater one may be far above any value, and waste memory */

static kt_bounds bound(const kt_expr *expr, const kt_span *slots)
{
    if (expr->op == KT_OP_LITERAL)
        return kt_bounds_of_value(&expr->literal);
    if (expr->op == KT_OP_SLOT)
        return kt_bounds_of_range(slots[expr->slot].least, slots[expr->slot].most);
    kt_bounds operands[3];
    for (size_t i = 0; i < kt_op_arity(expr->op); i++)
        operands[i] = bound(expr->operands[i], slots);
    return kt_bounds_apply(expr->op, operands);
}

kt_verdict kt_decide_rule(const kt_expr *rule, const kt_span slots[KT_MAX_AXES])
{
    const kt_bounds value = bound(rule, slots);
    return value.known == KT_ALWAYS_FAULTS ? KT_NEVER : kt_bounds_truth(&value);
}

static bool bound_product(int64_t *out, const kt_expr *a, const kt_expr *b, const kt_span *slots)
{
    const kt_bounds factor = bound(b, slots);
    return kt_bounds_is_integer(&factor) && factor.low.integer >= 0 &&
           kt_upper_bound(out, a, slots) &&
           !__builtin_mul_overflow(*out < 0 ? 0 : *out, factor.high.integer, out);
}

/* A cap, as in `min(blocks, 1024) * 8`, holds even if nothing is known of what it caps. */
static bool bound_by_caps(int64_t *out, const kt_expr *expr, const kt_span *slots)
{
    int64_t other;
    switch (expr->op) {
    case KT_OP_MIN:
        return kt_upper_bound(out, expr->operands[1], slots) ||
               kt_upper_bound(out, expr->operands[0], slots);
    case KT_OP_MULTIPLY:
        return bound_product(out, expr->operands[0], expr->operands[1], slots) ||
               bound_product(out, expr->operands[1], expr->operands[0], slots);
    case KT_OP_IF:
        if (!kt_upper_bound(out, expr->operands[1], slots) ||
            !kt_upper_bound(&other, expr->operands[2], slots))
            return false;
        *out = other > *out ? other : *out;
        return true;
    default:
        return false;
    }
}

bool kt_upper_bound(int64_t *out, const kt_expr *expr, const kt_span slots[KT_MAX_AXES])
{
    const kt_bounds value = bound(expr, slots);
    if (value.known == KT_NOTHING_KNOWN)
        return bound_by_caps(out, expr, slots) && *out <= LARGEST_CAP;
    if (value.known != KT_IS_BOUNDED || value.low.kind == KT_STRING ||
        !(kt_as_float(&value.high) < 0x1p62) || kt_as_float(&value.high) < -0x1p62)
        return false;
    *out = value.high.kind == KT_FLOAT ? (int64_t)ceil(value.high.real) : value.high.integer;
    return true;
}
