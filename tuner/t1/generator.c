/* A `Generator` becomes a CUDA kernel. It computes in doubles, which hold every index exactly. */
#include "tuner/t1/translator.h"

#include "base/expr/type.h"

/* Python's rules, where C's differ. The params are macros here, so all names have a prefix. */
static const char prelude[] =
    "\n"
    "static __device__ double ktune_modulo(double ktune_a, double ktune_b)\n"
    "{\n"
    "    const double ktune_rest = fmod(ktune_a, ktune_b);\n"
    "    return ktune_rest * ktune_b < 0 ? ktune_rest + ktune_b : ktune_rest;\n"
    "}\n"
    "static __device__ double ktune_quotient(double ktune_a, double ktune_b)\n"
    "{\n"
    "    return rint((ktune_a - ktune_modulo(ktune_a, ktune_b)) / ktune_b);\n"
    "}\n"
    "static __device__ double ktune_power(double ktune_a, double ktune_b)\n"
    "{\n"
    "    const double ktune_near = pow(ktune_a, ktune_b);\n"
    "    const int ktune_is_whole = ktune_a == rint(ktune_a) && ktune_b == rint(fabs(ktune_b));\n"
    "    return ktune_is_whole ? rint(ktune_near) : ktune_near;\n"
    "}\n"
    "static __device__ double ktune_and(double ktune_a, double ktune_b)\n"
    "{\n"
    "    return ktune_a != 0 ? ktune_b : ktune_a;\n"
    "}\n"
    "static __device__ double ktune_or(double ktune_a, double ktune_b)\n"
    "{\n"
    "    return ktune_a != 0 ? ktune_a : ktune_b;\n"
    "}\n";

/* Each `$` is the next operand. */
static const char *const forms[] = {
    [KT_OP_SLOT] = "(double)ktune_i",
    [KT_OP_AND] = "ktune_and($, $)",
    [KT_OP_OR] = "ktune_or($, $)",
    [KT_OP_IF] = "($ != 0 ? $ : $)",
    [KT_OP_NOT] = "(double)($ == 0)",
    [KT_OP_ABS] = "fabs($)",
    [KT_OP_EQUAL] = "(double)($ == $)",
    [KT_OP_UNEQUAL] = "(double)($ != $)",
    [KT_OP_LESS] = "(double)($ < $)",
    [KT_OP_LESS_EQUAL] = "(double)($ <= $)",
    [KT_OP_MIN] = "fmin($, $)",
    [KT_OP_MAX] = "fmax($, $)",
    [KT_OP_ADD] = "($ + $)",
    [KT_OP_SUBTRACT] = "($ - $)",
    [KT_OP_MULTIPLY] = "($ * $)",
    [KT_OP_DIVIDE] = "($ / $)",
    [KT_OP_FLOOR_DIVIDE] = "ktune_quotient($, $)",
    [KT_OP_MODULO] = "ktune_modulo($, $)",
    [KT_OP_POWER] = "ktune_power($, $)",
    [KT_OP_SHIFT_LEFT] = "ldexp($, (int)$)",
    [KT_OP_SHIFT_RIGHT] = "floor(ldexp($, -(int)$))",
    [KT_OP_BIT_AND] = "(double)((long long)$ & (long long)$)",
    [KT_OP_BIT_OR] = "(double)((long long)$ | (long long)$)",
};

/* False if the expression has a part that is no arithmetic. */
static bool add_code(kt_text *out, const kt_expr *expr)
{
    if (expr->op == KT_OP_LITERAL && expr->literal.kind != KT_STRING) {
        const kt_value real = kt_float(kt_as_float(&expr->literal));
        kt_text_printf(out, "(%s)", kt_value_format(&real, &(kt_value_text){0}));
        return true;
    }
    const char *form = (size_t)expr->op < KT_COUNT(forms) ? forms[expr->op] : NULL;
    const kt_expr *const *operand = expr->operands;
    for (const char *at = form; at && *at != '\0'; at++) {
        if (*at != '$')
            kt_text_add(out, at, 1);
        else if (!add_code(out, *operand++))
            return false;
    }
    return form != NULL;
}

static ktune_status find_index(void *context, const char *name, kt_place place, const kt_expr **out)
{
    const kt_translator *t = context;
    if (!kt_streq(name, "i"))
        return kt_fail_at(t->err, place, "a Generator knows only the index 'i', not '%s'", name);
    return KT_GOT(*out = kt_expr_slot(t->arena, 0), t->err);
}

static ktune_status add_kernel(kt_translator *t, const char *name, const kt_node *arg,
                               const kt_node *source)
{
    const char *text;
    kt_formula formula;
    kt_type type;
    KT_TRY(kt_t1_expression(t, &text, source));
    KT_TRY(kt_formula_parse(&formula, text, source->place, &(kt_names){find_index, t}, t->arena,
                            t->err));
    KT_TRY(kt_type_parse(&type, kt_node_find(arg, "type")->text, arg->place, t->err));
    kt_text_puts(&t->appendix, t->appendix.size == 0 ? prelude : "");
    kt_text_printf(&t->appendix,
                   "__global__ void %s(%s *ktune_out, long long ktune_count)\n{\n"
                   "    const long long ktune_i = blockIdx.x * 256LL + threadIdx.x;\n"
                   "    if (ktune_i < ktune_count)\n"
                   "        ktune_out[ktune_i] = %s",
                   name, kt_type_c_name(type), kt_type_is_float(type) ? "" : "(long long)");
    if (!add_code(&t->appendix, formula.tree))
        return kt_fail_at(t->err, source->place, "'%s' is not arithmetic on 'i'", source->text);
    kt_text_puts(&t->appendix, ";\n}\n");
    return KTUNE_OK;
}

ktune_status kt_t1_generator(kt_translator *t, kt_node *parent, const char *key, const kt_node *arg,
                             const kt_node *formula)
{
    const kt_place place = formula->place;
    const kt_node *count = kt_node_find(arg, "count");
    if (!count)
        return kt_fail_at(t->err, arg->place, "'%s' needs 'Size'", arg->key);
    const char *kernel = kt_arena_printf(t->arena, "ktune_generate_%zu", t->args.count);
    const char *count_name = kt_arena_printf(t->arena, "ktune_count_%zu", t->args.count);
    kt_node args = kt_node_at(KT_NODE_LIST, "args", place);
    kt_node step = kt_node_at(KT_NODE_MAP, key, place);
    KT_TRY(kt_t1_add_text(t, &step, "kernel", kernel, place));
    KT_TRY(kt_t1_add_text(t, &step, "grid",
                          kt_arena_printf(t->arena, "ceil_div(%s, 256)", count->text), place));
    KT_TRY(kt_t1_add_text(t, &step, "block", "256", place));
    KT_TRY(kt_t1_add_text(t, &args, NULL, arg->key, place));
    KT_TRY(kt_t1_add_text(t, &args, NULL, count_name, place));
    KT_TRY(kt_t1_add(t, &step, args));
    KT_TRY(add_kernel(t, kernel, arg, formula));
    kt_node scalar = kt_node_at(KT_NODE_MAP, count_name, count->place);
    KT_TRY(kt_t1_add_text(t, &scalar, "type", "i64", count->place));
    KT_TRY(kt_t1_add_text(t, &scalar, "value", count->text, count->place));
    KT_TRY(kt_t1_add(t, &t->args, scalar));
    return kt_t1_add(t, parent, step);
}
