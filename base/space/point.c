#include "base/space/point.h"

#include "base/util/hash.h"
#include "base/util/printable.h"

void kt_point_set_gpu(kt_point *point, const kt_gpu *gpu)
{
    const kt_gpu known = kt_gpu_has_traits(gpu) ? *gpu : kt_gpu_typical(KT_DEFAULT_CC);
    for (size_t trait = 0; trait < KT_TRAIT_COUNT; trait++)
        point->slots[KT_GPU_SLOTS + trait] = kt_int(known.traits[trait]);
}

ktune_status kt_point_set_problem(kt_point *point, const kt_space *space,
                                  const kt_settings *problem, ktune_error *err)
{
    for (size_t i = 0, unused; i < problem->count; i++)
        KT_TRY(kt_space_find_key(&unused, space, problem->items[i].name, KT_NOWHERE, err));
    for (size_t i = 0; i < space->key_count; i++) {
        const kt_key *key = &space->keys[i];
        const kt_value *given = kt_settings_find(problem, key->name);
        if (!given && !key->fallback)
            return kt_fail_at(err, KT_NOWHERE, "the problem of '%s' needs a value for '%s'",
                              space->name, key->name);
        point->slots[KT_KEY_SLOTS + i] = given ? *given : *key->fallback;
        KT_TRY(kt_key_accept(key, &point->slots[KT_KEY_SLOTS + i], KT_NOWHERE, err));
    }
    return KTUNE_OK;
}

ktune_status kt_point_set_config(kt_point *point, const kt_space *space, const kt_settings *config,
                                 ktune_error *err)
{
    for (size_t i = 0, param; i < config->count; i++) {
        KT_TRY(kt_space_find_param(&param, space, config->items[i].name, KT_NOWHERE, err));
        point->slots[KT_PARAM_SLOTS + param] = config->items[i].value;
    }
    for (size_t i = 0; i < space->param_count && config->count < space->param_count; i++)
        if (!kt_settings_find(config, space->params[i].name))
            return kt_fail_at(err, KT_NOWHERE, "a config of '%s' needs a value for '%s'",
                              space->name, space->params[i].name);
    return KTUNE_OK;
}

void kt_point_set_params(kt_point *point, const kt_space *space, const kt_value *values)
{
    for (size_t i = 0; i < space->param_count; i++)
        point->slots[KT_PARAM_SLOTS + i] = values[i];
}

bool kt_point_is_tunable(const kt_point *point, const kt_space *space)
{
    bool holds;
    return kt_formula_truth(&holds, &space->tuned_where, point->slots, true, NULL) == KTUNE_OK &&
           holds;
}

void kt_point_reset_inactive_params(kt_point *point, const kt_space *space)
{
    /* Resetting one param may make another's `when` false, so repeat until nothing changes. */
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < space->param_count; i++) {
            const kt_param *param = &space->params[i];
            kt_value *value = &point->slots[KT_PARAM_SLOTS + i];
            bool has_effect = true;
            kt_formula_truth(&has_effect, &param->when, point->slots, true, NULL);
            if (!has_effect && !kt_value_equal(value, &param->values.items[0])) {
                *value = param->values.items[0];
                changed = true;
            }
        }
    }
}

const kt_rule *kt_point_broken_rule(const kt_point *point, const kt_space *space)
{
    for (size_t i = 0; i < space->rule_count; i++) {
        const kt_rule *rule = &space->rules[i];
        bool holds = false;
        if (rule->kind == KT_RULE_REDUNDANCY)
            continue;
        kt_formula_truth(&holds, &rule->condition, point->slots, true, NULL);
        if (!holds)
            return rule;
    }
    return NULL;
}

bool kt_point_set_default(kt_point *point, const kt_space *space)
{
    for (size_t i = 0; i < space->default_count; i++) {
        kt_point trial = *point;
        kt_point_set_params(&trial, space, space->defaults[i].items);
        kt_point_reset_inactive_params(&trial, space);
        if (!kt_point_broken_rule(&trial, space)) {
            *point = trial;
            return true;
        }
    }
    return false;
}

ktune_status kt_point_set_stored(kt_point *point, const kt_space *space, const char *problem,
                                 const char *config, kt_arena *arena, ktune_error *err)
{
    kt_settings settings;
    if (problem) {
        KT_TRY(kt_settings_parse(&settings, problem, arena, err));
        KT_TRY(kt_point_set_problem(point, space, &settings, err));
    }
    if (!config)
        return KTUNE_OK;
    KT_TRY(kt_settings_parse(&settings, config, arena, err));
    return kt_point_set_config(point, space, &settings, err);
}

static char *canonical_problem(const kt_point *point, const kt_space *space, bool strings_only,
                               kt_arena *arena)
{
    kt_setting items[KT_MAX_KEYS];
    kt_settings settings = {.items = items};
    for (size_t i = 0; i < space->key_count; i++)
        if (!strings_only || space->keys[i].match == KT_KEY_STRING)
            items[settings.count++] =
                (kt_setting){space->keys[i].name, point->slots[KT_KEY_SLOTS + i]};
    return kt_settings_canonical(&settings, arena);
}

char *kt_problem_key(const kt_point *point, const kt_space *space, kt_arena *arena)
{
    return canonical_problem(point, space, false, arena);
}

char *kt_problem_strings(const kt_point *point, const kt_space *space, kt_arena *arena)
{
    return canonical_problem(point, space, true, arena);
}

char *kt_config_key(const kt_point *point, const kt_space *space, kt_arena *arena)
{
    kt_setting items[KT_MAX_PARAMS];
    for (size_t i = 0; i < space->param_count; i++)
        items[i] = (kt_setting){space->params[i].name, point->slots[KT_PARAM_SLOTS + i]};
    return kt_settings_canonical(&(kt_settings){items, space->param_count}, arena);
}

uint64_t kt_problem_hash(const kt_point *point, const kt_space *space)
{
    const kt_value *keys = &point->slots[KT_KEY_SLOTS];
    uint64_t hash = kt_hash_string(0, space->name);
    for (size_t i = 0; i < space->key_count; i++)
        hash = keys[i].kind == KT_STRING ? kt_hash_string(hash + 1, keys[i].string)
                                         : kt_hash_number(hash, (uint64_t)keys[i].integer);
    return hash;
}

/* A database may hold strings from before they were checked. */
static char *finish_label(kt_text *line, kt_arena *arena)
{
    return (char *)kt_printable(kt_text_finish(line, arena), arena);
}

char *kt_problem_label(const kt_point *point, const kt_space *space, kt_arena *arena)
{
    kt_text line = {0};
    for (size_t i = 0; i < space->key_count; i++) {
        const kt_value *value = &point->slots[KT_KEY_SLOTS + i];
        if (value->kind == KT_INT)
            kt_text_printf(&line, "%s%s=%s", i > 0 ? " " : "", space->keys[i].name,
                           kt_value_format_size(value, &(kt_value_text){0}));
        else
            kt_settings_add(&line, space->keys[i].name, value);
    }
    return finish_label(&line, arena);
}

char *kt_config_label(const kt_point *point, const kt_space *space, kt_arena *arena)
{
    kt_text line = {0};
    for (size_t i = 0; i < space->param_count; i++)
        kt_settings_add(&line, space->params[i].name, &point->slots[KT_PARAM_SLOTS + i]);
    return finish_label(&line, arena);
}
