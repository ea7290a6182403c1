/* A plan's symbols: variables in its code, which the application fills. */
#include "runtime/plan/plan.h"

#include "base/util/suggest.h"

static ktune_status find_arg(size_t *out, const kt_space *space, const char *name, ktune_error *err)
{
    kt_suggestion suggestion = {.typed = name};
    for (*out = 0; *out < space->arg_count; ++*out) {
        if (!space->args[*out].symbol.pieces)
            continue;
        if (kt_streq(space->args[*out].name, name))
            return KTUNE_OK;
        kt_suggestion_add(&suggestion, space->args[*out].name);
    }
    return kt_fail_unknown(err, KT_NOWHERE, suggestion, "no argument '%s' has a 'symbol'", name);
}

/* Configs that were compiled together share their variables. */
static bool is_shared_with_earlier(const ktune_plan *plan, size_t variant, size_t arg)
{
    for (size_t i = 0; i < variant; i++)
        if (plan->variants[i] && plan->variants[i]->symbols[arg].address ==
                                     plan->variants[variant]->symbols[arg].address)
            return true;
    return false;
}

static ktune_status set_symbol(ktune_plan *plan, const char *name, const void *data, size_t bytes,
                               CUstream stream, ktune_error *err)
{
    size_t arg;
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_TRY(find_arg(&arg, plan->table->space, name, err));
    if (plan->is_lazy) /* it would have no copy for the configs that it loads later */
        return kt_fail(err, KTUNE_ERROR_INVALID, "a lazy plan takes '%s' through its signature",
                       name);
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i] && plan->variants[i]->symbols[arg].address)
            KT_TRY(kt_variable_check_size(plan->variants[i]->symbols[arg],
                                          &plan->table->space->args[arg], bytes, err));
    KT_TRY(kt_context_require(&scope, &plan->context, err));
    plan->is_ready = false;
    plan->symbol_bytes[arg] = 0; /* if a copy fails */
    for (size_t i = 0; i < plan->variant_count; i++) {
        const kt_variable *symbol = plan->variants[i] ? &plan->variants[i]->symbols[arg] : NULL;
        if (symbol && symbol->address && !is_shared_with_earlier(plan, i, arg))
            KT_TRY(KT_CUDA(err, cuMemcpyAsync, symbol->address, (uintptr_t)data, bytes, stream));
    }
    plan->symbol_bytes[arg] = bytes;
    return KTUNE_OK;
}

ktune_status ktune_plan_set_symbol(ktune_plan *plan, const char *name, const void *data,
                                   size_t bytes, ktune_stream stream, ktune_error *err)
{
    if (!plan || !name || !data)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_plan_set_symbol() needs a plan, a name and data, but one is NULL");
    const ktune_status status = set_symbol(plan, name, data, bytes, stream, err);
    if (status != KTUNE_OK)
        kt_error_prefix(err, "%s: ", plan->table->space->name);
    return status;
}

static bool is_copied_at_launch(const ktune_plan *plan, size_t arg)
{
    return plan->symbol_bytes[arg] == 0 && kt_signature_has(&plan->signature, arg);
}

ktune_status kt_plan_check_symbols(const ktune_plan *plan, ktune_error *err)
{
    const kt_recipe *recipe = &plan->chosen->recipe;
    if (recipe->kernel_count == recipe->program.kernels.count)
        return KTUNE_OK;
    for (size_t i = 0; i < recipe->operand_count; i++) {
        const kt_operand *operand = &recipe->operands[i];
        if (!operand->symbol || plan->symbol_bytes[i] >= operand->bytes)
            continue;
        if (is_copied_at_launch(plan, i))
            KT_TRY(kt_variable_check_size(plan->chosen->symbols[i], operand->arg, operand->bytes,
                                          err));
        else if (plan->is_lazy)
            return kt_fail(err, KTUNE_ERROR_INVALID, "in the signature, '%s' is missing",
                           operand->arg->name);
        else
            return kt_fail(err, KTUNE_ERROR_INVALID,
                           "'%s' needs %zu bytes from ktune_plan_set_symbol(), and has had %zu",
                           operand->arg->name, operand->bytes, plan->symbol_bytes[i]);
    }
    return KTUNE_OK;
}

ktune_status kt_plan_copy_symbols(const ktune_plan *plan, CUstream stream, ktune_error *err)
{
    const kt_recipe *recipe = &plan->chosen->recipe;
    for (size_t i = 0; i < recipe->operand_count; i++) {
        const kt_operand *operand = &recipe->operands[i];
        if (operand->symbol && operand->bytes > 0 && is_copied_at_launch(plan, i))
            KT_TRY(KT_CUDA(err, cuMemcpyAsync, plan->chosen->symbols[i].address, plan->values[i],
                           operand->bytes, stream));
    }
    return KTUNE_OK;
}
