#include "base/util/map.h"

#include <assert.h>
#include <stdlib.h>

/* The entry that holds `key`, or the free one where it belongs. */
static kt_map_entry *probe(const kt_map *map, uint64_t key)
{
    const size_t mask = map->capacity - 1;
    size_t at = key & mask;
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static ktune_status grow(kt_map *map, ktune_error *err)
{
    kt_map larger = {.capacity = map->capacity > 0 ? 2 * map->capacity : 64, .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return kt_no_memory(err);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return KTUNE_OK;
}

void *kt_map_get(const kt_map *map, uint64_t key)
{
    return map->capacity > 0 ? probe(map, key)->value : NULL;
}

ktune_status kt_map_put(kt_map *map, uint64_t key, void *value, ktune_error *err)
{
    assert(value);
    if (2 * map->count >= map->capacity)
        KT_TRY(grow(map, err));
    kt_map_entry *entry = probe(map, key);
    map->count += !entry->value;
    *entry = (kt_map_entry){.key = key, .value = value};
    return KTUNE_OK;
}

void kt_map_free(kt_map *map)
{
    free(map->entries);
    *map = (kt_map){0};
}
