/* Dictionary encoding of one param's values, so that a config takes two bytes for each param. */
#ifndef KT_TUNER_STORED_DICTIONARY_H
#define KT_TUNER_STORED_DICTIONARY_H

#include "base/util/map.h"
#include "tuner/domain/domain.h"

/* A zeroed dictionary is empty. Its values are in the arena that it is given, and outlive it. */
typedef struct kt_dictionary {
    kt_values values;
    kt_map codes; /* by a value's hash */
} kt_dictionary;

/* Chain a value onto `hash`. Equal values have equal hashes: 1, 1.0 and true do. */
uint64_t kt_hash_value(uint64_t hash, const kt_value *value);

bool kt_dictionary_find(kt_choice *out, const kt_dictionary *dictionary, const kt_value *value);

/* The value's index, after adding a copy if it is new. INVALID if that makes too many. */
ktune_status kt_dictionary_encode(kt_choice *out, kt_dictionary *dictionary, const kt_value *value,
                                  kt_arena *arena, ktune_error *err);

void kt_dictionary_free(kt_dictionary *dictionary);

/* Sort `values`, and renumber the `count` codes of them that lie `stride` apart. */
ktune_status kt_dictionary_sort(kt_values *values, kt_choice *codes, size_t count, size_t stride,
                                ktune_error *err);

/* One for each param. */
typedef struct kt_dictionaries {
    kt_dictionary items[KT_MAX_PARAMS];
} kt_dictionaries;

void kt_dictionaries_free(kt_dictionaries *dictionaries);

#endif
