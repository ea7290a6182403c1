#include "gpu/launch.h"

#include <string.h>

#include "gpu/cubin.h"

ktune_status kt_module_cache_get(kt_map *loaded, CUmodule *out, const kt_code *code,
                                 ktune_error *err)
{
    *out = kt_map_get(loaded, code->hash);
    if (*out)
        return KTUNE_OK;
    KT_TRY(KT_CUDA(err, cuModuleLoadData, out, code->image));
    const ktune_status status = kt_map_put(loaded, code->hash, *out, err);
    if (status != KTUNE_OK)
        kt_cuda.cuModuleUnload(*out);
    return status;
}

void kt_module_cache_unload(const kt_map *loaded)
{
    for (size_t i = 0; i < loaded->capacity; i++)
        if (loaded->entries[i].value)
            kt_cuda.cuModuleUnload(loaded->entries[i].value);
}

ktune_status kt_code_copy_symbol(kt_text *out, const kt_code *code, size_t index, ktune_error *err)
{
    const char *line = code->symbols;
    for (; index > 0 && strchr(line, '\n'); index--)
        line = strchr(line, '\n') + 1;
    if (!strchr(line, '\n'))
        return kt_fail(err, KTUNE_ERROR_CORRUPT, "the stored code lacks a kernel or a symbol");
    kt_text_add(out, line, strcspn(line, "\n"));
    return KT_GOT(out->data, err);
}

static ktune_status describe_kernel(kt_kernel *out, const kt_gpu *gpu, ktune_error *err)
{
    KT_TRY(KT_CUDA(err, cuFuncGetAttribute, &out->registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                   out->function));
    KT_TRY(KT_CUDA(err, cuFuncGetAttribute, &out->static_shared_bytes,
                   CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, out->function));
    out->max_dynamic_shared_bytes = (int)gpu->traits[KT_GPU_MAX_SHARED] - out->static_shared_bytes;
    return KT_CUDA(err, cuFuncGetAttribute, &out->max_threads,
                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, out->function);
}

ktune_status kt_variables_find(kt_variable *variables, CUmodule module, const kt_code *code,
                               const kt_recipe *recipe, ktune_error *err)
{
    for (size_t i = 0; i < recipe->operand_count; i++) {
        KT_SCOPED(kt_text) symbol = {0};
        if (!recipe->operands[i].symbol)
            continue;
        KT_TRY(kt_code_copy_symbol(&symbol, code, recipe->operands[i].symbol, err));
        KT_TRY(KT_CUDA(err, cuModuleGetGlobal_v2, &variables[i].address, &variables[i].bytes,
                       module, symbol.data));
    }
    return KTUNE_OK;
}

ktune_status kt_variable_check_size(kt_variable variable, const kt_arg *arg, size_t bytes,
                                    ktune_error *err)
{
    if (bytes <= variable.bytes)
        return KTUNE_OK;
    return kt_fail_at(err, arg->symbol.place, "'%s' has %zu bytes, but its symbol holds only %zu",
                      arg->name, bytes, variable.bytes);
}

/* Large shared memory and non-portable cluster sizes need an opt-in after every load. */
static ktune_status raise_limits(const kt_kernel *kernel, const kt_step *step, const kt_gpu *gpu,
                                 ktune_error *err)
{
    if (step->shared_bytes.tree)
        KT_TRY(KT_CUDA(err, cuFuncSetAttribute, kernel->function,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       kernel->max_dynamic_shared_bytes));
    if (step->cluster[0].tree && gpu->traits[KT_GPU_CC] >= 90)
        KT_TRY(KT_CUDA(err, cuFuncSetAttribute, kernel->function,
                       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    return KTUNE_OK;
}

/* What to call its type. */
static const char *kind_of(const kt_operand *operand)
{
    switch (operand->arg->role) {
    case KT_ROLE_SCALAR:
        return kt_type_name(operand->type);
    case KT_ROLE_STRUCT:
        return "a struct";
    case KT_ROLE_TENSOR_MAP:
        return "a tensor map";
    case KT_ROLE_TEXTURE:
        return "a texture object";
    default:
        return "a pointer";
    }
}

static ktune_status check_arguments(const kt_recipe *recipe, const kt_launch *launch,
                                    const kt_kernel_parameters *parameters, ktune_error *err)
{
    const kt_step *step = &launch->step;
    const char *name = recipe->program.kernels.items[launch->kernel];
    const size_t *sizes = parameters->sizes;
    const size_t count = parameters->count;
    if (count != step->arg_count)
        return kt_fail_at(err, step->place, "%s takes %zu arguments, but the step gives %zu", name,
                          count, step->arg_count);
    for (size_t i = 0; i < count; i++) {
        const kt_operand *operand = &recipe->operands[step->args[i]];
        const size_t size = operand->parameter_bytes;
        if (size != sizes[i])
            return kt_fail_at(err, operand->arg->place,
                              "'%s' is %s, of %zu bytes, but argument %zu of %s has %zu bytes",
                              operand->arg->name, kind_of(operand), size, i + 1, name, sizes[i]);
    }
    return KTUNE_OK;
}

ktune_status kt_arguments_check(const kt_recipe *recipe, const kt_code *code, ktune_error *err)
{
    for (size_t i = 0; i < recipe->launch_count; i++) {
        const kt_launch *launch = &recipe->launches[i];
        kt_kernel_parameters parameters;
        KT_SCOPED(kt_text) symbol = {0};
        if (!kt_step_is_kernel(&launch->step))
            continue;
        KT_TRY(kt_code_copy_symbol(&symbol, code, launch->kernel, err));
        if (kt_cubin_parameters(&parameters, code, symbol.data))
            KT_TRY(check_arguments(recipe, launch, &parameters, err));
    }
    return KTUNE_OK;
}

/* The driver reads as many arguments as the kernel has, so a mismatch would read stray memory. */
static ktune_status check_parameters(const kt_recipe *recipe, const kt_launch *launch,
                                     CUfunction function, ktune_error *err)
{
    kt_kernel_parameters parameters = {0};
    if (!kt_cuda.cuFuncGetParamInfo)
        return KTUNE_OK;
    for (size_t offset, size;
         kt_cuda.cuFuncGetParamInfo(function, parameters.count, &offset, &size) == CUDA_SUCCESS;
         parameters.count++)
        parameters.sizes[parameters.count % KT_MAX_ARGS] = size;
    return check_arguments(recipe, launch, &parameters, err);
}

ktune_status kt_kernels_find(kt_kernel *kernels, CUmodule module, const kt_code *code,
                             const kt_recipe *recipe, const kt_gpu *gpu, ktune_error *err)
{
    for (size_t i = 0; i < recipe->kernel_count; i++) {
        KT_SCOPED(kt_text) symbol = {0};
        kernels[i] = (kt_kernel){0};
        KT_TRY(kt_code_copy_symbol(&symbol, code, i, err));
        KT_TRY(KT_CUDA(err, cuModuleGetFunction, &kernels[i].function, module, symbol.data));
    }
    return kt_kernels_prepare(kernels, recipe, gpu, err);
}

ktune_status kt_kernels_prepare(kt_kernel *kernels, const kt_recipe *recipe, const kt_gpu *gpu,
                                ktune_error *err)
{
    for (size_t i = 0; i < recipe->kernel_count; i++)
        if (!kernels[i].host)
            KT_TRY(describe_kernel(&kernels[i], gpu, err));
    for (size_t i = 0; i < recipe->launch_count; i++) {
        const kt_launch *launch = &recipe->launches[i];
        if (!kt_step_is_kernel(&launch->step))
            continue;
        KT_TRY(check_parameters(recipe, launch, kernels[launch->kernel].function, err));
        KT_TRY(raise_limits(&kernels[launch->kernel], &launch->step, gpu, err));
    }
    return KTUNE_OK;
}

static bool has_cluster(const kt_launch *launch)
{
    return (launch->cluster[0] | launch->cluster[1] | launch->cluster[2]) > 1;
}

static CUresult launch_with_attributes(const kt_launch *launch, CUfunction function,
                                       void **parameters, CUstream stream)
{
    CUlaunchAttribute attributes[3];
    unsigned count = 0;
    if (has_cluster(launch))
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}};
    if (launch->is_pdl)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    if (launch->is_cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig config = {
        launch->grid[0],  launch->grid[1],      launch->grid[2], launch->block[0], launch->block[1],
        launch->block[2], launch->shared_bytes, stream,          attributes,       count};
    return kt_cuda.cuLaunchKernelEx(&config, function, parameters, NULL);
}

/* The driver reports only "invalid argument" when a launch exceeds the kernel's own limits. */
static ktune_status explain_launch_failure(const kt_launch *launch, const kt_kernel *kernel,
                                           CUresult result, ktune_error *err)
{
    const uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > (uint64_t)kernel->max_threads)
        return kt_fail(err, KTUNE_ERROR_CUDA,
                       "a block has %zu threads, but the kernel's %d registers or its launch "
                       "bounds allow %d",
                       (size_t)threads, kernel->registers, kernel->max_threads);
    if (launch->shared_bytes > (unsigned)kernel->max_dynamic_shared_bytes)
        return kt_fail(err, KTUNE_ERROR_CUDA,
                       "%u dynamic and %d static bytes of shared memory are over the GPU's %d",
                       launch->shared_bytes, kernel->static_shared_bytes,
                       kernel->static_shared_bytes + kernel->max_dynamic_shared_bytes);
    return kt_driver_check(result, "cuLaunchKernel", err);
}

static void *pack_struct(char *out, const kt_operand *operand, const kt_bits *values)
{
    const kt_layout *layout = &operand->layout;
    memset(out, 0, layout->size);
    for (size_t i = 0; i < operand->arg->member_count; i++)
        memcpy(out + layout->members[i].offset,
               kt_word_bytes(&values[operand->arg->members[i]], layout->members[i].size),
               layout->members[i].size);
    return out;
}

static ktune_status call_host(kt_host_entry entry, void **parameters, CUstream stream,
                              ktune_error *err)
{
    kt_host_call call = {parameters, stream, ""};
    entry(&call);
    return call.failure[0] == '\0'
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_CUDA, "the host function %s", call.failure);
}

static ktune_status launch_kernel(const kt_launch *launch, const kt_kernel *kernel,
                                  const kt_operand *operands, const kt_bits *values,
                                  CUstream stream, ktune_error *err)
{
    void *parameters[KT_MAX_ARGS];
    char structs[KT_MAX_ARGS * KT_MAX_ELEMENT_BYTES];
    for (size_t i = 0, used = 0; i < launch->step.arg_count; i++) {
        const size_t arg = launch->step.args[i];
        const kt_operand *operand = &operands[arg];
        parameters[i] = operand->layout.size > 0
                            ? pack_struct(&structs[used], operand, values)
                            : (void *)kt_word_bytes(&values[arg], operand->parameter_bytes);
        used += operand->layout.size;
    }
    if (kernel->host)
        return call_host(kernel->host, parameters, stream, err);
    const CUresult result =
        has_cluster(launch) || launch->is_pdl || launch->is_cooperative
            ? launch_with_attributes(launch, kernel->function, parameters, stream)
            : kt_cuda.cuLaunchKernel(kernel->function, launch->grid[0], launch->grid[1],
                                     launch->grid[2], launch->block[0], launch->block[1],
                                     launch->block[2], launch->shared_bytes, stream, parameters,
                                     NULL);
    return result == CUDA_SUCCESS ? KTUNE_OK : explain_launch_failure(launch, kernel, result, err);
}

ktune_status kt_recipe_launch(const kt_recipe *recipe, const kt_kernel *kernels,
                              const kt_bits *values, CUstream stream, ktune_error *err)
{
    for (size_t i = 0; i < recipe->launch_count; i++) {
        const kt_launch *launch = &recipe->launches[i];
        if (launch->is_skipped)
            continue;
        if (launch->step.is_zero)
            KT_TRY(KT_CUDA(err, cuMemsetD8Async, values[launch->step.args[0]], 0,
                           recipe->operands[launch->step.args[0]].bytes, stream));
        else
            KT_TRY(launch_kernel(launch, &kernels[launch->kernel], recipe->operands, values, stream,
                                 err));
    }
    return KTUNE_OK;
}
