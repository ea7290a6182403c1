#include "gpu/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include "gpu/calls.h"

kt_driver kt_cuda;

static ktune_error load_result;

static ktune_status find_calls(void *library, ktune_error *err)
{
    static const kt_call calls[] = {
#define LIST_CALL(name, parameters) {#name, offsetof(kt_driver, name)},
        KT_DRIVER_CALLS(LIST_CALL)
#undef LIST_CALL
    };
    const char *missing = kt_calls_find(&kt_cuda, library, calls, KT_COUNT(calls));
    if (missing)
        return kt_fail(err, KTUNE_ERROR_NO_GPU,
                       "the CUDA driver is older than CUDA 12.0: it lacks %s", missing);
    *(void **)&kt_cuda.cuFuncGetParamInfo = dlsym(library, "cuFuncGetParamInfo");
    return KTUNE_OK;
}

static ktune_status load(ktune_error *err)
{
    /* Not the bare libcuda.so, which may be the toolkit's stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "no CUDA driver is installed (%s)", dlerror());
    KT_TRY(find_calls(library, err));
    if (KT_CUDA(err, cuInit, 0) != KTUNE_OK)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "the CUDA driver finds no GPU (%s)", err->message);
    return KTUNE_OK;
}

static void load_once(void)
{
    load_result.status = load(&load_result);
}

ktune_status kt_driver_load(ktune_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_result.status != KTUNE_OK && err)
        *err = load_result;
    return load_result.status;
}

ktune_status kt_driver_fail(CUresult result, const char *call, ktune_error *err)
{
    const char *name = NULL;
    const char *meaning = NULL;
    kt_cuda.cuGetErrorName(result, &name);
    kt_cuda.cuGetErrorString(result, &meaning);
    const ktune_status status =
        result == CUDA_ERROR_OUT_OF_MEMORY ? KTUNE_ERROR_NO_MEMORY : KTUNE_ERROR_CUDA;
    return kt_fail(err, status, "%s: %s, %s", call, meaning ? meaning : "unknown error",
                   name ? name : "unnamed");
}
