#include "runtime/table/interval.h"

#include "base/expr/expr.h"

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

bool kt_upper_bound(int64_t *out, const kt_expr *expr, const kt_span slots[KT_MAX_AXES])
{
    const kt_bounds value = bound(expr, slots);
    if (value.known != KT_IS_BOUNDED || value.low.kind == KT_STRING ||
        !(kt_as_float(&value.high) < 0x1p62) || kt_as_float(&value.high) < -0x1p62)
        return false;
    *out = value.high.kind == KT_FLOAT ? (int64_t)value.high.real : value.high.integer;
    return true;
}
