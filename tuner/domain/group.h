/*
 * A param group: a connected component of the constraint graph. A domain is the Cartesian product
 * of its groups. These functions take whole configs, but touch only the group's own params. A *row*
 * has the choices of only those.
 */
#ifndef KT_TUNER_DOMAIN_GROUP_H
#define KT_TUNER_DOMAIN_GROUP_H

#include "tuner/domain/diagram.h"
#include "tuner/domain/predicate.h"

enum { KT_MAX_LISTED = 1 << 20 }; /* this many combinations are few enough to go through */

typedef struct kt_param_group {
    const kt_space *space;
    size_t width;
    uint8_t params[KT_MAX_PARAMS]; /* in the file's order; a param's place here is its level */
    kt_predicate **predicates;     /* by the level of their last param */
    size_t predicate_count;
    double combinations;

    /* The known legal combinations are in either of these. If `is_exact` and not `reordered`, one
     * has them all. */
    const kt_diagram *diagram;
    kt_text rows; /* sorted */
    bool is_exact;
    double size; /* the number of legal combinations; if not exact, an estimate or else 0 */
    bool has_first;
    kt_choice first[KT_MAX_PARAMS]; /* a config that holds the first known combination */

    /* All legal combinations, if too many to list and solved only in another order; or NULL. */
    const kt_diagram *reordered;
    uint8_t order[KT_MAX_PARAMS]; /* the param of each of its levels */

    const kt_predicate *fault; /* it faults at `faulty`, which no other excludes; or NULL */
    kt_choice faulty[KT_MAX_PARAMS];
} kt_param_group;

/* Take the `predicates` that read `params`, which must not be empty. Free `rows` after use. */
ktune_status kt_param_group_init(kt_param_group *group, const kt_space *space, kt_param_set params,
                                 const kt_predicates *predicates, kt_arena *arena,
                                 ktune_error *err);

/* For a group of every param: its legal combinations are those among `configs`. */
ktune_status kt_param_group_list(kt_param_group *group, const kt_choice *configs, size_t count,
                                 ktune_error *err);

/* Test whether a combination is legal, and record a predicate's failure or fault. */
bool kt_param_group_admit(kt_param_group *group, const kt_choice *config);

/* Call this when `diagram` or `rows` has changed. It sorts the rows, and finds `first`. */
ktune_status kt_param_group_index(kt_param_group *group, ktune_error *err);

void kt_param_group_gather(kt_choice *row, const kt_param_group *group, const kt_choice *config);
void kt_param_group_scatter(kt_choice *config, const kt_param_group *group, const kt_choice *row);

/* The same, for a row whose levels are in the group's `order`. */
void kt_param_group_scatter_reordered(kt_choice *config, const kt_param_group *group,
                                      const kt_choice *row);

static inline size_t kt_param_group_row_count(const kt_param_group *group)
{
    return group->rows.size / (group->width * sizeof(kt_choice));
}

static inline const kt_choice *kt_param_group_row(const kt_param_group *group, size_t index)
{
    return (const kt_choice *)(const void *)group->rows.data + index * group->width;
}

bool kt_param_group_contains(const kt_param_group *group, const kt_choice *config);

/*
 * Move to the first known combination that keeps the levels before `level`, and has at least the
 * choice `least` at it. If there is none, gives false and leaves `config` alone.
 */
bool kt_param_group_seek(const kt_param_group *group, kt_choice *config, size_t level,
                         size_t least);

/* A random combination, legal or not. */
void kt_param_group_draw_any(const kt_param_group *group, kt_choice *config, kt_random *random);

/* A random legal combination. The group must have a first. */
void kt_param_group_draw(const kt_param_group *group, kt_choice *config, kt_random *random);

#endif
