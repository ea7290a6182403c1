#include "tuner/worker/buffers.h"

#include <stdlib.h>

#include "base/util/hash.h"
#include "tuner/space/data.h"
#include "tuner/worker/call.h"
#include "tuner/worker/caller_data.h"
#include "tuner/worker/fill.h"

ktune_status kt_buffers_open(kt_buffers *out, const kt_space *space, const kt_gpu *gpu,
                             kt_code_source source, ktune_error *err)
{
    out->space = space;
    out->modules = (kt_modules){.source = source, .gpu = gpu};
    KT_TRY(KT_GOT(out->descriptors = calloc(1, sizeof *out->descriptors), err));
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &out->findings, KT_MAX_ARGS * sizeof(kt_findings)));
    /* Host code takes this for its default stream, which can then be captured. */
    const bool calls_host = kt_space_calls_host(space) || kt_space_calls_caller(space);
    out->support.stream = calls_host ? CU_STREAM_PER_THREAD : NULL;
    return kt_support_open(&out->support, gpu, source, err);
}

static void release(kt_memory *memory)
{
    if (memory->address)
        kt_cuda.cuMemFree_v2(memory->address);
    *memory = (kt_memory){0};
}

static ktune_status reserve(kt_memory *memory, size_t bytes, ktune_error *err)
{
    if (memory->address && bytes <= memory->capacity)
        return KTUNE_OK;
    release(memory);
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &memory->address, bytes > 0 ? bytes : 1));
    memory->capacity = bytes;
    return KTUNE_OK;
}

void kt_buffers_forget(kt_buffers *buffers)
{
    for (size_t i = 0; i < KT_MAX_ARGS; i++)
        buffers->items[i].signature = 0;
}

static void release_descriptors(kt_buffers *buffers)
{
    if (!buffers->descriptors)
        return;
    if (buffers->descriptors->textures.count > 0)
        kt_cuda.cuStreamSynchronize(buffers->support.stream);
    kt_descriptors_destroy_textures(buffers->descriptors);
    kt_descriptors_free(buffers->descriptors);
}

void kt_buffers_release(kt_buffers *buffers)
{
    release_descriptors(buffers);
    kt_buffers_forget(buffers);
    for (size_t i = 0; i < KT_MAX_ARGS; i++) {
        release(&buffers->items[i].memory);
        release(&buffers->items[i].original);
        release(&buffers->items[i].expected);
    }
}

void kt_buffers_close(kt_buffers *buffers)
{
    kt_buffers_release(buffers);
    free(buffers->descriptors);
    if (buffers->findings)
        kt_cuda.cuMemFree_v2(buffers->findings);
    kt_modules_free(&buffers->modules);
    kt_support_close(&buffers->support);
    kt_arena_free(&buffers->arena);
}

ktune_status kt_buffers_prepare(kt_buffers *buffers, kt_runnable *out, const kt_steps *steps,
                                const kt_point *point, ktune_error *err)
{
    *out = (kt_runnable){.point = point};
    KT_TRY(kt_recipe_make(&out->recipe, buffers->space, steps, point, &buffers->arena, err));
    return kt_modules_resolve(&buffers->modules, out, err);
}

static bool is_replaced(const kt_buffers *buffers, const kt_shared_memory *given,
                        const kt_operand *operand)
{
    return given && buffers->inputs.replaces_data &&
           kt_caller_input_hides_faults(given, operand->arg, operand->type);
}

kt_bits kt_buffers_scalar(const kt_buffers *buffers, const kt_operand *operand)
{
    const kt_shared_memory *given = kt_caller_input(buffers->space, operand->arg);
    if (!given || is_replaced(buffers, given, operand))
        return operand->scalar;
    return kt_word_from_bytes(given->bytes, given->size);
}

/* What a launch on this copy of the buffers passes for each arg. */
static ktune_status find_values(const kt_buffers *buffers, kt_bits *values, const kt_recipe *recipe,
                                unsigned copy, ktune_error *err)
{
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const size_t arg = recipe->used_args[i];
        const kt_operand *operand = &recipe->operands[arg];
        const kt_device_array *array = &buffers->items[arg].array;
        if (operand->arg->role == KT_ROLE_SCALAR)
            values[arg] = kt_buffers_scalar(buffers, operand);
        else
            values[arg] =
                operand->is_present ? array->address + copy % array->copies * array->stride : 0;
    }
    return kt_descriptors_update(buffers->descriptors, values, recipe, err);
}

static ktune_status call_function(const kt_buffers *buffers, const kt_runnable *runnable,
                                  const kt_bits *values, ktune_error *err)
{
    const kt_recipe *recipe = &runnable->recipe;
    ktune_call call = {buffers->space, runnable->point, .is_timed = runnable->is_timed};
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const size_t arg = recipe->used_args[i];
        const kt_operand *operand = &recipe->operands[arg];
        if (operand->arg->role == KT_ROLE_SCALAR)
            call.args[arg] = (kt_passed_arg){
                true, operand->type, 1,
                (uintptr_t)kt_word_bytes(&values[arg], kt_type_size(operand->type))};
        else if (kt_arg_is_buffer(operand->arg) && kt_role_is_callers(operand->arg->role))
            call.args[arg] =
                (kt_passed_arg){operand->is_present, operand->type, operand->count, values[arg]};
    }
    /* Whatever it returns is its own failure, as a refused launch is. */
    ktune_error cause;
    return kt_function_call(runnable->function, &call, buffers->support.stream, &cause) == KTUNE_OK
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_CUDA, "%s", cause.message);
}

ktune_status kt_buffers_call(const kt_buffers *buffers, const kt_runnable *runnable, unsigned copy,
                             ktune_error *err)
{
    kt_bits values[KT_MAX_ARGS];
    KT_TRY(find_values(buffers, values, &runnable->recipe, copy, err));
    if (runnable->function)
        return call_function(buffers, runnable, values, err);
    return kt_recipe_launch(&runnable->recipe, runnable->kernels, values, buffers->support.stream,
                            err);
}

/* How a buffer is to be filled: by the tuner's kernel, by one of the space's, from a file, or from
 * the caller's data. */
typedef struct filling {
    kt_fill_job job;
    bool is_by_kernel;
    kt_runnable kernel;
    const kt_data_file *file;
    const char *given;
    size_t given_bytes;
    uint64_t signature;
} filling;

static ktune_status set_buffer(kt_buffers *buffers, const kt_operand *operand,
                               const kt_point *point, ktune_error *err);

static ktune_status plan_kernel_fill(kt_buffers *buffers, filling *out, const kt_fill *fill,
                                     size_t arg, const kt_point *point, ktune_error *err)
{
    const kt_recipe *recipe = &out->kernel.recipe;
    out->is_by_kernel = true;
    KT_TRY(kt_buffers_prepare(buffers, &out->kernel, &(kt_steps){(kt_step *)&fill->step, 1}, point,
                              err));
    out->signature = kt_recipe_hash(recipe);
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const size_t source = recipe->used_args[i];
        if (source == arg)
            continue;
        KT_TRY(set_buffer(buffers, &recipe->operands[source], point, err));
        out->signature = kt_hash_number(out->signature, buffers->items[source].signature);
    }
    return KTUNE_OK;
}

/*
 * False if the caller's data does not apply. Where it is replaced, floats get the space's fill.
 * Integers may be indexes, so they keep their values and move by one element instead.
 */
static bool plan_given_fill(const kt_buffers *buffers, filling *out, const kt_operand *operand)
{
    const kt_shared_memory *given = kt_caller_input(buffers->space, operand->arg);
    const bool is_changed = is_replaced(buffers, given, operand);
    const size_t element = kt_type_size(operand->type);
    if (!given || given->size == 0 || (is_changed && kt_type_is_float(operand->type)))
        return false;
    const size_t skipped = is_changed && given->size > element ? element : 0;
    out->given = given->bytes + skipped;
    out->given_bytes = given->size - skipped;
    out->signature = kt_hash_number(0, (uintptr_t)out->given);
    return true;
}

static ktune_status plan_fill(kt_buffers *buffers, filling *out, const kt_operand *operand,
                              const kt_point *point, ktune_error *err)
{
    const size_t arg = (size_t)(operand->arg - buffers->space->args);
    const kt_case *test = kt_buffers_case(buffers);
    const kt_fill *fill = test && test->fills[arg] ? test->fills[arg] : &operand->arg->fill;
    out->job = kt_fill_job_poison(operand->type);
    if (fill == &operand->arg->fill && plan_given_fill(buffers, out, operand))
        return KTUNE_OK;
    if (fill->kind == KT_FILL_KERNEL)
        return plan_kernel_fill(buffers, out, fill, arg, point, err);
    if (fill->kind == KT_FILL_FILE) {
        KT_TRY(kt_data_find(&out->file, buffers->space, operand->arg, &fill->name, point,
                            &buffers->arena, err));
        out->signature = out->file->hash;
        return KTUNE_OK;
    }
    KT_TRY(kt_fill_job_make(&out->job, fill, operand, point, &buffers->arena, err));
    const kt_bits integers[] = {out->job.pattern, out->job.first, out->job.range};
    const double floats[] = {out->job.low, out->job.high};
    out->signature =
        kt_hash_bytes(kt_hash_bytes(0, integers, sizeof integers), floats, sizeof floats);
    return KTUNE_OK;
}

static ktune_status save_first_copy(kt_buffers *buffers, kt_memory *to, const kt_buffer *buffer,
                                    ktune_error *err)
{
    KT_TRY(reserve(to, buffer->operand.bytes, err));
    if (buffer->operand.bytes == 0)
        return KTUNE_OK;
    return KT_CUDA(err, cuMemcpyDtoDAsync_v2, to->address, buffer->array.address,
                   buffer->operand.bytes, buffers->support.stream);
}

ktune_status kt_buffers_keep_as_expected(kt_buffers *buffers, kt_buffer *buffer, ktune_error *err)
{
    return save_first_copy(buffers, &buffer->expected, buffer, err);
}

ktune_status kt_buffers_set_expected(kt_buffers *buffers, kt_buffer *buffer, const void *elements,
                                     ktune_error *err)
{
    KT_TRY(reserve(&buffer->expected, buffer->operand.bytes, err));
    return kt_support_write(&buffers->support, buffer->expected.address, elements,
                            buffer->operand.bytes, err);
}

static ktune_status upload_file(kt_buffers *buffers, const kt_buffer *buffer,
                                const kt_data_file *file, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_npy array;
    if (file->count != buffer->operand.count)
        return kt_fail_at(err, file->place, "%s has %zu elements, but '%s' needs %zu", file->name,
                          file->count, buffer->operand.arg->name, buffer->operand.count);
    KT_TRY(kt_data_load(&array, buffers->space, file, &arena, err));
    return kt_support_write(&buffers->support, buffer->array.address, array.elements,
                            buffer->operand.bytes, err);
}

/* The elements are cut to the buffer's length, or repeated until it is full. */
static ktune_status upload_given(kt_buffers *buffers, const kt_buffer *buffer, const filling *how,
                                 ktune_error *err)
{
    const CUdeviceptr start = buffer->array.address;
    const size_t bytes = buffer->operand.bytes;
    size_t filled = how->given_bytes < bytes ? how->given_bytes : bytes;
    KT_TRY(kt_support_write(&buffers->support, start, how->given, filled, err));
    for (size_t more; filled < bytes; filled += more) {
        more = filled < bytes - filled ? filled : bytes - filled;
        KT_TRY(KT_CUDA(err, cuMemcpyDtoDAsync_v2, start + filled, start, more,
                       buffers->support.stream));
    }
    return KTUNE_OK;
}

static ktune_status take_checksum(kt_buffers *buffers, kt_buffer *buffer, ktune_error *err)
{
    const kt_support *support = &buffers->support;
    kt_findings findings;
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, buffers->findings, 0, sizeof findings, support->stream));
    KT_TRY(kt_support_checksum(support, kt_device_array_first(buffer->array, 1), buffers->findings,
                               err));
    KT_TRY(kt_support_read(support, &findings, buffers->findings, sizeof findings, err));
    buffer->checksum = findings.checksum;
    return KTUNE_OK;
}

static ktune_status fill_buffer(kt_buffers *buffers, kt_buffer *buffer, const filling *how,
                                ktune_error *err)
{
    KT_TRY(
        kt_support_fill(&buffers->support, kt_device_array_first(buffer->array, 1), how->job, err));
    if (how->file)
        KT_TRY(upload_file(buffers, buffer, how->file, err));
    if (how->given)
        KT_TRY(upload_given(buffers, buffer, how, err));
    if (how->is_by_kernel)
        KT_TRY(kt_buffers_call(buffers, &how->kernel, 0, err));
    if (buffer->operand.arg->role == KT_ROLE_INOUT)
        return save_first_copy(buffers, &buffer->original, buffer, err);

    kt_device_array others = buffer->array;
    others.address += others.stride;
    others.copies--;
    const kt_fill_job copy = {.pattern = KT_PATTERN_COPY, .first = buffer->array.address};
    KT_TRY(kt_support_fill(&buffers->support, others, copy, err));
    return take_checksum(buffers, buffer, err);
}

static kt_bits round_up(kt_bits size)
{
    return (size + KT_GUARD_BYTES - 1) / KT_GUARD_BYTES * KT_GUARD_BYTES;
}

/* The address is relative to an aligned one. Neighbouring copies share a guard band. */
static kt_device_array lay_out(const kt_buffers *buffers, const kt_operand *operand)
{
    const bool is_callers = kt_role_is_callers(operand->arg->role);
    const kt_input_variant *inputs = &buffers->inputs;
    const size_t offset =
        inputs->alignment > operand->alignment ? inputs->alignment : operand->alignment;
    return (kt_device_array){
        .address = KT_GUARD_BYTES + (is_callers && inputs->is_offset ? offset : 0),
        .stride = round_up(operand->bytes) + KT_GUARD_BYTES,
        .count = operand->count * kt_type_width(operand->type),
        .type = kt_type_component(operand->type),
        .copies = is_callers ? buffers->copies : 1,
    };
}

static ktune_status set_buffer(kt_buffers *buffers, const kt_operand *operand,
                               const kt_point *point, ktune_error *err)
{
    const kt_role role = operand->arg->role;
    kt_buffer *buffer = &buffers->items[operand->arg - buffers->space->args];
    if (!kt_arg_is_buffer(operand->arg) || !operand->is_present || buffer->is_used)
        return KTUNE_OK;
    buffer->operand = *operand;
    buffer->is_used = true;

    const bool is_filled = role == KT_ROLE_IN || role == KT_ROLE_INOUT;
    const kt_device_array array = lay_out(buffers, operand);
    const kt_bits layout[] = {array.address, array.count, array.type, array.copies};
    filling how = {0};
    if (is_filled)
        KT_TRY(plan_fill(buffers, &how, operand, point, err));
    const uint64_t signature = kt_hash_bytes(how.signature, layout, sizeof layout);
    if (signature == buffer->signature)
        return KTUNE_OK;

    buffer->signature = 0;
    KT_TRY(reserve(&buffer->memory, KT_GUARD_BYTES + array.address + array.copies * array.stride,
                   err));
    buffer->array = array;
    buffer->array.address += round_up(buffer->memory.address);
    KT_TRY(kt_support_paint_guards(&buffers->support, buffer->array, err));
    if (is_filled)
        KT_TRY(fill_buffer(buffers, buffer, &how, err));
    buffer->signature = signature;
    return KTUNE_OK;
}

ktune_status kt_buffers_add(kt_buffers *buffers, const kt_arg *arg, const kt_point *point,
                            ktune_error *err)
{
    kt_operand operand;
    KT_TRY(kt_operand_make(&operand, buffers->space, arg, point, &buffers->arena, err));
    return set_buffer(buffers, &operand, point, err);
}

/* Not at each call: an application too sets a symbol once for many launches. */
static ktune_status fill_symbols(kt_buffers *buffers, const kt_recipe *recipe, ktune_error *err)
{
    kt_variable variables[KT_MAX_ARGS];
    CUmodule module;
    kt_code code;
    if (recipe->kernel_count == recipe->program.kernels.count)
        return KTUNE_OK;
    KT_TRY(kt_modules_load(&buffers->modules, &module, &code, &recipe->program, err));
    KT_TRY(kt_variables_find(variables, module, &code, recipe, err));
    for (size_t i = 0; i < recipe->operand_count; i++) {
        const kt_operand *operand = &recipe->operands[i];
        if (!operand->symbol || operand->bytes == 0)
            continue;
        KT_TRY(kt_variable_check_size(variables[i], operand->arg, operand->bytes, err));
        KT_TRY(KT_CUDA(err, cuMemcpyDtoDAsync_v2, variables[i].address,
                       buffers->items[i].array.address, operand->bytes, buffers->support.stream));
    }
    return KTUNE_OK;
}

ktune_status kt_buffers_set(kt_buffers *buffers, const kt_recipe *recipe, const kt_point *point,
                            ktune_error *err)
{
    const kt_space *space = buffers->space;
    release_descriptors(buffers);
    for (size_t i = 0; i < space->arg_count; i++)
        buffers->items[i].is_used = false;
    for (size_t i = 0; i < space->arg_count; i++) {
        if (recipe->operands[i].arg)
            KT_TRY(set_buffer(buffers, &recipe->operands[i], point, err));
        else if (kt_arg_is_output(&space->args[i])) /* no step takes it, but it is checked */
            KT_TRY(kt_buffers_add(buffers, &space->args[i], point, err));
    }
    /* So that no texture is created between the events, or in the capture, that time a call. */
    for (unsigned copy = 0; recipe->descriptor_count > 0 && copy < buffers->copies; copy++)
        KT_TRY(find_values(buffers, (kt_bits[KT_MAX_ARGS]){0}, recipe, copy, err));
    return fill_symbols(buffers, recipe, err);
}

static kt_fill_job starting_contents(const kt_buffer *buffer)
{
    switch (buffer->operand.arg->role) {
    case KT_ROLE_INOUT:
        return (kt_fill_job){.pattern = KT_PATTERN_COPY, .first = buffer->original.address};
    case KT_ROLE_STATE:
        return (kt_fill_job){.pattern = KT_PATTERN_CONSTANT, .first = 0};
    default:
        return kt_fill_job_poison(buffer->array.type);
    }
}

ktune_status kt_buffers_reset(kt_buffers *buffers, unsigned copies, ktune_error *err)
{
    for (size_t i = 0; i < buffers->space->arg_count; i++) {
        const kt_buffer *buffer = &buffers->items[i];
        if (buffer->is_used && buffer->operand.arg->role != KT_ROLE_IN)
            KT_TRY(kt_support_fill(&buffers->support, kt_device_array_first(buffer->array, copies),
                                   starting_contents(buffer), err));
    }
    return KTUNE_OK;
}
