/* Loading the code, and allocating the memory, that a plan will need at sizes up to its largest. */
#include "runtime/plan/plan.h"

#include <string.h>

#include "runtime/table/interval.h"

typedef struct preloader {
    ktune_plan *plan;
    kt_db *db;
    kt_workspace_size needs;
    bool has_variant;
    bool needs_fallback; /* some config was not tuned on this GPU, so it may not run here */
    ktune_error failure; /* the last one */
} preloader;

/* How lookups use one of the table's configs: as what kind of match, and at which sizes. */
typedef struct config_use {
    ktune_match match;
    const kt_span *allowed; /* for each `?`; NULL stands for all sizes */
} config_use;

static config_use find_use(const ktune_table *table, size_t config)
{
    for (size_t i = 0; i < table->winner_count; i++) {
        const kt_table_winner *winner = &table->winners[i];
        if (winner->row.config == config)
            return (config_use){winner->gpu_rank == 0 ? KTUNE_MATCH_NEAREST
                                                      : KTUNE_MATCH_SIMILAR_GPU,
                                winner->row.guard->allowed};
    }
    for (size_t i = 0; i < table->matcher.default_count; i++)
        if (table->matcher.defaults[i].config == config)
            return (config_use){KTUNE_MATCH_DEFAULT, table->matcher.defaults[i].guard->allowed};
    return (config_use){KTUNE_MATCH_DEFAULT, NULL};
}

/* The range of each key at which a config may be launched. The point is left at the upper ends. */
static void find_ranges(kt_span *ranges, ktune_plan *plan, const kt_span *allowed)
{
    const ktune_table *table = plan->table;
    kt_value *keys = &plan->point.slots[KT_KEY_SLOTS];
    for (size_t key = 0; key < table->space->key_count; key++)
        ranges[key] = (kt_span){keys[key].integer, keys[key].integer, 1};
    for (size_t i = 0; i < table->open_count; i++) {
        kt_span range = allowed ? allowed[i] : (kt_span){0, INT64_MAX, 1};
        range.most = range.most < plan->largest[i] ? range.most : plan->largest[i];
        range.most -= range.most % range.step;
        ranges[table->open_keys[i]] = range;
        keys[table->open_keys[i]] = kt_int(range.most);
    }
}

/* An upper bound. If none can be proved, this is the value at the largest sizes. */
static size_t max_of(const kt_formula *formula, const kt_span *ranges, const kt_point *upper_ends)
{
    int64_t most = 0;
    if (formula->tree && !kt_upper_bound(&most, formula->tree, ranges) &&
        kt_formula_int(&most, formula, upper_ends->slots, 0, NULL) != KTUNE_OK)
        return 0;
    return most < 0 ? 0 : most > INT64_MAX / 8 ? INT64_MAX / 8 : (size_t)most;
}

/* Grow the workspace size to fit the recipe, with each of its buffers at its largest. */
static void add_workspace_size(preloader *p, kt_recipe recipe, const kt_span *allowed)
{
    kt_span ranges[KT_MAX_KEYS];
    kt_operand operands[KT_MAX_ARGS];
    find_ranges(ranges, p->plan, allowed);
    recipe.operands = memcpy(operands, recipe.operands, recipe.operand_count * sizeof *operands);
    for (size_t i = 0; i < recipe.used_arg_count; i++) {
        kt_operand *operand = &operands[recipe.used_args[i]];
        const size_t natural = kt_type_alignment(operand->type);
        const size_t count = max_of(&operand->amount, ranges, &p->plan->point);
        const size_t most = (size_t)kt_most_elements(operand->type);
        const size_t align = max_of(&operand->align, ranges, &p->plan->point);
        operand->is_present =
            !operand->when.tree || kt_decide_rule(operand->when.tree, ranges) != KT_NEVER;
        operand->bytes = (count < most ? count : most) * kt_type_size(operand->type);
        operand->alignment = align > natural ? align : natural;
    }
    const kt_workspace_size needs = kt_workspace_lay_out(p->plan->values, &recipe, 0, 0);
    p->needs.scratch = needs.scratch > p->needs.scratch ? needs.scratch : p->needs.scratch;
    p->needs.state = needs.state > p->needs.state ? needs.state : p->needs.state;
}

/* A config that was not tuned on this GPU may fail to compile. It is then left out. */
static ktune_status include(preloader *p, const ktune_config *config)
{
    ktune_plan *plan = p->plan;
    const config_use from = find_use(plan->table, config->index);
    const bool is_tuned_here = from.match == KTUNE_MATCH_NEAREST && kt_plan_has_own_table(plan);
    p->needs_fallback |= !is_tuned_here;
    const ktune_status status = plan->variants[config->index]
                                    ? KTUNE_OK
                                    : kt_plan_load(plan, config, from.match, p->db, &p->failure);
    if (!is_tuned_here && (status == KTUNE_ERROR_NO_COMPILER || status == KTUNE_ERROR_COMPILE))
        return KTUNE_OK;
    KT_TRY(status);
    p->has_variant = true;
    add_workspace_size(p, plan->variants[config->index]->recipe, from.allowed);
    return KTUNE_OK;
}

static ktune_status preload(preloader *p, bool owns_scratch)
{
    ktune_plan *plan = p->plan;
    bool *is_needed;
    KT_TRY(KT_NEW(is_needed, plan->variant_count, &plan->arena, &p->failure));
    kt_table_mark_needed(plan->table, plan->largest, is_needed);
    for (size_t i = 0; i < plan->table->config_count; i++)
        if (is_needed[i])
            KT_TRY(include(p, &plan->table->configs[i]));

    kt_plan_set_sizes(plan, plan->largest);
    const ktune_config *fallback = p->needs_fallback ? kt_plan_default(plan) : NULL;
    if (fallback && !is_needed[fallback->index])
        KT_TRY(include(p, fallback));

    if (!p->has_variant && p->failure.status != KTUNE_OK)
        return p->failure.status;
    if (!p->has_variant)
        return kt_fail(&p->failure, KTUNE_ERROR_NO_CONFIG,
                       "the table has no config for any sizes up to the largest");
    plan->scratch_bytes = p->needs.scratch;
    const kt_workspace_size own = {.scratch = owns_scratch ? p->needs.scratch : 0,
                                   .state = p->needs.state};
    return kt_workspace_reserve(&plan->workspace, own, &p->failure);
}

ktune_status kt_plan_preload(ktune_plan *plan, bool owns_scratch, ktune_error *err)
{
    preloader p = {.plan = plan};
    KT_TRY(kt_plan_open_db(&p.db, plan, err));
    const ktune_status status = preload(&p, owns_scratch);
    kt_db_close(p.db);
    if (status != KTUNE_OK && err)
        *err = p.failure;
    return status;
}

ktune_status kt_plan_preload_lazy(ktune_plan *plan, const int64_t *largest, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    int64_t limits[KT_MAX_KEYS];
    KT_TRY(kt_context_enter(&scope, &plan->context, err));
    memcpy(limits, plan->largest, sizeof limits);
    memcpy(plan->largest, largest, plan->table->open_count * sizeof *largest);
    plan->is_ready = false;
    const ktune_status status = kt_plan_preload(plan, true, err);
    memcpy(plan->largest, limits, sizeof limits);
    plan->scratch_bytes = 0;
    return status;
}
