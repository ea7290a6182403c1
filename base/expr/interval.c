#include "base/expr/interval.h"

static const kt_bounds unknown = {.known = KT_NOTHING_KNOWN};
static const kt_bounds faulty = {.known = KT_ALWAYS_FAULTS};

static bool is_string(const kt_bounds *x)
{
    return x->low.kind == KT_STRING;
}

static bool is_float(const kt_bounds *x)
{
    return x->low.kind == KT_FLOAT;
}

static bool is_positive(const kt_bounds *x)
{
    return kt_as_float(&x->low) > 0;
}

static bool is_less(const kt_value *a, const kt_value *b)
{
    return a->kind == KT_FLOAT || b->kind == KT_FLOAT ? kt_as_float(a) < kt_as_float(b)
                                                      : a->integer < b->integer;
}

static uint64_t gcd(uint64_t a, uint64_t b)
{
    if (a == 1 || b == 1)
        return 1;
    while (b != 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static bool divides(uint64_t divisor, uint64_t number)
{
    return divisor == 0 ? number == 0 : divisor == 1 || number % divisor == 0;
}

static uint64_t magnitude(int64_t integer)
{
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

kt_bounds kt_bounds_of_value(const kt_value *value)
{
    const bool is_integer = value->kind == KT_INT || value->kind == KT_BOOL;
    return (kt_bounds){KT_IS_BOUNDED, *value, *value, is_integer ? magnitude(value->integer) : 1};
}

kt_bounds kt_bounds_of_range(int64_t low, int64_t high)
{
    return (kt_bounds){KT_IS_BOUNDED, kt_int(low), kt_int(high), low == high ? magnitude(low) : 1};
}

kt_verdict kt_bounds_truth(const kt_bounds *x)
{
    if (x->known != KT_IS_BOUNDED)
        return KT_UNDECIDED;
    if (kt_bounds_is_constant(x))
        return kt_is_true(&x->low) ? KT_ALWAYS : KT_NEVER;
    return is_positive(x) || kt_as_float(&x->high) < 0 ? KT_ALWAYS : KT_UNDECIDED;
}

kt_bounds kt_bounds_union(const kt_bounds *a, const kt_bounds *b)
{
    if (a->known != KT_IS_BOUNDED || b->known != KT_IS_BOUNDED || is_string(a) || is_string(b) ||
        is_float(a) != is_float(b))
        return unknown;
    return (kt_bounds){KT_IS_BOUNDED, is_less(&a->low, &b->low) ? a->low : b->low,
                       is_less(&a->high, &b->high) ? b->high : a->high,
                       gcd(a->divisor, b->divisor)};
}

static kt_bounds exactly(kt_fault fault, const kt_value *value)
{
    return fault == KT_FAULT_NONE ? kt_bounds_of_value(value) : faulty;
}

/* Whether `op` only rises or only falls with each operand, wherever the other stands. */
static bool is_monotonic(kt_op op, const kt_bounds *a, const kt_bounds *b)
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
static kt_bounds over_corners(kt_op op, const kt_bounds *a, const kt_bounds *b)
{
    kt_bounds result = {.known = KT_IS_BOUNDED, .divisor = 1};
    for (int corner = 0; corner < 4; corner++) {
        kt_value value;
        if ((corner / 2 != 0 && kt_bounds_is_constant(a)) ||
            (corner % 2 != 0 && kt_bounds_is_constant(b)))
            continue;
        const kt_fault fault = kt_binary(op, corner / 2 == 0 ? &a->low : &a->high,
                                         corner % 2 == 0 ? &b->low : &b->high, &value);
        if (fault != KT_FAULT_NONE) {
            /* What overflows at its least positive operands, and grows with both, always does. */
            const bool grows = op != KT_OP_DIVIDE && op != KT_OP_SUBTRACT;
            return corner == 0 && grows && is_positive(a) && is_positive(b) ? faulty : unknown;
        }
        if (corner == 0 || is_less(&value, &result.low))
            result.low = value;
        if (corner == 0 || is_less(&result.high, &value))
            result.high = value;
    }
    return kt_bounds_is_constant(&result) ? kt_bounds_of_value(&result.low) : result;
}

/* The sum or product of integers, which is most of any rule, keeps a divisor. */
static kt_bounds bound_integers(kt_op op, const kt_bounds *a, const kt_bounds *b)
{
    kt_bounds result = {.known = KT_IS_BOUNDED};
    int64_t *low = &result.low.integer;
    int64_t *high = &result.high.integer;
    bool needs_corners = true;
    if (op == KT_OP_ADD)
        needs_corners = __builtin_add_overflow(a->low.integer, b->low.integer, low) ||
                        __builtin_add_overflow(a->high.integer, b->high.integer, high);
    else if (op == KT_OP_MULTIPLY && a->low.integer >= 0 && b->low.integer >= 0)
        needs_corners = __builtin_mul_overflow(a->low.integer, b->low.integer, low) ||
                        __builtin_mul_overflow(a->high.integer, b->high.integer, high);
    if (needs_corners)
        result = over_corners(op, a, b);
    /* Divisors are no larger than the values, so their product overflows only if those do. */
    result.divisor = op == KT_OP_MULTIPLY ? a->divisor * b->divisor : gcd(a->divisor, b->divisor);
    return result;
}

static kt_bounds bound_remainder(const kt_bounds *a, const kt_bounds *b)
{
    if (kt_bounds_is_constant(b) && divides(b->divisor, a->divisor))
        return kt_bounds_of_range(0, 0);
    if (a->low.integer >= 0 && a->high.integer < b->low.integer)
        return *a;
    /* No multiple of a number divides what that number does not. */
    const bool is_never_zero = kt_bounds_is_constant(a) && !divides(b->divisor, a->divisor);
    return kt_bounds_of_range(is_never_zero, b->high.integer - 1);
}

/* Whether `a` is an integer constant that the divisor of `b` does not divide. */
static bool is_no_multiple(const kt_bounds *a, const kt_bounds *b)
{
    return !is_float(a) && kt_bounds_is_constant(a) && !divides(b->divisor, a->divisor);
}

static kt_bounds bound_binary(kt_op op, const kt_bounds *a, const kt_bounds *b)
{
    kt_value value;
    if (a->known == KT_ALWAYS_FAULTS || b->known == KT_ALWAYS_FAULTS)
        return faulty;
    if (a->known != KT_IS_BOUNDED || b->known != KT_IS_BOUNDED)
        return unknown;
    if (kt_bounds_is_constant(a) && kt_bounds_is_constant(b))
        return exactly(kt_binary(op, &a->low, &b->low, &value), &value);
    if (is_string(a) || is_string(b))
        return unknown;
    if (op == KT_OP_EQUAL || op == KT_OP_UNEQUAL) {
        const bool are_apart = is_less(&a->high, &b->low) || is_less(&b->high, &a->low) ||
                               is_no_multiple(a, b) || is_no_multiple(b, a);
        return are_apart ? kt_bounds_of_range(op != KT_OP_EQUAL, op != KT_OP_EQUAL)
                         : kt_bounds_of_range(0, 1);
    }
    if (op == KT_OP_MODULO && !is_float(a) && !is_float(b) && is_positive(b))
        return bound_remainder(a, b);
    if (op >= KT_OP_ADD && op <= KT_OP_MULTIPLY && !is_float(a) && !is_float(b))
        return bound_integers(op, a, b);
    return is_monotonic(op, a, b) ? over_corners(op, a, b) : unknown;
}

static kt_bounds bound_unary(kt_op op, const kt_bounds *a)
{
    kt_value value;
    if (kt_bounds_is_constant(a))
        return exactly(kt_unary(op, &a->low, &value), &value);
    if (op == KT_OP_NOT)
        return kt_bounds_of_range(0, kt_bounds_truth(a) != KT_ALWAYS);
    return op == KT_OP_ABS && kt_as_float(&a->low) >= 0 ? *a : unknown;
}

static kt_bounds bound_choice(kt_op op, const kt_bounds *operands)
{
    const kt_bounds *first = &operands[0];
    const kt_verdict verdict = kt_bounds_truth(first);
    if (op == KT_OP_IF)
        return verdict == KT_UNDECIDED ? kt_bounds_union(&operands[1], &operands[2])
                                       : operands[verdict == KT_ALWAYS ? 1 : 2];
    if (verdict != KT_UNDECIDED)
        return operands[verdict == (op == KT_OP_OR ? KT_ALWAYS : KT_NEVER) ? 0 : 1];
    if (is_float(first))
        return unknown;
    /* `and` gives its first operand only where that is 0, and `or` only where it is not. */
    const kt_bounds kept = op == KT_OP_AND           ? kt_bounds_of_range(0, 0)
                           : first->low.integer == 0 ? kt_bounds_of_range(1, first->high.integer)
                                                     : *first;
    return kt_bounds_union(&kept, &operands[1]);
}

kt_bounds kt_bounds_apply(kt_op op, const kt_bounds *operands)
{
    if (op >= KT_OP_EQUAL)
        return bound_binary(op, &operands[0], &operands[1]);
    if (operands[0].known != KT_IS_BOUNDED)
        return operands[0];
    return op >= KT_OP_NOT ? bound_unary(op, operands) : bound_choice(op, operands);
}
