#include "gpu/driver.h"

#include <dlfcn.h>

#include "base/util/once.h"

kt_driver kt_cuda;

void kt_find_call(void *pointer, void *library, const char *symbol, const char **missing)
{
    if (!(*(void **)pointer = dlsym(library, symbol)) && !*missing)
        *missing = symbol;
}

static ktune_status load(ktune_error *err)
{
    /* Not the bare libcuda.so, which may be the toolkit's stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "no CUDA driver is installed (%s)", dlerror());
    const char *missing = NULL;
#define FIND(name, parameters) kt_find_call((void *)&kt_cuda.name, library, #name, &missing);
    KT_DRIVER_CALLS(FIND)
    if (missing)
        return kt_fail(err, KTUNE_ERROR_NO_GPU,
                       "the CUDA driver is older than CUDA 12.0: it lacks %s", missing);
    FIND(cuFuncGetParamInfo, optional)
    if (KT_CUDA(err, cuInit, 0) != KTUNE_OK)
        return kt_fail(err, KTUNE_ERROR_NO_GPU, "the CUDA driver finds no GPU (%s)", err->message);
    return KTUNE_OK;
}

ktune_status kt_driver_load(ktune_error *err)
{
    static kt_once once = {.lock = PTHREAD_MUTEX_INITIALIZER};
    return kt_once_run(&once, load, err);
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
