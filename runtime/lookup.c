/* What an application calls at each launch. Nothing here writes to shared memory. */
#include "runtime/table.h"

#include <math.h>

_Static_assert((int)KT_MATCH_NONE == KTUNE_MATCH_NONE && (int)KT_MATCH_EXACT == KTUNE_MATCH_EXACT &&
                   (int)KT_MATCH_NEAREST == KTUNE_MATCH_NEAREST &&
                   (int)KT_MATCH_SIMILAR_GPU == KTUNE_MATCH_SIMILAR_GPU &&
                   (int)KT_MATCH_DEFAULT == KTUNE_MATCH_DEFAULT,
               "the two kinds of match are one");

static inline kt_answer find_answer(const ktune_table *table, const int64_t *sizes, size_t count)
{
    if (table && count == table->matcher.axis_count && (sizes || count == 0))
        return kt_match_sizes(&table->matcher, sizes);
    return (kt_answer){NULL, KT_MATCH_NONE};
}

const ktune_config *ktune_lookup(const ktune_table *table, const int64_t *sizes, size_t count,
                                 ktune_match *match)
{
    const kt_answer answer = find_answer(table, sizes, count);
    if (match)
        *match = (ktune_match)answer.match;
    return answer.row ? &table->configs[answer.row->config] : NULL;
}

double ktune_distance(const ktune_table *table, const int64_t *sizes, size_t count)
{
    const kt_answer answer = find_answer(table, sizes, count);
    if (answer.match != KT_MATCH_EXACT && answer.match != KT_MATCH_NEAREST)
        return HUGE_VAL;
    const kt_table_winner *winner = &table->winners[answer.row->rank];
    if (kt_is_fallback(winner) || winner->objective != table->objective)
        return HUGE_VAL;
    int64_t asked[KT_MAX_KEYS];
    for (size_t key = 0; key < table->space->key_count; key++)
        asked[key] = table->point.slots[KT_KEY_SLOTS + key].integer;
    for (size_t i = 0; i < count; i++)
        asked[table->open_keys[i]] = sizes[i];
    kt_ratio ratio = {1, 1};
    for (size_t key = 0; key < table->space->key_count; key++)
        if (table->space->keys[key].match != KT_KEY_STRING)
            ratio = kt_ratio_times(ratio, kt_size_point(winner->least[key]),
                                   kt_size_point(winner->sizes[key]), kt_size_point(asked[key]));
    return ratio.larger / ratio.smaller;
}

const char *ktune_match_name(ktune_match match)
{
    static const char *const names[] = {
        [KTUNE_MATCH_NONE] = "none",       [KTUNE_MATCH_EXACT] = "exact",
        [KTUNE_MATCH_NEAREST] = "nearest", [KTUNE_MATCH_SIMILAR_GPU] = "similar-gpu",
        [KTUNE_MATCH_DEFAULT] = "default",
    };
    return names[(size_t)match < KT_COUNT(names) ? match : KTUNE_MATCH_NONE];
}

static const kt_value *find_param(const ktune_config *config, const char *name)
{
    if (!config || !name)
        return NULL;
    const kt_space *space = config->space;
    for (size_t i = 0; i < space->param_count; i++)
        if (space->params[i].name[0] == name[0] && kt_streq(space->params[i].name, name))
            return &config->values[i];
    return NULL;
}

const char *ktune_config_name(const ktune_config *config, size_t index)
{
    return config && index < config->space->param_count ? config->space->params[index].name : NULL;
}

ktune_kind ktune_config_kind(const ktune_config *config, const char *name)
{
    static const ktune_kind kinds[] = {[KT_INT] = KTUNE_KIND_INT,
                                       [KT_BOOL] = KTUNE_KIND_BOOL,
                                       [KT_FLOAT] = KTUNE_KIND_REAL,
                                       [KT_STRING] = KTUNE_KIND_WORD};
    const kt_value *value = find_param(config, name);
    return value ? kinds[value->kind] : KTUNE_KIND_NONE;
}

bool ktune_config_has(const ktune_config *config, const char *name)
{
    return find_param(config, name) != NULL;
}

int64_t ktune_config_int(const ktune_config *config, const char *name, int64_t fallback)
{
    const kt_value *value = find_param(config, name);
    int64_t integer;
    return value && kt_value_to_int(&integer, value) ? integer : fallback;
}

double ktune_config_real(const ktune_config *config, const char *name, double fallback)
{
    const kt_value *value = find_param(config, name);
    return value && value->kind != KT_STRING ? kt_as_float(value) : fallback;
}

const char *ktune_config_word(const ktune_config *config, const char *name, const char *fallback)
{
    const kt_value *value = find_param(config, name);
    return value && value->kind == KT_STRING ? value->string : fallback;
}
