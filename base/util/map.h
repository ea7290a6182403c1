/* A hash map from 64-bit hashes (base/util/hash.h) to pointers. A zeroed map is empty. */
#ifndef KT_BASE_UTIL_MAP_H
#define KT_BASE_UTIL_MAP_H

#include "base/util/error.h"

typedef struct kt_map_entry {
    uint64_t key;
    void *value; /* NULL where the entry is free */
} kt_map_entry;

typedef struct kt_map {
    kt_map_entry *entries; /* `capacity` of them, in no order */
    size_t capacity;
    size_t count;
} kt_map;

/* The value under `key`, or NULL. */
void *kt_map_get(const kt_map *map, uint64_t key);

/* Add or replace the value under `key`. `value` must not be NULL. */
ktune_status kt_map_put(kt_map *map, uint64_t key, void *value, ktune_error *err);

/* Free the table, but not its values; the map can be used again. */
void kt_map_free(kt_map *map);

#endif
