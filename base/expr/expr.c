#include "base/expr/expr.h"

#include <math.h>

size_t kt_op_arity(kt_op op)
{
    if (op <= KT_OP_SLOT)
        return 0;
    if (op == KT_OP_IF)
        return 3;
    return op >= KT_OP_NOT && op < KT_OP_EQUAL ? 1 : 2;
}

static const kt_expr *new_node(kt_arena *arena, kt_expr node)
{
    for (size_t i = 0; i < kt_op_arity(node.op); i++)
        if (!node.operands[i])
            return NULL;
    kt_expr *kept = kt_arena_alloc(arena, 1, sizeof *kept);
    if (kept)
        *kept = node;
    return kept;
}

const kt_expr *kt_expr_literal(kt_arena *arena, kt_value value)
{
    return new_node(arena, (kt_expr){.op = KT_OP_LITERAL, .literal = value});
}

const kt_expr *kt_expr_slot(kt_arena *arena, size_t slot)
{
    return new_node(arena, (kt_expr){.op = KT_OP_SLOT, .slot = slot});
}

const kt_expr *kt_expr_unary(kt_arena *arena, kt_op op, const kt_expr *a)
{
    return new_node(arena, (kt_expr){.op = op, .operands = {a}});
}

const kt_expr *kt_expr_binary(kt_arena *arena, kt_op op, const kt_expr *a, const kt_expr *b)
{
    return new_node(arena, (kt_expr){.op = op, .operands = {a, b}});
}

const kt_expr *kt_expr_if(kt_arena *arena, const kt_expr *condition, const kt_expr *then,
                          const kt_expr *otherwise)
{
    return new_node(arena, (kt_expr){.op = KT_OP_IF, .operands = {condition, then, otherwise}});
}

size_t kt_expr_size(const kt_expr *expr, size_t limit)
{
    size_t size = 1;
    for (size_t i = 0; i < kt_op_arity(expr->op) && size <= limit; i++)
        size += kt_expr_size(expr->operands[i], limit - size);
    return size;
}

bool kt_expr_equal(const kt_expr *a, const kt_expr *b)
{
    if (a->op != b->op || a->slot != b->slot)
        return false;
    if (a->op == KT_OP_LITERAL)
        return a->literal.kind == b->literal.kind && kt_value_equal(&a->literal, &b->literal);
    for (size_t i = 0; i < kt_op_arity(a->op); i++)
        if (!kt_expr_equal(a->operands[i], b->operands[i]))
            return false;
    return true;
}

void kt_expr_mark_slots(const kt_expr *expr, bool *used)
{
    if (!expr)
        return;
    if (expr->op == KT_OP_SLOT)
        used[expr->slot] = true;
    for (size_t i = 0; i < kt_op_arity(expr->op); i++)
        kt_expr_mark_slots(expr->operands[i], used);
}

static bool reads_free_slot(const kt_expr *expr, const bool *is_free)
{
    if (expr->op == KT_OP_SLOT)
        return is_free[expr->slot];
    for (size_t i = 0; i < kt_op_arity(expr->op); i++)
        if (reads_free_slot(expr->operands[i], is_free))
            return true;
    return false;
}

/* The operand that an `and`, `or` or `if` evaluates to, given the truth of its first. */
static const kt_expr *chosen_operand(const kt_expr *expr, bool truth)
{
    if (expr->op == KT_OP_IF)
        return expr->operands[truth ? 1 : 2];
    return expr->operands[truth == (expr->op == KT_OP_AND) ? 1 : 0];
}

const kt_expr *kt_expr_bind(kt_arena *arena, const kt_expr *expr, const kt_value *slots,
                            const bool *is_free)
{
    if (expr->op == KT_OP_LITERAL || (expr->op == KT_OP_SLOT && is_free[expr->slot]))
        return expr;
    kt_value value;
    if (!reads_free_slot(expr, is_free) && kt_eval(expr, slots, &value) == KT_FAULT_NONE)
        return kt_expr_literal(arena, value);

    kt_expr bound = {.op = expr->op};
    bool is_constant = true;
    for (size_t i = 0; i < kt_op_arity(expr->op); i++) {
        bound.operands[i] = kt_expr_bind(arena, expr->operands[i], slots, is_free);
        if (!bound.operands[i])
            return NULL;
        is_constant &= bound.operands[i]->op == KT_OP_LITERAL;
    }
    const kt_expr *first = bound.operands[0];
    if (expr->op <= KT_OP_IF && first && first->op == KT_OP_LITERAL)
        return chosen_operand(&bound, kt_is_true(&first->literal));
    if (is_constant && kt_eval(&bound, slots, &value) == KT_FAULT_NONE)
        return kt_expr_literal(arena, value);
    return new_node(arena, bound);
}

ktune_status kt_formula_value(kt_value *out, const kt_formula *formula, const kt_value *slots,
                              ktune_error *err)
{
    static const char *const causes[] = {
        [KT_FAULT_OVERFLOW] = "overflows",
        [KT_FAULT_ZERO_DIVISOR] = "divides by zero",
        [KT_FAULT_NEEDS_NUMBER] = "uses a string as a number",
        [KT_FAULT_NEEDS_INT] = "takes bits from a number that is not an integer",
        [KT_FAULT_NEEDS_TYPE] = "takes the size of something that is not a type",
        [KT_FAULT_UNDEFINED] = "shifts by, or takes the root of, a negative number",
    };
    const kt_fault fault = kt_eval(formula->tree, slots, out);
    if (fault != KT_FAULT_NONE)
        return kt_fail_at(err, formula->place, "'%s' %s", formula->text, causes[fault]);
    return KTUNE_OK;
}

static ktune_status evaluate_number(kt_value *out, const kt_formula *formula, const kt_value *slots,
                                    ktune_error *err)
{
    KT_TRY(kt_formula_value(out, formula, slots, err));
    if (out->kind == KT_STRING)
        return kt_fail_at(err, formula->place, "'%s' is the string '%s', but a number is needed",
                          formula->text, out->string);
    return KTUNE_OK;
}

ktune_status kt_formula_int(int64_t *out, const kt_formula *formula, const kt_value *slots,
                            int64_t fallback, ktune_error *err)
{
    kt_value value = kt_int(fallback);
    if (formula->tree)
        KT_TRY(evaluate_number(&value, formula, slots, err));
    if (kt_value_to_int(out, &value))
        return KTUNE_OK;
    if (value.real == floor(value.real))
        return kt_fail_at(err, formula->place, "'%s' overflows", formula->text);
    return kt_fail_at(err, formula->place,
                      "'%s' is %s, but an integer is needed; use ceil_div(a, b) or a // b",
                      formula->text, kt_value_format(&value, &(kt_value_text){0}));
}

ktune_status kt_formula_float(double *out, const kt_formula *formula, const kt_value *slots,
                              double fallback, ktune_error *err)
{
    kt_value value = kt_float(fallback);
    if (formula->tree)
        KT_TRY(evaluate_number(&value, formula, slots, err));
    *out = kt_as_float(&value);
    return KTUNE_OK;
}

ktune_status kt_formula_truth(bool *out, const kt_formula *formula, const kt_value *slots,
                              bool fallback, ktune_error *err)
{
    kt_value value = kt_bool(fallback);
    if (formula->tree)
        KT_TRY(kt_formula_value(&value, formula, slots, err));
    *out = kt_is_true(&value);
    return KTUNE_OK;
}
