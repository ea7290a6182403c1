#include "tuner/search/config_index.h"

#include <stdlib.h>
#include <string.h>

/* The slot that holds `config`, or the free one where it belongs. */
static uint32_t *probe(const kt_config_index *index, const kt_choice *rows, size_t width,
                       const kt_choice *config)
{
    const size_t mask = index->capacity - 1;
    size_t at = kt_choices_hash(config, width) & mask;
    while (index->slots[at] != 0 &&
           memcmp(rows + (index->slots[at] - 1) * width, config, width * sizeof *config) != 0)
        at = (at + 1) & mask;
    return &index->slots[at];
}

static void place(const kt_config_index *index, const kt_choice *rows, size_t width, size_t row)
{
    *probe(index, rows, width, rows + row * width) = (uint32_t)row + 1;
}

size_t kt_config_index_find(const kt_config_index *index, const kt_choice *rows, size_t width,
                            const kt_choice *config)
{
    const size_t slot = index->count > 0 ? *probe(index, rows, width, config) : 0;
    return slot > 0 ? slot - 1 : KT_NO_ROW;
}

ktune_status kt_config_index_add(kt_config_index *index, const kt_choice *rows, size_t width,
                                 ktune_error *err)
{
    if (2 * index->count >= index->capacity) {
        const size_t capacity = index->capacity > 0 ? 2 * index->capacity : 16;
        uint32_t *slots = capacity <= UINT32_MAX ? calloc(capacity, sizeof *slots) : NULL;
        KT_TRY(KT_GOT(slots, err));
        free(index->slots);
        *index = (kt_config_index){slots, capacity, index->count};
        for (size_t row = 0; row < index->count; row++)
            place(index, rows, width, row);
    }
    place(index, rows, width, index->count++);
    return KTUNE_OK;
}

void kt_config_index_remove(kt_config_index *index, const kt_choice *rows, size_t width, size_t row)
{
    const size_t mask = index->capacity - 1;
    size_t at = (size_t)(probe(index, rows, width, rows + row * width) - index->slots);
    index->slots[at] = 0;
    /* The rows that follow may have probed past this slot, so they are placed again. */
    for (at = (at + 1) & mask; index->slots[at] != 0; at = (at + 1) & mask) {
        const size_t displaced = index->slots[at] - 1;
        index->slots[at] = 0;
        place(index, rows, width, displaced);
    }
    if (row != --index->count)
        *probe(index, rows, width, rows + index->count * width) = (uint32_t)row + 1;
}

void kt_config_index_free(kt_config_index *index)
{
    free(index->slots);
    *index = (kt_config_index){0};
}
