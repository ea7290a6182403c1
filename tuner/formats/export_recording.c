#include "tuner/formats/export_csv.h"

#include <stdlib.h>
#include <string.h>

typedef struct timed_config {
    const kt_value *values;
    size_t value_count;
    size_t age_order;
    double time_us; /* 0 for a failure */
} timed_config;

typedef struct recorder {
    kt_db *db;
    const char *gpu_name;
    const kt_settings *problem;
    kt_gpu_row *gpus;
    size_t gpu_count;
    kt_space *space;
    timed_config *trials;
    size_t trial_count;
    kt_arena *arena;
    ktune_error *err;
} recorder;

static const char *gpu_name(const recorder *r, const kt_series *series)
{
    for (size_t i = 0; i < r->gpu_count; i++)
        if (r->gpus[i].id == series->gpu)
            return r->gpus[i].gpu.name;
    return "";
}

static ktune_status is_asked_for(const recorder *r, bool *out, const kt_series *series)
{
    kt_settings problem;
    KT_TRY(kt_settings_parse(&problem, series->problem, r->arena, r->err));
    *out = !r->gpu_name || kt_same(gpu_name(r, series), r->gpu_name);
    for (size_t i = 0; i < r->problem->count; i++) {
        const kt_value *value = kt_settings_find(&problem, r->problem->items[i].name);
        *out &= value && kt_value_equal(value, &r->problem->items[i].value);
    }
    return KTUNE_OK;
}

/* The latest series of the best origin, which is that of the revision that was tuned last. */
static ktune_status choose_series(const recorder *r, const kt_series **out, const char *space_name)
{
    kt_series *all;
    size_t count;
    *out = NULL;
    KT_TRY(kt_db_list_series(r->db, &all, &count, space_name, r->arena, r->err));
    for (size_t i = 0; i < count; i++) {
        const kt_series *series = &all[i];
        bool fits;
        KT_TRY(is_asked_for(r, &fits, series));
        if (fits && (!*out || series->origin < (*out)->origin))
            *out = series;
    }
    if (!*out)
        return kt_fail(r->err, KTUNE_ERROR_NOT_FOUND, "%s: there are no such trials of '%s'",
                       kt_db_name(r->db), space_name);
    for (size_t i = 0; i < count; i++) {
        const kt_series *other = &all[i];
        bool fits;
        KT_TRY(is_asked_for(r, &fits, other));
        if (fits && other->space == (*out)->space && other->origin == (*out)->origin &&
            (other->gpu != (*out)->gpu || !kt_same(other->problem, (*out)->problem)))
            return kt_fail_at(
                r->err, KT_NOWHERE,
                "a recording holds one problem on one GPU, but both %s on %s and %s on "
                "%s fit: choose with k=v and --gpu",
                other->problem, gpu_name(r, other), (*out)->problem, gpu_name(r, *out));
    }
    return KTUNE_OK;
}

static ktune_status take_trial(void *context, const kt_trial_row *trial)
{
    recorder *r = context;
    const size_t count = r->space->param_count;
    kt_point point;
    kt_value *values;
    if (trial->result.outcome == KT_OUTCOME_NO_MEMORY) /* which says nothing about the config */
        return KTUNE_OK;
    KT_TRY(kt_point_set_stored(&point, r->space, trial->problem, trial->config, r->arena, r->err));
    KT_TRY(KT_NEW(values, count, r->arena, r->err));
    memcpy(values, &point.slots[KT_PARAM_SLOTS], count * sizeof *values);
    KT_TRY(KT_GROW(r->trials, r->trial_count, r->arena, r->err));
    const double time_us = trial->result.outcome == KT_OUTCOME_OK ? trial->result.time_us : 0;
    r->trials[r->trial_count] = (timed_config){values, count, r->trial_count, time_us};
    r->trial_count++;
    return KTUNE_OK;
}

static ktune_status take_trials(recorder *r, const char *space_name)
{
    const kt_series *series;
    KT_TRY(kt_db_list_gpus(r->db, &r->gpus, &r->gpu_count, r->arena, r->err));
    KT_TRY(choose_series(r, &series, space_name));
    KT_TRY(kt_db_load_space(r->db, &r->space, series->space, r->arena, r->err));
    return kt_db_each_trial(r->db, series, take_trial, r, r->err);
}

/* By config, and the latest first. */
static int compare_trials(const void *left, const void *right)
{
    const timed_config *a = left;
    const timed_config *b = right;
    const int order = kt_values_compare(a->values, b->values, a->value_count);
    return order != 0 ? order : (a->age_order < b->age_order) - (a->age_order > b->age_order);
}

static void add_row(kt_text *out, const timed_config *trial)
{
    for (size_t i = 0; i < trial->value_count; i++)
        kt_csv_add_cell(out, trial->values[i]);
    if (trial->time_us > 0)
        kt_text_printf(out, ",%.6g\n", trial->time_us / 1e3);
    else
        kt_text_puts(out, ",\n");
}

ktune_status kt_export_recording(kt_text *out, kt_db *db, const char *space, const char *gpu,
                                 const kt_settings *problem, kt_arena *arena, ktune_error *err)
{
    recorder r = {.db = db, .gpu_name = gpu, .problem = problem, .arena = arena, .err = err};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, take_trials(&r, space), err));
    if (r.trial_count == 0)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                       "no trial of the problem had memory enough to run");
    qsort(r.trials, r.trial_count, sizeof *r.trials, compare_trials);
    for (size_t i = 0; i < r.space->param_count; i++)
        kt_csv_add_cell(out, kt_word(r.space->params[i].name));
    kt_text_puts(out, ",time_ms\n");
    for (size_t i = 0; i < r.trial_count; i++) {
        const timed_config *trial = &r.trials[i];
        if (i == 0 || kt_values_compare(trial[-1].values, trial->values, trial->value_count) != 0)
            add_row(out, trial);
    }
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
