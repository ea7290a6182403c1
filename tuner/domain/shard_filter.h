/* Which configs are a shard's. That depends on the space alone, never on results or on a seed. */
#ifndef KT_TUNER_DOMAIN_SHARD_FILTER_H
#define KT_TUNER_DOMAIN_SHARD_FILTER_H

#include "base/trial/shard.h"
#include "tuner/domain/predicate.h"

/* A zeroed one has every config. */
typedef struct kt_shard_filter {
    kt_shard shard;
    kt_param_set deciding; /* configs that agree in these params belong to the same shard */
} kt_shard_filter;

/* Each config goes its own way. */
kt_shard_filter kt_shard_filter_by_config(kt_shard shard, const kt_space *space);

/* Configs with the same code stay together, if there is enough code to go round evenly. */
kt_shard_filter kt_shard_filter_by_code(kt_shard shard, const kt_space *space);

bool kt_shard_filter_has(const kt_shard_filter *share, const kt_choice *config);

#endif
