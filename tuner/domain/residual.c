#include "tuner/domain/residual.h"

#include "tuner/domain/random.h"

/*
 * A subexpression. In an integer sum or product that cannot overflow, the known terms are gathered
 * in `constant` wherever they stand, and `shape` describes only the others.
 */
typedef struct term {
    kt_op chain; /* KT_OP_ADD or KT_OP_MULTIPLY for those, and else KT_OP_LITERAL */
    uint64_t constant;
    uint64_t shape;
} term;

static uint64_t mix(uint64_t hash, uint64_t number)
{
    return kt_random_bits(&(kt_random){hash * 0xD1342543DE82EF95 + number});
}

static uint64_t hash_term(const term *t, const kt_bounds *bounds)
{
    if (!kt_bounds_is_constant(bounds))
        return t->chain == KT_OP_LITERAL ? t->shape : mix(t->shape, t->constant);
    const kt_value *value = &bounds->low;
    if (value->kind == KT_STRING)
        return kt_hash_string(0, value->string);
    return value->kind == KT_FLOAT ? kt_hash_bytes(0, &value->real, sizeof value->real)
                                   : mix(KT_OP_LITERAL, (uint64_t)value->integer);
}

/* An operand as a part of a sum or product. */
static term as_link(kt_op chain, const term *t, const kt_bounds *bounds)
{
    if (kt_bounds_is_constant(bounds))
        return (term){chain, (uint64_t)bounds->low.integer, 0};
    return t->chain == chain ? *t : (term){chain, chain == KT_OP_MULTIPLY, hash_term(t, bounds)};
}

static term join_links(kt_op op, const term *terms, const kt_bounds *operands)
{
    const kt_op chain = op == KT_OP_MULTIPLY ? op : KT_OP_ADD;
    const term a = as_link(chain, &terms[0], &operands[0]);
    const term b = as_link(chain, &terms[1], &operands[1]);
    const uint64_t constant = op == KT_OP_MULTIPLY ? a.constant * b.constant
                              : op == KT_OP_ADD    ? a.constant + b.constant
                                                   : a.constant - b.constant;
    return (term){chain, constant, mix(a.shape + chain, b.shape)};
}

static term analyse(kt_bounds *out, const kt_expr *expr, const kt_bounds *params)
{
    const kt_op op = expr->op;
    term result = {.shape = op};
    if (op <= KT_OP_SLOT) {
        *out = op == KT_OP_SLOT ? params[expr->slot - KT_PARAM_SLOTS]
                                : kt_bounds_of_value(&expr->literal);
        result.shape = mix(op, expr->slot);
        return result;
    }
    const size_t arity = kt_op_arity(op);
    kt_bounds operands[3];
    term terms[3] = {0};
    terms[0] = analyse(&operands[0], expr->operands[0], params);
    const kt_verdict condition = op == KT_OP_IF ? kt_bounds_truth(&operands[0]) : KT_UNDECIDED;
    if (condition != KT_UNDECIDED) {
        result = analyse(out, expr->operands[condition == KT_ALWAYS ? 1 : 2], params);
        result.shape = mix(result.shape, condition);
        return result;
    }
    for (size_t i = 1; i < arity; i++)
        terms[i] = analyse(&operands[i], expr->operands[i], params);
    *out = kt_bounds_apply(op, operands);
    if (kt_bounds_is_constant(out))
        return result;
    if (op >= KT_OP_ADD && op <= KT_OP_MULTIPLY && kt_bounds_is_integer(out))
        return join_links(op, terms, operands);
    for (size_t i = 0; i < arity; i++)
        result.shape = mix(result.shape, hash_term(&terms[i], &operands[i]));
    return result;
}

kt_residual kt_residual_of(const kt_predicate *predicate, const kt_bounds *params)
{
    kt_bounds bounds;
    const term whole = analyse(&bounds, predicate->tree, params);
    const kt_verdict verdict = kt_bounds_truth(&bounds);
    if (bounds.known == KT_ALWAYS_FAULTS)
        return KT_FAULTS;
    if (verdict != KT_UNDECIDED)
        return verdict == KT_ALWAYS ? KT_HOLDS : KT_FAILS;
    return hash_term(&whole, &bounds) | (uint64_t)1 << 63;
}
