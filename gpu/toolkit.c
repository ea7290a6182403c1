#include "gpu/toolkit.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"

/*
 * Below a root. conda and the toolkit have targets/PLATFORM, Debian has lib/PLATFORM, and pip's
 * CUDA 12 has a folder for each package, where its CUDA 13 has one tree in nvidia/cu13.
 */
#define LIBRARY_FOLDERS "{lib64,lib,targets/*/lib,lib/*-linux-gnu,cuda_nvrtc/lib}"
#define INCLUDE_FOLDERS "{.,targets/*,cuda_runtime,cuda_nvrtc,cuda_nvcc,cuda_cccl}/include{,/cccl}"
#define ROOTS "{.,cu1[2-9],{.,lib/python3*/*-packages}/nvidia{/cu1[2-9],}}"

ktune_status kt_glob(kt_strings *paths, const char *folder, const char *pattern, kt_arena *arena,
                     ktune_error *err)
{
    KT_SCOPED(kt_text) whole = {0};
    for (const char *c = folder; *c != '\0'; c++)
        kt_text_printf(&whole, "%s%c", strchr("*?[]{},\\", *c) ? "\\" : "", *c);
    kt_text_printf(&whole, "/%s", pattern);
    glob_t found = {0};
    const int result = whole.failed ? GLOB_NOSPACE : glob(whole.data, GLOB_BRACE, NULL, &found);
    ktune_status status = result == GLOB_NOSPACE ? kt_no_memory(err) : KTUNE_OK;
    for (size_t i = 0; result == 0 && i < found.gl_pathc && status == KTUNE_OK; i++)
        status = kt_strings_add(paths, kt_arena_strdup(arena, found.gl_pathv[i]), arena, err);
    globfree(&found);
    return status;
}

static ktune_status find_folders(kt_strings *folders, const char *root, const char *pattern,
                                 kt_arena *arena, ktune_error *err)
{
    kt_strings paths = {0};
    KT_TRY(kt_glob(&paths, root, pattern, arena, err));
    for (size_t i = 0; i < paths.count; i++) {
        char real[PATH_MAX];
        if (realpath(paths.items[i], real) && !kt_strings_have(folders, real))
            KT_TRY(kt_strings_add(folders, kt_arena_strdup(arena, real), arena, err));
    }
    return KTUNE_OK;
}

ktune_status kt_toolkit_list_roots(kt_strings *roots, const char *place, kt_arena *arena,
                                   ktune_error *err)
{
    return find_folders(roots, place, ROOTS, arena, err);
}

const char *kt_toolkit_root_above(const char *folder, kt_arena *arena)
{
    static const struct {
        const char *pattern;
        const char *way_up;
    } nestings[] = {{"*/targets/*/???", "../../.."},
                    {"*/lib/*-linux-gnu", "../.."},
                    {"*/cuda_nvrtc/lib", "../.."}};
    char real[PATH_MAX];
    if (realpath(folder, real))
        folder = real;
    for (size_t i = 0; i < KT_COUNT(nestings); i++)
        if (fnmatch(nestings[i].pattern, folder, 0) == 0)
            return kt_arena_printf(arena, "%s/%s", folder, nestings[i].way_up);
    return kt_arena_printf(arena, "%s/..", folder);
}

/* The library's own name has only the major version, but that of its builtins has both. */
static ktune_status read_nvrtc_version(kt_tool *nvrtc, kt_arena *arena, ktune_error *err)
{
    char pattern[64];
    kt_strings builtins = {0};
    const long major = strtol(strrchr(nvrtc->path, '.') + 1, NULL, 10);
    const char *folder = kt_path_beside(arena, nvrtc->path, "");
    KT_TRY(KT_GOT(folder, err));
    snprintf(pattern, sizeof pattern, "libnvrtc-builtins.so.%ld.*", major);
    KT_TRY(kt_glob(&builtins, folder, pattern, arena, err));
    const char *minor =
        builtins.count > 0 ? kt_path_name(builtins.items[0]) + strlen(pattern) - 1 : "0";
    nvrtc->version = kt_cuda_version(major, strtol(minor, NULL, 10));
    return KTUNE_OK;
}

static ktune_status find_nvrtc(kt_toolkit *toolkit, kt_arena *arena, ktune_error *err)
{
    kt_strings paths = {0};
    KT_TRY(kt_glob(&paths, toolkit->root, LIBRARY_FOLDERS "/libnvrtc.so.1{3,2}", arena, err));
    for (size_t i = 0; i < paths.count; i++) {
        if (kt_is_file(paths.items[i])) {
            toolkit->compilers[KT_NVRTC].path = paths.items[i];
            return read_nvrtc_version(&toolkit->compilers[KT_NVRTC], arena, err);
        }
    }
    return KTUNE_OK;
}

static bool has_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && kt_is_file(path);
}

/* Leaves `*version` at 0 if the folder lacks the runtime's headers. */
static ktune_status read_header_version(int *version, const char *folder, ktune_error *err)
{
    static const char definition[] = "#define CUDART_VERSION";
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/cuda_runtime_api.h", folder);
    FILE *header = fopen(line, "re");
    if (!header)
        return errno == ENOMEM ? kt_no_memory(err) : KTUNE_OK;
    while (*version == 0 && fgets(line, sizeof line, header))
        if (kt_starts_with(line, definition))
            *version = (int)strtol(line + strlen(definition), NULL, 10);
    fclose(header);
    return KTUNE_OK;
}

/* A conda environment's own include folder has other libraries' headers, and none of CUDA's. */
static ktune_status find_headers(kt_toolkit *toolkit, kt_arena *arena, ktune_error *err)
{
    kt_strings folders = {0};
    KT_TRY(find_folders(&folders, toolkit->root, INCLUDE_FOLDERS, arena, err));
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        int version = 0;
        KT_TRY(read_header_version(&version, folder, err));
        const bool is_cccl = has_file(folder, "cuda/std/type_traits");
        if (version != 0 && toolkit->header_version != 0)
            continue; /* those of another platform, for cross-compiling */
        toolkit->header_version += version;
        toolkit->has_cccl |= is_cccl;
        if (version != 0 || is_cccl || has_file(folder, "nvrtc.h") ||
            has_file(folder, "crt/host_defines.h"))
            KT_TRY(kt_strings_add(&toolkit->include_folders, folder, arena, err));
    }
    return KTUNE_OK;
}

ktune_status kt_toolkit_read(kt_toolkit *out, const char *root, kt_arena *arena, ktune_error *err)
{
    *out = (kt_toolkit){.root = root};
    KT_TRY(find_nvrtc(out, arena, err));
    KT_TRY(find_headers(out, arena, err));
    const char *nvcc = kt_arena_printf(arena, "%s/bin/nvcc", root);
    KT_TRY(KT_GOT(nvcc, err));
    char real[PATH_MAX];
    if (access(nvcc, X_OK) != 0 || !realpath(nvcc, real))
        return KTUNE_OK;
    /* nvcc finds its other parts beside the path that it is started by. A link may be ccache's. */
    if (kt_streq(kt_path_name(real), "nvcc"))
        KT_TRY(KT_GOT(nvcc = kt_arena_strdup(arena, real), err));
    out->compilers[KT_NVCC] = (kt_tool){nvcc, out->header_version};
    return KTUNE_OK;
}
