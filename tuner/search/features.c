#include "tuner/search/features.h"

#include <stdlib.h>

/* The weights of the distance, until they are fitted. */
#define UNORDERED_WEIGHT 0.2F
#define POSITION_WEIGHT 0.6F
#define IDENTITY_WEIGHT 0.08F
#define POWER_OF_TWO_WEIGHT 0.15F

typedef struct encoder {
    kt_features *features;
    const kt_values *values;
    size_t param;
    kt_arena *arena;
    ktune_error *err;
} encoder;

static ktune_status add_feature(const encoder *b, float **by_choice, float weight)
{
    kt_features *features = b->features;
    const size_t index = features->defaults.features++;
    KT_TRY(KT_NEW(*by_choice, b->values->count, b->arena, b->err));
    features->items[index].param = b->param;
    features->items[index].by_choice = *by_choice;
    features->defaults.weights[index] = weight;
    return KTUNE_OK;
}

/* Differences are capped at 1, so this feature only says whether two choices are equal. */
static ktune_status add_identity(const encoder *b, float weight)
{
    float *by_choice;
    KT_TRY(add_feature(b, &by_choice, weight));
    for (size_t i = 0; i < b->values->count; i++)
        by_choice[i] = (float)i;
    return KTUNE_OK;
}

static int compare_numbers(const void *a, const void *b)
{
    const double difference =
        kt_as_float(*(const kt_value *const *)a) - kt_as_float(*(const kt_value *const *)b);
    return (difference > 0) - (difference < 0);
}

/* The value's rank, from 0 to 1. Ranks keep the scale that the space's author chose. */
static ktune_status add_position(const encoder *b)
{
    const size_t count = b->values->count;
    const kt_value **sorted;
    float *by_choice;
    KT_TRY(add_feature(b, &by_choice, POSITION_WEIGHT));
    KT_TRY(KT_NEW(sorted, count, b->arena, b->err));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &b->values->items[i];
    qsort((void *)sorted, count, sizeof(const kt_value *), compare_numbers);
    for (size_t i = 0; i < count; i++)
        by_choice[sorted[i] - b->values->items] = (float)i / (float)(count - 1);
    return KTUNE_OK;
}

static bool is_power_of_two(const kt_value *value)
{
    return value->kind == KT_INT && value->integer >= 0 &&
           (value->integer & (value->integer - 1)) == 0;
}

/* Hardware treats powers of two differently from their neighbours, for better or worse. */
static ktune_status add_power_of_two(const encoder *b)
{
    size_t powers = 0;
    float *by_choice;
    for (size_t i = 0; i < b->values->count; i++)
        powers += is_power_of_two(&b->values->items[i]);
    if (powers < 2 || powers == b->values->count)
        return KTUNE_OK;
    KT_TRY(add_feature(b, &by_choice, POWER_OF_TWO_WEIGHT));
    for (size_t i = 0; i < b->values->count; i++)
        by_choice[i] = is_power_of_two(&b->values->items[i]);
    return KTUNE_OK;
}

static ktune_status add_param(const encoder *b)
{
    bool is_ordered = b->values->count > 2;
    for (size_t i = 0; i < b->values->count; i++)
        is_ordered &= b->values->items[i].kind != KT_STRING;
    if (!is_ordered)
        return add_identity(b, UNORDERED_WEIGHT);
    KT_TRY(add_position(b));
    KT_TRY(add_identity(b, IDENTITY_WEIGHT));
    return add_power_of_two(b);
}

ktune_status kt_features_init(kt_features *features, const kt_space *space, kt_arena *arena,
                              ktune_error *err)
{
    features->defaults = (kt_covariance){.scale = 1, .noise = 0.01F};
    for (size_t i = 0; i < space->param_count; i++)
        if (space->params[i].values.count > 1)
            KT_TRY(add_param(&(encoder){features, &space->params[i].values, i, arena, err}));
    return KTUNE_OK;
}

void kt_features_of(float *out, const kt_features *features, const kt_choice *config)
{
    for (size_t i = 0; i < features->defaults.features; i++)
        out[i] = features->items[i].by_choice[config[features->items[i].param]];
}
