/* The stages in which a table is filled, once it has its space, GPU and axes. */
#ifndef KT_RUNTIME_TABLE_LOADER_H
#define KT_RUNTIME_TABLE_LOADER_H

#include "runtime/table/catalog.h"
#include "runtime/table/guard.h"
#include "runtime/table/query.h"

typedef struct kt_loader {
    ktune_table *table;
    const kt_query *query;
    kt_guard_maker guards;
    bool lacks_instructions; /* the space has won only on GPUs with instructions that this lacks */
    kt_arena scratch;
    ktune_error *err;
} kt_loader;

/* Read the winners that may serve the query, in order of rank. */
ktune_status kt_load_winners(kt_loader *loader, const kt_catalog *catalog);

/* Keep the defaults that a lookup can come to. */
ktune_status kt_load_defaults(kt_loader *loader);

/* Arrange the winners that a lookup can come to in the matcher's groups. */
ktune_status kt_index_winners(kt_loader *loader);

/* Append a config, and give its index. The values are not copied. */
ktune_status kt_table_add_config(uint32_t *index, ktune_table *table, const kt_value *values,
                                 ktune_error *err);

/* Whether another row answers wherever this one could, up to `largest` unless that is NULL. */
bool kt_winner_is_unreachable(const ktune_table *table, const kt_table_winner *winner,
                              const int64_t *largest);
bool kt_default_is_unreachable(const ktune_table *table, const kt_guard *guard, size_t position,
                               const int64_t *largest);

#endif
