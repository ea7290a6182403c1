/*
 * A param group: a connected component of the constraint graph. A domain is the Cartesian product
 * of its groups. These functions take whole configs, but touch only the group's own params.
 */
#ifndef KT_TUNER_DOMAIN_GROUP_H
#define KT_TUNER_DOMAIN_GROUP_H

#include "tuner/domain/predicate.h"
#include "tuner/domain/random.h"

typedef struct kt_param_group {
    const kt_space *space;
    size_t width;
    uint8_t params[KT_MAX_PARAMS]; /* in the file's order; a param's place here is its level */
    kt_predicate **predicates;     /* by the level of their last param */
    size_t first_predicate[KT_MAX_PARAMS + 1];

    double size; /* the number of legal combinations */
    bool is_exact;
    kt_choice first[KT_MAX_PARAMS]; /* a config that holds the first legal combination */
    kt_text rows; /* every legal combination, in order, unless there are too many */

    const kt_predicate *fault; /* it faults at `faulty`, which no other excludes; or NULL */
    kt_choice faulty[KT_MAX_PARAMS];
} kt_param_group;

/* Take the `predicates` that read `params`, which must not be empty. Free `rows` after use. */
ktune_status kt_param_group_init(kt_param_group *group, const kt_space *space, kt_param_set params,
                                 const kt_predicates *predicates, kt_arena *arena,
                                 ktune_error *err);

/* Find the legal combinations: among all, or, for a group of every param, among `configs`. */
ktune_status kt_param_group_enumerate(kt_param_group *group, ktune_error *err);
ktune_status kt_param_group_list(kt_param_group *group, const kt_choice *configs, size_t count,
                                 ktune_error *err);

bool kt_param_group_contains(const kt_param_group *group, const kt_choice *config);

/*
 * Move to the first legal combination that keeps the levels before `level`, and has at least the
 * choice `least` at it. If there is none, gives false and leaves `config` alone.
 */
bool kt_param_group_seek(const kt_param_group *group, kt_choice *config, size_t level,
                         size_t least);

/* The group must not be empty. */
void kt_param_group_draw(const kt_param_group *group, kt_choice *config, kt_random *random);

#endif
