/* Opening and closing databases and tables. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/device.h"
#include "runtime/table/loader.h"

/* No connection is kept: one could not be shared by threads, nor cross a fork. */
struct ktune_db {
    kt_arena arena;
    const char *path; /* absolute */
};

/* Hand a failure to a caller who may not want it. */
static ktune_status report(ktune_status status, const ktune_error *cause, ktune_error *err)
{
    if (status != KTUNE_OK && err)
        *err = *cause;
    return status;
}

/* Databases. */

/* So that the application may change its working folder. */
static ktune_status make_absolute(const char **out, const char *path, kt_arena *arena,
                                  ktune_error *err)
{
    if (path[0] == '/')
        return KT_GOT(*out = kt_arena_strdup(arena, path), err);
    char *folder = getcwd(NULL, 0);
    if (!folder)
        return kt_fail(err, KTUNE_ERROR_IO, "%s: the working folder is unknown: %s", path,
                       strerror(errno));
    *out = kt_arena_printf(arena, "%s/%s", folder, path);
    free(folder);
    return KT_GOT(*out, err);
}

static ktune_status open_db(ktune_db *db, const char *path, ktune_error *err)
{
    kt_db *connection;
    if (!path)
        KT_TRY(kt_db_default_path(&path, &db->arena, err));
    KT_TRY(kt_db_open_to_read(&connection, path, err));
    kt_db_close(connection);
    return make_absolute(&db->path, path, &db->arena, err);
}

ktune_status ktune_open(ktune_db **out, const char *path, ktune_error *err)
{
    if (!out)
        return kt_fail_at(err, KT_NOWHERE, "ktune_open() needs somewhere to put the database");
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    ktune_error cause;
    const ktune_status status = open_db(*out, path, &cause);
    if (status != KTUNE_OK) {
        ktune_close(*out);
        *out = NULL;
    }
    return report(status, &cause, err);
}

void ktune_close(ktune_db *db)
{
    if (db)
        kt_arena_free(&db->arena);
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

static ktune_status fill(kt_loader *loader, const kt_catalog *catalog, const char *gpu)
{
    ktune_table *table = loader->table;
    kt_space *space;
    KT_TRY(kt_catalog_load_space(&space, catalog, &table->arena, loader->err));
    table->space = space;
    KT_TRY(kt_query_apply(loader->query, table, loader->err));
    if (gpu)
        table->gpu = identify_gpu(catalog, gpu);
    kt_point_set_gpu(&table->point, &table->gpu);
    KT_TRY(kt_guard_maker_start(&loader->guards, table, &loader->scratch, loader->err));
    KT_TRY(kt_load_winners(loader, catalog));
    KT_TRY(kt_index_winners(loader));
    return kt_load_defaults(loader);
}

static ktune_status load(ktune_table *table, const char *path, const char *space, const char *gpu,
                         const char *query_text, ktune_error *err)
{
    kt_query query;
    KT_TRY(kt_query_parse(&query, query_text, &table->arena, err));
    if (path)
        KT_TRY(make_absolute(&table->db_path, path, &table->arena, err));
    /* The driver may take seconds to start, and no writer should have to wait for that. */
    if (!gpu && kt_device_describe_current(&table->gpu, NULL) != KTUNE_OK)
        table->gpu = kt_gpu_named("");

    kt_catalog catalog;
    kt_loader loader = {.table = table, .query = &query, .err = err};
    ktune_status status = kt_catalog_open(&catalog, path, space, query.revision, err);
    if (status == KTUNE_OK)
        status = fill(&loader, &catalog, gpu);
    kt_guard_maker_stop(&loader.guards);
    kt_arena_free(&loader.scratch);
    kt_catalog_close(&catalog);
    return status;
}

ktune_status kt_table_open(ktune_table **out, const char *path, const char *space, const char *gpu,
                           const char *query, ktune_error *err)
{
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    ktune_error cause;
    const ktune_status status = load(*out, path, space, gpu, query, &cause);
    if (status != KTUNE_OK) {
        ktune_table_close(*out);
        *out = NULL;
    }
    return report(status, &cause, err);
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
