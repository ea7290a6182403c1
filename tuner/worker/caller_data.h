/*
 * What the caller of a ktune_tuner gives in place of a space's fills, values and reference. Unlike
 * a space's data files, it is no part of the revision, and is never stored.
 */
#ifndef KT_TUNER_WORKER_CALLER_DATA_H
#define KT_TUNER_WORKER_CALLER_DATA_H

#include "base/space/point.h"
#include "tuner/process/shared_memory.h"

/* An arg in one call of the caller's reference. */
typedef struct kt_call_arg {
    bool is_input; /* one that is neither is not passed */
    bool is_output;
    kt_type type;
    size_t count;
    size_t offset; /* of its elements in the call's memory */
} kt_call_arg;

typedef struct kt_reference_call {
    kt_point point;
    kt_call_arg args[KT_MAX_ARGS];
    kt_shared_memory memory; /* has the inputs, and gets the outputs */
} kt_reference_call;

/* Its status is UNSUPPORTED at a problem that it is not defined for. */
typedef struct kt_callback {
    ktune_status (*run)(void *context, const kt_reference_call *call, ktune_error *err);
    void *context;
} kt_callback;

typedef struct kt_caller_data {
    kt_shared_memory inputs[KT_MAX_ARGS]; /* these are absent for the args that were not given */
    kt_shared_memory expected[KT_MAX_ARGS];
    kt_callback reference; /* in a worker, it asks the session's process */

    /* Only in the session's process: */
    uint64_t hash;
    bool has_integers;        /* in a buffer among the inputs */
    uint64_t largest_integer; /* by magnitude */
} kt_caller_data;

void kt_caller_data_free(kt_caller_data *data);

/* Have the space use `data`, which must outlive it. */
void kt_space_use_caller_data(kt_space *space, const kt_caller_data *data);

/* NULL unless the caller gave the arg's contents. */
const kt_shared_memory *kt_caller_input(const kt_space *space, const kt_arg *arg);

/*
 * Whether a config that skips or confuses elements could pass on that data. An `inout` may hold the
 * right outputs already, and a warm-up call often has a buffer of one float, or a factor of 0.
 */
bool kt_caller_input_hides_faults(const kt_shared_memory *given, const kt_arg *arg, kt_type type);

/* Whether the caller's data for the problem `tuned` may be cut or repeated for `other`. */
bool kt_caller_data_carries_over(const kt_space *space, const kt_point *tuned,
                                 const kt_point *other);

/* `hash`, made particular to the caller's data if there is any. */
uint64_t kt_hash_caller_data(uint64_t hash, const kt_space *space);

/* KT_MARK_OWN_DATA and KT_MARK_OWN_REFERENCE, where they hold. */
unsigned kt_caller_data_marks(const kt_space *space);

static inline size_t kt_call_arg_bytes(const kt_call_arg *arg)
{
    return arg->count * kt_type_size(arg->type);
}

#endif
