/* A residual: what is left of a predicate when some of its params have values. */
#ifndef KT_TUNER_DOMAIN_RESIDUAL_H
#define KT_TUNER_DOMAIN_RESIDUAL_H

#include "base/expr/interval.h"
#include "tuner/domain/predicate.h"

/*
 * A kt_predicate_result, if that is proved for all values of the other params. Otherwise a hash:
 * two residuals of a predicate that have the same one agree for all those values. In
 * `a * b * c <= 64`, a=2 b=6 and a=4 b=3 leave the same residual.
 */
typedef uint64_t kt_residual;

static inline bool kt_residual_is_decided(kt_residual residual)
{
    return residual <= KT_FAULTS;
}

/* `params` has the bounds of each param, which are constant if it has a value. */
kt_residual kt_residual_of(const kt_predicate *predicate, const kt_bounds *params);

#endif
