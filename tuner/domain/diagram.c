#include "tuner/domain/diagram.h"

#include <assert.h>

const kt_diagram kt_diagram_empty = {.rows = 0};
const kt_diagram kt_diagram_end = {.rows = 1};

/* The first edge that has `choice` or a later one, or NULL. */
static const kt_edge *find_choice(const kt_diagram *node, kt_choice choice)
{
    size_t low = 0;
    size_t high = node->edge_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (node->edges[middle].last < choice)
            low = middle + 1;
        else
            high = middle;
    }
    return low < node->edge_count ? &node->edges[low] : NULL;
}

/* The edge that the node's row number `index` goes through. */
static const kt_edge *find_index(const kt_diagram *node, double index)
{
    size_t low = 0;
    size_t high = node->edge_count;
    while (low + 1 < high) {
        const size_t middle = low + (high - low) / 2;
        if (node->edges[middle].rows_before <= index)
            low = middle;
        else
            high = middle;
    }
    return &node->edges[low];
}

static const kt_diagram *follow(const kt_diagram *node, kt_choice choice)
{
    const kt_edge *edge = find_choice(node, choice);
    return edge && edge->first <= choice ? edge->child : &kt_diagram_empty;
}

bool kt_diagram_contains(const kt_diagram *root, const kt_choice *row)
{
    while (root->edge_count > 0)
        root = follow(root, *row++);
    return root->rows > 0;
}

bool kt_diagram_seek(const kt_diagram *root, kt_choice *row, size_t level)
{
    for (size_t i = 0; i < level; i++)
        root = follow(root, row[i]);
    const kt_edge *edge = find_choice(root, row[level]);
    if (!edge)
        return false;
    row[level] = edge->first > row[level] ? edge->first : row[level];
    for (const kt_diagram *node = edge->child; node->edge_count > 0; node = node->edges[0].child)
        row[++level] = node->edges[0].first;
    return true;
}

void kt_diagram_row_at(const kt_diagram *root, kt_choice *row, size_t index)
{
    assert((double)index < root->rows);
    while (root->edge_count > 0) {
        const kt_edge *edge = find_index(root, (double)index);
        root = edge->child;
        index -= (size_t)edge->rows_before;
        *row++ = (kt_choice)(edge->first + index / (size_t)root->rows);
        index %= (size_t)root->rows;
    }
}

/* Level by level, since one random number cannot tell more than 2^53 rows apart. */
void kt_diagram_draw(const kt_diagram *root, kt_choice *row, kt_random *random)
{
    assert(root->rows > 0);
    while (root->edge_count > 0) {
        const kt_edge *edge = find_index(root, kt_random_unit(random) * root->rows);
        *row++ = (kt_choice)(edge->first + kt_random_below(random, edge->last + 1U - edge->first));
        root = edge->child;
    }
}
