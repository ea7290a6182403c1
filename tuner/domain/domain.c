#include "tuner/domain/domain.h"

#include <assert.h>
#include <stdlib.h>

#include "tuner/domain/populate.h"

enum { DRAWS_PER_SHARD = 32, MIN_PROGRAMS_PER_SHARD = 32 };

#define UNLISTED SIZE_MAX /* in place of the number of listed configs: any config may be legal */

struct kt_domain {
    kt_arena arena;
    const kt_space *space;
    kt_predicates predicates;
    kt_param_group *groups;
    size_t group_count;
    struct {
        const kt_param_group *group;
        size_t level;
    } owners[KT_MAX_PARAMS];
    kt_domain_size size; /* of all shards together */
    kt_shard shard;
    kt_param_set shard_params; /* configs that agree in these belong to the same shard */
    kt_domain_size shard_size;
    const char *warning;
};

/* The params that predicates connect to `param`, directly or indirectly. */
static kt_param_set connected_params(const kt_predicates *predicates, size_t param)
{
    kt_param_set connected = kt_param_bit(param);
    for (kt_param_set before = 0; connected != before;) {
        before = connected;
        for (size_t i = 0; i < predicates->count; i++)
            connected |= predicates->items[i].params & connected ? predicates->items[i].params : 0;
    }
    return connected;
}

/* Listed configs make one group of all params. */
static ktune_status add_groups(kt_domain *domain, const kt_point *point, const kt_choice *configs,
                               size_t count, ktune_error *err)
{
    const size_t width = domain->space->param_count;
    KT_TRY(KT_NEW(domain->groups, width, &domain->arena, err));
    for (size_t i = 0; i < width; i++) {
        if (domain->owners[i].group)
            continue;
        kt_param_group *group = &domain->groups[domain->group_count++];
        const kt_param_set params =
            count == UNLISTED ? connected_params(&domain->predicates, i) : kt_first_params(width);
        KT_TRY(kt_param_group_init(group, domain->space, params, &domain->predicates,
                                   &domain->arena, err));
        for (size_t level = 0; level < group->width; level++) {
            domain->owners[group->params[level]].group = group;
            domain->owners[group->params[level]].level = level;
        }
        KT_TRY(count == UNLISTED ? kt_param_group_populate(group, point, &domain->arena, err)
                                 : kt_param_group_list(group, configs, count, err));
    }
    return KTUNE_OK;
}

static ktune_status report_fault(const kt_domain *domain, const kt_predicate *predicate,
                                 const kt_choice *config, const kt_point *problem, ktune_error *err)
{
    const kt_space *space = domain->space;
    kt_point point = *problem;
    const char *separator = " when ";
    kt_choices_to_point(&point, space, config);
    kt_formula_value(&(kt_value){0}, &space->rules[predicate->rule].condition, point.slots, err);
    for (kt_param_set rest = predicate->params; rest; rest &= rest - 1, separator = " ") {
        const size_t param = kt_lowest_param(rest);
        kt_error_append(err, "%s%s=%s", separator, space->params[param].name,
                        kt_value_format(&point.slots[KT_PARAM_SLOTS + param], &(kt_value_text){0}));
    }
    return KTUNE_ERROR_INVALID;
}

/* A warning if some legal combination of the group was found, and else an error. */
static ktune_status report_giving_up(kt_domain *domain, const kt_param_group *group,
                                     const kt_point *point, ktune_error *err)
{
    const kt_space *space = domain->space;
    const char *problem = kt_problem_label(point, space, &domain->arena);
    kt_text text = {0};
    KT_TRY(KT_GOT(problem, err));
    kt_text_printf(&text, "the constraint solver gave up%s%s", *problem ? " for " : "", problem);
    kt_text_puts(&text, group->has_first ? ", so the search may miss legal configs. To help it,"
                                         : " before it found a legal config, though there may be "
                                           "some. Give a legal 'default', or");
    kt_text_printf(
        &text, " list fewer values of the params that the constraints connect (%.3g combinations):",
        group->combinations);
    for (size_t level = 0; level < group->width; level++)
        kt_text_printf(&text, "%s %s", level > 0 ? "," : "",
                       space->params[group->params[level]].name);
    KT_TRY(KT_GOT(domain->warning = kt_text_finish(&text, &domain->arena), err));
    return group->has_first ? KTUNE_OK : kt_fail_at(err, KT_NOWHERE, "%s", domain->warning);
}

/* Multiply the groups' sizes. Faults and giving up count only if the domain is not proved empty. */
static ktune_status compute_size(kt_domain *domain, const kt_point *point, ktune_error *err)
{
    kt_choice config[KT_MAX_PARAMS] = {0};
    const kt_predicate *fault = NULL;
    for (size_t i = 0; i < domain->predicates.count; i++) {
        const kt_predicate *predicate = &domain->predicates.items[i];
        if (predicate->params == 0 && predicate->has_failed)
            return KTUNE_OK;
        fault = predicate->params == 0 && !fault ? predicate : fault;
    }
    const kt_param_group *unknown = NULL;
    kt_domain_size size = {.configs = 1, .is_exact = true};
    for (const kt_param_group *g = domain->groups; g < domain->groups + domain->group_count; g++) {
        if (g->is_exact && g->size == 0 && !g->fault)
            return KTUNE_OK;
        if (g->size == 0 && (!unknown || !g->has_first))
            unknown = g;
        size.configs *= g->size > 0 ? g->size : g->combinations;
        size.is_exact &= g->is_exact;
        fault = fault ? fault : g->fault;
        for (size_t level = 0; level < g->width; level++)
            config[g->params[level]] = (g->fault ? g->faulty : g->first)[g->params[level]];
    }
    size.is_unknown = unknown != NULL;
    domain->size = size;
    if (fault)
        return report_fault(domain, fault, config, point, err);
    return unknown ? report_giving_up(domain, unknown, point, err) : KTUNE_OK;
}

ktune_status kt_domain_open_listed(kt_domain **out, const kt_space *space, const kt_point *point,
                                   const kt_choice *configs, size_t count, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_domain) domain = calloc(1, sizeof *domain);
    *out = NULL;
    KT_TRY(KT_GOT(domain, err));
    domain->space = space;
    domain->size.is_exact = true;
    KT_TRY(kt_predicates_bind(&domain->predicates, space, point, &domain->arena, err));
    KT_TRY(add_groups(domain, point, configs, count, err));
    if (count > 0)
        KT_TRY(compute_size(domain, point, err));
    *out = domain;
    domain = NULL;
    return KTUNE_OK;
}

ktune_status kt_domain_open(kt_domain **out, const kt_space *space, const kt_point *point,
                            ktune_error *err)
{
    return kt_domain_open_listed(out, space, point, NULL, UNLISTED, err);
}

void kt_domain_close(kt_domain *domain)
{
    if (!domain)
        return;
    for (size_t i = 0; i < domain->group_count; i++)
        kt_text_free(&domain->groups[i].rows);
    kt_arena_free(&domain->arena);
    free(domain);
}

/* The params that reach the compiler. */
static kt_param_set compiled_params(const kt_space *space)
{
    bool used[KT_SLOT_COUNT] = {0};
    for (size_t i = 0; i < space->option_count; i++)
        kt_template_mark_slots(&space->options[i], used);
    for (size_t i = 0; i < space->macro_count; i++)
        kt_expr_mark_slots(space->macros[i].value.tree, used);
    for (size_t i = 0; i < space->launch.count; i++)
        kt_template_mark_slots(&space->launch.items[i].kernel, used);
    return kt_params_of_slots(used);
}

/* By a hash, since round-robin would correlate with the lengths of the params' lists. */
static bool is_in_shard(const kt_domain *domain, const kt_choice *config)
{
    kt_choice choices[KT_MAX_PARAMS];
    size_t count = 0;
    if (domain->shard.count <= 1)
        return true;
    for (kt_param_set rest = domain->shard_params; rest; rest &= rest - 1)
        choices[count++] = config[kt_lowest_param(rest)];
    return kt_choices_hash(choices, count) % domain->shard.count == domain->shard.index;
}

void kt_domain_set_shard(kt_domain *domain, kt_shard shard)
{
    assert(shard.count == 0 || shard.index < shard.count);
    kt_choice config[KT_MAX_PARAMS];
    domain->shard = shard;
    domain->shard_params = kt_first_params(domain->space->param_count);
    if (shard.count == 0)
        return;
    domain->shard_size = (kt_domain_size){domain->size.configs / (double)shard.count, false,
                                          domain->size.is_unknown};
    /* In a larger domain, a walk might never get past the configs of another shard's program. */
    if (!domain->size.is_exact || domain->size.configs > KT_MAX_LISTED)
        return;
    /* Configs with the same code stay together, if there are enough programs to divide evenly. */
    const kt_param_set compiled = compiled_params(domain->space);
    if (kt_count_combinations(compiled, domain->space) >=
        (double)(MIN_PROGRAMS_PER_SHARD * shard.count))
        domain->shard_params = compiled;
    domain->shard_size = (kt_domain_size){.is_exact = true};
    for (bool more = kt_domain_first(domain, config); more; more = kt_domain_next(domain, config))
        domain->shard_size.configs++;
}

kt_domain_size kt_domain_count(const kt_domain *domain)
{
    return domain->shard.count > 0 ? domain->shard_size : domain->size;
}

const char *kt_domain_warning(const kt_domain *domain)
{
    return domain->warning;
}

bool kt_domain_contains(const kt_domain *domain, const kt_choice *config)
{
    if (!kt_choices_in_range(config, domain->space))
        return false;
    for (size_t i = 0; i < domain->group_count; i++)
        if (!kt_param_group_contains(&domain->groups[i], config))
            return false;
    return domain->size.configs > 0 && is_in_shard(domain, config);
}

bool kt_domain_first(const kt_domain *domain, kt_choice *out)
{
    for (size_t i = 0; i < domain->space->param_count; i++)
        out[i] = domain->owners[i].group->first[i];
    return domain->size.configs > 0 && (is_in_shard(domain, out) || kt_domain_next(domain, out));
}

/* After `param` has moved on, start the other groups' later params again. */
static void restart_after(const kt_domain *domain, kt_choice *config, size_t param)
{
    for (size_t i = param + 1; i < domain->space->param_count; i++) {
        const kt_param_group *group = domain->owners[i].group;
        const size_t level = domain->owners[i].level;
        if (level == 0)
            for (size_t j = 0; j < group->width; j++)
                config[group->params[j]] = group->first[group->params[j]];
        else if (group->params[level - 1] < param && group != domain->owners[param].group)
            kt_param_group_seek(group, config, level, 0);
    }
}

static bool step(const kt_domain *domain, kt_choice *config)
{
    for (size_t i = domain->space->param_count; i-- > 0;) {
        if (kt_param_group_seek(domain->owners[i].group, config, domain->owners[i].level,
                                config[i] + 1U)) {
            restart_after(domain, config, i);
            return true;
        }
    }
    return false;
}

bool kt_domain_next(const kt_domain *domain, kt_choice *config)
{
    while (step(domain, config))
        if (is_in_shard(domain, config))
            return true;
    return false;
}

bool kt_domain_draw(const kt_domain *domain, kt_choice *out, kt_random *random)
{
    if (kt_domain_count(domain).configs == 0)
        return false;
    for (size_t draws = 0; draws <= DRAWS_PER_SHARD * domain->shard.count; draws++) {
        for (size_t i = 0; i < domain->group_count; i++)
            kt_param_group_draw(&domain->groups[i], out, random);
        if (is_in_shard(domain, out))
            return true;
    }
    return kt_domain_first(domain, out);
}

bool kt_domain_rule_excludes(const kt_domain *domain, size_t rule)
{
    for (size_t i = 0; i < domain->predicates.count; i++)
        if (domain->predicates.items[i].rule == rule && domain->predicates.items[i].has_failed)
            return true;
    return false;
}

bool kt_choices_in_range(const kt_choice *config, const kt_space *space)
{
    for (size_t i = 0; i < space->param_count; i++)
        if (config[i] >= space->params[i].values.count)
            return false;
    return true;
}

void kt_choices_to_point(kt_point *point, const kt_space *space, const kt_choice *config)
{
    for (size_t i = 0; i < space->param_count; i++)
        point->slots[KT_PARAM_SLOTS + i] = space->params[i].values.items[config[i]];
}

bool kt_choices_from_point(kt_choice *out, const kt_space *space, const kt_point *point)
{
    for (size_t i = 0; i < space->param_count; i++) {
        const kt_values *values = &space->params[i].values;
        const size_t index = kt_values_find(values, &point->slots[KT_PARAM_SLOTS + i]);
        if (index == values->count)
            return false;
        out[i] = (kt_choice)index;
    }
    return true;
}
