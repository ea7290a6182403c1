/* One revision of one space, as the user's database and the shipped one know it together. */
#ifndef KT_RUNTIME_TABLE_CATALOG_H
#define KT_RUNTIME_TABLE_CATALOG_H

#include "base/space/program.h"
#include "db/db.h"

typedef enum kt_catalog_index { KT_USER_DB, KT_SHIPPED_DB, KT_CATALOG_DB_COUNT } kt_catalog_index;

/* One of the two databases. */
typedef struct kt_catalog_db {
    kt_db *db;               /* NULL if there is none */
    const kt_space_row *row; /* NULL if it lacks the revision, and any with the same timed code */
    kt_space_row *revisions; /* of the name, in order of preference */
    size_t revision_count;
    kt_gpu_row *gpus;
    size_t gpu_count;
} kt_catalog_db;

typedef struct kt_catalog {
    kt_arena arena;
    kt_catalog_db dbs[KT_CATALOG_DB_COUNT];
} kt_catalog;

/*
 * Open both databases for one read transaction, and choose `*revision` of the space, or the one
 * that lookups prefer if that is NULL. `path` may be NULL. Free the catalog even if this fails.
 */
ktune_status kt_catalog_open(kt_catalog *out, const char *path, const char *space,
                             const uint64_t *revision, ktune_error *err);

/* The same for the revisions that have the timed code of `space`. There may be none. */
ktune_status kt_catalog_open_space(kt_catalog *out, const char *path, const kt_space *space,
                                   ktune_error *err);

void kt_catalog_free(kt_catalog *catalog);

/* The user's copy of the space if there is one, since its constraints may have been edited. */
ktune_status kt_catalog_load_space(kt_space **out, const kt_catalog *catalog, kt_arena *arena,
                                   ktune_error *err);

/* Of the models of this name, the one with the most SMs; NULL unless its traits are stored. */
const kt_gpu *kt_catalog_find_gpu(const kt_catalog *catalog, const char *name);

/* As kt_db_each_winner(), for the chosen revision. */
ktune_status kt_catalog_each_winner(const kt_catalog_db *source, kt_winner_filter filter,
                                    kt_winner_visitor visit, void *context, ktune_error *err);

/* As kt_db_list_range_tables(), likewise. */
ktune_status kt_catalog_list_range_tables(const kt_catalog_db *source, kt_range_table_row **out,
                                          size_t *count, kt_winner_filter filter, kt_arena *arena,
                                          ktune_error *err);

/* Append the names of the GPUs that have winners of that revision, unless they are in `names`. */
ktune_status kt_catalog_list_gpus(kt_strings *names, const kt_catalog_db *source, kt_arena *arena,
                                  ktune_error *err);

#endif
