/* Modules, and the callback that stands for each of their functions. */
#include "tests/fake/fake.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): the C++ runtime's demangler */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

static CUmodule newest;

/* The first of `stops` that is outside all brackets, or else the end of `text`. */
static const char *find_outside_brackets(const char *text, const char *stops)
{
    for (int depth = 0; *text != '\0' && (depth > 0 || !strchr(stops, *text)); text++)
        depth += (*text == '<' || *text == '(') - (*text == '>' || *text == ')');
    return text;
}

/* "void ns::saxpy<256, 4>(long long, float)" gives "saxpy<256, 4>". */
static void set_label(CUfunction function)
{
    static const char anonymous[] = "(anonymous namespace)";
    char *demangled = __cxa_demangle(function->symbol, NULL, NULL, NULL);
    const char *name = demangled ? demangled : function->symbol;
    const char *end = find_outside_brackets(name, " :(");
    while (*end == ' ' || *end == ':' || strncmp(end, anonymous, strlen(anonymous)) == 0) {
        name = end + (*end == '(' ? strlen(anonymous) : 1);
        end = find_outside_brackets(name, " :(");
    }
    snprintf(function->label, sizeof function->label, "%.*s", (int)(end - name), name);
    free(demangled);
}

static void split_template_args(CUfunction function)
{
    const char *at = strchr(function->label, '<');
    for (size_t i = 0; at && *at != '>' && *at != '\0' && i < FAKE_MAX_TEMPLATE_ARGS; i++) {
        const char *start = at + 1 + strspn(at + 1, " ");
        at = find_outside_brackets(start, ",>");
        snprintf(function->template_args[i], sizeof function->template_args[i], "%.*s",
                 (int)(at - start), start);
    }
}

static const fake_kernel *find_callback(const char *label)
{
    const fake_kernel *const lists[] = {fake_support_kernels, fake_builtin_kernels,
                                        fake_span_kernels,    fake_scripted_kernels,
                                        fake_user_kernels,    fake_argument_kernels};
    const size_t length = strcspn(label, "<");
    for (size_t i = 0; i < KT_COUNT(lists); i++)
        for (const fake_kernel *kernel = lists[i]; kernel->name; kernel++)
            if (strlen(kernel->name) == length && strncmp(kernel->name, label, length) == 0)
                return kernel;
    return NULL;
}

long long fake_template_number(const fake_run *run, size_t index)
{
    const char *text = run->function->template_args[index];
    const char *cast_end = strrchr(text, ')');
    return strcmp(text, "true") == 0 ? 1 : strtoll(cast_end ? cast_end + 1 : text, NULL, 10);
}

const void *fake_parameter(const fake_run *run, size_t index, size_t size)
{
    CUfunction function = run->function;
    if (index >= function->parameter_count || function->parameter_sizes[index] != size) {
        fprintf(stderr, "fake CUDA: parameter %zu of %s is not what its callback expects\n",
                index + 1, function->label);
        abort();
    }
    return run->parameters + function->parameter_offsets[index];
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(image, CUDA_ERROR_INVALID_VALUE);
    CUmodule loaded = fake_new(sizeof *loaded);
    loaded->older = newest;
    newest = loaded;
    FAKE_TRY(fake_cubin_read(loaded, image));
    loaded->context = fake_context();
    fake_cuda_probe.module_loads++;
    fake_cuda_probe.live_modules++;
    *module = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hmod && hmod->context == fake_context(), CUDA_ERROR_INVALID_HANDLE);
    FAKE_TRY(fake_check_unsafe_call());
    for (const fake_variable *variable = hmod->variables; variable; variable = variable->next)
        fake_free(variable->address);
    hmod->context = NULL;
    fake_cuda_probe.live_modules--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hmod && hmod->context, CUDA_ERROR_INVALID_HANDLE);
    CUfunction function = hmod->functions;
    while (function && strcmp(function->symbol, name) != 0)
        function = function->next;
    FAKE_REQUIRE(function, CUDA_ERROR_NOT_FOUND);
    set_label(function);
    split_template_args(function);
    function->kernel = find_callback(function->label);
    *hfunc = function;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_REQUIRE(hmod && hmod->context, CUDA_ERROR_INVALID_HANDLE);
    fake_variable *variable = hmod->variables;
    while (variable && strcmp(variable->symbol, name) != 0)
        variable = variable->next;
    FAKE_REQUIRE(variable, CUDA_ERROR_NOT_FOUND);
    if (!variable->address)
        FAKE_TRY(fake_allocate(&variable->address, variable->size));
    *dptr = variable->address;
    *bytes = variable->size;
    return CUDA_SUCCESS;
}

const void *fake_variable_data(const fake_run *run, const char *name)
{
    const fake_variable *variable = run->function->module->variables;
    while (variable && !strstr(variable->symbol, name))
        variable = variable->next;
    return variable ? (const void *)variable->address : NULL;
}

static CUresult check_function(CUfunction function)
{
    return function && function->module->context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_function(hfunc));
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = hfunc->max_threads,
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = hfunc->static_shared_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = hfunc->registers,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = hfunc->max_dynamic_shared_bytes,
    };
    FAKE_REQUIRE(attrib < CU_FUNC_ATTRIBUTE_MAX, CUDA_ERROR_INVALID_VALUE);
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_function(hfunc));
    if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
        hfunc->allows_large_clusters = value != 0;
        return CUDA_SUCCESS;
    }
    FAKE_REQUIRE(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
                     value <= fake_gpu.max_shared - hfunc->static_shared_bytes,
                 CUDA_ERROR_INVALID_VALUE);
    hfunc->max_dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_function(func));
    FAKE_REQUIRE(paramIndex < func->parameter_count, CUDA_ERROR_INVALID_VALUE);
    *paramOffset = func->parameter_offsets[paramIndex];
    *paramSize = func->parameter_sizes[paramIndex];
    return CUDA_SUCCESS;
}
