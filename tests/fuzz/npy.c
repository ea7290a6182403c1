/* A .npy file, and its array as each type. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "tuner/io/npy.h"

/* Integers that were accepted as another integer type have lost nothing. */
static void check_round_trip(const kt_npy *array, kt_npy converted, kt_arena *arena)
{
    FUZZ_REQUIRE(kt_npy_convert(&converted, array->type, "array", arena, NULL) == KTUNE_OK);
    FUZZ_REQUIRE(
        memcmp(converted.elements, array->elements, array->count * kt_type_size(array->type)) == 0);
}

void fuzz_one(const uint8_t *bytes, size_t size, kt_arena *arena, ktune_error *err)
{
    kt_npy array;
    if (!fuzz_accepted(kt_npy_parse(&array, bytes, size, "array", arena, err), err, "array: "))
        return;
    FUZZ_REQUIRE(array.count < size / kt_type_size(array.type));
    for (kt_type type = KT_I8; type <= KT_BOOLEAN; type++) {
        kt_npy converted = array;
        if (fuzz_accepted(kt_npy_convert(&converted, type, "array", arena, err), err, "array: ") &&
            !kt_type_is_float(type))
            check_round_trip(&array, converted, arena);
    }
}
