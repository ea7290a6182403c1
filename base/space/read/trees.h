/* Shorthand for building expressions. NULL is memory that ran out, and calls can nest. */
#ifndef KT_BASE_SPACE_READ_TREES_H
#define KT_BASE_SPACE_READ_TREES_H

#include "base/space/read/reader.h"

static inline const kt_expr *number(kt_reader *r, int64_t integer)
{
    return kt_expr_literal(r->arena, kt_int(integer));
}

static inline const kt_expr *trait(kt_reader *r, kt_trait which)
{
    return kt_expr_slot(r->arena, KT_GPU_SLOTS + (size_t)which);
}

static inline const kt_expr *apply(kt_reader *r, const kt_expr *a, kt_op op, const kt_expr *b)
{
    return kt_expr_binary(r->arena, op, a, b);
}

/* Of up to `count` sizes: it ends at the first that has no tree. */
static inline const kt_expr *volume(kt_reader *r, const kt_formula *sizes, size_t count)
{
    const kt_expr *product = sizes[0].tree;
    for (size_t axis = 1; axis < count && sizes[axis].tree; axis++)
        product = apply(r, product, KT_OP_MULTIPLY, sizes[axis].tree);
    return product;
}

/* True wherever `when` is false. One with no tree never is. */
static inline const kt_expr *only_if(kt_reader *r, const kt_formula *when, const kt_expr *holds)
{
    return when->tree ? kt_expr_if(r->arena, when->tree, holds, number(r, 1)) : holds;
}

static inline const kt_expr *is_hopper_or_later(kt_reader *r)
{
    return apply(r, number(r, 90), KT_OP_LESS_EQUAL, trait(r, KT_GPU_CC));
}

#endif
