/* A config as the search sees it: which of its values each param takes. */
#ifndef KT_TUNER_DOMAIN_CONFIG_H
#define KT_TUNER_DOMAIN_CONFIG_H

#include <string.h>

#include "base/util/hash.h"

/* An index into a param's values. A config is an array with one for each param. */
typedef uint16_t kt_choice;

static inline void kt_choices_copy(kt_choice *to, const kt_choice *from, size_t width)
{
    memcpy(to, from, width * sizeof *to);
}

/* A config's key in a kt_map. */
static inline uint64_t kt_choices_hash(const kt_choice *config, size_t width)
{
    return kt_hash_bytes(0, config, width * sizeof *config);
}

/* In how many params two configs differ. */
static inline size_t kt_choices_distance(const kt_choice *a, const kt_choice *b, size_t width)
{
    size_t count = 0;
    for (size_t i = 0; i < width; i++)
        count += a[i] != b[i];
    return count;
}

/* Negative, zero or positive, by the file's order. */
static inline int kt_choices_compare(const kt_choice *a, const kt_choice *b, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

#endif
