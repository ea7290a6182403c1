#include "tuner/stored/trial_set.h"

#include <stdlib.h>
#include <string.h>

typedef struct recorder {
    kt_db *db;
    const char *gpu_name;
    const kt_settings *problem;
    kt_gpu_row *gpus;
    size_t gpu_count;
    kt_trial_set *set;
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
    const size_t count = set->space->param_count;
    kt_value *values;
    if (row->result.outcome == KT_OUTCOME_NO_MEMORY) /* which says nothing about the config */
        return KTUNE_OK;
    KT_TRY(kt_point_set_stored(&set->problem, set->space, row->problem, row->config, r->arena,
                               r->err));
    KT_TRY(KT_NEW(values, count, r->arena, r->err));
    memcpy(values, &set->problem.slots[KT_PARAM_SLOTS], count * sizeof *values);
    kt_set_trial trial = {kt_arena_strdup(r->arena, row->config), values, count, set->count,
                          row->result};
    KT_TRY(KT_GOT(trial.config, r->err));
    trial.result.failure.problem = NULL; /* it does not outlive the row */
    if (trial.result.detail)
        KT_TRY(
            KT_GOT(trial.result.detail = kt_arena_strdup(r->arena, trial.result.detail), r->err));
    KT_TRY(KT_GROW(set->trials, set->count, r->arena, r->err));
    set->trials[set->count++] = trial;
    return KTUNE_OK;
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
    kt_winner_row *winners;
    size_t count;
    KT_TRY(kt_db_list_winners(r->db, &winners, &count, &filter, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (winners[i].origin == set->series->origin)
            set->winner = winners[i].config;
    return kt_db_each_trial(r->db, set->series, take_trial, r, r->err);
}

/* By config, and the latest first. */
static int compare_trials(const void *left, const void *right)
{
    const kt_set_trial *a = left;
    const kt_set_trial *b = right;
    const int order = kt_values_compare(a->values, b->values, a->value_count);
    return order != 0 ? order : (a->age_order < b->age_order) - (a->age_order > b->age_order);
}

static void keep_latest(kt_trial_set *set)
{
    size_t kept = 1;
    qsort(set->trials, set->count, sizeof *set->trials, compare_trials);
    for (const kt_set_trial *trial = set->trials; trial < set->trials + set->count; trial++)
        if (kt_values_compare(set->trials[kept - 1].values, trial->values, trial->value_count) != 0)
            set->trials[kept++] = *trial;
    set->count = kept;
}

ktune_status kt_trial_set_read(kt_trial_set *out, kt_db *db, const char *space, const char *gpu,
                               const kt_settings *problem, kt_arena *arena, ktune_error *err)
{
    recorder r = {
        .db = db, .gpu_name = gpu, .problem = problem, .set = out, .arena = arena, .err = err};
    *out = (kt_trial_set){0};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, take_trials(&r, space), err));
    if (out->count == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "no trial of the problem had memory enough to run");
    keep_latest(out);
    return KTUNE_OK;
}
