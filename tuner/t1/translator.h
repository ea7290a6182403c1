/* What the parts of the T1 translation share. */
#ifndef KT_TUNER_T1_TRANSLATOR_H
#define KT_TUNER_T1_TRANSLATOR_H

#include "tuner/io/notes.h"
#include "tuner/t1/t1.h"

typedef struct kt_t1_param {
    const char *name;
    kt_values values;
} kt_t1_param;

typedef struct kt_translator {
    kt_node *document;
    kt_strings *notes;
    bool may_be_bare;
    const kt_node *kernel; /* KernelSpecification */
    kt_t1_param params[KT_MAX_PARAMS];
    size_t param_count;
    const char *problem_size[3]; /* an expression for each dimension that is given */
    kt_node lets;
    kt_node args;
    kt_node step;
    const char *shared_bytes; /* with each `Local` argument's */
    kt_text appendix;
    kt_search_request search;
    kt_strings left_out;
    kt_arena *arena;
    ktune_error *err;
} kt_translator;

/* KTT has no ProblemSize. */
static inline bool kt_t1_is_for_kernel_tuner(const kt_translator *t)
{
    return t->problem_size[0] != NULL;
}

#define kt_t1_note(t, place, ...) kt_note((t)->notes, place, (t)->arena, (t)->err, __VA_ARGS__)

/* Point `*out` at what printf() would print. Yields a status. */
#define kt_t1_format(t, out, ...)                                                                  \
    KT_GOT(*(out) = kt_arena_printf((t)->arena, __VA_ARGS__), (t)->err)

/* Reading the file (nodes.c). Keys and choices match in any case, as real files need. */

const kt_node *kt_t1_find(const kt_node *map, const char *key);
bool kt_t1_is(const kt_node *map, const char *key, const char *choice);

/* A member of this kind; `*out` is NULL if there is none. */
ktune_status kt_t1_optional(kt_translator *t, const kt_node **out, const kt_node *map,
                            const char *key, kt_node_kind kind);
ktune_status kt_t1_required(kt_translator *t, const kt_node **out, const kt_node *map,
                            const char *key, kt_node_kind kind);

/* List as left out the members of `map` that are not empty and not `used`. */
ktune_status kt_t1_list_unused(kt_translator *t, const kt_node *map, const char *const *used);

/* Writing the document (nodes.c). A NULL `text` counts as memory that ran out. */

ktune_status kt_t1_add(kt_translator *t, kt_node *parent, kt_node item);
ktune_status kt_t1_add_text(kt_translator *t, kt_node *parent, const char *key, const char *text,
                            kt_place place);

/* Python (expression.c, values.c). */

const kt_t1_param *kt_t1_find_param(const kt_translator *t, const char *name, size_t length);

/* The expression in ktune's syntax. `max(PARAM)` is the largest of that param's values. */
ktune_status kt_t1_expression(kt_translator *t, const char **out, const kt_node *node);

/* The same, rounded down to an integer as launch sizes are. */
ktune_status kt_t1_size(kt_translator *t, const char **out, const kt_node *node);

/* A parameter's `Values`: an expression that gives a list, or an array. No value repeats. */
ktune_status kt_t1_values(kt_translator *t, kt_values *out, const kt_node *node);

/* `Search` and `Budget` (search.c). */

ktune_status kt_t1_search(kt_translator *t, const kt_node *root);

/* The kernel (launch.c, options.c, arguments.c, references.c, generator.c). */

ktune_status kt_t1_problem(kt_translator *t);
ktune_status kt_t1_block(kt_translator *t, kt_node *out);
ktune_status kt_t1_launch(kt_translator *t);
ktune_status kt_t1_options(kt_translator *t);
ktune_status kt_t1_arguments(kt_translator *t);
ktune_status kt_t1_references(kt_translator *t);

/* The name in a space of the argument called `name`; NULL when memory runs out. */
const char *kt_t1_argument_name(kt_translator *t, const char *name);

/* Add a step that sets each element of the buffer `arg` to `formula`, of its index `i`. */
ktune_status kt_t1_generator(kt_translator *t, kt_node *parent, const char *key, const kt_node *arg,
                             const kt_node *formula);

#endif
