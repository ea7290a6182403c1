#include "runtime/table/interval.h"

typedef enum knowledge { NOTHING_KNOWN, IS_BOUNDED, ALWAYS_FAULTS } knowledge;

/* A bounded expression never faults, and is a constant, always an integer or always a float. */
typedef struct bounds {
    knowledge known;
    kt_value low;
    kt_value high;
} bounds;

static const bounds unknown = {.known = NOTHING_KNOWN};
static const bounds faulty = {.known = ALWAYS_FAULTS};

static bounds between(kt_value low, kt_value high)
{
    return (bounds){IS_BOUNDED, low, high};
}

static bounds int_range(int64_t low, int64_t high)
{
    return between(kt_int(low), kt_int(high));
}

static bool is_string(const bounds *x)
{
    return x->low.kind == KT_STRING;
}

static bool is_float(const bounds *x)
{
    return x->low.kind == KT_FLOAT;
}

static bool is_constant(const bounds *x)
{
    return kt_value_equal(&x->low, &x->high);
}

static bool is_positive(const bounds *x)
{
    return kt_as_float(&x->low) > 0;
}

static bool is_less(const kt_value *a, const kt_value *b)
{
    return a->kind == KT_FLOAT || b->kind == KT_FLOAT ? kt_as_float(a) < kt_as_float(b)
                                                      : a->integer < b->integer;
}

static kt_verdict truth(const bounds *x)
{
    if (x->known != IS_BOUNDED)
        return KT_UNDECIDED;
    if (is_constant(x))
        return kt_is_true(&x->low) ? KT_ALWAYS : KT_NEVER;
    return is_positive(x) || kt_as_float(&x->high) < 0 ? KT_ALWAYS : KT_UNDECIDED;
}

static bounds either(bounds a, bounds b)
{
    if (a.known != IS_BOUNDED || b.known != IS_BOUNDED || is_string(&a) || is_string(&b) ||
        is_float(&a) != is_float(&b))
        return unknown;
    return between(is_less(&a.low, &b.low) ? a.low : b.low,
                   is_less(&a.high, &b.high) ? b.high : a.high);
}

static bounds exactly(kt_fault fault, const kt_value *value)
{
    return fault == KT_FAULT_NONE ? between(*value, *value) : faulty;
}

/* Whether `op` only rises or only falls with each operand, wherever the other stands. */
static bool is_monotonic(kt_op op, const bounds *a, const bounds *b)
{
    const bool is_int = !is_float(a) && !is_float(b);
    switch (op) {
    case KT_OP_LESS:
    case KT_OP_LESS_EQUAL:
    case KT_OP_ADD:
    case KT_OP_SUBTRACT:
    case KT_OP_MULTIPLY:
    case KT_OP_SHIFT_LEFT:
    case KT_OP_SHIFT_RIGHT:
        return true;
    case KT_OP_MIN:
    case KT_OP_MAX:
        return is_float(a) == is_float(b);
    case KT_OP_DIVIDE:
        return is_positive(b);
    case KT_OP_FLOOR_DIVIDE:
    case KT_OP_CEIL_DIVIDE:
        return is_int && is_positive(b);
    case KT_OP_POWER:
        return is_int && a->low.integer >= 0 && is_positive(b);
    default:
        return false;
    }
}

/* A monotonic operation has its extremes, and so its overflows, at the corners. */
static bounds over_corners(kt_op op, const bounds *a, const bounds *b)
{
    bounds result = unknown;
    for (int corner = 0; corner < 4; corner++) {
        kt_value value;
        if ((corner / 2 != 0 && is_constant(a)) || (corner % 2 != 0 && is_constant(b)))
            continue;
        const kt_fault fault = kt_binary(op, corner / 2 == 0 ? &a->low : &a->high,
                                         corner % 2 == 0 ? &b->low : &b->high, &value);
        if (fault != KT_FAULT_NONE) {
            /* What overflows at its least positive operands, and grows with both, always does. */
            const bool grows = op != KT_OP_DIVIDE && op != KT_OP_SUBTRACT;
            return corner == 0 && grows && is_positive(a) && is_positive(b) ? faulty : unknown;
        }
        result = corner == 0 ? between(value, value) : either(result, between(value, value));
    }
    return result;
}

static bounds bound_binary(kt_op op, const bounds *a, const bounds *b)
{
    kt_value value;
    if (a->known == ALWAYS_FAULTS || b->known == ALWAYS_FAULTS)
        return faulty;
    if (a->known != IS_BOUNDED || b->known != IS_BOUNDED)
        return unknown;
    if (is_constant(a) && is_constant(b))
        return exactly(kt_binary(op, &a->low, &b->low, &value), &value);
    if (is_string(a) || is_string(b))
        return unknown;
    if (op == KT_OP_EQUAL || op == KT_OP_UNEQUAL) {
        const bool are_apart = is_less(&a->high, &b->low) || is_less(&b->high, &a->low);
        return are_apart ? int_range(op != KT_OP_EQUAL, op != KT_OP_EQUAL) : int_range(0, 1);
    }
    if (op == KT_OP_MODULO && !is_float(a) && !is_float(b) && is_positive(b))
        return int_range(0, b->high.integer - 1);
    return is_monotonic(op, a, b) ? over_corners(op, a, b) : unknown;
}

static bounds bound_unary(kt_op op, const bounds *a)
{
    kt_value value;
    if (is_constant(a))
        return exactly(kt_unary(op, &a->low, &value), &value);
    if (op == KT_OP_NOT)
        return int_range(0, truth(a) != KT_ALWAYS);
    return op == KT_OP_ABS && kt_as_float(&a->low) >= 0 ? *a : unknown;
}

static bounds bound(const kt_expr *expr, const kt_span *slots);

static bounds bound_choice(const kt_expr *expr, bounds first, const kt_span *slots)
{
    const kt_verdict verdict = truth(&first);
    if (expr->op == KT_OP_IF && verdict != KT_UNDECIDED)
        return bound(expr->operands[verdict == KT_ALWAYS ? 1 : 2], slots);
    if (verdict == (expr->op == KT_OP_OR ? KT_ALWAYS : KT_NEVER))
        return first;
    const bounds second = bound(expr->operands[1], slots);
    if (expr->op == KT_OP_IF)
        return either(second, bound(expr->operands[2], slots));
    if (verdict != KT_UNDECIDED)
        return second;
    if (is_float(&first))
        return unknown;
    /* `and` gives its first operand only where that is 0, and `or` only where it is not. */
    if (expr->op == KT_OP_AND)
        return either(int_range(0, 0), second);
    return either(first.low.integer == 0 ? int_range(1, first.high.integer) : first, second);
}

static bounds bound(const kt_expr *expr, const kt_span *slots)
{
    if (expr->op == KT_OP_LITERAL)
        return between(expr->literal, expr->literal);
    if (expr->op == KT_OP_SLOT)
        return int_range(slots[expr->slot].least, slots[expr->slot].most);
    const bounds first = bound(expr->operands[0], slots);
    if (expr->op >= KT_OP_EQUAL) {
        const bounds second = bound(expr->operands[1], slots);
        return bound_binary(expr->op, &first, &second);
    }
    if (first.known != IS_BOUNDED)
        return first;
    return expr->op >= KT_OP_NOT ? bound_unary(expr->op, &first) : bound_choice(expr, first, slots);
}

kt_verdict kt_decide_rule(const kt_expr *rule, const kt_span slots[KT_MAX_AXES])
{
    const bounds value = bound(rule, slots);
    return value.known == ALWAYS_FAULTS ? KT_NEVER : truth(&value);
}

bool kt_upper_bound(int64_t *out, const kt_expr *expr, const kt_span slots[KT_MAX_AXES])
{
    const bounds value = bound(expr, slots);
    if (value.known != IS_BOUNDED || is_string(&value) || !(kt_as_float(&value.high) < 0x1p62) ||
        kt_as_float(&value.high) < -0x1p62)
        return false;
    *out = is_float(&value) ? (int64_t)value.high.real : value.high.integer;
    return true;
}
