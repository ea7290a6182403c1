/* `tune doctor`: what ktune finds on this machine, where, and what clashes. */
#include "tuner/cli/commands.h"

#include <string.h>

#include "base/util/file.h"
#include "gpu/device.h"
#include "gpu/toolchain.h"
#include "tuner/cli/output.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/nvcc.h"

enum { MAX_GPUS = 64 };

typedef struct diagnosis {
    const kt_toolchain *toolchain;
    kt_gpu gpus[MAX_GPUS];
    int gpu_count;
    const kt_compiler_info *compilers[KT_COMPILER_KINDS]; /* NULL for one that cannot be used */
    const char *db_path;
    const char *db_state;
    kt_strings clashes; /* these stop tuning */
    kt_strings notes;   /* these only limit it */
    kt_arena *arena;
    ktune_error *err;
} diagnosis;

#define ADD(d, list, ...) kt_strings_printf(&(d)->list, (d)->arena, (d)->err, __VA_ARGS__)

static ktune_status examine_gpus(diagnosis *d)
{
    ktune_error cause;
    int count = 0;
    if (kt_device_count(&count, &cause) != KTUNE_OK)
        return ADD(d, notes, "%s, so kernels can be compiled here but not tuned", cause.message);
#if !KT_HAS_NVML
    KT_TRY(ADD(d, notes,
               "tune was built without nvml.h, so it cannot notice a busy or throttled GPU"));
#endif
    for (int i = 0; i < count && i < MAX_GPUS; i++) {
        KT_TRY(kt_device_describe(&d->gpus[d->gpu_count++], i, d->err));
        if (kt_device_is_under_mps(i))
            KT_TRY(ADD(d, notes,
                       "GPU %d is shared through MPS, so a config that crashes can take "
                       "its other clients down",
                       i));
        if (kt_device_has_watchdog(i))
            KT_TRY(ADD(d, notes, "GPU %d has a display watchdog, which ends long kernels", i));
    }
    return KTUNE_OK;
}

/* Every space needs NVRTC, but only some need nvcc: unless the user named one, its lack is no
 * clash. */
static ktune_status examine_compiler(diagnosis *d, kt_compiler_kind kind)
{
    const kt_installation *chosen = d->toolchain->chosen[kind];
    const kt_compiler_info *info;
    ktune_error cause;
    if (kt_compiler_find(&info, kind, &cause) != KTUNE_OK)
        return kind == KT_NVRTC || chosen
                   ? ADD(d, clashes, "%s", cause.message)
                   : ADD(d, notes, "sources with host code cannot be compiled: %s", cause.message);
    d->compilers[kind] = info;
    if (kind == KT_NVCC && kt_nvcc_check_host(&cause) != KTUNE_OK)
        KT_TRY(ADD(d, clashes, "%s", cause.message));
    if (kt_toolchain_check_driver(kind, info->version, &cause) != KTUNE_OK)
        return ADD(d, clashes, "%s", cause.message);
    for (int i = 0; i < d->gpu_count; i++)
        if (kt_compiler_find_for_gpu(&info, kind, (int)d->gpus[i].traits[KT_GPU_CC], &cause) !=
            KTUNE_OK)
            KT_TRY(ADD(d, clashes, "GPU %d: %s", i, cause.message));
    return KTUNE_OK;
}

static bool has_header(const diagnosis *d, const char *name)
{
    const kt_strings *folders = &d->compilers[KT_NVRTC]->include_folders;
    for (size_t i = 0; i < folders->count; i++) {
        const char *path = kt_arena_printf(d->arena, "%s/%s", folders->items[i], name);
        if (path && kt_is_file(path))
            return true;
    }
    return false;
}

static ktune_status examine_headers(diagnosis *d)
{
    static const struct {
        const char *header;
        const char *conda;
        const char *pip;
    } parts[] = {{"cuda_fp16.h", "cuda-cudart-dev", "nvidia-cuda-runtime"},
                 {"cuda/std/type_traits", "cuda-cccl", "nvidia-cuda-cccl"}};
    const kt_compiler_info *nvrtc = d->compilers[KT_NVRTC];
    const int major = nvrtc ? kt_cuda_major(nvrtc->version) : 0;
    for (size_t i = 0; nvrtc && i < KT_COUNT(parts); i++)
        if (!has_header(d, parts[i].header))
            KT_TRY(ADD(d, notes, "NVRTC has no <%s> of CUDA %d: install conda's %s or pip's %s%s",
                       parts[i].header, major, parts[i].conda, parts[i].pip,
                       major == 12 ? "-cu12" : ""));
    return KTUNE_OK;
}

static ktune_status examine_choices(diagnosis *d)
{
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH"};
    const kt_installation *nvrtc = d->toolchain->chosen[KT_NVRTC];
    for (size_t i = 0; i < KT_COUNT(variables); i++)
        if (kt_getenv(variables[i]) && (!nvrtc || nvrtc->precedence == KT_DISCOVERED))
            KT_TRY(ADD(d, notes, "$%s is %s, which has no NVRTC", variables[i],
                       kt_getenv(variables[i])));
    const kt_compiler_info *const *both = d->compilers;
    if (both[KT_NVRTC] && both[KT_NVCC] && both[KT_NVRTC]->version != both[KT_NVCC]->version)
        return ADD(
            d, notes,
            "NVRTC is %s but nvcc is %s, so a kernel's speed may depend on which compiles it",
            kt_version_format(both[KT_NVRTC]->version).text,
            kt_version_format(both[KT_NVCC]->version).text);
    return KTUNE_OK;
}

static ktune_status examine_database(diagnosis *d)
{
    ktune_error cause;
    KT_SCOPED_HANDLE(kt_db) db = NULL;
    const ktune_status status = kt_db_open_to_read(&db, d->db_path, &cause);
    d->db_state = status == KTUNE_OK                ? "ok"
                  : status == KTUNE_ERROR_NOT_FOUND ? "absent"
                                                    : "unusable";
    return kt_streq(d->db_state, "unusable") ? ADD(d, clashes, "%s", cause.message) : KTUNE_OK;
}

static ktune_status examine(diagnosis *d)
{
    KT_TRY(kt_toolchain_find(&d->toolchain, d->err));
    KT_TRY(examine_gpus(d));
    for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++)
        KT_TRY(examine_compiler(d, kind));
    KT_TRY(examine_headers(d));
    KT_TRY(examine_choices(d));
    return examine_database(d);
}

/* Text. */

static void print_compiler(const diagnosis *d, kt_compiler_kind kind)
{
    const kt_installation *chosen = d->toolchain->chosen[kind];
    printf("%-9s ", kt_compiler_name(kind));
    if (chosen)
        printf("%s, %s (from %s)\n",
               d->compilers[kind] ? kt_version_format(d->compilers[kind]->version).text
                                  : "unusable",
               chosen->toolkit.compilers[kind].path, chosen->found_through);
    else
        puts("none");
}

static void print_unused(const diagnosis *d, const kt_installation *installation)
{
    for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++) {
        const kt_tool *tool = &installation->toolkit.compilers[kind];
        if (tool->path && installation != d->toolchain->chosen[kind])
            printf("not used  %s %s, %s (from %s)\n", kt_compiler_name(kind),
                   tool->version ? kt_version_format(tool->version).text : "of an unknown version",
                   tool->path, installation->found_through);
    }
}

static void print_list(const char *label, const kt_strings *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        printf("%-9s %s\n", label, lines->items[i]);
}

static void print_text(const diagnosis *d)
{
    const int driver = d->toolchain->driver_version;
    printf("ktune     %s\n", ktune_version());
    printf("driver    %s%s\n", driver ? "for CUDA " : "none",
           driver ? kt_version_format(driver).text : "");
    for (int i = 0; i < d->gpu_count; i++)
        printf("GPU %-5d %s, sm_%d\n", i, d->gpus[i].name, (int)d->gpus[i].traits[KT_GPU_CC]);
    print_compiler(d, KT_NVRTC);
    if (d->compilers[KT_NVRTC])
        print_list("headers", &d->compilers[KT_NVRTC]->include_folders);
    print_compiler(d, KT_NVCC);
    printf("database  %s (%s), with SQLite %s\n", d->db_path, d->db_state, kt_db_engine_version());
    for (size_t i = 0; i < d->toolchain->count; i++)
        print_unused(d, &d->toolchain->installations[i]);
    print_list("note", &d->notes);
    print_list("CLASH", &d->clashes);
    if (d->clashes.count == 0)
        puts("Nothing clashes.");
}

/* JSON. */

static json_t *tool_to_json(const kt_installation *installation, kt_compiler_kind kind, int version)
{
    if (!installation)
        return json_null();
    return json_pack("{ss so ss ss}", "compiler", kt_compiler_key(kind), "version",
                     kt_version_to_json(version), "path",
                     installation->toolkit.compilers[kind].path, "found_through",
                     installation->found_through);
}

static json_t *chosen_to_json(const diagnosis *d, kt_compiler_kind kind)
{
    return tool_to_json(d->toolchain->chosen[kind], kind,
                        d->compilers[kind] ? d->compilers[kind]->version : 0);
}

static json_t *unused_to_json(const kt_toolchain *toolchain)
{
    json_t *list = json_array();
    for (const kt_installation *each = toolchain->installations;
         each < toolchain->installations + toolchain->count; each++)
        for (kt_compiler_kind kind = 0; kind < KT_COMPILER_KINDS; kind++)
            if (each->toolkit.compilers[kind].path && each != toolchain->chosen[kind])
                json_array_append_new(
                    list, tool_to_json(each, kind, each->toolkit.compilers[kind].version));
    return list;
}

static ktune_status print_json(const diagnosis *d)
{
    const kt_compiler_info *nvrtc = d->compilers[KT_NVRTC];
    json_t *gpus = json_array();
    for (int i = 0; i < d->gpu_count; i++)
        json_array_append_new(gpus, json_pack("{ss sI}", "name", d->gpus[i].name, "cc",
                                              (json_int_t)d->gpus[i].traits[KT_GPU_CC]));
    return kt_print_json(
        json_pack("{ss so so so so so so s{so so ss} so so}", "ktune", ktune_version(), "driver",
                  kt_version_to_json(d->toolchain->driver_version), "gpus", gpus, "nvrtc",
                  chosen_to_json(d, KT_NVRTC), "headers",
                  kt_strings_to_json(nvrtc ? &nvrtc->include_folders : &(kt_strings){0}), "nvcc",
                  chosen_to_json(d, KT_NVCC), "unused", unused_to_json(d->toolchain), "database",
                  "path", kt_text_to_json(d->db_path), "state", kt_text_to_json(d->db_state),
                  "sqlite", kt_db_engine_version(), "notes", kt_strings_to_json(&d->notes),
                  "clashes", kt_strings_to_json(&d->clashes)),
        d->err);
}

ktune_status kt_command_doctor(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    diagnosis d = {.db_path = flags->db, .arena = arena, .err = err};
    KT_TRY(examine(&d));
    if (flags->json)
        KT_TRY(print_json(&d));
    else
        print_text(&d);
    fflush(stdout);
    if (d.clashes.count > 0)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "found %zu clash%s", d.clashes.count,
                       d.clashes.count == 1 ? "" : "es");
    return KTUNE_OK;
}
