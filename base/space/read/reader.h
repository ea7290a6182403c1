/* What the parts of kt_space_read() share. Each reads some of the document's top-level keys. */
#ifndef KT_BASE_SPACE_READ_READER_H
#define KT_BASE_SPACE_READ_READER_H

#include "base/expr/value.h"
#include "base/space/space.h"
#include "base/util/text.h"

/* A name that expressions may use. A `let` is parsed at its first use, so order does not matter. */
typedef struct kt_symbol {
    const char *name;
    const kt_expr *tree;
    const kt_node *definition; /* an expression, or an arg whose `file` gives its length */
    bool is_file_length;
    bool is_being_parsed;
} kt_symbol;

typedef struct kt_reader {
    kt_space *space;
    kt_symbol *symbols;
    size_t symbol_count;
    size_t open_lets;  /* that are being parsed, each for the one before it */
    size_t part_count; /* of all expressions so far */
    bool is_stored;    /* so an unknown key is a later ktune's, and no mistake */
    kt_arena *arena;
    ktune_error *err;
} kt_reader;

/* fields.c: the shapes that a node can have. `what` names the node in errors. */

/* Fail unless `node` is a map with no key outside `known`, a list that ends with NULL. */
ktune_status kt_read_map(kt_reader *r, const kt_node *node, const char *what,
                         const char *const *known);

/* An entry of `map` that must be there. */
ktune_status kt_read_required(kt_reader *r, const kt_node **out, const kt_node *map,
                              const char *key, const char *what);

/* The map under a top-level key, with at most `limit` entries; an empty one if it is left out. */
ktune_status kt_read_section(kt_reader *r, const kt_node **out, const char *key, size_t limit);

ktune_status kt_read_text(kt_reader *r, const char **out, const kt_node *node);
ktune_status kt_read_value(kt_reader *r, kt_value *out, const kt_node *node);

/* The same, but `{string: TEXT}` gives that string, whatever it looks like. */
ktune_status kt_read_listed_value(kt_reader *r, kt_value *out, const kt_node *node);

/* The index of the node's text among `choices`. A NULL node leaves `*out` as it is. */
ktune_status kt_read_choice(kt_reader *r, size_t *out, const kt_node *node,
                            const char *const *choices);

/* names.c: expressions, templates, and the names in them. A NULL node leaves `*out` as it is. */

/* Fail unless the entry's key can be a name in an expression. */
ktune_status kt_read_check_name(kt_reader *r, const kt_node *entry);

/* Let the entry's key stand for a slot. */
ktune_status kt_read_define_slot(kt_reader *r, const kt_node *entry, size_t slot);

/* Define `gpu.*`, the `let` section, and `len()` of each buffer. Keys and params come first. */
ktune_status kt_read_derived_names(kt_reader *r);

ktune_status kt_read_formula(kt_reader *r, kt_formula *out, const kt_node *node);
ktune_status kt_read_template(kt_reader *r, kt_template *out, const kt_node *node);

/* values.c: a list, one value, or a range. `extra_keys` may stand beside a range or `values`. */
ktune_status kt_read_values(kt_reader *r, kt_values *out, const kt_node *node,
                            const char *const *extra_keys);

/* ranges.c: the `range` and `multiple_of` of a problem's entry, whose values have been read. */
ktune_status kt_read_key_range(kt_reader *r, kt_shape *shape, size_t key, const kt_node *entry);

/* Whether the entry has a range, and no values beside it. */
bool kt_entry_is_range_alone(const kt_node *entry);

/* axes.c */
ktune_status kt_read_problem(kt_reader *r);
ktune_status kt_read_params(kt_reader *r);
ktune_status kt_read_defaults(kt_reader *r);

/* args.c */
ktune_status kt_read_args(kt_reader *r);
ktune_status kt_read_arg_name(kt_reader *r, size_t *out, const char *name, kt_place place);
ktune_status kt_read_arg_names(kt_reader *r, size_t **out, size_t *count, const kt_node *node);
ktune_status kt_read_fill(kt_reader *r, kt_fill *out, const kt_node *node, size_t arg);

/* descriptors.c: a tensor map or a texture. It raises its buffer's `align` to what it needs. */
ktune_status kt_read_descriptor(kt_reader *r, kt_arg *arg, const kt_node *map);

/* descriptor_limits.c: the `limits` of one whose fields have been read. */
ktune_status kt_read_descriptor_limits(kt_reader *r, kt_descriptor *descriptor, const kt_arg *arg);

/* data.c: add a file to the space's, and fill in what the document says of it. */
ktune_status kt_read_add_file(kt_reader *r, kt_data_file *file);

/* Add each file that `name` can come to, as the type of `arg`. `length` may be NULL. */
ktune_status kt_read_files(kt_reader *r, const kt_expr **length, const kt_node *arg,
                           const kt_node *name, kt_data_use use);

/* steps.c */
ktune_status kt_read_step(kt_reader *r, kt_step *out, const kt_node *node);
ktune_status kt_read_steps(kt_reader *r, kt_steps *out, const kt_node *node);

/* code.c: `options` and `macros`, and which keys reach the compiler. */
ktune_status kt_read_code(kt_reader *r);

/* reference.c: `reference`, `expect` or `command`. */
ktune_status kt_read_reference(kt_reader *r, const kt_node *verify);

/* verify.c. The cases' problems come early, since they may name data files. */
ktune_status kt_read_case_problems(kt_reader *r);
ktune_status kt_read_verify(kt_reader *r);

/* rules.c: `constraints`, each param's `when`, the steps' limits and the GPUs that can run it. */
ktune_status kt_read_rules(kt_reader *r);

/* revision.c: the space's three hashes. */
void kt_read_hashes(kt_space *space);

/* The revision that the space would have if `sources` were the hash of its sources. */
uint64_t kt_revision_hash(const kt_space *space, uint64_t sources);

static inline const kt_node *kt_read_top(const kt_reader *r, const char *key)
{
    return kt_node_find(r->space->document, key);
}

#endif
