#include "tuner/range/surrogate.h"

#include <math.h>

#include "tuner/domain/domain.h"

enum {
    MAX_LAUNCHES = 3, /* that have features */
    FEATURES_OF_KEY = 2,
    FEATURES_OF_LAUNCH = 5,
    MAX_ALIGNMENT = 64,
    MAX_EXAMPLES = 1 << 17,
};

#define LEAST_US 1e-3
#define WORST_RATIO 4.0 /* a trial that is slower, or ran out of time or memory, counts as this */

/* Features. Times are mostly products, so they and the features are logarithms. */

static bool varies(const kt_surrogate *s, size_t key)
{
    return s->samples->box.spans[key].least < s->samples->box.spans[key].most;
}

static size_t launches_with_features(const kt_space *space)
{
    return space->launch.count < MAX_LAUNCHES ? space->launch.count : MAX_LAUNCHES;
}

static size_t count_features(const kt_surrogate *s)
{
    return FEATURES_OF_KEY * kt_box_axis_count(&s->samples->box) + s->space->param_count +
           FEATURES_OF_LAUNCH * launches_with_features(s->space);
}

static void move_to(kt_point *point, const kt_surrogate *s, const kt_sizes *sizes)
{
    for (size_t key = 0; key < s->space->key_count; key++)
        if (varies(s, key))
            point->slots[KT_KEY_SLOTS + key] = kt_int(sizes->at[key]);
}

static float *describe_sizes(float *out, const kt_surrogate *s, const kt_sizes *sizes)
{
    for (size_t key = 0; key < s->space->key_count; key++) {
        if (!varies(s, key))
            continue;
        *out++ = log2f((float)kt_size_point(sizes->at[key]));
        *out++ = (float)__builtin_ctzll((uint64_t)sizes->at[key] | MAX_ALIGNMENT);
    }
    return out;
}

static float *describe_config(float *out, const kt_space *space, const kt_choice *config)
{
    for (size_t i = 0; i < space->param_count; i++) {
        const kt_value value = space->params[i].values.items[config[i]];
        *out++ = value.kind == KT_INT && value.integer >= 0
                     ? log2f((float)kt_size_point(value.integer))
                     : (float)config[i];
    }
    return out;
}

/* 0 if a dimension has no value. */
static float volume(const kt_formula *dimensions, const kt_point *point)
{
    float product = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t length = 0;
        kt_formula_int(&length, &dimensions[axis], point->slots, 1, NULL);
        product *= (float)length;
    }
    return product;
}

/* Of the steps that run, in their order, so that alternative steps share their features. */
static void describe_launches(float *out, const kt_space *space, const kt_point *point)
{
    const float *end = out + FEATURES_OF_LAUNCH * launches_with_features(space);
    const float sms = fmaxf(1, (float)point->slots[KT_GPU_SLOTS + KT_GPU_SMS].integer);
    for (size_t i = 0; i < space->launch.count && out < end; i++) {
        const kt_step *step = &space->launch.items[i];
        bool runs = false;
        kt_formula_truth(&runs, &step->when, point->slots, true, NULL);
        const float blocks = runs && kt_step_is_kernel(step) ? volume(step->grid, point) : 0;
        if (blocks < 1)
            continue;
        const float threads = fmaxf(1, volume(step->block, point));
        const float of_busiest_sm = ceilf(blocks / sms);
        *out++ = log2f(blocks);
        *out++ = log2f(threads);
        *out++ = log2f(of_busiest_sm);
        *out++ = log2f(of_busiest_sm * threads);
        *out++ = log2f(of_busiest_sm * sms / blocks);
    }
    while (out < end)
        *out++ = 0;
}

static void describe(float *out, const kt_surrogate *s, const kt_point *point,
                     const kt_sizes *sizes, const kt_choice *config)
{
    out = describe_sizes(out, s, sizes);
    out = describe_config(out, s->space, config);
    describe_launches(out, s->space, point);
}

/* Learning. */

static void add_examples(kt_examples *examples, kt_label *labels, const kt_surrogate *s,
                         const kt_sample *sample, size_t stride)
{
    const kt_trials *trials = sample->trials;
    const double best_us = kt_trials_best_us(trials);
    const uint32_t group = (uint32_t)examples->count;
    kt_point point = *s->problem;
    move_to(&point, s, &sample->sizes);
    for (size_t i = 0; i < trials->count && isfinite(best_us); i += stride) {
        const double counted_us = fmin(trials->times_us[i], WORST_RATIO * best_us);
        if (kt_outcome_is_defect(trials->results[i].outcome))
            continue;
        kt_choices_to_point(&point, s->space, kt_trials_config(trials, i));
        describe(kt_example(*examples, examples->count), s, &point, &sample->sizes,
                 kt_trials_config(trials, i));
        labels[examples->count++] = (kt_label){(float)log2(fmax(counted_us, LEAST_US)), group};
    }
}

ktune_status kt_surrogate_fit(kt_surrogate *surrogate, const kt_control *control, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const kt_samples *samples = surrogate->samples;
    kt_examples examples = {.width = count_features(surrogate)};
    kt_label *labels;
    size_t trial_count = 0;
    for (size_t i = 0; i < samples->count; i++)
        trial_count += samples->items[i]->trials->count;
    const size_t stride = 1 + trial_count / MAX_EXAMPLES;
    const size_t most = trial_count / stride + samples->count;
    KT_TRY(KT_NEW(examples.rows, most * (examples.width + 1), &scratch, err));
    KT_TRY(KT_NEW(labels, most, &scratch, err));
    for (size_t i = 0; i < samples->count; i++)
        add_examples(&examples, labels, surrogate, samples->items[i], stride);
    return kt_boosting_fit(&surrogate->model, examples, labels, control, err);
}

void kt_surrogate_free(kt_surrogate *surrogate)
{
    kt_boosting_free(&surrogate->model);
}

/* Predicting. */

void kt_surrogate_predict(float *out_us, const kt_surrogate *surrogate, const kt_choice *config,
                          const kt_sizes *sizes, size_t count)
{
    float rows[KT_BOOSTING_BATCH * KT_MAX_BOOSTING_FEATURES];
    float predictions[KT_BOOSTING_BATCH];
    size_t places[KT_BOOSTING_BATCH];
    kt_point point = *surrogate->problem;
    kt_choices_to_point(&point, surrogate->space, config);
    for (size_t next = 0; next < count;) {
        kt_examples batch = {rows, .width = count_features(surrogate)};
        for (; next < count && batch.count < KT_BOOSTING_BATCH; next++) {
            out_us[next] = HUGE_VALF;
            move_to(&point, surrogate, &sizes[next]);
            if (kt_point_broken_rule(&point, surrogate->space))
                continue;
            describe(kt_example(batch, batch.count), surrogate, &point, &sizes[next], config);
            places[batch.count++] = next;
        }
        kt_boosting_predict(predictions, &surrogate->model, batch);
        for (size_t i = 0; i < batch.count; i++)
            out_us[places[i]] = exp2f(predictions[i]);
    }
}
