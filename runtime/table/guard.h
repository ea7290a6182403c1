/* From a space's rules to a guard: the sizes at which one config is legal. */
#ifndef KT_RUNTIME_TABLE_GUARD_H
#define KT_RUNTIME_TABLE_GUARD_H

#include "base/util/map.h"
#include "runtime/table.h"

/* What one of the space's rules reads. */
typedef struct kt_rule_use {
    const kt_expr *rule;
    bool reads_axis;
    size_t param_count; /* it reads none but the first so many */
} kt_rule_use;

/* Makes the guards of one table, in the table's arena. */
typedef struct kt_guard_maker {
    ktune_table *table;
    kt_arena *scratch;
    kt_point point;
    kt_rule_use *uses; /* of the constraints and launch limits */
    size_t use_count;
    bool is_open[KT_SLOT_COUNT];
    bool shapes_guard[KT_SLOT_COUNT]; /* a rule reads it together with an axis */
    kt_map made;                      /* by the values of those params */
    kt_map ranges;                    /* by the rule, once bound */
    kt_map filters;                   /* the first guard with each filter that has a number */
} kt_guard_maker;

/* The table needs its space, point and axes. */
ktune_status kt_guard_maker_start(kt_guard_maker *maker, ktune_table *table, kt_arena *scratch,
                                  ktune_error *err);
void kt_guard_maker_free(kt_guard_maker *maker);

/* Whether a rule that reads no axis holds at the maker's point. */
bool kt_rule_use_holds(const kt_guard_maker *maker, const kt_rule_use *use);

/*
 * The guard of the config at the maker's point, whose strings must last as long as the table.
 * `*out` is NULL if the config is known to be legal at no size.
 */
ktune_status kt_guard_make(const kt_guard **out, kt_guard_maker *maker, ktune_error *err);

/* Whether `a` is known to admit all that `b` does, among sizes up to `largest`, or all if NULL. */
bool kt_guard_covers(const kt_guard *a, const kt_guard *b, size_t axis_count,
                     const int64_t *largest);

/* Whether the guard may admit any sizes up to `largest`, or any at all if that is NULL. */
bool kt_guard_is_live(const kt_guard *guard, size_t axis_count, const int64_t *largest);

int64_t kt_gcd(int64_t a, int64_t b);

#endif
