#include "tuner/report/effects.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "tuner/stored/snapshot.h"

enum {
    LEAST_SUPPORT = 3,   /* trials of a level, for the model to estimate it */
    TRIALS_PER_TERM = 2, /* for there to be a model at all */
    MAX_SWEEPS = 300,
};

#define LEAST_RIDGE 0.01 /* shares an effect out among params that always changed together */
#define CONVERGED 1e-4   /* in log time */

static size_t level_at(const kt_effect *effect, const kt_observations *sample, size_t trial)
{
    return effect->level_of[kt_trials_config(sample->trials, trial)[effect->param]];
}

static void keep_least(double *least, double ratio)
{
    if (*least <= 0 || ratio < *least)
        *least = ratio;
}

static double ratio_at(const kt_observations *sample, size_t trial)
{
    return sample->trials->times_us[trial] / sample->trials->times_us[sample->leader];
}

/* Levels. */

/* Numbers go by size, and strings keep the file's order. */
static int compare_choices(const void *left, const void *right, void *context)
{
    const kt_value *values = context;
    const kt_choice a = *(const kt_choice *)left;
    const kt_choice b = *(const kt_choice *)right;
    const bool are_strings = values[a].kind == KT_STRING && values[b].kind == KT_STRING;
    return are_strings ? a - b : kt_values_compare(&values[a], &values[b], 1);
}

static const char *label_run(const kt_value *first, const kt_value *last, kt_arena *arena)
{
    return kt_arena_printf(arena, "%s%s%s", kt_value_format(first, &(kt_value_text){0}),
                           first == last ? "" : "..",
                           first == last ? "" : kt_value_format(last, &(kt_value_text){0}));
}

static ktune_status make_levels(kt_effect *effect, const kt_observations *sample, kt_arena *arena,
                                ktune_error *err)
{
    const kt_values *values = &sample->space->params[effect->param].values;
    kt_choice *tried;
    bool *is_tried;
    size_t count = 0;
    KT_TRY(KT_NEW(tried, values->count, arena, err));
    KT_TRY(KT_NEW(is_tried, values->count, arena, err));
    KT_TRY(KT_NEW(effect->level_of, values->count, arena, err));
    for (size_t i = 0; i < sample->trials->count; i++) {
        const kt_choice choice = kt_trials_config(sample->trials, i)[effect->param];
        if (!is_tried[choice])
            tried[count++] = choice;
        is_tried[choice] = true;
    }
    qsort_r(tried, count, sizeof *tried, compare_choices, values->items);

    effect->level_count = count < KT_MAX_LEVELS ? count : KT_MAX_LEVELS;
    for (size_t level = 0; level < effect->level_count; level++) {
        const size_t first = level * count / effect->level_count;
        const size_t end = (level + 1) * count / effect->level_count;
        for (size_t i = first; i < end; i++)
            effect->level_of[tried[i]] = (uint8_t)level;
        effect->levels[level].label =
            label_run(&values->items[tried[first]], &values->items[tried[end - 1]], arena);
        KT_TRY(KT_GOT(effect->levels[level].label, err));
    }
    effect->leading = level_at(effect, sample, sample->leader);
    return KTUNE_OK;
}

/* Single trials. */

static bool differs_only_in(const kt_observations *sample, size_t trial, size_t param)
{
    const kt_choice *config = kt_trials_config(sample->trials, trial);
    const kt_choice *leader = kt_trials_config(sample->trials, sample->leader);
    for (size_t i = 0; i < sample->trials->width; i++)
        if (i != param && config[i] != leader[i])
            return false;
    return true;
}

static void tally(kt_effect *effect, const kt_observations *sample)
{
    for (size_t i = 0; i < sample->trials->count; i++) {
        kt_level *level = &effect->levels[level_at(effect, sample, i)];
        if (!isfinite(sample->trials->times_us[i])) {
            level->failed++;
            continue;
        }
        level->passed++;
        keep_least(&level->best, ratio_at(sample, i));
        if (differs_only_in(sample, i, effect->param))
            keep_least(&level->alone, ratio_at(sample, i));
    }
}

static void tally_pairs(kt_effects *effects, const kt_observations *sample)
{
    const kt_effect *items = effects->items;
    for (size_t i = 0; i < sample->trials->count; i++) {
        double *cell = &effects->pairs[level_at(items, sample, i)][level_at(items + 1, sample, i)];
        if (isfinite(sample->trials->times_us[i]))
            keep_least(cell, ratio_at(sample, i));
        else if (*cell == 0)
            *cell = KT_CELL_FAILED;
    }
}

/* The model: log time is the sum of one term for each param's level, fitted by least squares. */

typedef struct model {
    const kt_observations *sample;
    size_t *passed; /* trials */
    double *residuals;
    size_t count;
    double ridge; /* pulls each term to zero, as so many trials with no effect would */
    double terms[KT_MAX_PARAMS][KT_MAX_LEVELS];
} model;

/* Refit one param's terms to what the others leave unexplained; give the largest change. */
static double refit(model *m, const kt_effect *effect)
{
    double *terms = m->terms[effect->param];
    double changes[KT_MAX_LEVELS] = {0};
    double largest = 0;
    for (size_t i = 0; i < m->count; i++)
        changes[level_at(effect, m->sample, m->passed[i])] += m->residuals[i];
    for (size_t level = 0; level < effect->level_count; level++) {
        changes[level] = (changes[level] - m->ridge * terms[level]) /
                         ((double)effect->levels[level].passed + m->ridge);
        terms[level] += changes[level];
        largest = fmax(largest, fabs(changes[level]));
    }
    for (size_t i = 0; i < m->count; i++)
        m->residuals[i] -= changes[level_at(effect, m->sample, m->passed[i])];
    return largest;
}

static void converge(model *m, const kt_effects *effects)
{
    double change = HUGE_VAL;
    for (int sweep = 0; sweep < MAX_SWEEPS && change > CONVERGED; sweep++) {
        change = 0;
        for (size_t i = 0; i < effects->count; i++)
            change = fmax(change, refit(m, &effects->items[i]));
    }
}

static double sum_of_squares(const model *m)
{
    double sum = 0;
    for (size_t i = 0; i < m->count; i++)
        sum += m->residuals[i] * m->residuals[i];
    return sum;
}

static ktune_status start_model(model *m, kt_arena *arena, ktune_error *err)
{
    const kt_trials *trials = m->sample->trials;
    double sum = 0;
    KT_TRY(KT_NEW(m->passed, trials->count, arena, err));
    KT_TRY(KT_NEW(m->residuals, trials->count, arena, err));
    for (size_t i = 0; i < trials->count; i++) {
        if (!isfinite(trials->times_us[i]))
            continue;
        m->passed[m->count] = i;
        sum += m->residuals[m->count++] = log(trials->times_us[i]);
    }
    for (size_t i = 0; i < m->count; i++)
        m->residuals[i] -= sum / (double)m->count;
    return KTUNE_OK;
}

static void read_terms(kt_effect *effect, const model *m)
{
    const double *terms = m->terms[effect->param];
    const size_t least = m->sample->is_complete ? 1 : LEAST_SUPPORT;
    for (size_t level = 0; level < effect->level_count; level++)
        if (effect->levels[level].passed >= least)
            effect->levels[level].typical = exp(terms[level] - terms[effect->leading]);
}

static ktune_status fit_model(kt_effects *effects, const kt_observations *sample, kt_arena *arena,
                              ktune_error *err)
{
    model m = {.sample = sample, .ridge = LEAST_RIDGE};
    size_t term_count = 1;
    KT_TRY(start_model(&m, arena, err));
    for (size_t i = 0; i < effects->count; i++)
        term_count += effects->items[i].level_count - 1;
    const double variance = sum_of_squares(&m);
    effects->has_model = variance > 0 && m.count >= TRIALS_PER_TERM * term_count;
    if (!effects->has_model)
        return KTUNE_OK;

    converge(&m, effects);
    /* Adjusted, since every term fits some noise too. */
    const double freedom = (double)(m.count - term_count) / (double)(m.count - 1);
    effects->fit = fmax(0, 1 - sum_of_squares(&m) / variance / freedom);
    if (!sample->is_complete) {
        /* The worse the fit, the more a rarely tried value owes to luck. This is the variance that
         * is left over, against one param's even share of all of it. */
        m.ridge = fmax(LEAST_RIDGE, (1 - effects->fit) * (double)effects->count);
        converge(&m, effects);
    }
    for (size_t i = 0; i < effects->count; i++)
        read_terms(&effects->items[i], &m);
    return KTUNE_OK;
}

/* Ranking. */

static double swing_of(const kt_effect *effect, bool has_model)
{
    double least = 0;
    double most = 0;
    for (const kt_level *l = effect->levels; l < effect->levels + effect->level_count; l++) {
        const double ratio = has_model ? l->typical : l->best;
        if (ratio > 0)
            keep_least(&least, ratio);
        most = fmax(most, ratio);
    }
    return least > 0 ? most / least : 1;
}

static int compare_effects(const void *left, const void *right)
{
    const kt_effect *a = left;
    const kt_effect *b = right;
    return a->swing != b->swing ? (a->swing < b->swing ? 1 : -1) : (int)a->param - (int)b->param;
}

ktune_status kt_effects_find(kt_effects *out, const kt_observations *sample, kt_arena *arena,
                             ktune_error *err)
{
    assert(isfinite(sample->trials->times_us[sample->leader]));
    *out = (kt_effects){0};
    KT_TRY(KT_NEW(out->items, sample->space->param_count + 1, arena, err));
    for (size_t param = 0; param < sample->space->param_count; param++) {
        kt_effect effect = {.param = param};
        KT_TRY(make_levels(&effect, sample, arena, err));
        tally(&effect, sample);
        if (effect.level_count > 1)
            out->items[out->count++] = effect;
    }
    KT_TRY(fit_model(out, sample, arena, err));
    for (size_t i = 0; i < out->count; i++)
        out->items[i].swing = swing_of(&out->items[i], out->has_model);
    qsort(out->items, out->count, sizeof *out->items, compare_effects);
    if (out->count >= 2)
        tally_pairs(out, sample);
    return KTUNE_OK;
}
