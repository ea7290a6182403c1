/* Repeatable random numbers, by SplitMix64. Any state is a good seed. */
#ifndef KT_TUNER_DOMAIN_RANDOM_H
#define KT_TUNER_DOMAIN_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct kt_random {
    uint64_t state;
} kt_random;

static inline uint64_t kt_random_bits(kt_random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

/* From 0 up to, but not including, a `limit` of at most 2^32. */
static inline size_t kt_random_below(kt_random *random, size_t limit)
{
    return (size_t)((kt_random_bits(random) >> 32) * limit >> 32);
}

/* From 0 up to, but not including, 1. */
static inline double kt_random_unit(kt_random *random)
{
    return (double)(kt_random_bits(random) >> 11) * 0x1p-53;
}

#endif
