/* The stages in which a table is filled, from its query to its defaults. */
#ifndef KT_RUNTIME_TABLE_LOADER_H
#define KT_RUNTIME_TABLE_LOADER_H

#include "runtime/table/catalog.h"
#include "runtime/table/guard.h"

/* A table's query: "type=f32 n=? ktune.match=exact". */
typedef struct kt_query {
    kt_settings problem; /* in the query's order, with the string "?" for an open size */
    bool is_exact_only;
    kt_objective objective;
    const uint64_t *revision; /* NULL if none was asked for */
} kt_query;

ktune_status kt_query_parse(kt_query *out, const char *text, kt_arena *arena, ktune_error *err);

/* Give a table that has its space its open keys, its axes and the problem of its point. */
ktune_status kt_query_apply(const kt_query *query, ktune_table *table, ktune_error *err);

/* Which sizes of this key a winner may serve. */
kt_reach kt_query_reach(const kt_query *query, const kt_key *key);

typedef struct kt_loader {
    ktune_table *table;
    const kt_query *query;
    kt_guard_maker guards;
    bool lacks_instructions; /* the space has won only on GPUs with instructions that this lacks */
    kt_arena scratch;
    ktune_error *err;
} kt_loader;

/* One model: the same name, and the same capability and SM count if both are known. */
bool kt_gpu_is_same(const kt_gpu *a, const kt_gpu *b);

/* Negative if `a` is more like `target` than `b` is, positive if less, and 0 only for one model. */
int kt_gpu_compare_similarity(const kt_gpu *target, const kt_gpu *a, const kt_gpu *b);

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
