#include "tuner/search/model.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/patience.h"
#include "tuner/search/shortlist.h"

enum {
    MOST_LEARNT = 256, /* results, at a refresh */
    MOST_AWAITED = 96, /* open proposals, at a refresh */
    MOST_FITTED = 160,
    LEADERS = 5, /* the fastest results, whose neighbours are shortlisted */
    NEAR_EVERY = 4,
    RANDOM_START = 8, /* results, before a model without advice has anything to say */
};

/* A process, and the attempt behind each of its points. */
typedef struct process {
    kt_gp gp;
    const kt_attempt *attempts[KT_GP_MAX_POINTS];
} process;

struct kt_model {
    kt_arena arena;
    const kt_history *history;
    kt_random *random;
    kt_advice advice;
    size_t openings_used;
    kt_shortlist *shortlist;
    kt_covariance covariance;
    process results; /* gives the predictions */
    process visits;  /* has the open proposals too, and gives the doubt that will be left */

    size_t heard_seen; /* how much of the history the processes have had */
    size_t taken_seen;
    size_t next_fit;        /* in results */
    size_t next_refresh;    /* in configs taken */
    const kt_attempt *best; /* at the last refresh */
    float *fit_points;
    bool is_well_advised; /* by the results at the last pick */
};

static ktune_status init(kt_model *model, const kt_search_setup *setup, ktune_error *err)
{
    kt_arena *arena = &model->arena;
    KT_TRY(kt_advice_init(&model->advice, setup, model->random, arena, err));
    model->covariance = model->advice.guess;
    model->next_fit = RANDOM_START;
    KT_TRY(kt_gp_init(&model->results.gp, &model->covariance, arena, err));
    KT_TRY(kt_gp_init(&model->visits.gp, &model->covariance, arena, err));
    KT_TRY(KT_NEW(model->fit_points, KT_GP_MAX_POINTS * model->covariance.features, arena, err));
    return kt_shortlist_open(&model->shortlist, setup, &model->advice, model->history, arena, err);
}

ktune_status kt_model_open(kt_model **out, const kt_search_setup *setup, const kt_history *history,
                           kt_random *random, ktune_error *err)
{
    kt_model *model = calloc(1, sizeof *model);
    *out = NULL;
    KT_TRY(KT_GOT(model, err));
    model->history = history;
    model->random = random;
    const ktune_status status = init(model, setup, err);
    if (status == KTUNE_OK)
        *out = model;
    else
        kt_model_close(model);
    return status;
}

void kt_model_close(kt_model *model)
{
    if (!model)
        return;
    kt_advice_free(&model->advice);
    kt_arena_free(&model->arena);
    free(model);
}

/*
 * Times have heavy tails and failures have none, so the process learns ranks instead: each becomes
 * its quantile of the normal distribution (by Tukey's approximation), higher for faster.
 */
static void score(kt_vector *out, const kt_attempt *const *attempts, size_t count)
{
    *out = (kt_vector){0};
    float mean = 0;
    float squares = 0;
    for (size_t i = 0; i < count; i++) {
        size_t half_places = 0; /* ties share their places */
        for (size_t j = 0; j < count; j++)
            half_places += (size_t)(attempts[j]->time > attempts[i]->time) +
                           (attempts[j]->time >= attempts[i]->time);
        const float share = (float)half_places / (float)(2 * count);
        out->at[i] = 4.91F * (powf(share, 0.14F) - powf(1 - share, 0.14F));
    }
    for (size_t i = 0; i < count; i++)
        mean += out->at[i] / (float)count;
    for (size_t i = 0; i < count; i++)
        squares += (out->at[i] - mean) * (out->at[i] - mean);
    for (size_t i = 0; i < count; i++)
        out->at[i] = (out->at[i] - mean) / sqrtf(squares / (float)count + 1e-6F);
}

/* Take off the scores what the advice expected, which leaves what the process must explain. */
static void discount(kt_vector *scores, const kt_model *model, const float *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        scores->at[i] -= kt_advice_expect(&model->advice, &points[i * model->covariance.features]);
}

static void add(process *to, const kt_model *model, const kt_attempt *attempt)
{
    float point[KT_MAX_FEATURES];
    kt_advice_describe(point, &model->advice, attempt->config);
    to->attempts[to->gp.count] = attempt;
    kt_gp_add(&to->gp, point);
}

/* Put first the `most` to learn from: a third the fastest, a third the latest, and any others. */
static size_t select_results(const kt_model *model, const kt_attempt **results, size_t most)
{
    const kt_attempts *heard = &model->history->heard;
    memcpy((void *)results, (const void *)heard->items, heard->count * sizeof(const kt_attempt *));
    kt_attempts_sort(results, heard->count);
    if (heard->count <= most)
        return heard->count;
    size_t count = most / 3;
    for (size_t i = count; i < heard->count; i++) {
        const kt_attempt *result = results[i];
        if (result->index + most / 3 >= model->history->taken.count) {
            results[i] = results[count];
            results[count++] = result;
        }
    }
    for (; count < most; count++) {
        const size_t i = count + kt_random_below(model->random, heard->count - count);
        const kt_attempt *result = results[i];
        results[i] = results[count];
        results[count] = result;
    }
    return count;
}

static ktune_status fit(kt_model *model, const kt_attempt **results, ktune_error *err)
{
    const size_t heard = model->history->heard.count;
    const size_t count = select_results(model, results, MOST_FITTED);
    kt_vector scores;
    for (size_t i = 0; i < count; i++)
        kt_advice_describe(&model->fit_points[i * model->covariance.features], &model->advice,
                           results[i]->config);
    score(&scores, results, count);
    discount(&scores, model, model->fit_points, count);
    model->next_fit = heard + 2 * heard / 5;
    return kt_covariance_fit(&model->covariance, &model->advice.guess, model->fit_points, &scores,
                             count, err);
}

/* Build the processes anew from a bounded part of the history, and restock the shortlist. */
static ktune_status rebuild(kt_model *model, const kt_attempt **results, ktune_error *err)
{
    const kt_attempts *taken = &model->history->taken;
    if (model->history->heard.count >= model->next_fit)
        KT_TRY(fit(model, results, err));
    const size_t count = select_results(model, results, MOST_LEARNT);
    model->results.gp.count = model->visits.gp.count = 0;
    for (size_t i = 0; i < count; i++) {
        add(&model->results, model, results[i]);
        add(&model->visits, model, results[i]);
    }
    for (size_t i = taken->count; i-- > 0 && model->visits.gp.count < count + MOST_AWAITED;)
        if (!taken->items[i]->is_heard)
            add(&model->visits, model, taken->items[i]);

    model->best = count > 0 ? results[0] : NULL;
    model->heard_seen = model->history->heard.count;
    model->taken_seen = taken->count;
    const size_t wait = taken->count / 10;
    model->next_refresh = taken->count + (wait < 4 ? 4 : wait > 48 ? 48 : wait);
    const kt_attempts leaders = {results, count < LEADERS ? count : LEADERS};
    return kt_shortlist_restock(model->shortlist, &leaders, model->random, err);
}

static ktune_status refresh(kt_model *model, ktune_error *err)
{
    kt_arena scratch = {0};
    const kt_attempt **results;
    KT_TRY(KT_NEW(results, model->history->heard.count, &scratch, err));
    const ktune_status status = rebuild(model, results, err);
    kt_arena_free(&scratch);
    return status;
}

static size_t find_visit(const kt_model *model, const kt_attempt *attempt)
{
    size_t i = 0;
    while (i < model->visits.gp.count && model->visits.attempts[i] != attempt)
        i++;
    return i;
}

/* Add what is new in the history. False if that calls for a refresh instead. */
static bool catch_up(kt_model *model)
{
    const kt_history *history = model->history;
    if (history->taken.count >= model->next_refresh || history->heard.count >= model->next_fit)
        return false;
    for (; model->taken_seen < history->taken.count; model->taken_seen++)
        add(&model->visits, model, history->taken.items[model->taken_seen]);
    for (; model->heard_seen < history->heard.count; model->heard_seen++) {
        const kt_attempt *result = history->heard.items[model->heard_seen];
        if (!model->best || result->time < 0.99 * model->best->time ||
            find_visit(model, result) == model->visits.gp.count)
            return false;
        add(&model->results, model, result);
    }
    return true;
}

static void rate_shortlist(kt_model *model)
{
    const process *results = &model->results;
    kt_vector scores;
    kt_vector coefficients = {0};
    float best = 0;
    score(&scores, results->attempts, results->gp.count);
    model->is_well_advised =
        kt_advice_is_borne_out(&model->advice, results->gp.points, &scores, results->gp.count);
    for (size_t i = 0; i < results->gp.count; i++)
        best = fmaxf(best, scores.at[i]);
    discount(&scores, model, results->gp.points, results->gp.count);
    kt_gp_solve(&results->gp, &scores);
    for (size_t i = 0; i < results->gp.count; i++)
        coefficients.at[find_visit(model, results->attempts[i])] = scores.at[i];
    /* Open proposals are believed to do as predicted, or their twins would still seem a gain. */
    for (size_t i = 0; i < model->visits.gp.count; i++) {
        const float *point = &model->visits.gp.points[i * model->covariance.features];
        if (!model->visits.attempts[i]->is_heard)
            best = fmaxf(best, kt_advice_expect(&model->advice, point) +
                                   kt_gp_predict(&results->gp, &scores, point));
    }
    kt_shortlist_rate(model->shortlist, &model->visits.gp, &coefficients, best);
}

/*
 * Advice soon leads to a good config, but underrates just those changes to it that pay here and
 * did not there. So some trials go to the best config's neighbours, whatever else promises more.
 */
static const kt_choice *pick_rated(const kt_model *model)
{
    const bool stays_near = model->advice.adviser_count > 0 && model->best &&
                            model->history->taken.count % NEAR_EVERY == 0;
    const kt_choice *neighbour =
        stays_near ? kt_shortlist_best(model->shortlist, model->best->config) : NULL;
    return neighbour ? neighbour : kt_shortlist_best(model->shortlist, NULL);
}

static bool pick_opening(kt_model *model, kt_choice *out)
{
    while (model->openings_used < model->advice.opening_count) {
        kt_choices_copy(out, model->advice.openings[model->openings_used++], model->history->width);
        if (!kt_history_find(model->history, out))
            return true;
    }
    return false;
}

ktune_status kt_model_pick(kt_model *model, kt_choice *out, bool *found, ktune_error *err)
{
    *found = pick_opening(model, out);
    if (*found || (model->history->heard.count < RANDOM_START && model->advice.adviser_count == 0))
        return KTUNE_OK;
    if (!catch_up(model))
        KT_TRY(refresh(model, err));
    rate_shortlist(model);
    const kt_choice *picked = pick_rated(model);
    *found = picked != NULL;
    if (picked)
        kt_choices_copy(out, picked, model->history->width);
    return KTUNE_OK;
}

bool kt_model_is_settled(const kt_model *model)
{
    return kt_patience_is_spent(model->history, model->is_well_advised);
}
