#include "gpu/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/util/once.h"
#include "gpu/driver.h"
#include "gpu/toolchain.h"

static kt_nvrtc nvrtc;

static ktune_status open_library(void **out, const kt_installation *chosen, ktune_error *err)
{
    if (!chosen)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER,
                       "NVRTC 12 or 13 was not found. Install the CUDA toolkit, conda's cuda-nvrtc "
                       "or pip's nvidia-cuda-nvrtc, or set CUDA_HOME to where it is; `tune doctor` "
                       "shows what was found");
    *out = dlopen(chosen->toolkit.compilers[KT_NVRTC].path, RTLD_NOW | RTLD_LOCAL);
    if (!*out)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "cannot load %s%s: %s",
                       chosen->precedence == KT_NAMED_TOOL ? "" : "the NVRTC from ",
                       chosen->found_through, dlerror());
    const char *missing = NULL;
#define FIND(name) kt_find_call((void *)&nvrtc.name, *out, #name, &missing);
    KT_NVRTC_CALLS(FIND)
    return missing ? kt_fail(err, KTUNE_ERROR_NO_COMPILER, "NVRTC lacks %s", missing) : KTUNE_OK;
}

static ktune_status describe(kt_compiler_info *info, ktune_error *err)
{
    int major = 0;
    int minor = 0;
    nvrtc.nvrtcVersion(&major, &minor);
    *info = (kt_compiler_info){.kind = KT_NVRTC, .version = kt_cuda_version(major, minor)};
    nvrtc.nvrtcGetNumSupportedArchs(&info->architecture_count);
    if (info->architecture_count > KT_MAX_ARCHITECTURES ||
        nvrtc.nvrtcGetSupportedArchs(info->architectures) != NVRTC_SUCCESS)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "NVRTC does not list its targets");
    return KTUNE_OK;
}

/* NVRTC loads its builtins by bare name, which fails if they are not on the loader's path. */
static void preload_builtins(void *library, int version)
{
    char folder[PATH_MAX] = "";
    char path[PATH_MAX + 64];
    dlinfo(library, RTLD_DI_ORIGIN, folder);
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%s", folder,
             kt_version_format(version).text);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static ktune_status load(ktune_error *err)
{
    static kt_arena arena;
    const kt_toolchain *toolchain;
    void *library;
    kt_arena_free(&arena); /* what an earlier attempt left */
    KT_TRY(kt_toolchain_find(&toolchain, err));
    KT_TRY(open_library(&library, toolchain->chosen[KT_NVRTC], err));
    KT_TRY(describe(&nvrtc.info, err));
    preload_builtins(library, nvrtc.info.version);
    return kt_toolchain_headers(&nvrtc.info.include_folders, toolchain, nvrtc.info.version, &arena,
                                err);
}

ktune_status kt_nvrtc_load(const kt_nvrtc **out, ktune_error *err)
{
    static kt_once once = {.lock = PTHREAD_MUTEX_INITIALIZER};
    *out = &nvrtc;
    return kt_once_run(&once, load, err);
}
