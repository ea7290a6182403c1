#include "tuner/worker/caller_data.h"

#include <string.h>

#include "base/util/hash.h"

void kt_caller_data_free(kt_caller_data *data)
{
    for (size_t i = 0; i < KT_MAX_ARGS; i++) {
        kt_shared_memory_free(&data->inputs[i]);
        kt_shared_memory_free(&data->expected[i]);
    }
}

static bool has_any(const kt_shared_memory arrays[KT_MAX_ARGS])
{
    for (size_t i = 0; i < KT_MAX_ARGS; i++)
        if (arrays[i].bytes)
            return true;
    return false;
}

void kt_space_use_caller_data(kt_space *space, const kt_caller_data *data)
{
    if (data->reference.run)
        space->reference_kind = KT_REFERENCE_CALLBACK;
    else if (has_any(data->expected))
        space->reference_kind = KT_REFERENCE_GIVEN;
    else if (!has_any(data->inputs))
        return;
    space->caller_data = data;
}

const kt_shared_memory *kt_caller_input(const kt_space *space, const kt_arg *arg)
{
    const kt_caller_data *data = space->caller_data;
    return data && data->inputs[arg - space->args].bytes ? &data->inputs[arg - space->args] : NULL;
}

/* Whether it is all copies of its first `period` bytes. */
static bool repeats(const kt_shared_memory *given, size_t period)
{
    return given->size >= period &&
           memcmp(given->bytes, given->bytes + period, given->size - period) == 0;
}

bool kt_caller_input_hides_faults(const kt_shared_memory *given, const kt_arg *arg, kt_type type)
{
    if (arg->role == KT_ROLE_INOUT)
        return true;
    if (!kt_type_is_float(type))
        return false;
    if (arg->role == KT_ROLE_SCALAR)
        return given->bytes[0] == 0 && repeats(given, 1);
    return given->size > kt_type_size(type) && repeats(given, kt_type_size(type));
}

/*
 * Integers may be indexes into any buffer, so a size must stay above them. It must not grow either:
 * repeated indexes would make a scatter race, and repeated offsets would no longer be sorted.
 */
static bool may_change(const kt_space *space, const kt_key *key, const kt_value *from,
                       const kt_value *to)
{
    const kt_caller_data *data = space->caller_data;
    if (space->reference_kind == KT_REFERENCE_GIVEN)
        return false;
    if (key->match == KT_KEY_STRING) /* it may decide a type */
        return !has_any(data->inputs);
    return !data->has_integers ||
           (to->integer < from->integer && (uint64_t)to->integer > data->largest_integer);
}

bool kt_caller_data_carries_over(const kt_space *space, const kt_point *tuned,
                                 const kt_point *other)
{
    for (size_t key = 0; space->caller_data && key < space->key_count; key++) {
        const kt_value *from = &tuned->slots[KT_KEY_SLOTS + key];
        const kt_value *to = &other->slots[KT_KEY_SLOTS + key];
        if (!kt_value_equal(from, to) && !may_change(space, &space->keys[key], from, to))
            return false;
    }
    return true;
}

uint64_t kt_hash_caller_data(uint64_t hash, const kt_space *space)
{
    return space->caller_data ? kt_hash_number(hash, space->caller_data->hash) : hash;
}

unsigned kt_caller_data_marks(const kt_space *space)
{
    const bool has_reference = space->reference_kind == KT_REFERENCE_CALLBACK ||
                               space->reference_kind == KT_REFERENCE_GIVEN;
    return (space->caller_data && has_any(space->caller_data->inputs) ? KT_MARK_OWN_DATA : 0U) |
           (has_reference ? KT_MARK_OWN_REFERENCE : 0U);
}
