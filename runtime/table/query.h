/* A table's query: "type=f32 n=? ktune.match=exact". */
#ifndef KT_RUNTIME_TABLE_QUERY_H
#define KT_RUNTIME_TABLE_QUERY_H

#include "runtime/table.h"

typedef struct kt_query {
    kt_settings problem; /* in the query's order, with the string "?" for an open size */
    bool is_exact_only;
    const uint64_t *revision; /* NULL if none was asked for */
} kt_query;

ktune_status kt_query_parse(kt_query *out, const char *text, kt_arena *arena, ktune_error *err);

/* Give a table that has its space its open keys, its axes and the problem of its point. */
ktune_status kt_query_apply(const kt_query *query, ktune_table *table, ktune_error *err);

/* Which sizes of this key a winner may serve. */
kt_reach kt_query_reach(const kt_query *query, const kt_key *key);

#endif
