/*
 * Values, expression trees, and their evaluation by Python's rules.
 *
 * Exported C headers paste this file, so it is freestanding, and valid as C11 and as C++17.
 */
#ifndef KT_BASE_EXPR_EVAL_H
#define KT_BASE_EXPR_EVAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum kt_kind { KT_INT, KT_FLOAT, KT_BOOL, KT_STRING } kt_kind;

typedef struct kt_value {
    kt_kind kind;
    int64_t integer; /* also a boolean, as 0 or 1 */
    double real;
    const char *string;
} kt_value;

typedef enum kt_op {
    KT_OP_LITERAL,
    KT_OP_SLOT,
    /* These evaluate only the operands that they need. */
    KT_OP_AND,
    KT_OP_OR,
    KT_OP_IF, /* condition, then, else */
    /* One operand. */
    KT_OP_NOT,
    KT_OP_ABS,
    KT_OP_SIZEOF,
    /* Two operands. */
    KT_OP_EQUAL,
    KT_OP_UNEQUAL,
    KT_OP_LESS,
    KT_OP_LESS_EQUAL,
    KT_OP_MIN,
    KT_OP_MAX,
    KT_OP_ADD,
    KT_OP_SUBTRACT,
    KT_OP_MULTIPLY,
    KT_OP_DIVIDE,
    KT_OP_FLOOR_DIVIDE,
    KT_OP_CEIL_DIVIDE,
    KT_OP_MODULO,
    KT_OP_POWER,
    KT_OP_SHIFT_LEFT,
    KT_OP_SHIFT_RIGHT,
    KT_OP_BIT_AND,
    KT_OP_BIT_OR
} kt_op;

/* Nodes are immutable, so trees can share them. */
typedef struct kt_expr {
    kt_op op;
    size_t slot;
    const struct kt_expr *operands[3];
    kt_value literal;
} kt_expr;

typedef enum kt_fault {
    KT_FAULT_NONE,
    KT_FAULT_OVERFLOW,
    KT_FAULT_ZERO_DIVISOR,
    KT_FAULT_NEEDS_NUMBER,
    KT_FAULT_NEEDS_INT,
    KT_FAULT_NEEDS_TYPE,
    KT_FAULT_UNDEFINED
} kt_fault;

/* `sizeof`, and powers with a fractional exponent, need more than a freestanding header has. */
#ifdef KT_EVAL_FREESTANDING
#define kt_eval_sizeof(string, out) KT_FAULT_UNDEFINED
#define kt_eval_root(base, exponent, out) KT_FAULT_UNDEFINED
#else
kt_fault kt_eval_sizeof(const kt_value *string, kt_value *out);
kt_fault kt_eval_root(double base, double exponent, kt_value *out);
#endif

static inline kt_value kt_int(int64_t integer)
{
    const kt_value value = {KT_INT, integer, 0, NULL};
    return value;
}

static inline kt_value kt_float(double real)
{
    const kt_value value = {KT_FLOAT, 0, real, NULL};
    return value;
}

static inline kt_value kt_bool(bool truth)
{
    const kt_value value = {KT_BOOL, truth, 0, NULL};
    return value;
}

static inline kt_value kt_string(const char *string)
{
    const kt_value value = {KT_STRING, 0, 0, string};
    return value;
}

static inline double kt_as_float(const kt_value *number)
{
    return number->kind == KT_FLOAT ? number->real : (double)number->integer;
}

static inline bool kt_is_true(const kt_value *value)
{
    return value->kind == KT_STRING ? value->string[0] != '\0' : kt_as_float(value) != 0;
}

static inline bool kt_value_equal(const kt_value *a, const kt_value *b)
{
    if (a->kind == KT_STRING || b->kind == KT_STRING)
        return a->kind == b->kind && __builtin_strcmp(a->string, b->string) == 0;
    if (a->kind == KT_FLOAT || b->kind == KT_FLOAT)
        return kt_as_float(a) == kt_as_float(b);
    return a->integer == b->integer;
}

static inline double kt_floor(double x)
{
    if (!(x > -0x1p53 && x < 0x1p53))
        return x;
    const double cut = (double)(int64_t)x;
    return cut > x ? cut - 1 : cut;
}

/* Exact, like fmod(), since each subtraction is of numbers within a factor of two. */
static inline double kt_float_modulo(double a, double b)
{
    const double divisor = b < 0 ? -b : b;
    double rest = a < 0 ? -a : a;
    double part = divisor;
    while (part * 2 <= rest)
        part *= 2;
    while (part >= divisor) {
        rest -= rest >= part ? part : 0;
        part /= 2;
    }
    rest = a < 0 ? -rest : rest;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline kt_fault kt_float_result(double real, kt_value *out)
{
    *out = kt_float(real);
    return real - real == 0 ? KT_FAULT_NONE : KT_FAULT_OVERFLOW;
}

static inline kt_fault kt_float_power(double base, double exponent, kt_value *out)
{
    if (base == 0 && exponent < 0)
        return KT_FAULT_ZERO_DIVISOR;
    if (exponent != kt_floor(exponent) || exponent > 0x1p53 || exponent < -0x1p53)
        return kt_eval_root(base, exponent, out);
    double power = 1;
    for (int64_t bits = (int64_t)(exponent < 0 ? -exponent : exponent); bits > 0; bits /= 2) {
        power *= bits % 2 != 0 ? base : 1;
        base *= base;
    }
    return kt_float_result(exponent < 0 ? 1 / power : power, out);
}

static inline kt_fault kt_float_arithmetic(kt_op op, double a, double b, kt_value *out)
{
    if (op >= KT_OP_DIVIDE && op <= KT_OP_MODULO && b == 0)
        return KT_FAULT_ZERO_DIVISOR;
    switch (op) {
    case KT_OP_ADD:
        return kt_float_result(a + b, out);
    case KT_OP_SUBTRACT:
        return kt_float_result(a - b, out);
    case KT_OP_MULTIPLY:
        return kt_float_result(a * b, out);
    case KT_OP_DIVIDE:
        return kt_float_result(a / b, out);
    case KT_OP_FLOOR_DIVIDE:
        return kt_float_result(kt_floor((a - kt_float_modulo(a, b)) / b + 0.5), out);
    case KT_OP_CEIL_DIVIDE:
        return kt_float_result(-kt_floor(-a / b), out);
    case KT_OP_MODULO:
        return kt_float_result(kt_float_modulo(a, b), out);
    case KT_OP_POWER:
        return kt_float_power(a, b, out);
    default:
        return KT_FAULT_NEEDS_INT;
    }
}

static inline kt_fault kt_int_division(kt_op op, int64_t a, int64_t b, int64_t *out)
{
    if (b == 0)
        return KT_FAULT_ZERO_DIVISOR;
    if (a == INT64_MIN && b == -1)
        return op == KT_OP_MODULO ? KT_FAULT_NONE : KT_FAULT_OVERFLOW;
    /* Nearly every size fits 32 bits, where older processors divide three times as fast. */
    const bool is_small = ((uint64_t)a | (uint64_t)b) >> 32 == 0;
    int64_t quotient = is_small ? (int64_t)((uint32_t)a / (uint32_t)b) : a / b;
    int64_t rest = a - quotient * b;
    if (rest != 0 && (rest < 0) != (b < 0)) {
        quotient--;
        rest += b;
    }
    *out = op == KT_OP_MODULO ? rest : quotient + (op == KT_OP_CEIL_DIVIDE && rest != 0);
    return KT_FAULT_NONE;
}

static inline kt_fault kt_int_power(int64_t base, int64_t exponent, int64_t *out)
{
    for (*out = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 != 0 && __builtin_mul_overflow(*out, base, out))
            return KT_FAULT_OVERFLOW;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return KT_FAULT_OVERFLOW;
    }
    return KT_FAULT_NONE;
}

static inline kt_fault kt_int_shift(kt_op op, int64_t a, int64_t bits, int64_t *out)
{
    if (bits < 0)
        return KT_FAULT_UNDEFINED;
    if (op == KT_OP_SHIFT_RIGHT)
        *out = a >> (bits < 63 ? bits : 63);
    else if (a != 0 && (bits > 62 || __builtin_mul_overflow(a, (int64_t)1 << bits, out)))
        return KT_FAULT_OVERFLOW;
    return KT_FAULT_NONE;
}

static inline kt_fault kt_int_arithmetic(kt_op op, int64_t a, int64_t b, kt_value *out)
{
    *out = kt_int(0);
    switch (op) {
    case KT_OP_ADD:
        return __builtin_add_overflow(a, b, &out->integer) ? KT_FAULT_OVERFLOW : KT_FAULT_NONE;
    case KT_OP_SUBTRACT:
        return __builtin_sub_overflow(a, b, &out->integer) ? KT_FAULT_OVERFLOW : KT_FAULT_NONE;
    case KT_OP_MULTIPLY:
        return __builtin_mul_overflow(a, b, &out->integer) ? KT_FAULT_OVERFLOW : KT_FAULT_NONE;
    case KT_OP_DIVIDE:
        return kt_float_arithmetic(op, (double)a, (double)b, out);
    case KT_OP_POWER:
        return b < 0 ? kt_float_power((double)a, (double)b, out)
                     : kt_int_power(a, b, &out->integer);
    case KT_OP_SHIFT_LEFT:
    case KT_OP_SHIFT_RIGHT:
        return kt_int_shift(op, a, b, &out->integer);
    case KT_OP_BIT_AND:
    case KT_OP_BIT_OR:
        out->integer = op == KT_OP_BIT_AND ? a & b : a | b;
        return KT_FAULT_NONE;
    default:
        return kt_int_division(op, a, b, &out->integer);
    }
}

static inline kt_fault kt_binary(kt_op op, const kt_value *a, const kt_value *b, kt_value *out)
{
    if (op == KT_OP_EQUAL || op == KT_OP_UNEQUAL) {
        *out = kt_bool(kt_value_equal(a, b) == (op == KT_OP_EQUAL));
        return KT_FAULT_NONE;
    }
    if (a->kind == KT_STRING || b->kind == KT_STRING)
        return KT_FAULT_NEEDS_NUMBER;
    const bool is_float = a->kind == KT_FLOAT || b->kind == KT_FLOAT;
    if (op >= KT_OP_ADD)
        return is_float ? kt_float_arithmetic(op, kt_as_float(a), kt_as_float(b), out)
                        : kt_int_arithmetic(op, a->integer, b->integer, out);

    const bool is_less = is_float ? kt_as_float(a) < kt_as_float(b) : a->integer < b->integer;
    if (op == KT_OP_MIN || op == KT_OP_MAX)
        *out = is_less == (op == KT_OP_MIN) ? *a : *b;
    else
        *out = kt_bool(is_less || (op == KT_OP_LESS_EQUAL && kt_value_equal(a, b)));
    return KT_FAULT_NONE;
}

static inline kt_fault kt_unary(kt_op op, const kt_value *a, kt_value *out)
{
    if (op == KT_OP_NOT) {
        *out = kt_bool(!kt_is_true(a));
        return KT_FAULT_NONE;
    }
    if (op == KT_OP_SIZEOF)
        return kt_eval_sizeof(a, out);
    const kt_value sign = kt_int(kt_as_float(a) < 0 ? -1 : 1);
    return kt_binary(KT_OP_MULTIPLY, a, &sign, out);
}

/* The value of a leaf, or NULL. Half of all nodes are leaves, and this saves a call for each. */
static inline const kt_value *kt_leaf(const kt_expr *expr, const kt_value *slots)
{
    if (expr->op == KT_OP_LITERAL)
        return &expr->literal;
    return expr->op == KT_OP_SLOT ? &slots[expr->slot] : NULL;
}

/* Evaluate `expr`, reading its variables from `slots`. `*out` is undefined after a fault. */
static inline kt_fault kt_eval(const kt_expr *expr, const kt_value *slots, kt_value *out)
{
    if (expr->op <= KT_OP_SLOT) {
        *out = *kt_leaf(expr, slots);
        return KT_FAULT_NONE;
    }
    kt_value computed[2];
    const kt_value *values[2] = {NULL, NULL};
    for (int i = 0; i < (expr->op >= KT_OP_EQUAL ? 2 : 1); i++) {
        values[i] = kt_leaf(expr->operands[i], slots);
        if (values[i])
            continue;
        const kt_fault fault = kt_eval(expr->operands[i], slots, &computed[i]);
        if (fault != KT_FAULT_NONE)
            return fault;
        values[i] = &computed[i];
    }
    if (expr->op >= KT_OP_EQUAL)
        return kt_binary(expr->op, values[0], values[1], out);
    if (expr->op >= KT_OP_NOT)
        return kt_unary(expr->op, values[0], out);

    const bool truth = kt_is_true(values[0]);
    if (expr->op == KT_OP_IF)
        return kt_eval(expr->operands[truth ? 1 : 2], slots, out);
    if (truth == (expr->op == KT_OP_AND))
        return kt_eval(expr->operands[1], slots, out);
    *out = *values[0];
    return KT_FAULT_NONE;
}

#endif
