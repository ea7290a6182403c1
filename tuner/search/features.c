#include "tuner/search/features.h"

#include <stdlib.h>

/* The weights of the distance, until they are fitted. */
#define UNORDERED_WEIGHT 0.2F
#define POSITION_WEIGHT 0.6F
#define IDENTITY_WEIGHT 0.08F
#define POWER_OF_TWO_WEIGHT 0.15F

static void add_feature(kt_features *features, size_t param, const float *by_choice, float weight)
{
    const size_t index = features->defaults.features++;
    features->items[index].param = param;
    features->items[index].by_choice = by_choice;
    features->defaults.weights[index] = weight;
}

static int compare_numbers(const void *a, const void *b)
{
    const double difference =
        kt_as_float(*(const kt_value *const *)a) - kt_as_float(*(const kt_value *const *)b);
    return (difference > 0) - (difference < 0);
}

static ktune_status add_param(kt_features *features, size_t param, const kt_values *values,
                              kt_arena *arena, ktune_error *err)
{
    const size_t count = values->count;
    float *identity; /* differences are capped at 1, so it only says whether choices are equal */
    float *position; /* the rank from 0 to 1, which keeps the scale that the space's author chose */
    float *is_power; /* of two: hardware treats those differently, for better or worse */
    const kt_value **sorted;
    KT_TRY(KT_NEW(identity, count, arena, err));
    KT_TRY(KT_NEW(position, count, arena, err));
    KT_TRY(KT_NEW(is_power, count, arena, err));
    KT_TRY(KT_NEW(sorted, count, arena, err));

    bool is_ordered = count > 2;
    size_t powers = 0;
    for (size_t i = 0; i < count; i++) {
        const kt_value *value = &values->items[i];
        sorted[i] = value;
        identity[i] = (float)i;
        is_power[i] = (float)(value->kind == KT_INT && value->integer >= 0 &&
                              (value->integer & (value->integer - 1)) == 0);
        powers += is_power[i] > 0;
        is_ordered &= value->kind != KT_STRING;
    }
    if (!is_ordered) {
        add_feature(features, param, identity, UNORDERED_WEIGHT);
        return KTUNE_OK;
    }
    qsort((void *)sorted, count, sizeof(const kt_value *), compare_numbers);
    for (size_t i = 0; i < count; i++)
        position[sorted[i] - values->items] = (float)i / (float)(count - 1);
    add_feature(features, param, position, POSITION_WEIGHT);
    add_feature(features, param, identity, IDENTITY_WEIGHT);
    if (powers >= 2 && powers < count)
        add_feature(features, param, is_power, POWER_OF_TWO_WEIGHT);
    return KTUNE_OK;
}

ktune_status kt_features_init(kt_features *features, const kt_space *space, kt_arena *arena,
                              ktune_error *err)
{
    features->defaults = (kt_covariance){.scale = 1, .noise = 0.01F};
    for (size_t i = 0; i < space->param_count; i++)
        if (space->params[i].values.count > 1)
            KT_TRY(add_param(features, i, &space->params[i].values, arena, err));
    return KTUNE_OK;
}

void kt_features_of(float *out, const kt_features *features, const kt_choice *config)
{
    for (size_t i = 0; i < features->defaults.features; i++)
        out[i] = features->items[i].by_choice[config[features->items[i].param]];
}
