/*
 * A recipe: a space's steps and args, evaluated for one point.
 *
 * An application launches one config at many sizes, so a recipe is made in two stages. Preparing
 * does everything that is independent of the sizes. Resizing does the rest, and allocates nothing.
 */
#ifndef KT_BASE_SPACE_RECIPE_H
#define KT_BASE_SPACE_RECIPE_H

#include <assert.h>
#include <string.h>

#include "base/space/program.h"

static inline size_t kt_round_up(size_t number, size_t power_of_two)
{
    assert(power_of_two > 0 && (power_of_two & (power_of_two - 1)) == 0);
    return (number + power_of_two - 1) & ~(power_of_two - 1);
}

/*
 * A launch has one word for each arg. It holds what the kernel takes if that fits, and else its
 * host address. CUDA hosts are little-endian, so a scalar of any size starts where its word does.
 */
static inline const void *kt_word_bytes(const kt_bits *value, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return size <= sizeof *value ? value : (const void *)(uintptr_t)*value;
}

/* The reverse. A copy of a fixed size is a single load. */
static inline kt_bits kt_word_from_bytes(const void *bytes, size_t size)
{
    kt_bits value = 0;
    if (size > sizeof value)
        return (uintptr_t)bytes;
    if (size == 8)
        memcpy(&value, bytes, 8);
    else if (size == 4)
        memcpy(&value, bytes, 4);
    else
        memcpy(&value, bytes, size);
    return value;
}

/* The largest count of a buffer. Its bytes then fit an int64_t. */
static inline int64_t kt_most_elements(kt_type type)
{
    return INT64_MAX / 8 / kt_type_width(type);
}

/* The offsets and sizes of a struct's members, by C's rules. */
typedef struct kt_layout {
    struct {
        size_t offset;
        size_t size;
    } * members;
    size_t size;
} kt_layout;

/* A descriptor's fields, as functions of the sizes alone, and then their values. */
typedef struct kt_fields {
    kt_formula formulas[KT_FIELD_COUNT];
    int64_t values[KT_FIELD_COUNT];
} kt_fields;

/* One of the space's args. */
typedef struct kt_operand {
    const kt_arg *arg;
    kt_type type;      /* for a descriptor, that of its buffer */
    kt_formula amount; /* the arg's `value` or `count`, as a function of the sizes alone */
    kt_formula when;
    kt_formula align;
    uint64_t fill_hash;     /* of the params that decide an input's data */
    size_t parameter_bytes; /* what it takes among a kernel's parameters */
    size_t symbol;          /* an index into `program.kernels`, or 0 if it has no symbol */
    kt_layout layout;       /* of a struct */
    char *wide_scalar;      /* where one of over 8 bytes is kept */
    kt_fields *fields;      /* of a descriptor */

    /* Set by resizing: */
    kt_bits scalar;   /* a scalar's value: see kt_word_bytes() */
    bool is_present;  /* if not, a kernel gets a null pointer, or a descriptor of zeros */
    size_t count;     /* of a buffer's elements */
    size_t bytes;     /* of a buffer */
    size_t alignment; /* in bytes: `align`, and at least the element's own */
} kt_operand;

/* One of the steps. */
typedef struct kt_launch {
    kt_step step;  /* its formulas are functions of the sizes alone */
    size_t kernel; /* an index into the program's kernels */

    /* Set by resizing: */
    bool is_skipped; /* its `when` is false, or it has nothing to work on */
    unsigned grid[3];
    unsigned block[3];
    unsigned cluster[3];
    unsigned shared_bytes;
    bool is_pdl; /* programmatic dependent launch */
    bool is_cooperative;
} kt_launch;

typedef struct kt_recipe {
    kt_program program;
    size_t kernel_count;  /* the program's other names are symbols */
    kt_operand *operands; /* one for each of the space's args; blank if no step uses it */
    size_t operand_count;
    size_t *used_args; /* the indexes of the scalars and buffers that some step uses */
    size_t used_arg_count;
    size_t *descriptors; /* likewise */
    size_t descriptor_count;
    kt_launch *launches; /* without the steps that run at no size */
    size_t launch_count;
} kt_recipe;

/* The first stage. It reads only those sizes from `point` that affect the compiled code. */
ktune_status kt_recipe_prepare(kt_recipe *out, const kt_space *space, const kt_steps *steps,
                               const kt_point *point, kt_arena *arena, ktune_error *err);

/* The second stage. `keys` has a value for each problem key, as a point's slots have. */
ktune_status kt_recipe_resize(kt_recipe *recipe, const kt_value *keys, ktune_error *err);

/* Both stages, for the tuner: it also fails unless the data files and the descriptors fit. */
ktune_status kt_recipe_make(kt_recipe *out, const kt_space *space, const kt_steps *steps,
                            const kt_point *point, kt_arena *arena, ktune_error *err);

/* Evaluate one arg on its own, whether or not a step uses it. */
ktune_status kt_operand_make(kt_operand *out, const kt_space *space, const kt_arg *arg,
                             const kt_point *point, kt_arena *arena, ktune_error *err);

ktune_status kt_layout_make(kt_layout *out, const kt_space *space, const kt_arg *arg,
                            const kt_point *point, kt_arena *arena, ktune_error *err);

/* Equal for two resized recipes that run the same code in the same way. */
uint64_t kt_recipe_hash(const kt_recipe *recipe);

#endif
