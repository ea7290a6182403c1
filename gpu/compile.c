#include "gpu/compile.h"

#include <assert.h>
#include <string.h>

#include "base/util/hash.h"
#include "gpu/log.h"
#include "gpu/nvrtc.h"
#include "gpu/source.h"

enum { FIRST_WITH_PCH = 12080, FIRST_WITH_CACHE = 12090 };

typedef struct nvrtc_job {
    const kt_batch *batch;
    const kt_nvrtc *nvrtc;
    kt_target target;
    kt_source_set sources;
    kt_strings options;
    nvrtcProgram program;
    kt_arena *arena;
    ktune_error *err;
} nvrtc_job;

static ktune_status check(const nvrtc_job *j, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return KTUNE_OK;
    const ktune_status status =
        result == NVRTC_ERROR_OUT_OF_MEMORY ? KTUNE_ERROR_NO_MEMORY : KTUNE_ERROR_COMPILE;
    return kt_fail(j->err, status, "%s", j->nvrtc->nvrtcGetErrorString(result));
}

#define ADD_OPTION(j, ...) kt_strings_printf(&(j)->options, (j)->arena, (j)->err, __VA_ARGS__)

static ktune_status choose_options(nvrtc_job *j, const kt_options *own)
{
    const kt_compiler_info *info = &j->nvrtc->info;
    j->options = own->flags;
    for (size_t i = 0; i < own->macros.count; i++)
        KT_TRY(ADD_OPTION(j, "%s", own->macros.items[i]));
    KT_TRY(ADD_OPTION(j, "-arch=%s", kt_target_format(j->target).text));
    /* This excludes the current folder, but breaks cooperative_groups.h, so use it sparingly. */
    if (j->sources.computes_include)
        KT_TRY(ADD_OPTION(j, "--no-source-include"));
    if (info->version >= FIRST_WITH_CACHE) /* that cache would initialise the driver */
        KT_TRY(ADD_OPTION(j, "--no-cache"));
    for (size_t i = 0; i < info->include_folders.count; i++)
        KT_TRY(ADD_OPTION(j, "-I%s", info->include_folders.items[i]));
    if (j->batch->pch_folder && j->sources.starts_with_toolkit && info->version >= FIRST_WITH_PCH) {
        KT_TRY(ADD_OPTION(j, "--pch"));
        KT_TRY(ADD_OPTION(j, "--pch-dir=%s", j->batch->pch_folder));
        KT_TRY(ADD_OPTION(j, "--pch-messages=false"));
        /* These warn that ktune's #line ends the header, or that another header does not fit. */
        KT_TRY(ADD_OPTION(j, "--diag-suppress=20283,630"));
    }
    return KTUNE_OK;
}

static ktune_status create_program(nvrtc_job *j)
{
    const kt_source_set *set = &j->sources;
    KT_TRY(check(j, j->nvrtc->nvrtcCreateProgram(
                        &j->program, set->main, j->batch->programs[0].sources->files[0].name,
                        (int)set->header_names.count, set->header_texts.items,
                        set->header_names.items)));
    for (size_t i = 0; i < j->batch->count; i++) {
        const kt_strings *kernels = &j->batch->programs[i].kernels;
        for (size_t k = 0; k < kernels->count; k++)
            KT_TRY(check(j, j->nvrtc->nvrtcAddNameExpression(j->program, kernels->items[k])));
    }
    return KTUNE_OK;
}

static ktune_status read_log(const nvrtc_job *j, const char **out)
{
    size_t size;
    char *log;
    KT_TRY(check(j, j->nvrtc->nvrtcGetProgramLogSize(j->program, &size)));
    KT_TRY(KT_NEW(log, size + 1, j->arena, j->err));
    *out = log;
    return check(j, j->nvrtc->nvrtcGetProgramLog(j->program, log));
}

ktune_status kt_compile_fail(const char *log, const kt_sources *sources,
                             const kt_compiler_info *compiler, ktune_error *err)
{
    const char *line = kt_log_find_error(log) ? kt_log_find_error(log) : log;
    const kt_strings *own_folders = &compiler->include_folders;
    const ktune_status status =
        kt_fail(err, KTUNE_ERROR_COMPILE, "%.*s", (int)strcspn(line, "\n"), line);
    if (kt_log_misses_symbol(line))
        kt_error_append(err, "; name its library in `link`");
    if (!kt_log_misses_header(line))
        return status;
    kt_error_append(err, "; searched the including file's folder");
    if (sources->folders)
        kt_error_append(err, ", %s", sources->folders);
    for (size_t i = 0; i < own_folders->count; i++)
        kt_error_append(err, ", %s", own_folders->items[i]);
    if (own_folders->count == 0 && compiler->kind == KT_NVRTC)
        kt_error_append(
            err, ", and none of CUDA %d's headers, which are not installed: see `tune doctor`",
            kt_cuda_major(compiler->version));
    return status;
}

static ktune_status read_image(const nvrtc_job *j, kt_code *out)
{
    const kt_nvrtc *nvrtc = j->nvrtc;
    size_t size;
    char *image;
    const bool is_ptx = j->target.is_ptx;
    KT_TRY(
        check(j, (is_ptx ? nvrtc->nvrtcGetPTXSize : nvrtc->nvrtcGetCUBINSize)(j->program, &size)));
    if (size == 0)
        return kt_fail(j->err, KTUNE_ERROR_COMPILE, "NVRTC made no code for %s",
                       kt_target_format(j->target).text);
    KT_TRY(KT_NEW(image, size, j->arena, j->err));
    KT_TRY(check(j, (is_ptx ? nvrtc->nvrtcGetPTX : nvrtc->nvrtcGetCUBIN)(j->program, image)));
    *out = (kt_code){.image = image,
                     .size = size,
                     .hash = kt_hash_bytes(0, image, size),
                     .target = j->target,
                     .compiler = KT_NVRTC,
                     .compiler_version = nvrtc->info.version};
    return KTUNE_OK;
}

static ktune_status read_symbols(const nvrtc_job *j, const char **out, const kt_strings *kernels)
{
    *out = "";
    for (size_t i = 0; i < kernels->count; i++) {
        const char *symbol;
        KT_TRY(check(j, j->nvrtc->nvrtcGetLoweredName(j->program, kernels->items[i], &symbol)));
        KT_TRY(KT_GOT(*out = kt_arena_printf(j->arena, "%s%s\n", *out, symbol), j->err));
    }
    return KTUNE_OK;
}

static ktune_status run(nvrtc_job *j, kt_code *codes, const char **log)
{
    const kt_program *first = &j->batch->programs[0];
    assert(j->batch->count > 0 && j->batch->programs[j->batch->count - 1].family == first->family);
    kt_options options;
    KT_TRY(kt_nvrtc_load(&j->nvrtc, j->err));
    const kt_compiler_info *info = &j->nvrtc->info;
    KT_TRY(kt_options_parse(&options, &first->options, KT_NVRTC, j->arena, j->err));
    KT_TRY(
        kt_target_for_program(&j->target, info, j->batch->gpu, first->sources, &options, j->err));
    KT_TRY(kt_source_set_make(&j->sources, first, &options.pre_includes, info->version, j->arena,
                              j->err));
    KT_TRY(choose_options(j, &options));
    KT_TRY(create_program(j));
    const nvrtcResult result =
        j->nvrtc->nvrtcCompileProgram(j->program, (int)j->options.count, j->options.items);
    KT_TRY(read_log(j, log));
    if (result != NVRTC_SUCCESS)
        return (*log)[0] != '\0' ? kt_compile_fail(*log, first->sources, info, j->err)
                                 : check(j, result);
    KT_TRY(read_image(j, &codes[0]));
    for (size_t i = 0; i < j->batch->count; i++) {
        codes[i] = codes[0];
        KT_TRY(read_symbols(j, &codes[i].symbols, &j->batch->programs[i].kernels));
    }
    return KTUNE_OK;
}

ktune_status kt_nvrtc_compile(kt_code *codes, const char **log, const kt_batch *batch,
                              kt_arena *arena, ktune_error *err)
{
    nvrtc_job j = {.batch = batch, .arena = arena, .err = err};
    *log = "";
    const ktune_status status = run(&j, codes, log);
    if (j.program)
        j.nvrtc->nvrtcDestroyProgram(&j.program);
    return status;
}
