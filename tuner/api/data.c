/* Copying the caller's inputs and expected outputs, and checking them against the problems. */
#include "tuner/api/tuner.h"

#include <string.h>

#include "base/expr/type.h"
#include "base/util/hash.h"
#include "base/util/suggest.h"
#include "runtime/plan/context.h"

/* Copying. */

static ktune_status download(kt_shared_memory *to, const void *from, CUstream stream,
                             ktune_error *err)
{
    kt_context context;
    KT_SCOPED(kt_context_scope) scope = {0};
    CUstreamCaptureStatus capture;
    KT_TRY(kt_context_current(&context, 0, err));
    KT_TRY(kt_context_enter(&scope, &context, err));
    KT_TRY(KT_CUDA(err, cuStreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return kt_fail_at(err, KT_NOWHERE, "data cannot be read on a stream that is capturing");
    KT_TRY(
        KT_CUDA(err, cuMemcpyAsync, (CUdeviceptr)to->bytes, (CUdeviceptr)from, to->size, stream));
    return KT_CUDA(err, cuStreamSynchronize, stream);
}

static ktune_status replace(kt_shared_memory *kept, const kt_arg *arg, const void *data,
                            size_t bytes, CUstream stream, ktune_error *err)
{
    KT_SCOPED(kt_shared_memory) copy = {0};
    if (!data && bytes > 0)
        return kt_fail_at(err, KT_NOWHERE, "the data of '%s' is NULL", arg->name);
    KT_TRY(kt_shared_memory_make(&copy, bytes, err));
    if (bytes > 0 && kt_arg_is_buffer(arg))
        KT_TRY(download(&copy, data, stream, err));
    else if (bytes > 0)
        memcpy(copy.bytes, data, bytes);
    const kt_shared_memory earlier = *kept;
    *kept = copy;
    copy = earlier;
    return KTUNE_OK;
}

static ktune_status find_arg(size_t *out, ktune_tuner *tuner, const char *name, ktune_error *err)
{
    KT_TRY(kt_tuner_check_unused(tuner, err));
    KT_TRY(ktune_tuner_load(tuner, err));
    const kt_space *space = tuner->space;
    name = name ? name : "";
    const kt_arg *arg = kt_space_find_arg(space, name);
    if (!arg)
        return kt_fail_unknown(err, KT_NOWHERE, KT_NEAREST(name, space->args, space->arg_count),
                               "there is no argument '%s'", name);
    *out = (size_t)(arg - space->args);
    return KTUNE_OK;
}

/* An output, or the scale of one. */
static bool is_expected(const kt_space *space, const kt_arg *arg)
{
    for (size_t i = 0; i < space->arg_count; i++)
        if (space->args[i].tolerance.scale == arg)
            return true;
    return kt_arg_is_output(arg);
}

ktune_status ktune_tuner_set_input(ktune_tuner *tuner, const char *name, const void *data,
                                   size_t bytes, ktune_stream stream, ktune_error *err)
{
    size_t index;
    KT_TRY(find_arg(&index, tuner, name, err));
    const kt_arg *arg = &tuner->space->args[index];
    if (arg->role == KT_ROLE_SCALAR && !arg->is_test_data)
        return kt_fail_at(err, KT_NOWHERE, "the space works '%s' out as '%s', so it takes no data",
                          name, arg->value.text);
    if (!kt_arg_is_input(arg))
        return kt_fail_at(err, KT_NOWHERE, "'%s' is no 'in' or 'inout' buffer, so it takes no data",
                          name);
    return replace(&tuner->data.inputs[index], arg, data, bytes, stream, err);
}

ktune_status ktune_tuner_set_expected(ktune_tuner *tuner, const char *name, const void *data,
                                      size_t bytes, ktune_stream stream, ktune_error *err)
{
    size_t index;
    KT_TRY(find_arg(&index, tuner, name, err));
    const kt_arg *arg = &tuner->space->args[index];
    if (!is_expected(tuner->space, arg))
        return kt_fail_at(err, KT_NOWHERE, "'%s' is not an output", name);
    return replace(&tuner->data.expected[index], arg, data, bytes, stream, err);
}

/* Checking. */

static ktune_status check_reference(const ktune_tuner *tuner, ktune_error *err)
{
    const kt_space *space = tuner->space;
    const kt_problems *problems = &tuner->problems;
    if (tuner->flags.replay)
        return kt_fail_at(err, KT_NOWHERE,
                          "a replay runs no kernel, so it takes no data or reference");
    if (space->reference_kind == KT_REFERENCE_FILES)
        return kt_fail_at(err, space->reference_place,
                          "'expect' is right only for the space's own inputs; give expected "
                          "outputs or a reference with yours");
    if (tuner->reference.run && tuner->options.gpu.device == KT_ALL_DEVICES)
        return kt_fail_at(err, KT_NOWHERE,
                          "a reference runs on one thread, so it needs one 'device'");
    if (space->reference_kind == KT_REFERENCE_GIVEN &&
        (problems->count != 1 || problems->range_count > 0))
        return kt_fail_at(err, KT_NOWHERE,
                          "expected outputs hold for one problem: choose it with the option "
                          "'problem', or give a reference");
    for (size_t i = 0; i < space->arg_count; i++) {
        const bool is_given = tuner->data.expected[i].bytes != NULL;
        if (is_given && tuner->reference.run)
            return kt_fail_at(err, KT_NOWHERE, "give expected outputs or a reference, not both");
        if (!is_given && space->reference_kind == KT_REFERENCE_GIVEN &&
            is_expected(space, &space->args[i]))
            return kt_fail_at(err, KT_NOWHERE, "the expected contents of '%s' are missing",
                              space->args[i].name);
    }
    return KTUNE_OK;
}

/* The problems come first, and then the least sizes of each range. The config is a typical one. */
static kt_point point_of(const ktune_tuner *tuner, size_t index)
{
    const kt_space *space = tuner->space;
    const kt_problems *problems = &tuner->problems;
    kt_point point = index < problems->count
                         ? problems->items[index]
                         : kt_range_first(&problems->ranges[index - problems->count], space);
    kt_point_set_gpu(&point, &tuner->session.backends.items[0]->gpu);
    if (!kt_point_set_default(&point, space))
        for (size_t i = 0; i < space->param_count; i++)
            point.slots[KT_PARAM_SLOTS + i] = space->params[i].values.items[0];
    return point;
}

/* The data is bytes, so it must have the same type wherever it is used. */
static ktune_status find_type(kt_type *out, const ktune_tuner *tuner, const kt_arg *arg,
                              ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    bool used[KT_SLOT_COUNT] = {0};
    kt_template_mark_slots(&arg->type, used);
    bool varies = memchr(&used[KT_PARAM_SLOTS], true, KT_MAX_PARAMS) != NULL;
    for (size_t i = 0; i < tuner->problems.count + tuner->problems.range_count && !varies; i++) {
        const kt_point point = point_of(tuner, i);
        const kt_type earlier = *out;
        KT_TRY(kt_arg_type(out, arg, &point, &scratch, err));
        varies = i > 0 && *out != earlier;
    }
    return varies ? kt_fail_at(err, arg->place,
                               "'%s' was given data, so its type must be the same in every problem "
                               "and config",
                               arg->name)
                  : KTUNE_OK;
}

static ktune_status check_array(kt_type *type, const ktune_tuner *tuner, const kt_arg *arg,
                                size_t bytes, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    KT_TRY(find_type(type, tuner, arg, err));
    const size_t element = kt_type_size(*type);
    if (kt_arg_is_buffer(arg) ? bytes % element != 0 : bytes != element)
        return kt_fail_at(err, KT_NOWHERE,
                          "'%s' was given %zu bytes, but its type is %s, of %zu bytes", arg->name,
                          bytes, kt_type_name(*type), element);
    for (size_t i = 0; i < tuner->problems.count && kt_arg_is_buffer(arg); i++) {
        const kt_point point = point_of(tuner, i);
        kt_operand operand;
        KT_TRY(kt_operand_make(&operand, tuner->space, arg, &point, &scratch, err));
        if (operand.bytes <= bytes)
            continue;
        const char *label = kt_problem_label(&point, tuner->space, &scratch);
        KT_TRY(KT_GOT(label, err));
        return kt_fail_at(err, KT_NOWHERE, "'%s' was given %zu elements, but needs %zu%s%s",
                          arg->name, bytes / element, operand.count, label[0] != '\0' ? " at " : "",
                          label);
    }
    return KTUNE_OK;
}

static kt_bits load(const char *at, size_t size)
{
    return size == 1   ? *(const uint8_t *)at
           : size == 2 ? *(const uint16_t *)at
           : size == 4 ? *(const uint32_t *)at
                       : *(const uint64_t *)at;
}

static void note_integers(kt_caller_data *data, const kt_shared_memory *array, kt_type type)
{
    const size_t element = kt_type_size(type);
    uint64_t largest = data->largest_integer;
    for (size_t at = 0; at < array->size; at += element) {
        const kt_bits bits = load(array->bytes + at, element);
        const bool is_negative = type <= KT_I64 && kt_element_to_signed(type, bits) < 0;
        const uint64_t magnitude = is_negative ? -(kt_bits)kt_element_to_signed(type, bits) : bits;
        largest = magnitude > largest ? magnitude : largest;
    }
    data->has_integers = true;
    data->largest_integer = largest;
}

static ktune_status take_array(ktune_tuner *tuner, const kt_arg *arg, const kt_shared_memory *array,
                               bool is_input, ktune_error *err)
{
    kt_caller_data *data = &tuner->data;
    kt_type type = KT_U8;
    data->hash = kt_hash_number(data->hash, array->bytes != NULL);
    if (!array->bytes)
        return KTUNE_OK;
    KT_TRY(check_array(&type, tuner, arg, array->size, err));
    data->hash = kt_hash_bytes(data->hash, array->bytes, array->size);
    if (is_input && kt_arg_is_buffer(arg) && !kt_type_is_float(type) && type != KT_BOOLEAN)
        note_integers(data, array, kt_type_component(type));
    return KTUNE_OK;
}

/* The name of a size that lookups vary, but that the audit cannot lower; or NULL. */
static const char *find_unaudited_key(const ktune_tuner *tuner)
{
    const kt_space *space = tuner->space;
    for (size_t i = 0; i < tuner->problems.count; i++) {
        for (size_t key = 0; key < space->key_count; key++) {
            kt_point smaller = tuner->problems.items[i];
            const kt_key_match match = space->keys[key].match;
            if ((match == KT_KEY_NEAREST || match == KT_KEY_AT_LEAST) &&
                --smaller.slots[KT_KEY_SLOTS + key].integer > 0 &&
                !kt_caller_data_carries_over(space, &tuner->problems.items[i], &smaller))
                return space->keys[key].name;
        }
    }
    return NULL;
}

static ktune_status note_other_sizes(ktune_tuner *tuner, ktune_error *err)
{
    if (tuner->data.has_integers && tuner->problems.range_count > 0)
        kt_tuner_notify(tuner, KTUNE_EVENT_NOTE,
                        "note: a range cuts or repeats the data, so any integers in it that are "
                        "indexes must be valid at each of its sizes");
    const char *key = find_unaudited_key(tuner);
    if (!key)
        return KTUNE_OK;
    const char *cause = tuner->space->reference_kind == KT_REFERENCE_GIVEN
                            ? "the expected outputs hold for this one"
                            : "the integers in the data may be indexes";
    const char *warning = kt_arena_printf(
        &tuner->arena,
        "the audit tries no other %s, since %s. The winner is unchecked at any other", key, cause);
    KT_TRY(KT_GOT(warning, err));
    kt_tuner_notify(tuner, KTUNE_EVENT_WARNING, warning);
    return KTUNE_OK;
}

ktune_status kt_tuner_use_data(ktune_tuner *tuner, ktune_error *err)
{
    kt_space *space = tuner->space;
    kt_caller_data *data = &tuner->data;
    kt_space_use_caller_data(space, data);
    if (!space->caller_data || tuner->problems.count + tuner->problems.range_count == 0)
        return KTUNE_OK;
    KT_TRY(check_reference(tuner, err));
    data->hash = tuner->reference_hash;
    for (size_t i = 0; i < space->arg_count; i++) {
        KT_TRY(take_array(tuner, &space->args[i], &data->inputs[i], true, err));
        KT_TRY(take_array(tuner, &space->args[i], &data->expected[i], false, err));
    }
    return note_other_sizes(tuner, err);
}
