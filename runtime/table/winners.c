/* From the rows of both databases to a table's winners, in order of rank. */
#include <assert.h>
#include <stdlib.h>

#include "base/util/hash.h"
#include "runtime/table/loader.h"

/* A config, parsed once however many problems it won. */
typedef struct parsed_config {
    const kt_value *values;
    const kt_guard *guard; /* NULL if it is legal at no size */
    uint32_t index;        /* among the table's configs, or UNLISTED */
} parsed_config;

#define UNLISTED UINT32_MAX

typedef struct draft {
    kt_table_winner winner;
    parsed_config *config;
    size_t key_count;
} draft;

typedef struct reader {
    kt_loader *loader;
    kt_gpu *gpus; /* each model once, by similarity */
    size_t gpu_count;
    const kt_catalog_db *source;
    bool is_shipped;
    kt_map *configs;  /* by their text */
    kt_map *by_sizes; /* the last winner so far with those sizes */
    draft **drafts;
    size_t draft_count;
} reader;

/* GPUs. */

static size_t gpu_rank(const reader *r, const kt_gpu *gpu)
{
    size_t rank = 0;
    while (rank < r->gpu_count && !kt_gpu_is_same(&r->gpus[rank], gpu))
        rank++;
    return rank;
}

static int compare_similarity(const void *a, const void *b, void *target)
{
    return kt_gpu_compare_similarity(target, a, b);
}

static ktune_status rank_gpus(reader *r, const kt_catalog *catalog)
{
    ktune_table *table = r->loader->table;
    const kt_catalog_db *dbs = catalog->dbs;
    const size_t most = 1 + dbs[KT_USER_DB].gpu_count + dbs[KT_SHIPPED_DB].gpu_count;
    KT_TRY(KT_NEW(r->gpus, most, &table->arena, r->loader->err));
    r->gpus[r->gpu_count++] = table->gpu;
    for (const kt_catalog_db *source = dbs; source < dbs + KT_CATALOG_DB_COUNT; source++) {
        for (size_t i = 0; i < source->gpu_count; i++) {
            const kt_gpu *gpu = &source->gpus[i].gpu;
            const size_t rank = gpu_rank(r, gpu);
            if (rank == r->gpu_count || (rank > 0 && !kt_gpu_has_traits(&r->gpus[rank])))
                r->gpus[rank] = *gpu;
            r->gpu_count += rank == r->gpu_count;
        }
    }
    qsort_r(r->gpus + 1, r->gpu_count - 1, sizeof *r->gpus, compare_similarity, &table->gpu);
    return KTUNE_OK;
}

/* Whether what won on `gpu` can run on the table's GPU. Code for sm_90a runs on sm_90 alone. */
static bool is_portable_from(const ktune_table *table, const kt_gpu *gpu)
{
    const int64_t cc = gpu->traits[KT_GPU_CC];
    return !table->space->sources.is_arch_specific || kt_gpu_is_same(gpu, &table->gpu) ||
           (kt_gpu_has_traits(gpu) &&
            (cc < KT_FIRST_SPECIFIC_CC || cc == table->gpu.traits[KT_GPU_CC]));
}

/* The default is taken to need what the winners need, whichever problems those are of. */
static ktune_status check_instructions(kt_loader *loader, const kt_catalog *catalog)
{
    bool has_portable = false;
    bool has_any = false;
    for (const kt_catalog_db *source = catalog->dbs; source < catalog->dbs + KT_CATALOG_DB_COUNT;
         source++) {
        kt_gpu_row *rows;
        size_t count = 0;
        if (source->row)
            KT_TRY(kt_db_list_tuned_gpus(source->db, &rows, &count, source->row->id,
                                         &loader->scratch, loader->err));
        for (size_t i = 0; i < count; i++)
            has_portable |= is_portable_from(loader->table, &rows[i].gpu);
        has_any |= count > 0;
    }
    loader->lacks_instructions = has_any && !has_portable;
    return KTUNE_OK;
}

/* Rows. `line` is for what lasts only while one is read. */

static ktune_status keep_values(const kt_value **out, const kt_point *point, ktune_table *table,
                                ktune_error *err)
{
    kt_value *values;
    KT_TRY(KT_NEW(values, table->space->param_count, &table->arena, err));
    for (size_t i = 0; i < table->space->param_count; i++) {
        values[i] = point->slots[KT_PARAM_SLOTS + i];
        if (values[i].kind == KT_STRING)
            KT_TRY(
                KT_GOT(values[i].string = kt_arena_strdup(&table->arena, values[i].string), err));
    }
    *out = values;
    return KTUNE_OK;
}

static ktune_status read_config(parsed_config **out, reader *r, const char *text, kt_arena *line)
{
    kt_loader *loader = r->loader;
    const uint64_t key = kt_hash_string(0, text);
    if ((*out = kt_map_get(r->configs, key)))
        return KTUNE_OK;
    const kt_space *space = loader->table->space;
    kt_point *point = &loader->guards.point;
    KT_TRY(KT_NEW(*out, 1, &loader->scratch, loader->err));
    (*out)->index = UNLISTED;
    KT_TRY(kt_point_set_stored(point, space, NULL, text, line, loader->err));
    KT_TRY(keep_values(&(*out)->values, point, loader->table, loader->err));
    kt_point_set_params(point, space, (*out)->values);
    KT_TRY(kt_guard_make(&(*out)->guard, &loader->guards, loader->err));
    return kt_map_put(r->configs, key, *out, loader->err);
}

/* `*out` is NULL if the winner cannot serve the sizes that the query fixes. */
static ktune_status read_sizes(const int64_t **out, kt_loader *loader, const char *text,
                               kt_arena *line)
{
    ktune_table *table = loader->table;
    const kt_space *space = table->space;
    kt_point tuned;
    int64_t *sizes;
    KT_TRY(kt_point_set_stored(&tuned, space, text, NULL, line, loader->err));
    KT_TRY(KT_NEW(sizes, space->key_count, &table->arena, loader->err));
    *out = sizes;
    for (size_t key = 0, slot = KT_KEY_SLOTS; key < space->key_count; key++, slot++) {
        if (space->keys[key].match == KT_KEY_STRING)
            continue;
        sizes[key] = tuned.slots[slot].integer;
        if (!loader->guards.is_open[slot] &&
            !kt_reaches(kt_query_reach(loader->query, &space->keys[key]), sizes[key],
                        table->point.slots[slot].integer))
            *out = NULL;
    }
    return KTUNE_OK;
}

static ktune_status read_row(reader *r, const kt_winner_row *row)
{
    KT_SCOPED(kt_arena) line = {0};
    kt_loader *loader = r->loader;
    const kt_gpu_row *gpu = kt_gpu_row_find(r->source->gpus, r->source->gpu_count, row->gpu);
    if (!gpu)
        return kt_fail_at(loader->err, KT_NOWHERE, "its GPU is not listed");
    draft read = {.key_count = loader->table->space->key_count};
    kt_table_winner *winner = &read.winner;
    winner->gpu_rank = gpu_rank(r, &gpu->gpu);
    assert(winner->gpu_rank < r->gpu_count);
    if (winner->gpu_rank > 0 &&
        (loader->query->is_exact_only || !is_portable_from(loader->table, &gpu->gpu)))
        return KTUNE_OK;
    KT_TRY(read_sizes(&winner->sizes, loader, row->problem, &line));
    if (winner->sizes)
        KT_TRY(read_config(&read.config, r, row->config, &line));
    if (!read.config || !read.config->guard)
        return KTUNE_OK;

    winner->gpu = &r->gpus[winner->gpu_rank];
    winner->origin = row->origin;
    winner->is_provisional = row->is_provisional;
    winner->is_shipped = r->is_shipped;
    winner->gpu_id = row->gpu;
    winner->values = read.config->values;
    winner->row.guard = read.config->guard;
    KT_TRY(KT_GROW(r->drafts, r->draft_count, &loader->scratch, loader->err));
    KT_TRY(KT_NEW(r->drafts[r->draft_count], 1, &loader->scratch, loader->err));
    *r->drafts[r->draft_count++] = read;
    return KTUNE_OK;
}

static ktune_status visit_row(void *context, const kt_winner_row *row)
{
    reader *r = context;
    const ktune_status status = read_row(r, row);
    if (status != KTUNE_ERROR_INVALID)
        return status;
    ktune_error *err = r->loader->err;
    kt_error_prefix(err, "%s: the database is damaged: the winner of '%s': ",
                    r->is_shipped ? "the shipped tables" : r->loader->table->db_path, row->problem);
    return err->status = KTUNE_ERROR_CORRUPT;
}

/* Ranking. */

static int compare_ranks(const void *first, const void *second)
{
    const draft *x = *(draft *const *)first;
    const kt_table_winner *a = &x->winner;
    const kt_table_winner *b = &(*(draft *const *)second)->winner;
    if (a->gpu_rank != b->gpu_rank)
        return a->gpu_rank < b->gpu_rank ? -1 : 1;
    if (a->origin != b->origin)
        return a->origin < b->origin ? -1 : 1;
    for (size_t key = 0; key < x->key_count; key++)
        if (a->sizes[key] != b->sizes[key])
            return a->sizes[key] > b->sizes[key] ? -1 : 1;
    if (a->is_shipped != b->is_shipped)
        return a->is_shipped - b->is_shipped;
    return (a->gpu_id > b->gpu_id) - (a->gpu_id < b->gpu_id);
}

/* A GPU has one winner for a problem: the first by rank. */
static ktune_status add_winner(reader *r, const draft *next)
{
    ktune_table *table = r->loader->table;
    const uint64_t key = kt_hash_bytes(0, next->winner.sizes, next->key_count * sizeof(int64_t));
    const kt_table_winner *better = kt_map_get(r->by_sizes, key);
    if (better && better->gpu == next->winner.gpu)
        return KTUNE_OK;
    kt_table_winner *winner = &table->winners[table->winner_count];
    *winner = next->winner;
    winner->outranked_by = better;
    winner->row.rank = (uint32_t)table->winner_count++;
    if (next->config->index == UNLISTED && !kt_winner_is_unreachable(table, winner, NULL))
        KT_TRY(kt_table_add_config(&next->config->index, table, winner->values, r->loader->err));
    winner->row.config = next->config->index;
    return kt_map_put(r->by_sizes, key, winner, r->loader->err);
}

ktune_status kt_load_winners(kt_loader *loader, const kt_catalog *catalog)
{
    KT_SCOPED(kt_map) configs = {0};
    KT_SCOPED(kt_map) by_sizes = {0};
    reader *r = &(reader){.loader = loader, .configs = &configs, .by_sizes = &by_sizes};
    ktune_table *table = loader->table;
    kt_winner_filter filter = {.is_brief = true};
    KT_TRY(
        KT_GOT(filter.strings = kt_problem_strings(&table->point, table->space, &loader->scratch),
               loader->err));
    KT_TRY(rank_gpus(r, catalog));
    if (table->space->sources.is_arch_specific)
        KT_TRY(check_instructions(loader, catalog));
    for (kt_catalog_index name = 0; name < KT_CATALOG_DB_COUNT; name++) {
        r->source = &catalog->dbs[name];
        r->is_shipped = name == KT_SHIPPED_DB;
        KT_TRY(kt_catalog_each_winner(r->source, filter, visit_row, r, loader->err));
    }
    if (r->draft_count > 1)
        qsort((void *)r->drafts, r->draft_count, sizeof(draft *), compare_ranks);
    KT_TRY(KT_NEW(table->winners, r->draft_count, &table->arena, loader->err));
    for (size_t i = 0; i < r->draft_count; i++)
        KT_TRY(add_winner(r, r->drafts[i]));
    return KTUNE_OK;
}

kt_point kt_table_winner_point(const ktune_table *table, const kt_table_winner *winner)
{
    kt_point point = table->point;
    for (size_t key = 0; key < table->space->key_count; key++)
        if (table->space->keys[key].match != KT_KEY_STRING)
            point.slots[KT_KEY_SLOTS + key] = kt_int(winner->sizes[key]);
    kt_point_set_params(&point, table->space, winner->values);
    return point;
}
