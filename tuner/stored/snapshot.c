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
    const int order = kt_values_compare(a->problem, b->problem, a->space->key_count);
    return order != 0 ? order : COMPARE(a->row.objective, b->row.objective);
}

static int compare_winners(const void *left, const void *right)
{
    const kt_winner *a = left;
    const kt_winner *b = right;
    const int order = compare_subjects(a, b);
    return order != 0 ? order : COMPARE(a->row.origin, b->row.origin);
}

static int compare_ranges(const kt_range_table *a, const kt_range_table *b)
{
    if (a->space_index != b->space_index)
        return COMPARE(a->space_index, b->space_index);
    if (a->gpu != b->gpu)
        return COMPARE(a->gpu, b->gpu);
    const int order = strverscmp(a->row.problem, b->row.problem);
    return order != 0 ? order : COMPARE(a->row.fills_gaps, b->row.fills_gaps);
}

static int compare_tables(const void *left, const void *right)
{
    const kt_range_table *a = left;
    const kt_range_table *b = right;
    const int order = compare_ranges(a, b);
    return order != 0 ? order : COMPARE(a->row.origin, b->row.origin);
}

bool kt_snapshot_is_table_outranked(const kt_snapshot *snapshot, size_t table)
{
    return table > 0 && compare_ranges(&snapshot->tables[table - 1], &snapshot->tables[table]) == 0;
}

void kt_snapshot_sort(kt_snapshot *snapshot)
{
    if (snapshot->table_count > 0)
        qsort(snapshot->tables, snapshot->table_count, sizeof *snapshot->tables, compare_tables);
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
    kept = 0;
    for (size_t i = 0; i < snapshot->table_count; i++)
        if (kept == 0 || compare_ranges(&snapshot->tables[kept - 1], &snapshot->tables[i]) != 0)
            snapshot->tables[kept++] = snapshot->tables[i];
    snapshot->table_count = kept;
}

/* Note a result, and add 1 to `*kept` unless a revision with the same timed code had it too. */
static ktune_status count_if_new(size_t *kept, kt_map *seen, const kt_space_row *space,
                                 const kt_gpu *gpu, const char *problem, uint64_t kind,
                                 ktune_error *err)
{
    const uint64_t numbers[] = {space->timed_code ? space->timed_code : space->revision,
                                (uintptr_t)gpu, kind};
    const uint64_t names = kt_hash_string(kt_hash_string(0, space->name), problem);
    const uint64_t key = kt_hash_bytes(names, numbers, sizeof numbers);
    *kept += !kt_map_get(seen, key);
    return kt_map_put(seen, key, seen, err);
}

ktune_status kt_snapshot_drop_inherited(kt_snapshot *snapshot, ktune_error *err)
{
    KT_SCOPED(kt_map) winners = {0};
    KT_SCOPED(kt_map) tables = {0};
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->winner_count; i++) {
        const kt_winner w = snapshot->winners[kept] = snapshot->winners[i];
        KT_TRY(count_if_new(&kept, &winners, snapshot->spaces[w.space_index].row, w.gpu,
                            w.row.problem, KT_OBJECTIVE_COUNT * w.row.origin + w.row.objective,
                            err));
    }
    snapshot->winner_count = kept;
    kept = 0;
    for (size_t i = 0; i < snapshot->table_count; i++) {
        const kt_range_table t = snapshot->tables[kept] = snapshot->tables[i];
        KT_TRY(count_if_new(&kept, &tables, snapshot->spaces[t.space_index].row, t.gpu,
                            t.row.problem, 2 * t.row.origin + t.row.fills_gaps, err));
    }
    snapshot->table_count = kept;
    return KTUNE_OK;
}

bool kt_snapshot_has_gpu(const kt_snapshot *snapshot, const kt_gpu *gpu)
{
    for (size_t i = 0; i < snapshot->winner_count; i++)
        if (snapshot->winners[i].gpu == gpu)
            return true;
    for (size_t i = 0; i < snapshot->table_count; i++)
        if (snapshot->tables[i].gpu == gpu)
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
    if (row->baselines)
        KT_TRY(KT_GOT(winner.row.baselines = kt_arena_strdup(arena, row->baselines), err));
    KT_TRY(KT_GROW(snapshot->winners, snapshot->winner_count, arena, err));
    snapshot->winners[snapshot->winner_count++] = winner;
    return KTUNE_OK;
}

ktune_status kt_snapshot_add_table(kt_snapshot *snapshot, size_t space_index, const kt_gpu *gpu,
                                   const kt_range_table_row *row, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_GROW(snapshot->tables, snapshot->table_count, arena, err));
    kt_range_table *table = &snapshot->tables[snapshot->table_count];
    KT_TRY(kt_range_table_read(table, row, snapshot->spaces[space_index].space, gpu, arena, err));
    table->space_index = space_index;
    snapshot->table_count += table->regions.count > 0;
    return KTUNE_OK;
}

/* Reading. */

typedef struct reader {
    kt_snapshot *out;
    kt_db *db;
    const char *gpu_name; /* NULL for all */
    bool takes_winners;
    kt_arena *arena;
    ktune_error *err;
} reader;

/* NULL unless it was asked for. */
static const kt_gpu *find_gpu(const reader *r, int64_t id)
{
    const kt_gpu_row *row = kt_gpu_row_find(r->out->gpus, r->out->gpu_count, id);
    return row && (!r->gpu_name || kt_streq(row->gpu.name, r->gpu_name)) ? &row->gpu : NULL;
}

static ktune_status take_winners(const reader *r, const kt_space *space,
                                 const kt_winner_filter *filter)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_winner_row *rows;
    size_t count;
    KT_TRY(kt_db_list_winners(r->db, &rows, &count, filter, &scratch, r->err));
    for (size_t i = 0; i < count; i++) {
        const kt_gpu *gpu = find_gpu(r, rows[i].gpu);
        kt_point point;
        if (!gpu)
            continue;
        const ktune_status status =
            kt_point_set_stored(&point, space, rows[i].problem, rows[i].config, r->arena, r->err);
        KT_TRY(kt_invalid_as_damaged(status, r->db, r->err));
        KT_TRY(
            kt_snapshot_add(r->out, r->out->space_count, gpu, &point, &rows[i], r->arena, r->err));
    }
    return KTUNE_OK;
}

static ktune_status take_space(const reader *r, const kt_space_row *revision)
{
    kt_snapshot *out = r->out;
    const size_t before = out->winner_count + out->table_count;
    const kt_winner_filter filter = {.space = revision->id, .objective = KT_ANY_OBJECTIVE};
    kt_space *space;
    kt_range_table_row *tables;
    size_t count;
    KT_TRY(kt_db_list_range_tables(r->db, &tables, &count, &filter, r->arena, r->err));
    if (count == 0 && !r->takes_winners)
        return KTUNE_OK;
    KT_TRY(kt_db_load_space(r->db, &space, revision->id, r->arena, r->err));
    out->spaces[out->space_count] = (kt_snapshot_space){space, revision};
    if (r->takes_winners)
        KT_TRY(take_winners(r, space, &filter));
    for (size_t i = 0; i < count; i++) {
        const kt_gpu *gpu = find_gpu(r, tables[i].gpu);
        if (gpu)
            KT_TRY(kt_invalid_as_damaged(
                kt_snapshot_add_table(out, out->space_count, gpu, &tables[i], r->arena, r->err),
                r->db, r->err));
    }
    out->space_count += out->winner_count + out->table_count > before;
    return KTUNE_OK;
}

static ktune_status take_all(const reader *r, const char *space)
{
    kt_space_row *rows;
    size_t count;
    KT_TRY(kt_db_require_space(r->db, space, r->arena, r->err));
    KT_TRY(kt_db_list_gpus(r->db, &r->out->gpus, &r->out->gpu_count, r->arena, r->err));
    KT_TRY(kt_db_list_spaces(r->db, &rows, &count, space, r->arena, r->err));
    KT_TRY(KT_NEW(r->out->spaces, count, r->arena, r->err));
    for (size_t i = 0; i < count; i++)
        if (rows[i].has_winners)
            KT_TRY(take_space(r, &rows[i]));
    return KTUNE_OK;
}

static ktune_status read_snapshot(const reader *r, const char *space)
{
    *r->out = (kt_snapshot){0};
    KT_TRY(kt_db_begin(r->db, r->err));
    KT_TRY(kt_db_end(r->db, take_all(r, space), r->err));
    kt_snapshot_sort(r->out);
    return kt_db_require_gpu(r->db, r->gpu_name, r->arena, r->err);
}

ktune_status kt_snapshot_read(kt_snapshot *out, kt_db *db, const char *space, const char *gpu,
                              kt_arena *arena, ktune_error *err)
{
    return read_snapshot(&(reader){out, db, gpu, true, arena, err}, space);
}

ktune_status kt_snapshot_read_tables(kt_snapshot *out, kt_db *db, const char *space,
                                     const char *gpu, kt_arena *arena, ktune_error *err)
{
    return read_snapshot(&(reader){out, db, gpu, false, arena, err}, space);
}

/* Importing. */

typedef struct importer {
    kt_db *db;
    const kt_space *space; /* the last ones that were stored, and their ids */
    const kt_gpu *gpu;
    int64_t space_id;
    int64_t gpu_id;
    ktune_error *err;
} importer;

static ktune_status store_owners(importer *im, const kt_space *space, const kt_gpu *gpu)
{
    if (im->space != space)
        KT_TRY(kt_db_put_space(im->db, &im->space_id, im->space = space, NULL, im->err));
    return im->gpu != gpu ? kt_db_put_gpu(im->db, &im->gpu_id, im->gpu = gpu, im->err) : KTUNE_OK;
}

static ktune_status import_winner(importer *im, const kt_winner *winner)
{
    kt_winner_row row = winner->row;
    KT_TRY(store_owners(im, winner->space, winner->gpu));
    row.space = im->space_id;
    row.gpu = im->gpu_id;
    row.origin = row.first_origin == KT_REPLAYED ? KT_REPLAYED : KT_IMPORTED;
    row.settled_hash = 0;
    return kt_db_put_winner(im->db, &row, im->err);
}

static ktune_status import_table(importer *im, const kt_range_table *table)
{
    kt_range_table_row row = table->row;
    KT_TRY(store_owners(im, table->space, table->gpu));
    row.space = im->space_id;
    row.gpu = im->gpu_id;
    row.origin = KT_IMPORTED;
    row.run = 0;
    row.settled_hash = 0;
    return kt_db_put_range_table(im->db, &row, im->err);
}

ktune_status kt_snapshot_import(const kt_snapshot *snapshot, kt_db *db, ktune_error *err)
{
    importer im = {db, .err = err};
    size_t winners = snapshot->winner_count;
    size_t tables = snapshot->table_count;
    /* Backwards, so that the revision that lookups preferred is stored last, as the newest. */
    for (size_t space = snapshot->space_count; space-- > 0;) {
        while (winners > 0 && snapshot->winners[winners - 1].space_index == space)
            KT_TRY(import_winner(&im, &snapshot->winners[--winners]));
        while (tables > 0 && snapshot->tables[tables - 1].space_index == space)
            KT_TRY(import_table(&im, &snapshot->tables[--tables]));
    }
    return KTUNE_OK;
}
