/* A hash index over an array of distinct configs. It takes 8 to 16 bytes for each. */
#ifndef KT_TUNER_SEARCH_CONFIG_INDEX_H
#define KT_TUNER_SEARCH_CONFIG_INDEX_H

#include "tuner/domain/domain.h"

#define KT_NO_ROW SIZE_MAX

/* A zeroed index is empty. Each call is given the array, in rows of `width` choices. */
typedef struct kt_config_index {
    uint32_t *slots; /* a row plus 1, or 0 where free */
    size_t capacity;
    size_t count;
} kt_config_index;

/* The row that holds `config`, or KT_NO_ROW. */
size_t kt_config_index_find(const kt_config_index *index, const kt_choice *rows, size_t width,
                            const kt_choice *config);

/* Index the next row, which is row `index->count`. */
ktune_status kt_config_index_add(kt_config_index *index, const kt_choice *rows, size_t width,
                                 ktune_error *err);

/* Drop `row`, and give its number to the last row. The caller then moves that row there. */
void kt_config_index_remove(kt_config_index *index, const kt_choice *rows, size_t width,
                            size_t row);

void kt_config_index_free(kt_config_index *index);

#endif
