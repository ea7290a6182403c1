/* The ready-made operations. Each is a built-in space, launched through a plan of the handle's. */
#ifndef KT_RUNTIME_OPS_HANDLE_H
#define KT_RUNTIME_OPS_HANDLE_H

#include <ktune/ops.h>

#include "runtime/plan/plan.h"

enum { KT_OP_WORDS = 4, KT_OP_SIZES = 5, KT_OP_ARGS = 12 };

/* The values of the keys that shape a space's code. Each lives as long as the handle. */
typedef struct kt_op_words {
    const char *items[KT_OP_WORDS];
} kt_op_words;

typedef struct kt_op_space {
    const char *name;
    kt_op_words keys;
    const char *open_keys; /* as in a query */
    const char *signature;

    /* Winners are shipped for few cases, and this gives the one that is most like another. */
    kt_op_words (*find_similar)(kt_op_words words); /* may be NULL */
} kt_op_space;

typedef struct kt_op_call {
    const kt_op_space *space;
    kt_op_words words;
    int64_t sizes[KT_OP_SIZES];
    const void *args[KT_OP_ARGS];
} kt_op_call;

/* The plans for one space and its words. */
typedef struct kt_op_entry {
    const kt_op_space *space;
    kt_op_words words;
    ktune_plan *own;
    ktune_plan *borrowed; /* it has the similar case's winners; NULL if there are none */
} kt_op_entry;

struct ktune_handle {
    kt_op_entry *entries; /* each is added by its first call */
    size_t entry_count;
    kt_strings operators; /* the custom reductions, as the spaces spell them */
    bool is_preloading;
    kt_context context;
    unsigned flags;
    kt_arena arena;
    char db_path[]; /* empty if there is no database */
};

/* launch.c */
ktune_status kt_handle_launch(ktune_handle *handle, const kt_op_call *call, ktune_stream stream,
                              ktune_error *err);

/* checks.c. `name` is the operation's, for the error. */

ktune_status kt_ops_check_handle(const char *name, const ktune_handle *handle, ktune_error *err);
ktune_status kt_ops_check_type(const char *name, ktune_type type, ktune_error *err);

/* An array of these sizes can exist. */
ktune_status kt_ops_check_shape(const char *name, int64_t outer, int64_t length, int64_t inner,
                                ktune_error *err);
ktune_status kt_ops_check_rows(const char *name, int64_t rows, int64_t length, int64_t pitch,
                               ktune_error *err);

enum { KT_MAX_BINS = 1 << 27 };

ktune_status kt_ops_check_bins(int64_t bins, double low, double high, ktune_error *err);

/* For a type that has passed its check. */
const char *kt_ops_type_name(ktune_type type);

#endif
