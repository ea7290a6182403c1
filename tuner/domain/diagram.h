/*
 * A multi-valued decision diagram: a set of rows of choices, as paths from a root with one edge for
 * each level. Prefixes with the same completions share a node, so billions of rows can be small.
 */
#ifndef KT_TUNER_DOMAIN_DIAGRAM_H
#define KT_TUNER_DOMAIN_DIAGRAM_H

#include <stdbool.h>

#include "tuner/domain/config.h"
#include "tuner/domain/random.h"

/* The choices from `first` to `last` all lead to `child`, which is not empty. */
typedef struct kt_edge {
    const struct kt_diagram *child;
    double rows_before; /* through the node's earlier edges */
    kt_choice first;
    kt_choice last;
} kt_edge;

/* A node. One without edges is the empty set, or if it has one row, the end of every path. */
typedef struct kt_diagram {
    double rows;
    size_t edge_count;
    kt_edge edges[]; /* in the order of their choices */
} kt_diagram;

extern const kt_diagram kt_diagram_empty;
extern const kt_diagram kt_diagram_end;

bool kt_diagram_contains(const kt_diagram *root, const kt_choice *row);

/*
 * Move `row` to the first that keeps its levels before `level`, and is not below it at `level`.
 * False, with `row` left alone, if there is none.
 */
bool kt_diagram_seek(const kt_diagram *root, kt_choice *row, size_t level);

/* The row at this index of the sorted rows. */
void kt_diagram_row_at(const kt_diagram *root, kt_choice *row, size_t index);

/* A uniformly random row. The diagram must not be empty. */
void kt_diagram_draw(const kt_diagram *root, kt_choice *row, kt_random *random);

#endif
