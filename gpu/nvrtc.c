#include "gpu/nvrtc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "gpu/calls.h"

static kt_nvrtc loaded;
static ktune_error load_result;

static const char *toolkit_root(size_t rank)
{
    const char *const roots[] = {kt_getenv("CUDA_HOME"), kt_getenv("CUDA_PATH"), "/usr/local/cuda",
                                 "/usr"};
    return rank >= KT_COUNT(roots) ? NULL : roots[rank] ? roots[rank] : "";
}

static void *open_under(const char *root)
{
    static const char *const sonames[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    void *library = NULL;
    for (size_t i = 0; i < KT_COUNT(sonames) && !library; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", root, root[0] ? "/lib64/" : "", sonames[i]);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

static ktune_status open_library(void **out, ktune_error *err)
{
    const char *chosen = kt_getenv("KTUNE_NVRTC");
    *out = chosen ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL) : open_under("");
    if (!*out && chosen)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "cannot load $KTUNE_NVRTC: %s", dlerror());
    for (size_t rank = 0; !*out && toolkit_root(rank); rank++)
        *out = open_under(toolkit_root(rank));
    if (!*out)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER,
                       "NVRTC 12 or 13 was not found: install the CUDA toolkit, or set CUDA_HOME "
                       "to its folder, or KTUNE_NVRTC to the library");
    return KTUNE_OK;
}

static ktune_status find_calls(kt_nvrtc *nvrtc, void *library, ktune_error *err)
{
    static const kt_call calls[] = {
#define LIST_CALL(name) {#name, offsetof(kt_nvrtc, name)},
        KT_NVRTC_CALLS(LIST_CALL)
#undef LIST_CALL
    };
    const char *missing = kt_calls_find(nvrtc, library, calls, KT_COUNT(calls));
    if (missing)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "NVRTC lacks %s", missing);
    return KTUNE_OK;
}

/* NVRTC opens its builtins by bare name, which fails off the loader's path unless they are in. */
static void preload_builtins(const char *folder, int major, int minor)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static bool try_headers(kt_nvrtc *nvrtc, const char *root, const char *below)
{
    char marker[PATH_MAX + 64];
    char folder[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s/%s", root, below);
    snprintf(marker, sizeof marker, "%s/cuda_fp16.h", folder);
    return root[0] != '\0' && kt_is_file(marker) && realpath(folder, nvrtc->include_folder);
}

/* The headers that came with this very NVRTC are the best match. */
static void find_headers(kt_nvrtc *nvrtc, const char *library_folder)
{
    bool found = try_headers(nvrtc, library_folder, "../include");
    for (size_t rank = 0; !found && toolkit_root(rank); rank++)
        found = try_headers(nvrtc, toolkit_root(rank), "include");
}

static ktune_status load(kt_nvrtc *nvrtc, ktune_error *err)
{
    void *library;
    int major = 0;
    int minor = 0;
    char folder[PATH_MAX] = "";
    KT_TRY(open_library(&library, err));
    KT_TRY(find_calls(nvrtc, library, err));
    nvrtc->nvrtcVersion(&major, &minor);
    nvrtc->version = 1000 * major + 10 * minor;
    dlinfo(library, RTLD_DI_ORIGIN, folder);
    preload_builtins(folder, major, minor);
    find_headers(nvrtc, folder);
    return KTUNE_OK;
}

static void load_once(void)
{
    load_result.status = load(&loaded, &load_result);
}

ktune_status kt_nvrtc_load(const kt_nvrtc **out, ktune_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_result.status != KTUNE_OK && err)
        *err = load_result;
    *out = &loaded;
    return load_result.status;
}

ktune_status kt_nvrtc_target(kt_target *out, const kt_nvrtc *nvrtc, int cc, ktune_error *err)
{
    int known[128];
    int count = 0;
    nvrtc->nvrtcGetNumSupportedArchs(&count);
    if (count < 1 || count > (int)KT_COUNT(known) ||
        nvrtc->nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "NVRTC does not list its targets");
    if (cc < known[0])
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER,
                       "NVRTC %d.%d cannot compile for sm_%d; its oldest target is sm_%d",
                       nvrtc->version / 1000, nvrtc->version % 1000 / 10, cc, known[0]);
    while (known[count - 1] > cc) /* the list ascends */
        count--;
    *out = (kt_target){.cc = known[count - 1], .is_ptx = known[count - 1] / 10 != cc / 10};
    return KTUNE_OK;
}
