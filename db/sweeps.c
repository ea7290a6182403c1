/* Which shards of each sweep a database has. */
#include "db/sql.h"

ktune_status kt_db_finish_run(kt_db *db, int64_t id, ktune_error *err)
{
    return kt_sql_run(db, SQL("UPDATE runs SET is_finished = 1 WHERE id = ?", SQL_INT(id)), err);
}

typedef struct sweep_list {
    kt_sweep *items;
    size_t count;
    kt_arena *arena;
} sweep_list;

enum { SWEEP_HASH, SPACE, GPU, SHARD_COUNT, SHARD_INDEX, IS_FINISHED };

static ktune_status add_sweep(sweep_list *list, kt_row *row)
{
    KT_TRY(KT_GROW(list->items, list->count, list->arena, row->err));
    kt_sweep *sweep = &list->items[list->count++];
    *sweep = (kt_sweep){kt_row_hash(row, SWEEP_HASH), kt_row_text(row, SPACE),
                        kt_row_text(row, GPU), .shard_count = (size_t)kt_row_int(row, SHARD_COUNT)};
    if (sweep->shard_count == 0 || sweep->shard_count > KT_MAX_SHARDS) {
        row->is_damaged = true;
        return KTUNE_ERROR_CORRUPT;
    }
    return KT_NEW(sweep->shards, sweep->shard_count, list->arena, row->err);
}

static ktune_status add_shard(void *context, kt_row *row)
{
    sweep_list *list = context;
    row->arena = list->arena;
    if (list->count == 0 || list->items[list->count - 1].hash != kt_row_hash(row, SWEEP_HASH))
        KT_TRY(add_sweep(list, row));
    const kt_sweep *sweep = &list->items[list->count - 1];
    const size_t index = (size_t)kt_row_int(row, SHARD_INDEX);
    row->is_damaged |= index >= sweep->shard_count;
    if (!row->is_damaged)
        sweep->shards[index] = kt_row_int(row, IS_FINISHED) ? KT_SHARD_FINISHED : KT_SHARD_BEGUN;
    return KTUNE_OK;
}

ktune_status kt_db_list_sweeps(kt_db *db, kt_sweep **out, size_t *count, kt_arena *arena,
                               ktune_error *err)
{
    const kt_sql select = SQL_PLAIN(
        "SELECT sweep_hash, spaces.name, gpus.name, shard_count, shard_index, max(is_finished)"
        " FROM runs JOIN spaces ON spaces.id = space JOIN gpus ON gpus.id = gpu"
        " WHERE sweep_hash IS NOT NULL"
        " GROUP BY sweep_hash, shard_index ORDER BY spaces.name, gpus.name, sweep_hash");
    sweep_list list = {.arena = arena};
    KT_TRY(kt_sql_each(db, select, add_shard, &list, err));
    *out = list.items;
    *count = list.count;
    return KTUNE_OK;
}
