/* A plan's configs: which are legal, and loading one. */
#include "runtime/plan/plan.h"

#include <assert.h>

#include "gpu/cache.h"

void kt_plan_set_sizes(ktune_plan *plan, const int64_t *sizes)
{
    const ktune_table *table = plan->table;
    for (size_t i = 0; i < table->open_count; i++)
        plan->point.slots[KT_KEY_SLOTS + table->open_keys[i]] = kt_int(sizes[i]);
}

bool kt_plan_allows(ktune_plan *plan, const ktune_config *config)
{
    kt_point_set_params(&plan->point, config->space, config->values);
    return !kt_point_broken_rule(&plan->point, config->space);
}

static const ktune_config *find_config(const ktune_table *table, const kt_value *values)
{
    for (size_t i = 0; i < table->config_count; i++) {
        size_t same = 0;
        while (same < table->space->param_count &&
               kt_value_equal(&table->configs[i].values[same], &values[same]))
            same++;
        if (same == table->space->param_count)
            return &table->configs[i];
    }
    return NULL;
}

static ktune_status add_default(ktune_plan *plan, const kt_value *values, ktune_error *err)
{
    const ktune_config *config = find_config(plan->table, values);
    if (!config) {
        ktune_config *unlisted;
        KT_TRY(KT_NEW(unlisted, 1, &plan->arena, err));
        *unlisted = (ktune_config){plan->table->space, values, plan->variant_count++};
        config = unlisted;
    }
    KT_TRY(KT_GROW(plan->defaults, plan->default_count, &plan->arena, err));
    plan->defaults[plan->default_count++] = config;
    return KTUNE_OK;
}

/* For a space with no `default`: use the table's, if it has any, and then the first values. */
static ktune_status add_found_defaults(ktune_plan *plan, ktune_error *err)
{
    const ktune_table *table = plan->table;
    kt_value *first_values;
    for (size_t i = 0; i < table->matcher.default_count; i++)
        KT_TRY(add_default(plan, table->configs[table->matcher.defaults[i].config].values, err));
    KT_TRY(KT_NEW(first_values, table->space->param_count, &plan->arena, err));
    for (size_t i = 0; i < table->space->param_count; i++)
        first_values[i] = table->space->params[i].values.items[0];
    return add_default(plan, first_values, err);
}

ktune_status kt_plan_list_configs(ktune_plan *plan, ktune_error *err)
{
    const kt_space *space = plan->table->space;
    plan->variant_count = plan->table->config_count;
    for (size_t i = 0; i < space->default_count; i++)
        KT_TRY(add_default(plan, space->defaults[i].items, err));
    if (space->default_count == 0)
        KT_TRY(add_found_defaults(plan, err));
    return KT_NEW(plan->variants, plan->variant_count, &plan->arena, err);
}

const ktune_config *kt_plan_default(ktune_plan *plan)
{
    for (size_t i = 0; i < plan->default_count; i++)
        if (kt_plan_allows(plan, plan->defaults[i]))
            return plan->defaults[i];
    return NULL;
}

ktune_status kt_plan_open_db(kt_db **out, const ktune_plan *plan, ktune_error *err)
{
    *out = NULL;
    if (plan->table->db_path &&
        kt_db_open_to_read(out, plan->table->db_path, NULL) == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    return KTUNE_OK;
}

static ktune_status load(ktune_plan *plan, kt_variant *variant, const kt_code *code,
                         ktune_error *err)
{
    CUmodule module;
    KT_TRY(kt_module_cache_get(&plan->modules, &module, code, err));
    KT_TRY(kt_variables_find(variant->symbols, module, code, &variant->recipe, err));
    return kt_kernels_find(variant->kernels, module, code, &variant->recipe, &plan->gpu, err);
}

/* Whether stored code was missing or unusable, so that the next source is worth trying. */
static bool is_miss(ktune_status status)
{
    return status != KTUNE_OK && status != KTUNE_ERROR_NO_MEMORY;
}

/* From `db`, else the cache, else NVRTC. */
static ktune_status load_first_usable(ktune_plan *plan, kt_variant *variant, kt_db *db,
                                      ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    const kt_program *program = &variant->recipe.program;
    const int cc = (int)plan->gpu.traits[KT_GPU_CC];
    kt_code code;
    ktune_status status =
        db ? kt_db_get_code(db, &code, program->key, cc, &arena, err) : KTUNE_ERROR_NOT_FOUND;
    if (status == KTUNE_OK)
        status = load(plan, variant, &code, err);
    if (!is_miss(status))
        return status;
    status = kt_cache_read(&code, program->key, cc, &arena);
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    if (status == KTUNE_OK && !is_miss(status = load(plan, variant, &code, err)))
        return status;
    if (program->sources->compiler == KT_NVCC)
        return kt_fail(
            err, KTUNE_ERROR_NO_COMPILER,
            "its source needs nvcc, which the library does not run, and no code that this "
            "GPU can load is stored. Run `tune --space FILE` with the space's file on an "
            "sm_%d GPU (with --retune if it is tuned there), and use or merge that database",
            cc);
    KT_TRY(kt_cache_compile(&code, program, cc, &arena, err));
    return load(plan, variant, &code, err);
}

ktune_status kt_plan_load(ktune_plan *plan, const ktune_config *config, ktune_match match,
                          kt_db *db, ktune_error *err)
{
    assert(config->index < plan->variant_count && !plan->variants[config->index]);
    const kt_space *space = config->space;
    kt_variant *variant;
    KT_TRY(KT_NEW(variant, 1, &plan->arena, err));
    variant->config = config;
    variant->match = match == KTUNE_MATCH_EXACT ? KTUNE_MATCH_NEAREST : match;
    kt_point_set_params(&plan->point, space, config->values);
    KT_TRY(kt_recipe_prepare(&variant->recipe, space, &space->launch, &plan->point, &plan->arena,
                             err));
    for (size_t i = 0; plan->forbids_pdl && i < variant->recipe.launch_count; i++)
        variant->recipe.launches[i].step.pdl = (kt_formula){0};
    KT_TRY(kt_resizer_make(&variant->resizer, &variant->recipe, &plan->arena, err));
    KT_TRY(kt_signature_bind(&variant->offsets, &plan->signature, &variant->recipe, space,
                             &plan->point, &plan->arena, err));
    KT_TRY(KT_NEW(variant->symbols, space->arg_count, &plan->arena, err));
    if (variant->recipe.program.kernels.count > 0)
        KT_TRY(load_first_usable(plan, variant, db, err));
    plan->variants[config->index] = variant;
    return KTUNE_OK;
}
