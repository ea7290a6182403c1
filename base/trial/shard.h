/* A shard: one of `count` fixed shares of a run's work. A zeroed one is all of the work. */
#ifndef KT_BASE_TRIAL_SHARD_H
#define KT_BASE_TRIAL_SHARD_H

#include <stddef.h>

enum { KT_MAX_SHARDS = 10000 };

typedef struct kt_shard {
    size_t index;
    size_t count;
} kt_shard;

/* Its part of `total`. The parts of all shards add up to that, and differ by at most one. */
static inline size_t kt_shard_part(kt_shard shard, size_t total)
{
    return shard.count > 0 ? total / shard.count + (shard.index < total % shard.count) : total;
}

#endif
