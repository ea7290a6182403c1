/* YAML gives commas and braces a meaning that a space's author does not. This undoes it. */
#ifndef KT_TUNER_SPACE_YAML_FIXUP_H
#define KT_TUNER_SPACE_YAML_FIXUP_H

#include "base/document/node.h"

/* How the parser stands for a missing value, as in `{a}` or `key:`. */
static inline bool kt_node_is_missing(const kt_node *node)
{
    return node->kind == KT_NODE_TEXT && !node->text;
}

/*
 * For a list or map in brackets: `[min(a, b)]` is one item again, `{n: min(a, b)}` one entry, and
 * `{type}` that very text.
 */
ktune_status kt_yaml_fix_up(kt_node *collection, kt_arena *arena, ktune_error *err);

#endif
