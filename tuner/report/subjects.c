#include "tuner/report/subjects.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/space/stale.h"
#include "tuner/stored/snapshot.h"

typedef struct reader {
    kt_subjects *subjects;
    kt_db *db;
    kt_gpu_row *gpus;
    size_t gpu_count;
    kt_subject blank; /* with the revision that is being read */
    kt_map *latest;   /* from a name, GPU and problem to the index of its last subject */
    kt_space_files *files;
    kt_arena *arena;
    ktune_error *err;
} reader;

/* Find or add the revision's subject. NULL where a revision that was read before has a winner. */
static ktune_status obtain(reader *r, kt_subject **out, int64_t gpu, const char *key)
{
    kt_subjects *subjects = r->subjects;
    const uint64_t name = kt_hash_string(0, r->blank.space->name);
    const uint64_t hash = kt_hash_string(kt_hash_number(name, (uint64_t)gpu), key);
    size_t *index = kt_map_get(r->latest, hash);
    *out =
        index && subjects->items[*index].space == r->blank.space ? &subjects->items[*index] : NULL;
    if (*out || (index && subjects->items[*index].winner))
        return KTUNE_OK;

    kt_subject subject = r->blank;
    subject.gpu = kt_gpu_row_find(r->gpus, r->gpu_count, gpu);
    if (!subject.gpu)
        return KTUNE_OK;
    kt_point point;
    const ktune_status status =
        kt_point_set_stored(&point, subject.space, key, NULL, r->arena, r->err);
    KT_TRY(kt_invalid_as_damaged(status, r->db, r->err));
    const void *values = kt_arena_copy(r->arena, &point.slots[KT_KEY_SLOTS],
                                       subject.space->key_count * sizeof(kt_value));
    KT_TRY(KT_GOT(subject.problem = values, r->err));
    subject.key = key;
    KT_TRY(KT_NEW(index, 1, r->arena, r->err));
    KT_TRY(KT_GROW(subjects->items, subjects->count, r->arena, r->err));
    *index = subjects->count++;
    *out = &subjects->items[*index];
    **out = subject;
    return kt_map_put(r->latest, hash, index, r->err);
}

/* Lower is better: the winner's own trials, then others of its origin, then the best origin. */
static int distance(const kt_series *series, const kt_winner_row *winner)
{
    if (!winner || series->origin != winner->origin)
        return 2 + (int)series->origin;
    return series->verify_hash != winner->series_hash ||
           series->call_pattern != winner->call_pattern;
}

/* Where the file first lists a key's value; after all others if it does not. */
static size_t place_of(const kt_space *space, size_t key, const kt_value *value)
{
    size_t place = 0;
    for (size_t i = 0; i < space->shape_count; i++) {
        const kt_values *values = &space->shapes[i].values[key];
        const size_t index = kt_values_find(values, value);
        place += index;
        if (index < values->count)
            break;
    }
    return place;
}

/* Strings keep the file's order, which tends to start with the usual ones. */
static int compare_subjects(const void *left, const void *right)
{
    const kt_subject *a = left;
    const kt_subject *b = right;
    for (size_t key = 0; key < a->space->key_count; key++) {
        const int order = kt_values_compare(&a->problem[key], &b->problem[key], 1);
        if (order == 0)
            continue;
        if (a->space->keys[key].match != KT_KEY_STRING)
            return order;
        const size_t first = place_of(a->space, key, &a->problem[key]);
        const size_t second = place_of(a->space, key, &b->problem[key]);
        return first == second ? order : first < second ? -1 : 1;
    }
    return (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

/* The revisions of one name, and their trials. */
typedef struct history {
    const kt_space_row *rows;
    size_t count;
    kt_series *series;
    size_t series_count;
} history;

static bool has_same_code(const history *h, const kt_space_row *row, int64_t other)
{
    for (size_t i = 0; i < h->count && row->timed_code != 0; i++)
        if (h->rows[i].id == other)
            return h->rows[i].timed_code == row->timed_code;
    return other == row->id;
}

static ktune_status take_revision(reader *r, const history *h, const kt_space_row *row)
{
    kt_space *space;
    kt_subject *subject;
    kt_winner_row *winners;
    size_t count;
    KT_TRY(kt_db_load_space(r->db, &space, row->id, r->arena, r->err));
    KT_TRY(kt_db_list_winners(r->db, &winners, &count,
                              &(kt_winner_filter){.space = row->id, .objective = KT_ANY_OBJECTIVE},
                              r->arena, r->err));
    r->blank = (kt_subject){row, space, .is_space_stale = kt_space_is_stale(r->files, row, space)};
    for (size_t i = 0; i < count; i++) {
        KT_TRY(obtain(r, &subject, winners[i].gpu, winners[i].problem));
        if (!subject)
            continue;
        const kt_objective objective = winners[i].objective;
        const kt_winner_row **place =
            objective == KT_TIME ? &subject->winner : &subject->energy_winners[objective];
        if (!*place) /* the best origin comes first */
            *place = &winners[i];
    }
    for (size_t i = 0; i < h->series_count; i++) {
        const kt_series *series = &h->series[i];
        if (!has_same_code(h, row, series->space))
            continue;
        KT_TRY(obtain(r, &subject, series->gpu, series->problem));
        if (subject && (!subject->series || distance(series, subject->winner) <
                                                distance(subject->series, subject->winner)))
            subject->series = series;
    }
    return KTUNE_OK;
}

static ktune_status take_name(reader *r, const kt_space_row *rows, size_t count)
{
    history h = {.rows = rows, .count = count};
    KT_TRY(kt_db_list_series(r->db, &h.series, &h.series_count, rows->name, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (!rows[i].has_winners && h.series_count > 0 && h.series[0].space == rows[i].id)
            KT_TRY(take_revision(r, &h, &rows[i]));
    for (size_t i = 0; i < count; i++)
        if (rows[i].has_winners)
            KT_TRY(take_revision(r, &h, &rows[i]));
    return KTUNE_OK;
}

static ktune_status take_all(reader *r, const char *name)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_require_space(r->db, name, r->arena, r->err));
    KT_TRY(kt_db_list_gpus(r->db, &r->gpus, &r->gpu_count, r->arena, r->err));
    KT_TRY(kt_db_list_spaces(r->db, &rows, &count, name, r->arena, r->err));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && kt_streq(rows[end].name, rows[first].name))
            end++;
        KT_TRY(take_name(r, &rows[first], end - first));
    }
    if (r->subjects->count > 0)
        return KTUNE_OK;
    return kt_fail(r->err, KTUNE_ERROR_NOT_FOUND, "%s: there are no results yet",
                   kt_db_name(r->db));
}

ktune_status kt_subjects_read(kt_subjects *out, kt_db *db, const char *space, kt_arena *arena,
                              ktune_error *err)
{
    KT_SCOPED(kt_map) latest = {0};
    KT_SCOPED(kt_space_files) files = {0};
    reader r = {
        .subjects = out, .db = db, .latest = &latest, .files = &files, .arena = arena, .err = err};
    *out = (kt_subjects){0};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, take_all(&r, space), err));
    for (size_t first = 0, end = 0; first < out->count; first = end) {
        while (end < out->count && out->items[end].space == out->items[first].space)
            end++;
        qsort(out->items + first, end - first, sizeof *out->items, compare_subjects);
    }
    return KTUNE_OK;
}

kt_point kt_subject_point(const kt_subject *subject)
{
    kt_point point = {0};
    kt_point_set_gpu(&point, &subject->gpu->gpu);
    memcpy(&point.slots[KT_KEY_SLOTS], subject->problem,
           subject->space->key_count * sizeof(kt_value));
    return point;
}
