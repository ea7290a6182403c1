#include "runtime/plan/resizer.h"

/* A field that takes a formula's value. If both are NULL, a change needs a full resize. */
typedef struct use {
    kt_operand *operand; /* a buffer's count, or an integer scalar's value */
    unsigned *blocks;    /* an axis of a grid */
} use;

typedef struct kt_term {
    const kt_expr *tree;
    int64_t value; /* at the last sizes; 0 unless `is_integer` */
    bool is_integer;
    int64_t max; /* the largest value that can be patched into all uses */
    use *uses;
    size_t use_count;
} kt_term;

static int64_t max_for(use u)
{
    if (!u.operand)
        return u.blocks ? INT32_MAX : 0;
    if (u.operand->arg->role != KT_ROLE_SCALAR)
        return kt_most_elements(u.operand->type);
    if (u.operand->type > KT_U64)
        return 0;
    return INT64_MAX >> (64 - 8 * kt_type_size(u.operand->type));
}

static ktune_status add_use(kt_resizer *r, const kt_formula *formula, use u, kt_arena *arena,
                            ktune_error *err)
{
    if (!formula->tree || formula->tree->op == KT_OP_LITERAL)
        return KTUNE_OK;
    size_t i = 0;
    while (i < r->term_count && !kt_expr_equal(r->terms[i].tree, formula->tree))
        i++;
    if (i == r->term_count) {
        KT_TRY(KT_GROW(r->terms, r->term_count, arena, err));
        r->terms[r->term_count++] = (kt_term){.tree = formula->tree, .max = INT64_MAX};
    }
    kt_term *term = &r->terms[i];
    term->max = max_for(u) < term->max ? max_for(u) : term->max;
    KT_TRY(KT_GROW(term->uses, term->use_count, arena, err));
    term->uses[term->use_count++] = u;
    return KTUNE_OK;
}

ktune_status kt_resizer_make(kt_resizer *out, kt_recipe *recipe, kt_arena *arena, ktune_error *err)
{
    *out = (kt_resizer){.recipe = recipe};
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        kt_operand *operand = &recipe->operands[recipe->used_args[i]];
        KT_TRY(add_use(out, &operand->amount, (use){.operand = operand}, arena, err));
        KT_TRY(add_use(out, &operand->when, (use){0}, arena, err));
        KT_TRY(add_use(out, &operand->align, (use){0}, arena, err));
    }
    for (size_t i = 0; i < recipe->descriptor_count; i++) {
        const kt_operand *operand = &recipe->operands[recipe->descriptors[i]];
        KT_TRY(add_use(out, &operand->when, (use){0}, arena, err));
        for (size_t j = 0; j < KT_FIELD_COUNT; j++)
            KT_TRY(add_use(out, &operand->fields->formulas[j], (use){0}, arena, err));
    }
    for (size_t i = 0; i < recipe->launch_count; i++) {
        kt_launch *launch = &recipe->launches[i];
        for (size_t j = 0; j < KT_COUNT(launch->step.formulas); j++) {
            const use u = {.blocks = j < 3 ? &launch->grid[j] : NULL}; /* the grid comes first */
            KT_TRY(add_use(out, &launch->step.formulas[j], u, arena, err));
        }
    }
    return KTUNE_OK;
}

static void patch(use u, int64_t value)
{
    if (u.blocks) {
        *u.blocks = (unsigned)value;
    } else if (u.operand->arg->role == KT_ROLE_SCALAR) {
        u.operand->scalar = (kt_bits)value;
    } else if (u.operand->is_present) {
        u.operand->count = (size_t)value;
        u.operand->bytes = (size_t)value * kt_type_size(u.operand->type);
    }
}

/* False if a full resize is needed. A change to or from 0 may skip a step or bring it back. */
static bool update(kt_term *term, const kt_value *keys)
{
    kt_value computed;
    const kt_value *value = kt_leaf(term->tree, keys);
    if (!value && kt_eval(term->tree, keys, &computed) == KT_FAULT_NONE)
        value = &computed;
    const kt_term last = *term;
    term->is_integer = value && (value->kind == KT_INT || value->kind == KT_BOOL);
    term->value = term->is_integer ? value->integer : 0;
    if (term->value == last.value)
        return term->is_integer && last.is_integer;
    if (last.value < 1 || term->value < 1 || term->value > term->max)
        return false;
    for (size_t i = 0; i < term->use_count; i++)
        patch(term->uses[i], term->value);
    return true;
}

ktune_status kt_resizer_resize(kt_resizer *resizer, const kt_value *keys, ktune_error *err)
{
    for (size_t i = 0; i < resizer->term_count; i++)
        resizer->is_up_to_date &= update(&resizer->terms[i], keys);
    if (resizer->is_up_to_date)
        return KTUNE_OK;
    KT_TRY(kt_recipe_resize(resizer->recipe, keys, err));
    resizer->is_up_to_date = true;
    return KTUNE_OK;
}
