/* From the winners and range tables of both databases to a table's winners, in order of rank. */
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
    double extent; /* of a region's range: its product of ratios */
} draft;

typedef struct reader {
    kt_loader *loader;
    kt_gpu *gpus; /* each model once, by similarity */
    size_t gpu_count;
    const kt_catalog_db *source;
    bool is_shipped;
    kt_map *configs;  /* by their text */
    kt_map *by_sizes; /* the last winner so far with those sizes */
    kt_map *problems; /* those that have had their winner, by sizes and GPU */
    draft **drafts;
    size_t draft_count;
    size_t range_count;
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

/* Whether the winner can serve the sizes that the query fixes. */
static bool reaches_fixed_sizes(const kt_loader *loader, const kt_table_winner *winner)
{
    const kt_space *space = loader->table->space;
    for (size_t key = 0, slot = KT_KEY_SLOTS; key < space->key_count; key++, slot++)
        if (space->keys[key].match != KT_KEY_STRING && !loader->guards.is_open[slot] &&
            !kt_reaches(kt_query_reach(loader->query, &space->keys[key]), winner->sizes[key],
                        loader->table->point.slots[slot].integer))
            return false;
    return true;
}

/* Start a draft of a row from this GPU. Its `gpu` stays NULL if no such row may serve. */
static ktune_status start_draft(draft *out, const reader *r, int64_t gpu_id, kt_origin origin,
                                bool is_provisional)
{
    const kt_loader *loader = r->loader;
    const kt_gpu_row *gpu = kt_gpu_row_find(r->source->gpus, r->source->gpu_count, gpu_id);
    if (!gpu)
        return kt_fail_at(loader->err, KT_NOWHERE, "its GPU is not listed");
    const size_t rank = gpu_rank(r, &gpu->gpu);
    assert(rank < r->gpu_count);
    const bool may_serve =
        rank == 0 || (!loader->query->is_exact_only && is_portable_from(loader->table, &gpu->gpu));
    *out = (draft){{may_serve ? &r->gpus[rank] : NULL, rank, origin, r->is_shipped, is_provisional,
                    .gpu_id = gpu_id},
                   .key_count = loader->table->space->key_count};
    return KTUNE_OK;
}

/* Give a draft that has its sizes its config, and keep it if it may serve. */
static ktune_status finish_draft(reader *r, draft read, const char *config, kt_arena *line)
{
    kt_loader *loader = r->loader;
    if (!reaches_fixed_sizes(loader, &read.winner))
        return KTUNE_OK;
    KT_TRY(read_config(&read.config, r, config, line));
    if (!read.config->guard && read.winner.region && !read.winner.region->is_fallback)
        read.winner.range->has_holes = true;
    read.winner.values = read.config->values;
    read.winner.row.guard = read.config->guard;
    KT_TRY(KT_GROW(r->drafts, r->draft_count, &loader->scratch, loader->err));
    KT_TRY(KT_NEW(r->drafts[r->draft_count], 1, &loader->scratch, loader->err));
    *r->drafts[r->draft_count++] = read;
    return KTUNE_OK;
}

static ktune_status read_winner(reader *r, const kt_winner_row *row)
{
    KT_SCOPED(kt_arena) line = {0};
    ktune_table *table = r->loader->table;
    ktune_error *err = r->loader->err;
    draft read;
    kt_point tuned;
    int64_t *sizes;
    KT_TRY(start_draft(&read, r, row->gpu, row->origin, row->is_provisional));
    if (!read.winner.gpu)
        return KTUNE_OK;
    KT_TRY(kt_point_set_stored(&tuned, table->space, row->problem, NULL, &line, err));
    KT_TRY(KT_NEW(sizes, read.key_count, &table->arena, err));
    for (size_t key = 0; key < read.key_count; key++)
        if (table->space->keys[key].match != KT_KEY_STRING)
            sizes[key] = tuned.slots[KT_KEY_SLOTS + key].integer;
    read.winner.least = read.winner.sizes = sizes;
    read.winner.objective = row->objective;
    return finish_draft(r, read, row->config, &line);
}

static ktune_status read_region(reader *r, draft read, const kt_region *region)
{
    KT_SCOPED(kt_arena) line = {0};
    kt_loader *loader = r->loader;
    int64_t *least;
    KT_TRY(KT_NEW(least, 2 * read.key_count, &loader->table->arena, loader->err));
    int64_t *most = least + read.key_count;
    for (size_t key = 0, slot = KT_KEY_SLOTS; key < read.key_count; key++, slot++) {
        const kt_span span = region->box.spans[key];
        const int64_t asked = loader->table->point.slots[slot].integer;
        const int64_t nearest = asked < span.least  ? span.least
                                : asked > span.most ? span.most
                                                    : asked;
        least[key] = loader->guards.is_open[slot] ? span.least : nearest;
        most[key] = loader->guards.is_open[slot] ? span.most : nearest;
    }
    read.winner.least = least;
    read.winner.sizes = most;
    read.winner.region = region;
    return finish_draft(r, read, region->config, &line);
}

static ktune_status read_range_table(reader *r, const kt_range_table_row *row)
{
    ktune_table *table = r->loader->table;
    ktune_error *err = r->loader->err;
    draft read;
    kt_table_range *range;
    kt_regions regions;
    KT_TRY(start_draft(&read, r, row->gpu, row->origin, row->is_provisional));
    if (!read.winner.gpu)
        return KTUNE_OK;
    KT_TRY(KT_NEW(range, 1, &table->arena, err));
    *range = (kt_table_range){.fills_gaps = row->fills_gaps,
                              .verify_hash = row->verify_hash,
                              .call_pattern = row->call_pattern,
                              .number = r->range_count++,
                              .winner_count = row->winner_count};
    KT_TRY(kt_range_parse(&range->range, table->space, row->problem, &table->arena, err));
    KT_TRY(
        kt_regions_parse(&regions, row->regions, &range->range, table->space, &table->arena, err));
    read.winner.range = range;
    read.extent = 1;
    for (const kt_span *s = range->range.box.spans; s < range->range.box.spans + read.key_count;
         s++)
        read.extent *= kt_size_point(s->most) / kt_size_point(s->least);
    for (size_t i = 0; i < regions.count; i++)
        KT_TRY(read_region(r, read, &regions.items[i]));
    return KTUNE_OK;
}

/* What was stored was valid, so invalid text means damage. */
static ktune_status blame_database(const reader *r, ktune_status status, const char *what,
                                   const char *problem)
{
    if (status != KTUNE_ERROR_INVALID)
        return status;
    ktune_error *err = r->loader->err;
    kt_error_prefix(err, "%s: the database is damaged: the %s of '%s': ",
                    r->is_shipped ? "the shipped tables" : r->loader->table->db_path, what,
                    problem);
    return err->status = KTUNE_ERROR_CORRUPT;
}

static ktune_status visit_winner(void *r, const kt_winner_row *row)
{
    return blame_database(r, read_winner(r, row), "winner", row->problem);
}

static ktune_status read_source(reader *r, kt_winner_filter filter)
{
    kt_loader *loader = r->loader;
    kt_range_table_row *tables;
    size_t count = 0;
    if (!loader->query->is_exact_only)
        KT_TRY(kt_catalog_list_range_tables(r->source, &tables, &count, filter, &loader->scratch,
                                            loader->err));
    for (size_t i = 0; i < count; i++)
        KT_TRY(
            blame_database(r, read_range_table(r, &tables[i]), "range table", tables[i].problem));
    /* A problem that has no winner of the objective gets its fastest config. */
    if (loader->query->objective != KT_TIME && !loader->query->is_exact_only)
        KT_TRY(kt_catalog_each_winner(r->source, filter, visit_winner, r, loader->err));
    filter.objective = loader->query->objective;
    return kt_catalog_each_winner(r->source, filter, visit_winner, r, loader->err);
}

/* Ranking. */

/* A tuned range was searched, so it comes before gaps; and a narrow one is the more specific. */
static int compare_regions(const draft *x, const draft *y)
{
    const kt_table_winner *a = &x->winner;
    const kt_table_winner *b = &y->winner;
    if (a->range->fills_gaps != b->range->fills_gaps)
        return a->range->fills_gaps - b->range->fills_gaps;
    if (a->origin != b->origin)
        return a->origin < b->origin ? -1 : 1;
    if (a->is_shipped != b->is_shipped)
        return a->is_shipped - b->is_shipped;
    if (x->extent != y->extent)
        return x->extent < y->extent ? -1 : 1;
    if (a->range != b->range)
        return a->range->number < b->range->number ? -1 : 1;
    return (a->region > b->region) - (a->region < b->region);
}

static int compare_ranks(const void *first, const void *second)
{
    const draft *x = *(draft *const *)first;
    const draft *y = *(draft *const *)second;
    const kt_table_winner *a = &x->winner;
    const kt_table_winner *b = &y->winner;
    if (kt_is_fallback(a) != kt_is_fallback(b))
        return kt_is_fallback(a) - kt_is_fallback(b);
    if (a->gpu_rank != b->gpu_rank)
        return a->gpu_rank < b->gpu_rank ? -1 : 1;
    if (a->region || b->region)
        return a->region && b->region ? compare_regions(x, y) : a->region ? 1 : -1;
    if (a->objective != b->objective)
        return a->objective == KT_TIME ? 1 : -1;
    if (a->origin != b->origin)
        return a->origin < b->origin ? -1 : 1;
    for (size_t key = 0; key < x->key_count; key++)
        if (a->sizes[key] != b->sizes[key])
            return a->sizes[key] > b->sizes[key] ? -1 : 1;
    if (a->is_shipped != b->is_shipped)
        return a->is_shipped - b->is_shipped;
    return (a->gpu_id > b->gpu_id) - (a->gpu_id < b->gpu_id);
}

static ktune_status add_to_range(ktune_table *table, kt_table_winner *region, ktune_error *err)
{
    if (region->range->region_count++ > 0)
        return KTUNE_OK;
    region->range->regions = region;
    KT_TRY(KT_GROW(table->ranges, table->range_count, &table->arena, err));
    table->ranges[table->range_count++] = region->range;
    return KTUNE_OK;
}

static bool lies_in(const kt_table_winner *winner, const kt_box *box, size_t key_count)
{
    for (size_t key = 0; key < key_count; key++)
        if (winner->sizes[key] < box->spans[key].least || winner->sizes[key] > box->spans[key].most)
            return false;
    return true;
}

/*
 * Whether a table that fills gaps would hide winners that it was not made for, such as shipped or
 * merged ones, or another objective's. Its GPU's winners come before its regions by rank, so the
 * table has them all by now.
 */
static bool hides_winners(const ktune_table *table, const draft *region)
{
    const kt_table_range *range = region->winner.range;
    int64_t count = 0;
    for (const kt_table_winner *w = table->winners; w < table->winners + table->winner_count; w++) {
        if (w->region || w->gpu != region->winner.gpu ||
            !lies_in(w, &range->range.box, region->key_count))
            continue;
        if (w->objective != KT_TIME)
            return true;
        count++;
    }
    return count > range->winner_count;
}

/* A GPU has one winner for a problem: the first by rank, even if that is legal at no size. */
static ktune_status add_winner(reader *r, const draft *next)
{
    ktune_table *table = r->loader->table;
    const uint64_t key = kt_hash_bytes(0, next->winner.sizes, next->key_count * sizeof(int64_t));
    const kt_table_winner *better = next->winner.region ? NULL : kt_map_get(r->by_sizes, key);
    const uint64_t problem = kt_hash_number(key, next->winner.gpu_rank);
    if (!next->winner.region && kt_map_get(r->problems, problem))
        return KTUNE_OK;
    if (!next->winner.region)
        KT_TRY(kt_map_put(r->problems, problem, r, r->loader->err));
    if (!next->config->guard)
        return KTUNE_OK;
    kt_table_winner *winner = &table->winners[table->winner_count];
    *winner = next->winner;
    winner->outranked_by = better;
    winner->row.rank = (uint32_t)table->winner_count++;
    table->fallback_rank += !kt_is_fallback(winner);
    if (next->config->index == UNLISTED && !kt_winner_is_unreachable(table, winner, NULL))
        KT_TRY(kt_table_add_config(&next->config->index, table, winner->values, r->loader->err));
    winner->row.config = next->config->index;
    if (!winner->region)
        return kt_map_put(r->by_sizes, key, winner, r->loader->err);
    return kt_is_fallback(winner) ? KTUNE_OK : add_to_range(table, winner, r->loader->err);
}

ktune_status kt_load_winners(kt_loader *loader, const kt_catalog *catalog)
{
    KT_SCOPED(kt_map) configs = {0};
    KT_SCOPED(kt_map) by_sizes = {0};
    KT_SCOPED(kt_map) problems = {0};
    reader *r = &(reader){
        .loader = loader, .configs = &configs, .by_sizes = &by_sizes, .problems = &problems};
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
        KT_TRY(read_source(r, filter));
    }
    if (r->draft_count > 1)
        qsort((void *)r->drafts, r->draft_count, sizeof(draft *), compare_ranks);
    KT_TRY(KT_NEW(table->winners, r->draft_count, &table->arena, loader->err));
    bool is_left_out = false;
    for (size_t i = 0; i < r->draft_count; i++) {
        const kt_table_winner *next = &r->drafts[i]->winner;
        if (i == 0 || next->range != r->drafts[i - 1]->winner.range)
            is_left_out =
                next->range && next->range->fills_gaps && hides_winners(table, r->drafts[i]);
        if (!is_left_out || kt_is_fallback(next))
            KT_TRY(add_winner(r, r->drafts[i]));
    }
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
