#include "runtime/table/catalog.h"

#include <assert.h>

#include "base/util/hash.h"
#include "base/util/suggest.h"
#include "base/util/text.h"
#include "runtime/shipped.h"
#include "runtime/table.h"

static ktune_status read_revisions(kt_catalog_db *source, const char *space, kt_arena *arena,
                                   ktune_error *err)
{
    KT_TRY(kt_db_begin(source->db, err));
    KT_TRY(kt_db_list_gpus(source->db, &source->gpus, &source->gpu_count, arena, err));
    return kt_db_list_spaces(source->db, &source->revisions, &source->revision_count, space, arena,
                             err);
}

static ktune_status fail_unknown_space(kt_catalog *catalog, const char *path, const char *space,
                                       ktune_error *err)
{
    kt_suggestion suggestion = {.typed = space};
    for (kt_catalog_index i = 0; i < KT_CATALOG_DB_COUNT; i++)
        if (catalog->dbs[i].db)
            KT_TRY(kt_db_suggest_spaces(catalog->dbs[i].db, &suggestion, &catalog->arena, err));
    kt_error_set(err, KTUNE_ERROR_NOT_FOUND, (kt_place){.file = path}, "there is no space '%s'%s",
                 space, path ? "" : " among the built-in ones");
    kt_suggestion_append(&suggestion, err);
    return KTUNE_ERROR_NOT_FOUND;
}

static int preference(const kt_catalog_db *source)
{
    if (source->revision_count == 0)
        return 0;
    if (!source->revisions[0].has_winners)
        return 1;
    return source->revisions[0].is_replayed_only ? 2 : 3;
}

static const kt_space_row *find_revision(const kt_catalog_db *source, uint64_t revision)
{
    for (size_t i = 0; i < source->revision_count; i++)
        if (source->revisions[i].revision == revision)
            return &source->revisions[i];
    return NULL;
}

static ktune_status open_dbs(kt_catalog *out, const char *path, const char *space, ktune_error *err)
{
    *out = (kt_catalog){0};
    kt_catalog_db *user = &out->dbs[KT_USER_DB];
    kt_catalog_db *shipped = &out->dbs[KT_SHIPPED_DB];
    KT_TRY(kt_db_open_image(&shipped->db, kt_shipped_image, kt_shipped_size, err));
    KT_TRY(read_revisions(shipped, space, &out->arena, err));
    if (path) {
        KT_TRY(kt_db_open_to_read(&user->db, path, err));
        KT_TRY(read_revisions(user, space, &out->arena, err));
    }
    return KTUNE_OK;
}

ktune_status kt_catalog_open(kt_catalog *out, const char *path, const char *space,
                             const uint64_t *revision, ktune_error *err)
{
    KT_TRY(open_dbs(out, path, space, err));
    kt_catalog_db *user = &out->dbs[KT_USER_DB];
    kt_catalog_db *shipped = &out->dbs[KT_SHIPPED_DB];
    const kt_catalog_db *preferred = preference(user) >= preference(shipped) ? user : shipped;
    if (preferred->revision_count == 0)
        return fail_unknown_space(out, path, space, err);
    const uint64_t chosen = revision ? *revision : preferred->revisions[0].revision;
    user->row = find_revision(user, chosen);
    shipped->row = find_revision(shipped, chosen);
    if (!user->row && !shipped->row)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "'%s' has no revision %s; lookups use %s", space,
                       kt_hash_format(chosen).digits,
                       kt_hash_format(preferred->revisions[0].revision).digits);
    if (user->revision_count == 0 || shipped->revision_count == 0 || (user->row && shipped->row))
        return KTUNE_OK;

    /* The other database may have the same timed code under another revision. */
    kt_catalog_db *other = user->row ? shipped : user;
    kt_space *found;
    KT_TRY(kt_catalog_load_space(&found, out, &out->arena, err));
    return kt_db_find_same_code(other->db, &other->row, found, &out->arena, err);
}

ktune_status kt_catalog_open_space(kt_catalog *out, const char *path, const kt_space *space,
                                   ktune_error *err)
{
    KT_TRY(open_dbs(out, path, space->name, err));
    for (kt_catalog_db *source = out->dbs; source < out->dbs + KT_CATALOG_DB_COUNT; source++) {
        source->row = find_revision(source, space->revision);
        if (source->revision_count > 0 && !(source->row && source->row->has_winners))
            KT_TRY(kt_db_find_same_code(source->db, &source->row, space, &out->arena, err));
    }
    return KTUNE_OK;
}

void kt_catalog_free(kt_catalog *catalog)
{
    for (kt_catalog_index name = 0; name < KT_CATALOG_DB_COUNT; name++)
        kt_db_close(catalog->dbs[name].db);
    kt_arena_free(&catalog->arena);
}

ktune_status kt_catalog_load_space(kt_space **out, const kt_catalog *catalog, kt_arena *arena,
                                   ktune_error *err)
{
    const kt_catalog_db *source =
        &catalog->dbs[catalog->dbs[KT_USER_DB].row ? KT_USER_DB : KT_SHIPPED_DB];
    assert(source->row);
    return kt_db_load_space(source->db, out, source->row->id, arena, err);
}

const kt_gpu *kt_catalog_find_gpu(const kt_catalog *catalog, const char *name)
{
    for (const kt_catalog_db *source = catalog->dbs; source < catalog->dbs + KT_CATALOG_DB_COUNT;
         source++) {
        const kt_gpu *largest = NULL;
        for (size_t i = 0; i < source->gpu_count; i++) {
            const kt_gpu *gpu = &source->gpus[i].gpu;
            if (kt_streq(gpu->name, name) && kt_gpu_has_traits(gpu) &&
                (!largest || gpu->traits[KT_GPU_SMS] > largest->traits[KT_GPU_SMS]))
                largest = gpu;
        }
        if (largest)
            return largest;
    }
    return NULL;
}

ktune_status kt_catalog_each_winner(const kt_catalog_db *source, kt_winner_filter filter,
                                    kt_winner_visitor visit, void *context, ktune_error *err)
{
    if (!source->row)
        return KTUNE_OK;
    filter.space = source->row->id;
    return kt_db_each_winner(source->db, &filter, visit, context, err);
}

ktune_status kt_catalog_list_range_tables(const kt_catalog_db *source, kt_range_table_row **out,
                                          size_t *count, kt_winner_filter filter, kt_arena *arena,
                                          ktune_error *err)
{
    *count = 0;
    if (!source->row)
        return KTUNE_OK;
    filter.space = source->row->id;
    return kt_db_list_range_tables(source->db, out, count, &filter, arena, err);
}

ktune_status kt_catalog_list_gpus(kt_strings *names, const kt_catalog_db *source, kt_arena *arena,
                                  ktune_error *err)
{
    kt_gpu_row *rows;
    size_t count = 0;
    if (source->row)
        KT_TRY(kt_db_list_tuned_gpus(source->db, &rows, &count, source->row->id, arena, err));
    for (size_t i = 0; i < count; i++)
        if (!kt_strings_have(names, rows[i].gpu.name))
            KT_TRY(kt_strings_add(names, rows[i].gpu.name, arena, err));
    return KTUNE_OK;
}

ktune_status kt_shipped_revision(uint64_t *out, const char *space, ktune_error *err)
{
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    KT_SCOPED(kt_arena) arena = {0};
    kt_space_row *rows;
    size_t count;
    const kt_space_row *last = NULL;
    KT_TRY(kt_db_open_image(&db, kt_shipped_image, kt_shipped_size, err));
    KT_TRY(kt_db_list_spaces(db, &rows, &count, space, &arena, err));
    /* It was stored after the earlier releases' revisions, and counts even if it has no winners. */
    for (const kt_space_row *row = rows; row < rows + count; row++)
        last = !last || row->id > last->id ? row : last;
    if (!last)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "there is no built-in space '%s'", space);
    *out = last->revision;
    return KTUNE_OK;
}
