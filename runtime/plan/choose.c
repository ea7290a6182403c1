/* Choosing a config, and resizing its recipe, when the sizes differ from the last launch's. */
#include "runtime/plan/plan.h"

#include <assert.h>
#include <inttypes.h>

#include "runtime/plan/miss_log.h"

static ktune_status accept_sizes(ktune_plan *plan, const int64_t *sizes, ktune_error *err)
{
    const ktune_table *table = plan->table;
    for (size_t i = 0; i < table->open_count; i++) {
        if (sizes[i] < 0 || sizes[i] > plan->largest[i])
            return kt_fail(err, KTUNE_ERROR_INVALID,
                           "'%s' is %" PRId64 ", but the plan serves sizes from 0 to %" PRId64,
                           table->space->keys[table->open_keys[i]].name, sizes[i],
                           plan->largest[i]);
        plan->sizes[i] = sizes[i];
    }
    kt_plan_set_sizes(plan, sizes);
    return KTUNE_OK;
}

static ktune_status load_lazily(ktune_plan *plan, const ktune_config *config, ktune_match match,
                                ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    if (!plan->is_lazy)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "no config in the plan is legal at these sizes");
    KT_TRY(kt_context_enter(&scope, &plan->context, err));
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_TRY(kt_plan_open_db(&db, plan, err));
    return kt_plan_load(plan, config, match, db, err);
}

static ktune_status lay_out(ktune_plan *plan, const kt_recipe *recipe, ktune_error *err)
{
    const kt_device_memory *state = &plan->workspace.state;
    const kt_device_memory *scratch =
        plan->caller_scratch.address ? &plan->caller_scratch : &plan->workspace.scratch;
    const kt_workspace_size needs =
        kt_workspace_lay_out(plan->values, recipe, scratch->address, state->address);
    if (needs.scratch <= scratch->bytes && needs.state <= state->bytes)
        return KTUNE_OK;
    if (!plan->is_lazy)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG,
                       "these sizes need more working memory than the largest do; open the plan "
                       "with them as its largest");
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_TRY(kt_context_enter(&scope, &plan->context, err));
    KT_TRY(kt_workspace_reserve(&plan->workspace, needs, err));
    assert(needs.scratch <= scratch->bytes && needs.state <= state->bytes);
    kt_workspace_lay_out(plan->values, recipe, scratch->address, state->address);
    return KTUNE_OK;
}

/* Limits that only the compiled kernels know: their registers, and their static shared memory. */
static bool is_within_kernel_limits(const kt_variant *variant)
{
    for (size_t i = 0; i < variant->recipe.launch_count; i++) {
        const kt_launch *launch = &variant->recipe.launches[i];
        const kt_kernel *kernel = &variant->kernels[launch->kernel];
        if (!launch->is_skipped && !launch->step.is_zero &&
            (launch->block[0] * launch->block[1] * launch->block[2] >
                 (unsigned)kernel->max_threads ||
             launch->shared_bytes > (unsigned)kernel->max_dynamic_shared_bytes))
            return false;
    }
    return true;
}

static ktune_status try_config(ktune_plan *plan, const ktune_config *config, ktune_match match,
                               ktune_error *err)
{
    if (!plan->variants[config->index])
        KT_TRY(load_lazily(plan, config, match, err));
    kt_variant *variant = plan->variants[config->index];
    KT_TRY(kt_resizer_resize(&variant->resizer, plan->point.slots, err));
    if (!is_within_kernel_limits(variant))
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG,
                       "a block needs more registers or shared memory than %s has", plan->gpu.name);
    KT_TRY(lay_out(plan, &variant->recipe, err));
    plan->chosen = variant;
    plan->match = match;
    return KTUNE_OK;
}

/* The default comes first, since the space's author meant it for any problem. */
static bool try_fallbacks(ktune_plan *plan)
{
    const ktune_config *fallback = kt_plan_default(plan);
    if (fallback && try_config(plan, fallback, KTUNE_MATCH_DEFAULT, NULL) == KTUNE_OK)
        return true;
    for (size_t i = 0; i < plan->variant_count; i++) {
        const kt_variant *variant = plan->variants[i];
        if (variant && kt_plan_allows(plan, variant->config) &&
            try_config(plan, variant->config, variant->match, NULL) == KTUNE_OK)
            return true;
    }
    return false;
}

static ktune_status fail_without_config(ktune_plan *plan, ktune_error *err)
{
    const kt_space *space = plan->table->space;
    const ktune_status status =
        kt_fail(err, KTUNE_ERROR_NO_CONFIG, "the table has no config for these sizes");
    kt_point_set_params(&plan->point, space, plan->defaults[0]->values);
    const kt_rule *rule = kt_point_broken_rule(&plan->point, space);
    if (rule)
        kt_error_append(err, "; the default fails '%s'", rule->condition.text);
    return status;
}

static ktune_status choose(ktune_plan *plan, ktune_error *err)
{
    ktune_match match;
    ktune_error failure; /* `err` is written only if every fallback fails too */
    const ktune_config *config =
        ktune_lookup(plan->table, plan->sizes, plan->table->open_count, &match);
    /* A borrowed table has the constraints of its own problem, which may be stricter. */
    if (!config && !plan->table_is_borrowed)
        return fail_without_config(plan, err);
    if (plan->table_is_borrowed && match == KTUNE_MATCH_EXACT)
        match = KTUNE_MATCH_NEAREST;
    const bool is_legal = config && (kt_plan_has_own_table(plan) || kt_plan_allows(plan, config));
    const ktune_status status =
        is_legal ? try_config(plan, config, match, &failure) : fail_without_config(plan, &failure);
    /* A config that could not be loaded for lack of memory may load at the next call. */
    const bool may_fall_back =
        !is_legal || status != KTUNE_ERROR_NO_MEMORY || plan->variants[config->index];
    if (status == KTUNE_OK || (may_fall_back && try_fallbacks(plan)))
        return KTUNE_OK;
    if (err)
        *err = failure;
    return status;
}

ktune_status kt_plan_choose(ktune_plan *plan, const int64_t *sizes, ktune_error *err)
{
    plan->is_ready = false;
    plan->chosen = NULL;
    plan->match = KTUNE_MATCH_NONE;
    KT_TRY(accept_sizes(plan, sizes, err));
    if (plan->scratch_bytes > plan->workspace.scratch.bytes && !plan->caller_scratch.address)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "the plan needs %zu bytes from ktune_plan_set_scratch()",
                       plan->scratch_bytes);
    ktune_status status = choose(plan, err);
    if (status == KTUNE_OK)
        status = kt_plan_check_symbols(plan, err);
    plan->is_ready = status == KTUNE_OK;
    if (plan->log_path && plan->match != KTUNE_MATCH_EXACT)
        kt_miss_log_note(plan->log_path, plan->table->space, &plan->point, plan->gpu.name,
                         ktune_plan_config(plan, NULL), plan->match);
    return status;
}
