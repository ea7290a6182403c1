#include "tuner/worker/host_reference.h"

#include <stdio.h>
#include <string.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "tuner/process/command.h"
#include "tuner/space/data.h"
#include "tuner/worker/caller_data.h"

typedef struct host_reference {
    kt_buffers *buffers;
    const kt_space *space;
    const kt_point *point;
    kt_buffer *outputs[KT_MAX_ARGS]; /* the outputs and their scales */
    size_t output_count;
    uint64_t input_hash; /* a hash of all that the command's answer depends on */
    const char
        *cache_folder;  /* workers die with their configs, and must not run the command again */
    const char *folder; /* the command's */
    kt_arena arena;     /* for one array at a time */
    ktune_error *err;
} host_reference;

static ktune_status add_output(host_reference *a, const kt_arg *arg)
{
    kt_buffer *buffer = &a->buffers->items[arg - a->space->args];
    for (size_t i = 0; i < a->output_count; i++)
        if (a->outputs[i] == buffer)
            return KTUNE_OK;
    KT_TRY(kt_buffers_add(a->buffers, arg, a->point, a->err));
    if (buffer->is_used)
        a->outputs[a->output_count++] = buffer;
    return buffer->is_used && arg->tolerance.scale ? add_output(a, arg->tolerance.scale) : KTUNE_OK;
}

static ktune_status set_buffers(host_reference *a)
{
    const kt_space *space = a->space;
    kt_recipe recipe;
    KT_TRY(kt_recipe_make(&recipe, space, &space->launch, a->point, &a->buffers->arena, a->err));
    KT_TRY(kt_buffers_set(a->buffers, &recipe, a->point, a->err));
    for (const kt_arg *arg = space->args; arg < space->args + space->arg_count; arg++)
        if (kt_arg_is_output(arg))
            KT_TRY(add_output(a, arg));
    return KTUNE_OK;
}

static ktune_status set_expected(host_reference *a, kt_buffer *buffer, const kt_npy *array,
                                 const char *file)
{
    const kt_operand *operand = &buffer->operand;
    if (array->count != operand->count)
        return kt_fail_at(a->err, a->space->reference_place,
                          "%s has %zu elements, but '%s' has %zu", file, array->count,
                          operand->arg->name, operand->count);
    return kt_buffers_set_expected(a->buffers, buffer, array->elements, a->err);
}

static ktune_status take_from_file(host_reference *a, kt_buffer *buffer)
{
    const kt_arg *arg = buffer->operand.arg;
    const kt_data_file *file;
    kt_npy array;
    KT_TRY(kt_data_find(&file, a->space, arg, &arg->expect, a->point, &a->arena, a->err));
    KT_TRY(kt_data_load(&array, a->space, file, &a->arena, a->err));
    return set_expected(a, buffer, &array, file->name);
}

static const char *cached_path(host_reference *a, const kt_buffer *buffer)
{
    const uint64_t key = kt_hash_string(a->input_hash, buffer->operand.arg->name);
    return a->cache_folder ? kt_arena_printf(&a->arena, "%s/%s.npy", a->cache_folder,
                                             kt_hash_format(key).digits)
                           : NULL;
}

static ktune_status take_from_cache(host_reference *a, kt_buffer *buffer)
{
    const char *path = cached_path(a, buffer);
    kt_npy array;
    if (!path || kt_npy_read(&array, path, buffer->operand.type, &a->arena, NULL) != KTUNE_OK)
        return KTUNE_ERROR_NOT_FOUND;
    return set_expected(a, buffer, &array, path);
}

static ktune_status take_from_folder(host_reference *a, kt_buffer *buffer)
{
    const kt_operand *operand = &buffer->operand;
    const char *path =
        kt_arena_printf(&a->arena, "%s/%s.expected.npy", a->folder, operand->arg->name);
    kt_npy array;
    KT_TRY(KT_GOT(path, a->err));
    if (!kt_is_file(path))
        return kt_fail_at(a->err, a->space->reference_place,
                          "the command wrote no %s in the folder that is its last argument",
                          kt_path_name(path));
    KT_TRY(kt_npy_read(&array, path, operand->type, &a->arena, a->err));
    KT_TRY(set_expected(a, buffer, &array, kt_path_name(path)));
    const char *cached = cached_path(a, buffer);
    if (cached)
        rename(path, cached); /* a failure costs only time */
    return KTUNE_OK;
}

static ktune_status take_all(host_reference *a, ktune_status (*take)(host_reference *, kt_buffer *))
{
    for (size_t i = 0; i < a->output_count; i++) {
        kt_arena_free(&a->arena);
        KT_TRY(take(a, a->outputs[i]));
    }
    return KTUNE_OK;
}

/*
 * A reference gets every scalar and input, even one that the default config does without. For any
 * other arg, `*out` is not present.
 */
static ktune_status find_input(host_reference *a, kt_operand *out, const kt_arg *arg)
{
    *out = (kt_operand){0};
    if (arg->role != KT_ROLE_SCALAR && !kt_arg_is_input(arg))
        return KTUNE_OK;
    KT_TRY(kt_operand_make(out, a->space, arg, a->point, &a->arena, a->err));
    if (arg->role != KT_ROLE_SCALAR)
        return kt_buffers_add(a->buffers, arg, a->point, a->err);
    out->count = 1;
    out->bytes = kt_type_size(out->type);
    return KTUNE_OK;
}

static ktune_status read_input(host_reference *a, char *elements, const kt_operand *input)
{
    const kt_buffer *buffer = &a->buffers->items[input->arg - a->space->args];
    const kt_role role = input->arg->role;
    if (role == KT_ROLE_SCALAR)
        memcpy(elements,
               kt_word_bytes(&(kt_bits){kt_buffers_scalar(a->buffers, input)}, input->bytes),
               input->bytes);
    if (role == KT_ROLE_SCALAR || input->bytes == 0)
        return KTUNE_OK;
    return kt_support_read(&a->buffers->support, elements,
                           role == KT_ROLE_IN ? buffer->array.address : buffer->original.address,
                           input->bytes, a->err);
}

static ktune_status write_input(host_reference *a, const kt_arg *arg)
{
    const char *path = kt_arena_printf(&a->arena, "%s/%s.npy", a->folder, arg->name);
    kt_operand input;
    char *elements;
    KT_TRY(KT_GOT(path, a->err));
    KT_TRY(find_input(a, &input, arg));
    if (!input.is_present)
        return KTUNE_OK;
    KT_TRY(KT_NEW(elements, input.bytes + 1, &a->arena, a->err));
    KT_TRY(read_input(a, elements, &input));
    return kt_npy_write(path, input.type, elements, input.count, a->err);
}

static ktune_status run_command(host_reference *a)
{
    const kt_command_line *command = &a->space->command;
    const char **words;
    KT_TRY(KT_NEW(words, command->count + 2, &a->arena, a->err));
    for (size_t i = 0; i < command->count; i++)
        KT_TRY(kt_template_expand(&words[i], &command->words[i], a->point, &a->arena, a->err));
    words[command->count] = a->folder;
    const kt_process process = {words, kt_data_path(a->space, ".", &a->arena), a->folder,
                                .limit_s = command->limit_s};
    KT_TRY(KT_GOT(process.folder, a->err));
    return kt_process_run(&process, a->err);
}

static ktune_status run_and_read(host_reference *a)
{
    KT_TRY(kt_scratch_folder_make(&a->folder, &a->buffers->arena, a->err));
    for (size_t i = 0; i < a->space->arg_count; i++) {
        kt_arena_free(&a->arena);
        KT_TRY(write_input(a, &a->space->args[i]));
    }
    KT_TRY(run_command(a));
    return take_all(a, take_from_folder);
}

static ktune_status take_from_command(host_reference *a)
{
    const kt_space *space = a->space;
    const char *problem = kt_problem_key(a->point, space, &a->arena);
    KT_TRY(KT_GOT(problem, a->err));
    a->input_hash =
        kt_hash_bytes(kt_hash_string(kt_input_variant_contents(&a->buffers->inputs), problem),
                      (uint64_t[]){space->revision, space->verify_hash}, 2 * sizeof(uint64_t));
    for (size_t slot = KT_GPU_SLOTS; slot < KT_PARAM_SLOTS; slot++)
        a->input_hash = kt_hash_number(a->input_hash, (uint64_t)a->point->slots[slot].integer);
    const ktune_status status = take_all(a, take_from_cache);
    return status == KTUNE_ERROR_NOT_FOUND ? run_and_read(a) : status;
}

/* The tuner has checked their lengths. */
static ktune_status take_given(host_reference *a, kt_buffer *buffer)
{
    const kt_shared_memory *given = &a->space->caller_data->expected[buffer - a->buffers->items];
    assert(given->size >= buffer->operand.bytes);
    return kt_buffers_set_expected(a->buffers, buffer, given->bytes, a->err);
}

/* Fill in the call's args, and make its memory. */
static ktune_status lay_out_call(host_reference *a, kt_reference_call *call, kt_operand *inputs)
{
    size_t size = 0;
    for (size_t i = 0; i < a->space->arg_count; i++) {
        KT_TRY(find_input(a, &inputs[i], &a->space->args[i]));
        call->args[i] = (kt_call_arg){
            .is_input = inputs[i].is_present, .type = inputs[i].type, .count = inputs[i].count};
    }
    for (size_t i = 0; i < a->output_count; i++) {
        const kt_operand *output = &a->outputs[i]->operand;
        kt_call_arg *arg = &call->args[output->arg - a->space->args];
        *arg = (kt_call_arg){arg->is_input, true, output->type, .count = output->count};
    }
    for (kt_call_arg *arg = call->args; arg < call->args + a->space->arg_count; arg++) {
        arg->offset = size;
        size = kt_round_up(size + kt_call_arg_bytes(arg), KT_MAX_ELEMENT_BYTES);
    }
    return kt_shared_memory_make(&call->memory, size, a->err);
}

static ktune_status call_back(host_reference *a, kt_reference_call *call)
{
    const kt_callback *reference = &a->space->caller_data->reference;
    kt_operand inputs[KT_MAX_ARGS];
    KT_TRY(lay_out_call(a, call, inputs));
    for (size_t i = 0; i < a->space->arg_count; i++)
        if (call->args[i].is_input)
            KT_TRY(read_input(a, call->memory.bytes + call->args[i].offset, &inputs[i]));
    KT_TRY(reference->run(reference->context, call, a->err));
    for (size_t i = 0; i < a->space->arg_count; i++)
        if (call->args[i].is_output)
            KT_TRY(kt_buffers_set_expected(a->buffers, &a->buffers->items[i],
                                           call->memory.bytes + call->args[i].offset, a->err));
    return KTUNE_OK;
}

static ktune_status take_from_callback(host_reference *a)
{
    kt_reference_call call = {.point = *a->point};
    const ktune_status status = call_back(a, &call);
    kt_shared_memory_free(&call.memory);
    return status;
}

static ktune_status find_expected(host_reference *a)
{
    KT_TRY(set_buffers(a));
    switch (a->space->reference_kind) {
    case KT_REFERENCE_FILES:
        return take_all(a, take_from_file);
    case KT_REFERENCE_GIVEN:
        return take_all(a, take_given);
    case KT_REFERENCE_CALLBACK:
        return take_from_callback(a);
    default:
        return take_from_command(a);
    }
}

ktune_status kt_host_reference_run(kt_buffers *buffers, const kt_point *reference,
                                   const char *cache_folder, ktune_error *err)
{
    host_reference a = {.buffers = buffers,
                        .space = buffers->space,
                        .point = reference,
                        .cache_folder = cache_folder,
                        .err = err};
    const ktune_status status = find_expected(&a);
    if (a.folder)
        kt_scratch_folder_remove(a.folder);
    kt_arena_free(&a.arena);
    return status;
}
