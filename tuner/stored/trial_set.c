#include "tuner/stored/trial_set.h"

#include <stdlib.h>

#include "tuner/stored/dictionary.h"

typedef struct recorder {
    kt_db *db;
    const char *gpu_name;
    const kt_settings *problem;
    kt_gpu_row *gpus;
    size_t gpu_count;
    kt_trial_set *set;
    kt_dictionaries *dictionaries;
    kt_arena *arena;
    ktune_error *err;
} recorder;

static const kt_gpu *find_gpu(const recorder *r, const kt_series *series)
{
    static const kt_gpu unknown = {0};
    const kt_gpu_row *row = kt_gpu_row_find(r->gpus, r->gpu_count, series->gpu);
    return row ? &row->gpu : &unknown;
}

/* The latest series of the best origin, which is that of the revision that was tuned last. */
static ktune_status choose_series(const recorder *r, const kt_series **out, const char *space_name)
{
    kt_series *all;
    size_t count;
    size_t fitting = 0;
    *out = NULL;
    KT_TRY(kt_db_list_series(r->db, &all, &count, space_name, r->arena, r->err));
    for (size_t i = 0; i < count; i++) {
        kt_settings problem;
        KT_TRY(kt_settings_parse(&problem, all[i].problem, r->arena, r->err));
        bool fits = !r->gpu_name || kt_streq(find_gpu(r, &all[i])->name, r->gpu_name);
        for (size_t j = 0; j < r->problem->count; j++) {
            const kt_value *value = kt_settings_find(&problem, r->problem->items[j].name);
            fits &= value && kt_value_equal(value, &r->problem->items[j].value);
        }
        all[fitting] = all[i];
        if (fits && (!*out || all[i].origin < (*out)->origin))
            *out = &all[fitting];
        fitting += fits;
    }
    if (!*out)
        return kt_fail(r->err, KTUNE_ERROR_NOT_FOUND, "%s: there are no such trials of '%s'",
                       kt_db_name(r->db), space_name);
    for (const kt_series *other = all; other < all + fitting; other++) {
        if (other->space == (*out)->space && other->origin == (*out)->origin &&
            (other->gpu != (*out)->gpu || !kt_streq(other->problem, (*out)->problem)))
            return kt_fail_at(
                r->err, KT_NOWHERE,
                "this format holds one problem on one GPU, but both %s on %s and %s on "
                "%s fit: choose with k=v and --gpu",
                other->problem, find_gpu(r, other)->name, (*out)->problem, find_gpu(r, *out)->name);
    }
    return KTUNE_OK;
}

static ktune_status take_trial(void *context, const kt_trial_row *row)
{
    const recorder *r = context;
    kt_trial_set *set = r->set;
    KT_SCOPED(kt_arena) scratch = {0};
    kt_point point;
    kt_choice config[KT_MAX_PARAMS];
    if (row->result.outcome == KT_OUTCOME_NO_MEMORY) /* which says nothing about the config */
        return KTUNE_OK;
    KT_TRY(kt_point_set_stored(&point, set->space, NULL, row->config, &scratch, r->err));
    for (size_t i = 0; i < set->space->param_count; i++)
        KT_TRY(kt_dictionary_encode(&config[i], &r->dictionaries->items[i],
                                    &point.slots[KT_PARAM_SLOTS + i], r->arena, r->err));
    /* No format holds a log. Another tuner's name for a failure does go back to it. */
    const kt_result result = {
        .outcome = row->result.outcome,
        .time_us = row->result.time_us,
        .sustained = row->result.sustained,
        .detail = row->result.outcome == KT_OUTCOME_FAILED ? row->result.detail : NULL};
    return kt_trials_put(&set->trials, config, &result, r->err);
}

static ktune_status find_only_space(const recorder *r, const char **out)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_list_spaces(r->db, &rows, &count, NULL, r->arena, r->err));
    if (count == 0)
        return kt_fail(r->err, KTUNE_ERROR_NOT_FOUND, "%s: there are no trials", kt_db_name(r->db));
    if (!kt_streq(rows[0].name, rows[count - 1].name))
        return kt_fail_at(r->err, KT_NOWHERE, "this format needs the name of a space, such as '%s'",
                          rows[0].name);
    *out = rows[0].name;
    return KTUNE_OK;
}

static ktune_status take_trials(recorder *r, const char *space_name)
{
    kt_trial_set *set = r->set;
    if (!space_name)
        KT_TRY(find_only_space(r, &space_name));
    KT_TRY(kt_db_list_gpus(r->db, &r->gpus, &r->gpu_count, r->arena, r->err));
    KT_TRY(choose_series(r, &set->series, space_name));
    set->gpu = find_gpu(r, set->series);
    kt_point_set_gpu(&set->problem, set->gpu);
    const kt_winner_filter filter = {
        .space = set->series->space, .gpu = set->series->gpu, .problem = set->series->problem};
    KT_TRY(kt_db_load_space(r->db, &set->space, set->series->space, r->arena, r->err));
    KT_TRY(kt_point_set_stored(&set->problem, set->space, set->series->problem, NULL, r->arena,
                               r->err));
    set->trials.width = set->space->param_count;
    kt_winner_row *winners;
    size_t count;
    KT_TRY(kt_db_list_winners(r->db, &winners, &count, &filter, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (winners[i].origin == set->series->origin)
            set->winner = winners[i].config;
    return kt_db_each_trial(r->db, set->series, take_trial, r, r->err);
}

static int compare_configs(const void *a, const void *b, void *context)
{
    const kt_trials *trials = context;
    return kt_choices_compare(kt_trials_config(trials, *(const size_t *)a),
                              kt_trials_config(trials, *(const size_t *)b), trials->width);
}

static ktune_status sort_by_values(const recorder *r)
{
    kt_trial_set *set = r->set;
    kt_trials *trials = &set->trials;
    kt_config_index_free(&trials->index); /* the configs are renumbered under it */
    KT_TRY(KT_NEW(set->values, trials->width, r->arena, r->err));
    for (size_t i = 0; i < trials->width; i++) {
        set->values[i] = r->dictionaries->items[i].values;
        KT_TRY(kt_dictionary_sort(&set->values[i], trials->configs + i, set->count, trials->width,
                                  r->err));
    }
    KT_TRY(KT_NEW(set->order, set->count, r->arena, r->err));
    for (size_t i = 0; i < set->count; i++)
        set->order[i] = i;
    qsort_r(set->order, set->count, sizeof *set->order, compare_configs, trials);
    return KTUNE_OK;
}

ktune_status kt_trial_set_read(kt_trial_set *out, kt_db *db, const char *space, const char *gpu,
                               const kt_settings *problem, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_dictionaries) dictionaries = {0};
    recorder r = {.db = db,
                  .gpu_name = gpu,
                  .problem = problem,
                  .set = out,
                  .dictionaries = &dictionaries,
                  .arena = arena,
                  .err = err};
    *out = (kt_trial_set){0};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, take_trials(&r, space), err));
    out->count = out->trials.count;
    if (out->count == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "no trial of the problem had memory enough to run");
    return sort_by_values(&r);
}

void kt_trial_set_free(kt_trial_set *set)
{
    kt_trials_free(&set->trials);
}

void kt_trial_set_get(kt_set_trial *out, const kt_trial_set *set, size_t number)
{
    const kt_choice *config = kt_trials_config(&set->trials, set->order[number]);
    for (size_t i = 0; i < set->trials.width; i++)
        out->values[i] = set->values[i].items[config[i]];
    out->result = &set->trials.results[set->order[number]];
}
