/* A plan's configs: which are legal, and loading one. */
#include "runtime/plan/plan.h"

void kt_plan_set_sizes(ktune_plan *plan, const int64_t *sizes)
{
    const ktune_table *table = plan->table;
    for (size_t i = 0; i < table->open_count; i++)
        plan->point.slots[KT_KEY_SLOTS + table->open_keys[i]] = kt_whole(sizes[i]);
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

ktune_status kt_plan_list_configs(ktune_plan *plan, ktune_error *err)
{
    const kt_space *space = plan->table->space;
    ktune_config *unlisted;
    plan->variant_count = plan->table->config_count;
    KT_TRY(KT_NEW(unlisted, space->default_count, &plan->arena, err));
    KT_TRY(KT_NEW(plan->defaults, space->default_count, &plan->arena, err));
    for (size_t i = 0; i < space->default_count; i++) {
        plan->defaults[i] = find_config(plan->table, space->defaults[i].items);
        if (!plan->defaults[i]) {
            unlisted[i] = (ktune_config){space, space->defaults[i].items, plan->variant_count++};
            plan->defaults[i] = &unlisted[i];
        }
    }
    return KT_NEW(plan->variants, plan->variant_count, &plan->arena, err);
}

const ktune_config *kt_plan_default(ktune_plan *plan)
{
    for (size_t i = 0; i < plan->table->space->default_count; i++)
        if (kt_plan_allows(plan, plan->defaults[i]))
            return plan->defaults[i];
    return NULL;
}

ktune_status kt_plan_load(ktune_plan *plan, const ktune_config *config, ktune_match match,
                          ktune_error *err)
{
    const kt_space *space = config->space;
    kt_variant *variant;
    KT_TRY(KT_NEW(variant, 1, &plan->arena, err));
    variant->config = config;
    variant->match = match == KTUNE_MATCH_EXACT ? KTUNE_MATCH_NEAREST : match;
    kt_point_set_params(&plan->point, space, config->values);
    KT_TRY(kt_recipe_prepare(&variant->recipe, space, &space->launch, &plan->point, &plan->arena,
                             err));
    KT_TRY(kt_signature_check_types(&plan->signature, &variant->recipe, err));
    KT_TRY(kt_images_load(&plan->images, variant->kernels, &variant->recipe, &plan->gpu, err));
    plan->variants[config->index] = variant;
    return KTUNE_OK;
}
