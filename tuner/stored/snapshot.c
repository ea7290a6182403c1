#include "tuner/stored/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"
#include "base/util/map.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_value(const kt_value *a, const kt_value *b)
{
    if (a->kind == KT_STRING && b->kind == KT_STRING)
        return strcmp(a->string, b->string);
    if (a->kind == KT_STRING || b->kind == KT_STRING)
        return a->kind == KT_STRING ? 1 : -1;
    if (a->kind == KT_FLOAT || b->kind == KT_FLOAT)
        return COMPARE(kt_as_float(a), kt_as_float(b));
    return COMPARE(a->integer, b->integer);
}

int kt_values_compare(const kt_value *a, const kt_value *b, size_t count)
{
    int order = 0;
    for (size_t i = 0; i < count && order == 0; i++)
        order = compare_value(&a[i], &b[i]);
    return order;
}

static int compare_subjects(const kt_winner *a, const kt_winner *b)
{
    if (a->space_index != b->space_index)
        return COMPARE(a->space_index, b->space_index);
    if (a->gpu != b->gpu) /* both point into the snapshot's list */
        return COMPARE(a->gpu, b->gpu);
    return kt_values_compare(a->problem, b->problem, a->space->key_count);
}

static int compare_winners(const void *left, const void *right)
{
    const kt_winner *a = left;
    const kt_winner *b = right;
    const int order = compare_subjects(a, b);
    return order != 0 ? order : COMPARE(a->row.origin, b->row.origin);
}

void kt_snapshot_sort(kt_snapshot *snapshot)
{
    if (snapshot->winner_count > 0)
        qsort(snapshot->winners, snapshot->winner_count, sizeof *snapshot->winners,
              compare_winners);
}

bool kt_snapshot_is_outranked(const kt_snapshot *snapshot, size_t winner)
{
    return winner > 0 &&
           compare_subjects(&snapshot->winners[winner - 1], &snapshot->winners[winner]) == 0;
}

void kt_snapshot_drop_outranked(kt_snapshot *snapshot)
{
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->winner_count; i++)
        if (kept == 0 || compare_subjects(&snapshot->winners[kept - 1], &snapshot->winners[i]) != 0)
            snapshot->winners[kept++] = snapshot->winners[i];
    snapshot->winner_count = kept;
}

ktune_status kt_snapshot_drop_inherited(kt_snapshot *snapshot, ktune_error *err)
{
    KT_SCOPED(kt_map) seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        const kt_winner *w = &snapshot->winners[i];
        const kt_space_row *space = snapshot->spaces[w->space_index].row;
        const uint64_t numbers[] = {space->timed_code ? space->timed_code : space->revision,
                                    (uintptr_t)w->gpu, w->row.origin};
        const uint64_t names = kt_hash_string(kt_hash_string(0, space->name), w->row.problem);
        const uint64_t key = kt_hash_bytes(names, numbers, sizeof numbers);
        if (!kt_map_get(&seen, key))
            snapshot->winners[kept++] = *w;
        KT_TRY(kt_map_put(&seen, key, snapshot, err));
    }
    snapshot->winner_count = kept;
    return KTUNE_OK;
}

bool kt_snapshot_has_gpu(const kt_snapshot *snapshot, const kt_gpu *gpu)
{
    for (size_t i = 0; i < snapshot->winner_count; i++)
        if (snapshot->winners[i].gpu == gpu)
            return true;
    return false;
}

ktune_status kt_invalid_as_damaged(ktune_status status, const kt_db *db, ktune_error *err)
{
    if (status != KTUNE_ERROR_INVALID)
        return status;
    return kt_fail(err, KTUNE_ERROR_CORRUPT, "%s: the database is damaged (%s)", kt_db_name(db),
                   err ? err->message : "");
}

ktune_status kt_snapshot_add(kt_snapshot *snapshot, size_t space_index, const kt_gpu *gpu,
                             const kt_point *point, const kt_winner_row *row, kt_arena *arena,
                             ktune_error *err)
{
    const kt_space *space = snapshot->spaces[space_index].space;
    kt_value *values;
    KT_TRY(KT_NEW(values, space->key_count + space->param_count, arena, err));
    kt_winner winner = {
        space, gpu, values, values + space->key_count, *row, .space_index = space_index};
    memcpy(values, &point->slots[KT_KEY_SLOTS], space->key_count * sizeof *values);
    memcpy(values + space->key_count, &point->slots[KT_PARAM_SLOTS],
           space->param_count * sizeof *values);
    winner.row.space = winner.row.gpu = winner.row.run = 0;
    winner.row.started = NULL;
    KT_TRY(KT_GOT(winner.row.strings = kt_problem_strings(point, space, arena), err));
    KT_TRY(KT_GOT(winner.row.problem = kt_problem_key(point, space, arena), err));
    KT_TRY(KT_GOT(winner.row.config = kt_config_key(point, space, arena), err));
    KT_TRY(KT_GROW(snapshot->winners, snapshot->winner_count, arena, err));
    snapshot->winners[snapshot->winner_count++] = winner;
    return KTUNE_OK;
}

static ktune_status take_space(kt_snapshot *out, kt_db *db, const kt_space_row *revision,
                               const char *gpu_name, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const size_t winners_before = out->winner_count;
    kt_space *space;
    kt_winner_row *rows;
    size_t count;
    KT_TRY(kt_db_load_space(db, &space, revision->id, arena, err));
    KT_TRY(kt_db_list_winners(db, &rows, &count, &(kt_winner_filter){.space = revision->id},
                              &scratch, err));
    out->spaces[out->space_count] = (kt_snapshot_space){space, revision};
    for (size_t i = 0; i < count; i++) {
        const kt_gpu_row *gpu = kt_gpu_row_find(out->gpus, out->gpu_count, rows[i].gpu);
        if (!gpu || (gpu_name && !kt_streq(gpu->gpu.name, gpu_name)))
            continue;
        kt_point point;
        const ktune_status status =
            kt_point_set_stored(&point, space, rows[i].problem, rows[i].config, arena, err);
        KT_TRY(kt_invalid_as_damaged(status, db, err));
        KT_TRY(kt_snapshot_add(out, out->space_count, &gpu->gpu, &point, &rows[i], arena, err));
    }
    out->space_count += out->winner_count > winners_before;
    return KTUNE_OK;
}

static ktune_status take_all(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                             kt_arena *arena, ktune_error *err)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_require_space(db, space, arena, err));
    KT_TRY(kt_db_list_gpus(db, &out->gpus, &out->gpu_count, arena, err));
    KT_TRY(kt_db_list_spaces(db, &rows, &count, space, arena, err));
    KT_TRY(KT_NEW(out->spaces, count, arena, err));
    for (size_t i = 0; i < count; i++)
        if (rows[i].has_winners)
            KT_TRY(take_space(out, db, &rows[i], gpu, arena, err));
    return KTUNE_OK;
}

ktune_status kt_snapshot_read(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                              kt_arena *arena, ktune_error *err)
{
    *out = (kt_snapshot){0};
    KT_TRY(kt_db_begin(db, err));
    KT_TRY(kt_db_end(db, take_all(out, db, space, gpu, arena, err), err));
    kt_snapshot_sort(out);
    return kt_db_require_gpu(db, gpu, arena, err);
}

ktune_status kt_snapshot_import(const kt_snapshot *snapshot, kt_db *db, ktune_error *err)
{
    int64_t space = 0;
    int64_t gpu = 0;
    const kt_winner *previous = NULL;
    /* Backwards, so that the revision that lookups preferred is stored last, as the newest. */
    for (size_t i = snapshot->winner_count; i-- > 0;) {
        const kt_winner *winner = &snapshot->winners[i];
        if (!previous || previous->space != winner->space)
            KT_TRY(kt_db_put_space(db, &space, winner->space, NULL, err));
        if (!previous || previous->gpu != winner->gpu)
            KT_TRY(kt_db_put_gpu(db, &gpu, winner->gpu, err));
        kt_winner_row row = winner->row;
        row.space = space;
        row.gpu = gpu;
        row.origin = row.first_origin == KT_REPLAYED ? KT_REPLAYED : KT_IMPORTED;
        row.settled_hash = 0;
        KT_TRY(kt_db_put_winner(db, &row, err));
        previous = winner;
    }
    return KTUNE_OK;
}
