#include "runtime/plan/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/util/file.h"
#include "gpu/device.h"

static ktune_status check_table(const ktune_table *table, ktune_error *err)
{
    if (kt_space_is_bare(table->space))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "its winners come from a recording, so there is no kernel to launch");
    if (kt_steps_call_host(&table->space->launch))
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED,
                       "it has a host step, and a plan runs no host code. Look its config up and "
                       "call the function yourself, or use the header of `tune export --format c`");
    for (size_t i = 0; i < table->open_count; i++) {
        const kt_key *key = &table->space->keys[table->open_keys[i]];
        if (key->affects_code)
            return kt_fail(err, KTUNE_ERROR_INVALID,
                           "'%s' shapes the code, so the table's query must give it a value",
                           key->name);
    }
    return KTUNE_OK;
}

static ktune_status set_flags(ktune_plan *plan, unsigned flags, ktune_error *err)
{
    if ((flags & ~(unsigned)(KTUNE_PLAN_CALLER_SCRATCH | KTUNE_PLAN_NO_PDL | KTUNE_PLAN_LAZY)) != 0)
        return kt_fail(err, KTUNE_ERROR_INVALID, "unknown flags 0x%x", flags);
    plan->forbids_pdl = flags & KTUNE_PLAN_NO_PDL;
    plan->is_lazy = flags & KTUNE_PLAN_LAZY;
    if (plan->is_lazy && (flags & KTUNE_PLAN_CALLER_SCRATCH))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "a lazy plan does not know how much scratch memory to ask its caller for");
    return KTUNE_OK;
}

static ktune_status set_largest(ktune_plan *plan, const int64_t *largest, size_t count,
                                ktune_error *err)
{
    const ktune_table *table = plan->table;
    if (count != table->open_count || (count > 0 && !largest && !plan->is_lazy))
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "the query has %zu '?', but %zu largest sizes are given", table->open_count,
                       largest || plan->is_lazy ? count : 0);
    for (size_t i = 0; i < count; i++) {
        plan->largest[i] = largest ? largest[i] : INT64_MAX;
        if (plan->largest[i] < 0)
            return kt_fail(err, KTUNE_ERROR_INVALID, "the largest '%s' is negative: %" PRId64,
                           table->space->keys[table->open_keys[i]].name, plan->largest[i]);
    }
    return KTUNE_OK;
}

static ktune_status bind_to_gpu(ktune_plan *plan, ktune_error *err)
{
    KT_TRY(kt_device_describe_current(&plan->gpu, err));
    kt_point_set_gpu(&plan->point, &plan->gpu);
    for (size_t slot = KT_GPU_SLOTS; slot < KT_PARAM_SLOTS; slot++)
        plan->table_is_for_other_gpu |=
            plan->point.slots[slot].integer != plan->table->point.slots[slot].integer;
    return KTUNE_OK;
}

static ktune_status set_up(ktune_plan *plan, const char *signature, const int64_t *largest,
                           size_t size_count, unsigned flags, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    KT_TRY(check_table(plan->table, err));
    KT_TRY(kt_signature_parse(&plan->signature, signature, plan->table->space, &plan->arena, err));
    KT_TRY(set_flags(plan, flags, err));
    KT_TRY(set_largest(plan, largest, size_count, err));
    KT_TRY(kt_plan_list_configs(plan, err));
    const char *log_path = kt_getenv("KTUNE_LOG");
    if (log_path) /* made absolute, since the application may change its working directory */
        KT_TRY(KT_GOT(plan->log_path = kt_path_absolute(&plan->arena, log_path), err));
    KT_TRY(kt_context_current(&plan->context, 0, err));
    KT_TRY(bind_to_gpu(plan, err));
    if (plan->is_lazy)
        return KTUNE_OK;
    KT_TRY(kt_context_enter(&scope, &plan->context, err));
    return kt_plan_preload(plan, !(flags & KTUNE_PLAN_CALLER_SCRATCH), err);
}

ktune_status ktune_plan_open(ktune_plan **out, const ktune_table *table, const char *signature,
                             const int64_t *largest, size_t size_count, unsigned flags,
                             ktune_error *err)
{
    if (!out)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_plan_open() needs somewhere to put the plan");
    *out = NULL;
    if (!table)
        return kt_fail(err, KTUNE_ERROR_INVALID, "ktune_plan_open() needs a table, but it is NULL");
    ktune_plan *plan = calloc(1, sizeof *plan);
    KT_TRY(KT_GOT(plan, err));
    plan->table = kt_table_retain(table);
    plan->point = table->point;
    const ktune_status status = set_up(plan, signature, largest, size_count, flags, err);
    if (status == KTUNE_OK) {
        *out = plan;
    } else {
        kt_error_prefix(err, "%s: ", table->space->name);
        ktune_plan_close(plan);
    }
    return status;
}

void kt_plan_borrow_for(ktune_plan *plan, const ktune_table *other)
{
    for (size_t slot = KT_KEY_SLOTS; slot < KT_GPU_SLOTS; slot++)
        plan->point.slots[slot] = other->point.slots[slot];
    plan->table_is_borrowed = true;
}

void ktune_plan_close(ktune_plan *plan)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    if (!plan)
        return;
    if (plan->context.handle && kt_context_enter(&scope, &plan->context, NULL) == KTUNE_OK) {
        kt_workspace_free(&plan->workspace);
        kt_module_cache_unload(&plan->modules);
        kt_descriptors_destroy_textures(&plan->descriptors);
    }
    kt_descriptors_free(&plan->descriptors);
    kt_map_free(&plan->modules);
    kt_arena_free(&plan->arena);
    ktune_table_close(plan->table);
    free(plan);
}
