#include "tuner/worker/buffers.h"

#include "base/util/hash.h"
#include "tuner/space/data.h"
#include "tuner/worker/fill.h"

ktune_status kt_stage_open(kt_stage *out, const kt_space *space, const kt_gpu *gpu,
                           kt_code_source source, ktune_error *err)
{
    out->space = space;
    out->modules = (kt_modules){.source = source, .gpu = gpu};
    KT_TRY(KT_CUDA(err, cuMemAlloc_v2, &out->findings, KT_MAX_ARGS * sizeof(kt_findings)));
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

void kt_stage_forget(kt_stage *stage)
{
    for (size_t i = 0; i < KT_MAX_ARGS; i++)
        stage->buffers[i].signature = 0;
}

void kt_stage_release(kt_stage *stage)
{
    kt_stage_forget(stage);
    for (size_t i = 0; i < KT_MAX_ARGS; i++) {
        release(&stage->buffers[i].memory);
        release(&stage->buffers[i].original);
        release(&stage->buffers[i].expected);
    }
}

void kt_stage_close(kt_stage *stage)
{
    kt_stage_release(stage);
    if (stage->findings)
        kt_cuda.cuMemFree_v2(stage->findings);
    kt_modules_free(&stage->modules);
    kt_support_close(&stage->support);
    kt_arena_free(&stage->arena);
}

ktune_status kt_stage_prepare(kt_stage *stage, kt_runnable *out, const kt_steps *steps,
                              const kt_point *point, ktune_error *err)
{
    KT_TRY(kt_recipe_make(&out->recipe, stage->space, steps, point, &stage->arena, err));
    return kt_modules_resolve(&stage->modules, out, err);
}

ktune_status kt_stage_call(const kt_stage *stage, const kt_runnable *runnable, unsigned copy,
                           ktune_error *err)
{
    const kt_recipe *recipe = &runnable->recipe;
    kt_bits values[KT_MAX_ARGS];
    for (size_t i = 0; i < recipe->taken_count; i++) {
        const size_t arg = recipe->taken[i];
        const kt_operand *operand = &recipe->operands[arg];
        const kt_span *span = &stage->buffers[arg].span;
        if (operand->arg->role == KT_ROLE_SCALAR)
            values[arg] = operand->scalar;
        else
            values[arg] =
                operand->is_present ? span->address + copy % span->copies * span->stride : 0;
    }
    return kt_recipe_launch(recipe, runnable->kernels, values, stage->support.stream, err);
}

/* How a buffer is to be filled: by the tuner's kernel, by one of the space's, or from a file. */
typedef struct filling {
    kt_fill_job job;
    bool is_by_kernel;
    kt_runnable kernel;
    const kt_data_file *file;
    uint64_t signature;
} filling;

static ktune_status set_buffer(kt_stage *stage, const kt_operand *operand, const kt_point *point,
                               ktune_error *err);

static ktune_status plan_kernel_fill(kt_stage *stage, filling *out, const kt_fill *fill, size_t arg,
                                     const kt_point *point, ktune_error *err)
{
    const kt_recipe *recipe = &out->kernel.recipe;
    out->is_by_kernel = true;
    KT_TRY(
        kt_stage_prepare(stage, &out->kernel, &(kt_steps){(kt_step *)&fill->step, 1}, point, err));
    out->signature = kt_recipe_hash(recipe);
    for (size_t i = 0; i < recipe->taken_count; i++) {
        const size_t source = recipe->taken[i];
        if (source == arg)
            continue;
        KT_TRY(set_buffer(stage, &recipe->operands[source], point, err));
        out->signature = kt_hash_number(out->signature, stage->buffers[source].signature);
    }
    return KTUNE_OK;
}

static ktune_status plan_fill(kt_stage *stage, filling *out, const kt_operand *operand,
                              const kt_point *point, ktune_error *err)
{
    const size_t arg = (size_t)(operand->arg - stage->space->args);
    const kt_case *test = kt_stage_case(stage);
    const kt_fill *fill = test && test->fills[arg] ? test->fills[arg] : &operand->arg->fill;
    out->job = kt_fill_job_poison(operand->type);
    if (fill->kind == KT_FILL_KERNEL)
        return plan_kernel_fill(stage, out, fill, arg, point, err);
    if (fill->kind == KT_FILL_FILE) {
        KT_TRY(kt_data_find(&out->file, stage->space, operand->arg, &fill->name, point,
                            &stage->arena, err));
        out->signature = out->file->hash;
        return KTUNE_OK;
    }
    KT_TRY(kt_fill_job_make(&out->job, fill, operand, point, &stage->arena, err));
    const kt_bits wholes[] = {out->job.pattern, out->job.first, out->job.range};
    const double reals[] = {out->job.low, out->job.high};
    out->signature = kt_hash_bytes(kt_hash_bytes(0, wholes, sizeof wholes), reals, sizeof reals);
    return KTUNE_OK;
}

static ktune_status save_first_copy(kt_stage *stage, kt_memory *to, const kt_buffer *buffer,
                                    ktune_error *err)
{
    KT_TRY(reserve(to, buffer->operand.bytes, err));
    if (buffer->operand.bytes == 0)
        return KTUNE_OK;
    return KT_CUDA(err, cuMemcpyDtoDAsync_v2, to->address, buffer->span.address,
                   buffer->operand.bytes, stage->support.stream);
}

ktune_status kt_stage_keep_as_expected(kt_stage *stage, kt_buffer *buffer, ktune_error *err)
{
    return save_first_copy(stage, &buffer->expected, buffer, err);
}

ktune_status kt_stage_set_expected(kt_stage *stage, kt_buffer *buffer, const void *elements,
                                   ktune_error *err)
{
    KT_TRY(reserve(&buffer->expected, buffer->operand.bytes, err));
    return kt_support_write(&stage->support, buffer->expected.address, elements,
                            buffer->operand.bytes, err);
}

static ktune_status upload_file(kt_stage *stage, const kt_buffer *buffer, const kt_data_file *file,
                                ktune_error *err)
{
    kt_arena arena = {0};
    kt_npy array;
    if (file->count != buffer->operand.count)
        return kt_fail_at(err, file->place, "%s has %zu elements, but '%s' needs %zu", file->name,
                          file->count, buffer->operand.arg->name, buffer->operand.count);
    ktune_status status = kt_data_load(&array, stage->space, file, &arena, err);
    if (status == KTUNE_OK)
        status = kt_support_write(&stage->support, buffer->span.address, array.elements,
                                  buffer->operand.bytes, err);
    kt_arena_free(&arena);
    return status;
}

static ktune_status take_checksum(kt_stage *stage, kt_buffer *buffer, ktune_error *err)
{
    const kt_support *support = &stage->support;
    kt_findings findings;
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, stage->findings, 0, sizeof findings, support->stream));
    KT_TRY(kt_support_checksum(support, kt_span_first(buffer->span, 1), stage->findings, err));
    KT_TRY(kt_support_read(support, &findings, stage->findings, sizeof findings, err));
    buffer->checksum = findings.checksum;
    return KTUNE_OK;
}

static ktune_status fill_buffer(kt_stage *stage, kt_buffer *buffer, const filling *how,
                                ktune_error *err)
{
    KT_TRY(kt_support_fill(&stage->support, kt_span_first(buffer->span, 1), how->job, err));
    if (how->file)
        KT_TRY(upload_file(stage, buffer, how->file, err));
    if (how->is_by_kernel)
        KT_TRY(kt_stage_call(stage, &how->kernel, 0, err));
    if (buffer->operand.arg->role == KT_ROLE_INOUT)
        return save_first_copy(stage, &buffer->original, buffer, err);

    kt_span others = buffer->span;
    others.address += others.stride;
    others.copies--;
    const kt_fill_job copy = {.pattern = KT_PATTERN_COPY, .first = buffer->span.address};
    KT_TRY(kt_support_fill(&stage->support, others, copy, err));
    return take_checksum(stage, buffer, err);
}

static kt_bits round_up(kt_bits size)
{
    return (size + KT_GUARD_BYTES - 1) / KT_GUARD_BYTES * KT_GUARD_BYTES;
}

/* The span, with the address relative to a round one. Neighbouring copies share a guard band. */
static kt_span lay_out(const kt_stage *stage, const kt_operand *operand)
{
    const bool is_callers = kt_role_is_callers(operand->arg->role);
    return (kt_span){
        .address = KT_GUARD_BYTES + (is_callers && stage->scene.is_offset ? operand->alignment : 0),
        .stride = round_up(operand->bytes) + KT_GUARD_BYTES,
        .count = operand->count,
        .type = operand->type,
        .copies = is_callers ? stage->copies : 1,
    };
}

static ktune_status set_buffer(kt_stage *stage, const kt_operand *operand, const kt_point *point,
                               ktune_error *err)
{
    const kt_role role = operand->arg->role;
    kt_buffer *buffer = &stage->buffers[operand->arg - stage->space->args];
    if (!kt_arg_is_buffer(operand->arg) || !operand->is_present || buffer->is_in_play)
        return KTUNE_OK;
    buffer->operand = *operand;
    buffer->is_in_play = true;

    const bool is_filled = role == KT_ROLE_IN || role == KT_ROLE_INOUT;
    const kt_span span = lay_out(stage, operand);
    const kt_bits layout[] = {span.address, span.count, span.type, span.copies};
    filling how = {0};
    if (is_filled)
        KT_TRY(plan_fill(stage, &how, operand, point, err));
    const uint64_t signature = kt_hash_bytes(how.signature, layout, sizeof layout);
    if (signature == buffer->signature)
        return KTUNE_OK;

    buffer->signature = 0;
    KT_TRY(
        reserve(&buffer->memory, KT_GUARD_BYTES + span.address + span.copies * span.stride, err));
    buffer->span = span;
    buffer->span.address += round_up(buffer->memory.address);
    KT_TRY(kt_support_paint_guards(&stage->support, buffer->span, err));
    if (is_filled)
        KT_TRY(fill_buffer(stage, buffer, &how, err));
    buffer->signature = signature;
    return KTUNE_OK;
}

ktune_status kt_stage_add(kt_stage *stage, const kt_arg *arg, const kt_point *point,
                          ktune_error *err)
{
    kt_operand operand;
    KT_TRY(kt_operand_make(&operand, stage->space, arg, point, &stage->arena, err));
    return set_buffer(stage, &operand, point, err);
}

/* Not at each call: an application too sets a symbol once for many launches. */
static ktune_status fill_symbols(kt_stage *stage, const kt_recipe *recipe, ktune_error *err)
{
    kt_variable variables[KT_MAX_ARGS];
    CUmodule module;
    kt_code code;
    if (recipe->kernel_count == recipe->program.kernels.count)
        return KTUNE_OK;
    KT_TRY(kt_modules_load(&stage->modules, &module, &code, &recipe->program, err));
    KT_TRY(kt_variables_find(variables, module, &code, recipe, err));
    for (size_t i = 0; i < recipe->operand_count; i++) {
        const kt_operand *operand = &recipe->operands[i];
        if (!operand->symbol || operand->bytes == 0)
            continue;
        KT_TRY(kt_variable_check_room(variables[i], operand->arg, operand->bytes, err));
        KT_TRY(KT_CUDA(err, cuMemcpyDtoDAsync_v2, variables[i].address,
                       stage->buffers[i].span.address, operand->bytes, stage->support.stream));
    }
    return KTUNE_OK;
}

ktune_status kt_stage_set(kt_stage *stage, const kt_recipe *recipe, const kt_point *point,
                          ktune_error *err)
{
    const kt_space *space = stage->space;
    for (size_t i = 0; i < space->arg_count; i++)
        stage->buffers[i].is_in_play = false;
    for (size_t i = 0; i < space->arg_count; i++) {
        if (recipe->operands[i].arg)
            KT_TRY(set_buffer(stage, &recipe->operands[i], point, err));
        else if (kt_arg_is_output(&space->args[i])) /* no step takes it, but it is checked */
            KT_TRY(kt_stage_add(stage, &space->args[i], point, err));
    }
    return fill_symbols(stage, recipe, err);
}

static kt_fill_job starting_contents(const kt_buffer *buffer)
{
    switch (buffer->operand.arg->role) {
    case KT_ROLE_INOUT:
        return (kt_fill_job){.pattern = KT_PATTERN_COPY, .first = buffer->original.address};
    case KT_ROLE_STATE:
        return (kt_fill_job){.pattern = KT_PATTERN_CONSTANT, .first = 0};
    default:
        return kt_fill_job_poison(buffer->span.type);
    }
}

ktune_status kt_stage_reset(kt_stage *stage, unsigned copies, ktune_error *err)
{
    for (size_t i = 0; i < stage->space->arg_count; i++) {
        const kt_buffer *buffer = &stage->buffers[i];
        if (buffer->is_in_play && buffer->operand.arg->role != KT_ROLE_IN)
            KT_TRY(kt_support_fill(&stage->support, kt_span_first(buffer->span, copies),
                                   starting_contents(buffer), err));
    }
    return KTUNE_OK;
}
