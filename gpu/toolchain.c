#include "gpu/toolchain.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/once.h"
#include "base/util/own_file.h"

typedef struct finder {
    kt_toolchain toolchain;
    kt_strings roots; /* that have been looked at */
    kt_arena arena;
    ktune_error *err;
} finder;

static const char *const nvrtc_names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};

static int driver_version(void)
{
    int (*get_version)(int *) = NULL;
    int version = 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (driver)
        *(void **)&get_version = dlsym(driver, "cuDriverGetVersion");
    return get_version && get_version(&version) == 0 ? version : 0;
}

static ktune_status add(finder *s, kt_installation installation)
{
    KT_TRY(KT_GROW(s->toolchain.installations, s->toolchain.count, &s->arena, s->err));
    s->toolchain.installations[s->toolchain.count++] = installation;
    return KTUNE_OK;
}

/* A folder such as /usr/local/bin may have only links into a toolkit that is known. */
static void drop_known_compilers(kt_toolkit *toolkit, const kt_toolchain *toolchain)
{
    for (size_t i = 0; i < toolchain->count; i++) {
        for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++) {
            const char *known = toolchain->installations[i].toolkit.compilers[kind].path;
            const char *path = toolkit->compilers[kind].path;
            if (known && path && kt_is_same_file(known, path))
                toolkit->compilers[kind] = (kt_tool){0};
        }
    }
}

/* Add the installations at or below `place`, which may be NULL, unless they are known. */
static ktune_status add_place(finder *s, const char *place, const char *found_through,
                              kt_precedence precedence)
{
    const size_t first_new = s->roots.count;
    if (place)
        KT_TRY(kt_toolkit_list_roots(&s->roots, place, &s->arena, s->err));
    for (size_t i = first_new; i < s->roots.count; i++) {
        kt_toolkit toolkit;
        KT_TRY(kt_toolkit_read(&toolkit, s->roots.items[i], &s->arena, s->err));
        drop_known_compilers(&toolkit, &s->toolchain);
        if (toolkit.compilers[KT_NVRTC].path || toolkit.compilers[KT_NVCC].path ||
            toolkit.include_folders.count > 0)
            KT_TRY(add(s, (kt_installation){toolkit, found_through, precedence, false}));
    }
    return KTUNE_OK;
}

/* Add one compiler on its own, with the headers that lie around it. */
static ktune_status add_tool(finder *s, kt_compiler_kind kind, const char *path,
                             kt_installation installation)
{
    char real[PATH_MAX];
    kt_toolkit *toolkit = &installation.toolkit;
    int version = 0;
    if (strchr(path, '/') && realpath(path, real)) {
        const char *folder = kt_path_beside(&s->arena, real, "");
        const char *root = folder ? kt_toolkit_root_above(folder, &s->arena) : NULL;
        KT_TRY(KT_GOT(root, s->err));
        KT_TRY(kt_toolkit_read(toolkit, root, &s->arena, s->err));
        if (toolkit->compilers[kind].path && kt_is_same_file(toolkit->compilers[kind].path, path))
            version = toolkit->compilers[kind].version;
    }
    memset(toolkit->compilers, 0, sizeof toolkit->compilers);
    toolkit->compilers[kind] = (kt_tool){kt_arena_strdup(&s->arena, path), version};
    KT_TRY(KT_GOT(toolkit->compilers[kind].path, s->err));
    return add(s, installation);
}

static ktune_status add_users_choices(finder *s)
{
    static const char *const tools[] = {[KT_NVRTC] = "$KTUNE_NVRTC", [KT_NVCC] = "$KTUNE_NVCC"};
    for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++) {
        const char *path = kt_getenv(tools[kind] + 1);
        const kt_installation named = {.found_through = tools[kind], .precedence = KT_NAMED_TOOL};
        if (path)
            KT_TRY(add_tool(s, kind, path, named));
    }
    KT_TRY(add_place(s, kt_getenv("CUDA_HOME"), "$CUDA_HOME", KT_NAMED_ROOT));
    return add_place(s, kt_getenv("CUDA_PATH"), "$CUDA_PATH", KT_NAMED_ROOT);
}

/* Add the NVRTCs that the dynamic loader gives: with RTLD_NOLOAD, those that are in the process. */
static ktune_status add_from_loader(finder *s, int mode, const char *found_through)
{
    const kt_installation model = {.found_through = found_through,
                                   .is_loaded = mode == RTLD_NOLOAD};
    for (size_t i = 0; i < KT_COUNT(nvrtc_names); i++) {
        struct link_map *map;
        void *library = dlopen(nvrtc_names[i], RTLD_LAZY | RTLD_LOCAL | mode);
        if (!library)
            continue;
        const ktune_status status = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0
                                        ? add_tool(s, KT_NVRTC, map->l_name, model)
                                        : KTUNE_OK;
        dlclose(library);
        KT_TRY(status);
    }
    return KTUNE_OK;
}

/* Add the installation around each folder of a variable such as $PATH that has either file. */
static ktune_status add_search_path(finder *s, const char *variable, const char *const names[2])
{
    kt_strings folders = {0};
    KT_TRY(kt_strings_split(&folders, kt_getenv(variable + 1), ":", &s->arena, s->err));
    for (size_t i = 0; i < folders.count * 2; i++) {
        const char *folder = folders.items[i / 2];
        const char *path = kt_arena_printf(&s->arena, "%s/%s", folder, names[i % 2]);
        char real[PATH_MAX];
        KT_TRY(KT_GOT(path, s->err));
        if (folder[0] != '/' || !realpath(path, real))
            continue;
        /* An environment's Python links to the system's, but other links lead into a toolkit. */
        *strrchr(real, '/') = '\0';
        const char *home = kt_streq(kt_path_name(path), "python3") ? folder : real;
        const char *root = kt_toolkit_root_above(home, &s->arena);
        KT_TRY(KT_GOT(root, s->err));
        KT_TRY(add_place(s, root, variable, KT_DISCOVERED));
    }
    return KTUNE_OK;
}

/* If pip has installed this code, CUDA's packages may lie beside it, in no active environment. */
static ktune_status add_own_packages(finder *s)
{
    static const char packages[] = "-packages/";
    char file[PATH_MAX];
    char *found = kt_own_file(file, &(bool){0}) ? strstr(file, packages) : NULL;
    if (found)
        found[strlen(packages)] = '\0';
    return add_place(s, found ? file : NULL, "ktune's own Python environment", KT_DISCOVERED);
}

static ktune_status add_environments(finder *s)
{
    kt_strings folders = {0};
    KT_TRY(add_search_path(s, "$LD_LIBRARY_PATH", nvrtc_names));
    KT_TRY(add_own_packages(s));
    KT_TRY(add_place(s, kt_getenv("VIRTUAL_ENV"), "$VIRTUAL_ENV", KT_DISCOVERED));
    KT_TRY(add_place(s, kt_getenv("CONDA_PREFIX"), "$CONDA_PREFIX", KT_DISCOVERED));
    KT_TRY(kt_strings_split(&folders, kt_getenv("PYTHONPATH"), ":", &s->arena, s->err));
    for (size_t i = 0; i < folders.count; i++)
        KT_TRY(add_place(s, folders.items[i], "$PYTHONPATH", KT_DISCOVERED));
    return add_search_path(s, "$PATH", KT_LIST("nvcc", "python3"));
}

static ktune_status add_usual_places(finder *s)
{
    static const char usual[] = "the usual places";
    const char *home = kt_getenv("HOME");
    kt_strings places = {0};
    KT_TRY(
        kt_glob(&places, "",
                "{usr/local/cuda,opt/cuda,usr/local/cuda-1[3-9]*,usr/local/cuda-12*,usr,usr/local}",
                &s->arena, s->err));
    for (size_t i = 0; i < places.count; i++)
        KT_TRY(add_place(s, places.items[i], usual, KT_DISCOVERED));
    char local[PATH_MAX];
    snprintf(local, sizeof local, "%s/.local", home ? home : "");
    return add_place(s, home ? local : NULL, usual, KT_DISCOVERED);
}

/* Within a major version, a driver loads the machine code of later compilers too. */
static bool driver_supports(const kt_toolchain *toolchain, int version)
{
    return toolchain->driver_version == 0 ||
           kt_cuda_major(version) <= kt_cuda_major(toolchain->driver_version);
}

/* PyTorch brings an NVRTC with few of its headers, so a complete toolkit ranks higher. */
static int rank(const kt_toolchain *toolchain, const kt_installation *installation,
                kt_compiler_kind kind)
{
    const kt_toolkit *toolkit = &installation->toolkit;
    const bool is_complete = toolkit->header_version != 0 && toolkit->has_cccl;
    return 4 * (int)installation->precedence +
           2 * driver_supports(toolchain, toolkit->compilers[kind].version) +
           (installation->is_loaded || is_complete);
}

static void choose(kt_toolchain *toolchain, kt_compiler_kind kind)
{
    const kt_installation *best = NULL;
    for (size_t i = 0; i < toolchain->count; i++) {
        const kt_installation *next = &toolchain->installations[i];
        if (next->toolkit.compilers[kind].path &&
            (!best || rank(toolchain, next, kind) > rank(toolchain, best, kind)))
            best = next;
    }
    toolchain->chosen[kind] = best;
}

static ktune_status run(finder *s)
{
    kt_toolchain *toolchain = &s->toolchain;
    toolchain->driver_version = driver_version();
    KT_TRY(add_users_choices(s));
    KT_TRY(add_from_loader(s, RTLD_NOLOAD, "the process, which has loaded it"));
    KT_TRY(add_environments(s));
    KT_TRY(add_usual_places(s));

    /* Asking the loader maps a large library, so that is the last resort. */
    choose(toolchain, KT_NVRTC);
    const kt_installation *nvrtc = toolchain->chosen[KT_NVRTC];
    if (!nvrtc || !driver_supports(toolchain, nvrtc->toolkit.compilers[KT_NVRTC].version))
        KT_TRY(add_from_loader(s, 0, "the dynamic loader"));
    choose(toolchain, KT_NVRTC);
    choose(toolchain, KT_NVCC);
    return KTUNE_OK;
}

static finder result;

static ktune_status search_machine(ktune_error *err)
{
    result = (finder){.err = err};
    const ktune_status status = run(&result);
    if (status != KTUNE_OK)
        kt_arena_free(&result.arena);
    return status;
}

ktune_status kt_toolchain_find(const kt_toolchain **out, ktune_error *err)
{
    static kt_once once = {.lock = PTHREAD_MUTEX_INITIALIZER};
    *out = &result.toolchain;
    return kt_once_run(&once, search_machine, err);
}

/* Of the same major version, the nearest in minor; the chosen one first among equals. */
static const kt_toolkit *nearest_headers(const kt_toolchain *toolchain, int version,
                                         bool needs_cccl)
{
    const kt_toolkit *best = NULL;
    int least = INT_MAX;
    for (size_t i = 0; i < toolchain->count; i++) {
        const kt_installation *next = &toolchain->installations[i];
        const kt_toolkit *toolkit = &next->toolkit;
        const int gap =
            next == toolchain->chosen[KT_NVRTC] ? -1 : abs(toolkit->header_version - version);
        if (kt_cuda_major(toolkit->header_version) == kt_cuda_major(version) &&
            (toolkit->has_cccl || !needs_cccl) && gap < least) {
            best = toolkit;
            least = gap;
        }
    }
    return best;
}

ktune_status kt_toolchain_headers(kt_strings *out, const kt_toolchain *toolchain, int version,
                                  kt_arena *arena, ktune_error *err)
{
    const kt_toolkit *const parts[] = {nearest_headers(toolchain, version, false),
                                       nearest_headers(toolchain, version, true)};
    *out = (kt_strings){0};
    for (size_t part = 0; part < KT_COUNT(parts) && parts[part]; part++) {
        const kt_strings *folders = &parts[part]->include_folders;
        for (size_t i = 0; i < folders->count; i++)
            if (!kt_strings_have(out, folders->items[i]))
                KT_TRY(kt_strings_add(out, folders->items[i], arena, err));
    }
    return KTUNE_OK;
}

ktune_status kt_toolchain_check_driver(kt_compiler_kind kind, int version, ktune_error *err)
{
    const kt_toolchain *toolchain;
    KT_TRY(kt_toolchain_find(&toolchain, err));
    const kt_installation *chosen = toolchain->chosen[kind];
    if (!chosen || driver_supports(toolchain, version))
        return KTUNE_OK;
    const int major = kt_cuda_major(toolchain->driver_version);
    return kt_fail(err, KTUNE_ERROR_NO_COMPILER,
                   "%s %s (%s, from %s) makes code that this driver cannot load, since the driver "
                   "is for CUDA %s. Update the driver, or install CUDA %d and point %s at it",
                   kt_compiler_name(kind), kt_version_format(version).text,
                   chosen->toolkit.compilers[kind].path, chosen->found_through,
                   kt_version_format(toolchain->driver_version).text, major,
                   chosen->precedence == KT_DISCOVERED ? "$CUDA_HOME" : chosen->found_through);
}
