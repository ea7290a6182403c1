/* Variable ordering: the order of a group's params in which constraints prune soonest. */
#ifndef KT_TUNER_DOMAIN_ORDER_H
#define KT_TUNER_DOMAIN_ORDER_H

#include "tuner/domain/group.h"

/* `out` gets each of the group's params once. It is a guess, from sampled selectivities. */
ktune_status kt_order_params(uint8_t *out, const kt_param_group *group, ktune_error *err);

#endif
