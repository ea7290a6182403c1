/* Finding a group's legal combinations in bounded work: all of them, or failing that, a sample. */
#ifndef KT_TUNER_DOMAIN_POPULATE_H
#define KT_TUNER_DOMAIN_POPULATE_H

#include "tuner/domain/group.h"

/* The result depends only on the space and `point`, whose params are not read. */
ktune_status kt_param_group_populate(kt_param_group *group, const kt_point *point, kt_arena *arena,
                                     ktune_error *err);

#endif
