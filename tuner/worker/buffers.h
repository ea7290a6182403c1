/*
 * The buffers that one job's kernels run on. A buffer keeps its data from job to job for
 * as long as they ask for the same, so most trials fill nothing.
 */
#ifndef KT_TUNER_WORKER_BUFFERS_H
#define KT_TUNER_WORKER_BUFFERS_H

#include "gpu/descriptors.h"
#include "tuner/worker/job.h"
#include "tuner/worker/support.h"

/* Device memory that only grows. */
typedef struct kt_memory {
    CUdeviceptr address;
    size_t capacity;
} kt_memory;

typedef struct kt_buffer {
    kt_operand operand;
    bool is_used; /* it belongs to the recipe at hand */
    kt_device_array array;
    uint64_t signature; /* of its layout and data; 0 if it holds nothing to rely on */
    kt_bits checksum;   /* of one copy of an `in` */
    kt_memory memory;
    kt_memory original; /* of an `inout` */
    kt_memory expected; /* of an output */
} kt_buffer;

typedef struct kt_buffers {
    const kt_space *space;
    kt_support support;
    kt_modules modules;
    CUdeviceptr findings; /* a kt_findings for each arg */
    kt_buffer items[KT_MAX_ARGS];
    kt_descriptors *descriptors; /* a cache, which even a call on const buffers adds to */

    /* Of the job at hand: */
    kt_input_variant inputs;
    unsigned copies; /* of each buffer that a caller would pass. Scratch and state have one. */
    kt_arena arena;
} kt_buffers;

/* `*out` must be zeroed, and needs closing even after a failure. */
ktune_status kt_buffers_open(kt_buffers *out, const kt_space *space, const kt_gpu *gpu,
                             kt_code_source source, ktune_error *err);
void kt_buffers_close(kt_buffers *buffers);

/* Make a recipe in the buffers' arena, and load its code. */
ktune_status kt_buffers_prepare(kt_buffers *buffers, kt_runnable *out, const kt_steps *steps,
                                const kt_point *point, ktune_error *err);

/*
 * Allocate the recipe's buffers and all the space's outputs, and fill the inputs and symbols. The
 * textures of earlier calls are destroyed, so no graph of those may be launched again.
 */
ktune_status kt_buffers_set(kt_buffers *buffers, const kt_recipe *recipe, const kt_point *point,
                            ktune_error *err);

/* The same for one more buffer, unless it is in use already or its `when` is false. */
ktune_status kt_buffers_add(kt_buffers *buffers, const kt_arg *arg, const kt_point *point,
                            ktune_error *err);

/* Poison outputs and scratch, restore `inout` data and zero the state, in the first `copies`. */
ktune_status kt_buffers_reset(kt_buffers *buffers, unsigned copies, ktune_error *err);

/* A scalar's word, as kt_word_bytes() reads it: the caller's, if it gave one. */
kt_bits kt_buffers_scalar(const kt_buffers *buffers, const kt_operand *operand);

/* Queue one call, on this copy of the buffers. */
ktune_status kt_buffers_call(const kt_buffers *buffers, const kt_runnable *runnable, unsigned copy,
                             ktune_error *err);

/* Copy an output's first copy to its `expected`. */
ktune_status kt_buffers_keep_as_expected(kt_buffers *buffers, kt_buffer *buffer, ktune_error *err);

/* Set it from the host's memory instead. */
ktune_status kt_buffers_set_expected(kt_buffers *buffers, kt_buffer *buffer, const void *elements,
                                     ktune_error *err);

/* Have the next job fill every buffer again, as it must after a stray write. */
void kt_buffers_forget(kt_buffers *buffers);

/* The same, and give the buffers' memory back. */
void kt_buffers_release(kt_buffers *buffers);

static inline kt_device_array kt_device_array_first(kt_device_array array, unsigned copies)
{
    array.copies = copies < array.copies ? copies : array.copies;
    return array;
}

/* Whether a caller of the kernel passes such a buffer, rather than ktune. */
static inline bool kt_role_is_callers(kt_role role)
{
    return role == KT_ROLE_IN || role == KT_ROLE_OUT || role == KT_ROLE_INOUT;
}

static inline const kt_case *kt_buffers_case(const kt_buffers *buffers)
{
    return buffers->inputs.test_case > 0 ? &buffers->space->cases[buffers->inputs.test_case - 1]
                                         : NULL;
}

#endif
