/* Expressions: parsing, building, partial evaluation, and evaluation with error messages. */
#ifndef KT_BASE_EXPR_EXPR_H
#define KT_BASE_EXPR_EXPR_H

#include "base/expr/value.h"

enum {
    KT_MAX_EXPR_NESTING = 64,
    KT_MAX_EXPR_NODES = 4096, /* with every `let` written out */
};

/* Resolves a name to its tree. `len(x)` is looked up as the name "len(x)". */
typedef struct kt_names {
    ktune_status (*find)(void *context, const char *name, kt_place place, const kt_expr **out);
    void *context;
} kt_names;

/* An expression with its source, for messages. `tree` is NULL where the file left it out. */
typedef struct kt_formula {
    const kt_expr *tree;
    const char *text;
    kt_place place;
} kt_formula;

/* Parse `text`, which starts at `place` and must outlive `*out`. `names` may be NULL. */
ktune_status kt_formula_parse(kt_formula *out, const char *text, kt_place place,
                              const kt_names *names, kt_arena *arena, ktune_error *err);

/*
 * Parse a single value: `true` or `false`; a number, which may be a constant expression such as
 * `2^20` or `100Mi + 16`; or else a string, which points at `text`. Fails if a number has no value.
 */
ktune_status kt_value_parse(kt_value *out, const char *text, kt_place place, ktune_error *err);

/* Builders. Each returns NULL if memory runs out or an operand is NULL, so calls can nest. */
const kt_expr *kt_expr_literal(kt_arena *arena, kt_value value);
const kt_expr *kt_expr_slot(kt_arena *arena, size_t slot);
const kt_expr *kt_expr_unary(kt_arena *arena, kt_op op, const kt_expr *a);
const kt_expr *kt_expr_binary(kt_arena *arena, kt_op op, const kt_expr *a, const kt_expr *b);
const kt_expr *kt_expr_if(kt_arena *arena, const kt_expr *condition, const kt_expr *then,
                          const kt_expr *otherwise);

size_t kt_op_arity(kt_op op);

/* The number of nodes, counting a shared one at each use. Counting stops above `limit`. */
size_t kt_expr_size(const kt_expr *expr, size_t limit);

/* Whether two trees have the same form, and so always the same value. */
bool kt_expr_equal(const kt_expr *a, const kt_expr *b);

/* Set `used[slot]` for each slot that `expr` reads. `expr` may be NULL. */
void kt_expr_mark_slots(const kt_expr *expr, bool *used);

/*
 * Partial evaluation: replace each slot by its value unless `is_free[slot]`, and fold constants. A
 * subtree that would fault is kept, so that it faults only if it is evaluated. The result shares
 * nodes and strings with the inputs. NULL when memory runs out.
 */
const kt_expr *kt_expr_bind(kt_arena *arena, const kt_expr *expr, const kt_value *slots,
                            const bool *is_free);

/* Evaluate a formula; an error quotes it. The last three give `fallback` if it has no tree. */
ktune_status kt_formula_value(kt_value *out, const kt_formula *formula, const kt_value *slots,
                              ktune_error *err);
ktune_status kt_formula_int(int64_t *out, const kt_formula *formula, const kt_value *slots,
                            int64_t fallback, ktune_error *err);
ktune_status kt_formula_float(double *out, const kt_formula *formula, const kt_value *slots,
                              double fallback, ktune_error *err);
ktune_status kt_formula_truth(bool *out, const kt_formula *formula, const kt_value *slots,
                              bool fallback, ktune_error *err);

#endif
