/* Opening and closing databases and tables. */
#include <stdio.h>
#include <stdlib.h>

#include "base/util/file.h"
#include "gpu/device.h"
#include "runtime/table/loader.h"

/* No connection is kept: one could not be shared by threads, nor cross a fork. */
struct ktune_db {
    char path[PATH_MAX]; /* absolute, so that the application may change its working folder */
};

/* Databases. */

ktune_status ktune_open(ktune_db **out, const char *path, ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "ktune_open() needs somewhere to put the database");
    KT_SCOPED(kt_arena) scratch = {0};
    KT_SCOPED_HANDLE(kt_db) connection = NULL;
    *out = NULL;
    if (!path)
        KT_TRY(kt_db_default_path(&path, &scratch, err));
    KT_TRY(kt_db_open_to_read(&connection, path, err));
    KT_TRY(KT_GOT(path = kt_path_absolute(&scratch, path), err));
    KT_TRY(KT_GOT(*out = malloc(sizeof **out), err));
    snprintf((*out)->path, sizeof(*out)->path, "%s", path);
    return KTUNE_OK;
}

void ktune_close(ktune_db *db)
{
    free(db);
}

const char *kt_path_of_db(const ktune_db *db)
{
    return db ? db->path : NULL;
}

/* The GPU that a table answers for. */

static bool find_architecture(kt_gpu *out, const char *name)
{
    int64_t cc;
    kt_value number;
    if (!kt_starts_with(name, "sm_") ||
        kt_value_parse(&number, name + 3, KT_NOWHERE, NULL) != KTUNE_OK ||
        !kt_value_to_int(&cc, &number) || cc < 10 || cc > 999)
        return false;
    *out = kt_gpu_typical((int)cc);
    return true;
}

static bool find_device(kt_gpu *out, const char *name)
{
    for (int ordinal = 0; kt_device_describe(out, ordinal, NULL) == KTUNE_OK; ordinal++)
        if (kt_streq(out->name, name))
            return true;
    return false;
}

/* Rules need the GPU's traits. The driver is asked last, since starting it is slow. */
static kt_gpu identify_gpu(const kt_catalog *catalog, const char *name)
{
    kt_gpu gpu;
    const kt_gpu *known = kt_catalog_find_gpu(catalog, name);
    if (known)
        return *known;
    if (name[0] != '\0' && (find_architecture(&gpu, name) || find_device(&gpu, name)))
        return gpu;
    return kt_gpu_named(name);
}

/* Tables. */

ktune_status kt_table_add_config(uint32_t *index, ktune_table *table, const kt_value *values,
                                 ktune_error *err)
{
    KT_TRY(KT_GROW(table->configs, table->config_count, &table->arena, err));
    table->configs[table->config_count] = (ktune_config){table->space, values, table->config_count};
    *index = (uint32_t)table->config_count++;
    return KTUNE_OK;
}

static void kt_loader_free(kt_loader *loader)
{
    kt_guard_maker_free(&loader->guards);
    kt_arena_free(&loader->scratch);
}

/* Open the catalog of the table's space. If it has none yet, it gets the stored one of `name`. */
static ktune_status open_catalog(kt_catalog *out, kt_loader *loader, const char *path,
                                 const char *name)
{
    ktune_table *table = loader->table;
    kt_space *loaded;
    if (table->space && loader->query->revision)
        return kt_fail_at(loader->err, KT_NOWHERE, "the space is given, so its revision is too");
    if (table->space)
        return kt_catalog_open_space(out, path, table->space, loader->err);
    KT_TRY(kt_catalog_open(out, path, name, loader->query->revision, loader->err));
    KT_TRY(kt_catalog_load_space(&loaded, out, &table->arena, loader->err));
    table->space = loaded;
    return KTUNE_OK;
}

static ktune_status load(ktune_table *table, const char *path, const char *name, const char *gpu,
                         const char *query_text, ktune_error *err)
{
    kt_query query;
    KT_TRY(kt_query_parse(&query, query_text, &table->arena, err));
    if (path)
        KT_TRY(KT_GOT(table->db_path = kt_path_absolute(&table->arena, path), err));
    /* The driver may take seconds to start, and no writer should have to wait for that. */
    if (!gpu && kt_device_describe_current(&table->gpu, NULL) != KTUNE_OK)
        table->gpu = kt_gpu_named("");

    KT_SCOPED(kt_catalog) catalog = {0};
    KT_SCOPED(kt_loader) loader = {.table = table, .query = &query, .err = err};
    KT_TRY(open_catalog(&catalog, &loader, path, name));
    KT_TRY(kt_query_apply(&query, table, err));
    if (gpu)
        table->gpu = identify_gpu(&catalog, gpu);
    kt_point_set_gpu(&table->point, &table->gpu);
    KT_TRY(kt_guard_maker_start(&loader.guards, table, &loader.scratch, err));
    KT_TRY(kt_load_winners(&loader, &catalog));
    KT_TRY(kt_index_winners(&loader));
    return kt_load_defaults(&loader);
}

static ktune_status open_table(ktune_table **out, const char *path, const char *name,
                               const kt_space *space, const char *gpu, const char *query,
                               ktune_error *err)
{
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    (*out)->space = space;
    ktune_error cause; /* a failure that loading gets past must not reach `err` */
    const ktune_status status = load(*out, path, name, gpu, query, &cause);
    if (status == KTUNE_OK)
        return KTUNE_OK;
    ktune_table_close(*out);
    *out = NULL;
    if (err)
        *err = cause;
    return status;
}

ktune_status kt_table_open(ktune_table **out, const char *path, const char *space, const char *gpu,
                           const char *query, ktune_error *err)
{
    return open_table(out, path, space, NULL, gpu, query, err);
}

ktune_status kt_table_open_space(ktune_table **out, const char *path, const kt_space *space,
                                 const char *gpu, const char *query, ktune_error *err)
{
    return open_table(out, path, NULL, space, gpu, query, err);
}

ktune_status ktune_table_open(ktune_table **out, const ktune_db *db, const char *space,
                              const char *gpu, const char *query, ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "ktune_table_open() needs somewhere to put the table");
    *out = NULL;
    if (!space)
        return kt_fail_at(err, KT_NOWHERE, "ktune_table_open() needs the name of a space");
    const ktune_status status = kt_table_open(out, db ? db->path : NULL, space, gpu, query, err);
    if (db && status != KTUNE_OK && status != KTUNE_ERROR_INVALID &&
        status != KTUNE_ERROR_NO_MEMORY)
        kt_table_open(out, NULL, space, gpu, query, NULL);
    return status;
}

void ktune_table_close(ktune_table *table)
{
    if (!table || table->share_count-- > 0)
        return;
    kt_arena_free(&table->arena);
    free(table);
}

ktune_table *kt_table_retain(const ktune_table *table)
{
    ktune_table *shared = (ktune_table *)table;
    shared->share_count++;
    return shared;
}
