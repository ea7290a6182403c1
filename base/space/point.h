/* A point: one problem, one GPU and one config of a space, as the slots that expressions read. */
#ifndef KT_BASE_SPACE_POINT_H
#define KT_BASE_SPACE_POINT_H

#include "base/expr/settings.h"
#include "base/space/space.h"

/* Its strings are not copied: they point into whatever they were set from. */
typedef struct kt_point {
    kt_value slots[KT_SLOT_COUNT];
} kt_point;

/* A GPU known only by name gets the traits of a typical one. */
void kt_point_set_gpu(kt_point *point, const kt_gpu *gpu);

/* Every key must be given, unless it has a default. */
ktune_status kt_point_set_problem(kt_point *point, const kt_space *space,
                                  const kt_settings *problem, ktune_error *err);

/* Every param must be given. A value need not be in the param's list, which may have changed. */
ktune_status kt_point_set_config(kt_point *point, const kt_space *space, const kt_settings *config,
                                 ktune_error *err);

/* `values` has one for each param. */
void kt_point_set_params(kt_point *point, const kt_space *space, const kt_value *values);

/* Whether its sizes meet the space's `tuned_where`. Those at which that overflows do not. */
bool kt_point_is_tunable(const kt_point *point, const kt_space *space);

/* Set each param whose `when` is false to its first value. */
void kt_point_reset_inactive_params(kt_point *point, const kt_space *space);

/* Set the first of the space's defaults that is legal at the point. False if there is none. */
bool kt_point_set_default(kt_point *point, const kt_space *space);

/* Set a point's problem and config from their keys in a database. Either may be NULL. */
ktune_status kt_point_set_stored(kt_point *point, const kt_space *space, const char *problem,
                                 const char *config, kt_arena *arena, ktune_error *err);

/* The first constraint or launch limit that does not hold at the point, or NULL if it is legal. */
const kt_rule *kt_point_broken_rule(const kt_point *point, const kt_space *space);

/*
 * The database's keys for a problem, for the problem's string keys alone, and for a config. The
 * tuner and the library both use these. NULL when memory runs out.
 */
char *kt_problem_key(const kt_point *point, const kt_space *space, kt_arena *arena);
char *kt_problem_strings(const kt_point *point, const kt_space *space, kt_arena *arena);
char *kt_config_key(const kt_point *point, const kt_space *space, kt_arena *arena);

/* Equal for equal problems. It is not stored, so it may change between versions. */
uint64_t kt_problem_hash(const kt_point *point, const kt_space *space);

/* Keys for display: in the space's order, with short sizes. They parse as settings too. */
char *kt_problem_label(const kt_point *point, const kt_space *space, kt_arena *arena);
char *kt_config_label(const kt_point *point, const kt_space *space, kt_arena *arena);

#endif
