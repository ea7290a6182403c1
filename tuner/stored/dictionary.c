#include "tuner/stored/dictionary.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/hash.h"
#include "tuner/stored/snapshot.h"

uint64_t kt_hash_value(uint64_t hash, const kt_value *value)
{
    int64_t integer;
    uint64_t bits;
    if (value->kind == KT_STRING)
        return kt_hash_string(hash + 1, value->string);
    if (kt_value_to_int(&integer, value))
        return kt_hash_number(hash, (uint64_t)integer);
    memcpy(&bits, &value->real, sizeof bits);
    return kt_hash_number(hash + 2, bits);
}

bool kt_dictionary_find(kt_choice *out, const kt_dictionary *dictionary, const kt_value *value)
{
    const kt_choice *code = kt_map_get(&dictionary->codes, kt_hash_value(0, value));
    *out = code ? *code : 0;
    return code != NULL;
}

ktune_status kt_dictionary_encode(kt_choice *out, kt_dictionary *dictionary, const kt_value *value,
                                  kt_arena *arena, ktune_error *err)
{
    kt_values *values = &dictionary->values;
    kt_value copy = *value;
    kt_choice *code;
    if (kt_dictionary_find(out, dictionary, value))
        return KTUNE_OK;
    if (values->count == KT_MAX_VALUES)
        return kt_fail_at(err, KT_NOWHERE, "a param has over %d values", KT_MAX_VALUES);
    if (copy.kind == KT_STRING)
        KT_TRY(KT_GOT(copy.string = kt_arena_strdup(arena, copy.string), err));
    KT_TRY(KT_GROW(values->items, values->count, arena, err));
    KT_TRY(KT_NEW(code, 1, arena, err));
    *out = *code = (kt_choice)values->count;
    values->items[values->count++] = copy;
    return kt_map_put(&dictionary->codes, kt_hash_value(0, value), code, err);
}

void kt_dictionary_free(kt_dictionary *dictionary)
{
    kt_map_free(&dictionary->codes);
}

void kt_dictionaries_free(kt_dictionaries *dictionaries)
{
    for (size_t i = 0; i < KT_COUNT(dictionaries->items); i++)
        kt_dictionary_free(&dictionaries->items[i]);
}

typedef struct coded_value {
    kt_value value;
    size_t code;
} coded_value;

static int compare_coded_values(const void *a, const void *b)
{
    return kt_values_compare(&((const coded_value *)a)->value, &((const coded_value *)b)->value, 1);
}

ktune_status kt_dictionary_sort(kt_values *values, kt_choice *codes, size_t count, size_t stride,
                                ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    coded_value *sorted;
    kt_choice *ranks;
    KT_TRY(KT_NEW(sorted, values->count, &scratch, err));
    KT_TRY(KT_NEW(ranks, values->count, &scratch, err));
    for (size_t i = 0; i < values->count; i++)
        sorted[i] = (coded_value){values->items[i], i};
    qsort(sorted, values->count, sizeof *sorted, compare_coded_values);
    for (size_t i = 0; i < values->count; i++) {
        values->items[i] = sorted[i].value;
        ranks[sorted[i].code] = (kt_choice)i;
    }
    for (size_t i = 0; i < count; i++)
        codes[i * stride] = ranks[codes[i * stride]];
    return KTUNE_OK;
}
