#include "gpu/compile.h"

#include <string.h>

#include "base/hash.h"
#include "gpu/cache.h"
#include "gpu/nvrtc.h"
#include "gpu/source.h"

enum { FIRST_WITH_PCH = 12080, FIRST_WITH_CACHE = 12090 };

typedef struct job {
    const kt_batch *batch;
    const kt_nvrtc *nvrtc;
    kt_target target;
    kt_source_set sources;
    kt_strings options;
    nvrtcProgram program;
    kt_arena *arena;
    ktune_error *err;
} job;

static ktune_status check(const job *j, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return KTUNE_OK;
    const ktune_status status =
        result == NVRTC_ERROR_OUT_OF_MEMORY ? KTUNE_ERROR_NO_MEMORY : KTUNE_ERROR_COMPILE;
    return kt_fail(j->err, status, "%s", j->nvrtc->nvrtcGetErrorString(result));
}

#define ADD_OPTION(j, ...)                                                                         \
    kt_strings_add(&(j)->options, kt_arena_printf((j)->arena, __VA_ARGS__), (j)->arena, (j)->err)

static bool has_option(const job *j, const char *short_name, const char *long_name)
{
    for (size_t i = 0; i < j->options.count; i++)
        if (kt_starts_with(j->options.items[i], short_name) ||
            kt_starts_with(j->options.items[i], long_name))
            return true;
    return false;
}

/* nvcc takes `--maxrregcount 32`. NVRTC wants a `=` there, except after one letter, as in -D. */
static ktune_status add_own_option(job *j, const char *option)
{
    const int name = (int)strcspn(option, " =");
    if (name <= 2 || option[name] != ' ')
        return ADD_OPTION(j, "%s", option);
    return ADD_OPTION(j, "%.*s=%s", name, option, option + name + strspn(option + name, " "));
}

static ktune_status choose_options(job *j)
{
    const kt_strings *own = &j->batch->programs[0].options;
    const char *toolkit = j->nvrtc->include_folder;
    for (size_t i = 0; i < own->count; i++)
        KT_TRY(add_own_option(j, own->items[i]));
    if (!has_option(j, "-arch", "--gpu-architecture")) /* a space may ask for sm_90a */
        KT_TRY(ADD_OPTION(j, "-arch=%s_%d", j->target.is_ptx ? "compute" : "sm", j->target.cc));
    /* This keeps the current folder out, but breaks cooperative_groups.h: so only at need. */
    if (j->sources.computes_include)
        KT_TRY(ADD_OPTION(j, "--no-source-include"));
    if (j->nvrtc->version >= FIRST_WITH_CACHE) /* that cache would initialise the driver */
        KT_TRY(ADD_OPTION(j, "--no-cache"));
    if (toolkit[0] != '\0') {
        KT_TRY(ADD_OPTION(j, "-I%s", toolkit));
        KT_TRY(ADD_OPTION(j, "-I%s/cccl", toolkit));
    }
    if (j->batch->pch_folder && j->sources.opens_with_toolkit &&
        j->nvrtc->version >= FIRST_WITH_PCH) {
        KT_TRY(ADD_OPTION(j, "--pch"));
        KT_TRY(ADD_OPTION(j, "--pch-dir=%s", j->batch->pch_folder));
        KT_TRY(ADD_OPTION(j, "--pch-messages=false"));
    }
    return KTUNE_OK;
}

static ktune_status create_program(job *j)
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

static ktune_status read_log(const job *j, const char **out)
{
    size_t size;
    char *log;
    KT_TRY(check(j, j->nvrtc->nvrtcGetProgramLogSize(j->program, &size)));
    KT_TRY(KT_NEW(log, size + 1, j->arena, j->err));
    *out = log;
    return check(j, j->nvrtc->nvrtcGetProgramLog(j->program, log));
}

static bool line_has(const char *line, const char *words)
{
    return memmem(line, strcspn(line, "\n"), words, strlen(words)) != NULL;
}

/* Warnings, and the indented source lines that the log quotes, may have the word "error" too. */
static const char *first_error(const char *log)
{
    for (const char *line = log, *end; line; line = (end = strchr(line, '\n')) ? end + 1 : NULL)
        if (line[0] != ' ' && line_has(line, " error") && !line_has(line, ": warning"))
            return line;
    return log;
}

static ktune_status fail_with_first_error(const job *j, const char *log)
{
    const char *line = first_error(log);
    const char *toolkit = j->nvrtc->include_folder;
    const char *folders = j->batch->programs[0].sources->folders;
    const ktune_status status =
        kt_fail(j->err, KTUNE_ERROR_COMPILE, "%.*s", (int)strcspn(line, "\n"), line);
    if (!line_has(line, KT_MISSING_HEADER))
        return status;
    kt_error_append(j->err, "; searched the including file's folder, ");
    if (folders)
        kt_error_append(j->err, "%s, ", folders);
    if (toolkit[0] != '\0')
        kt_error_append(j->err, "%s and %s/cccl", toolkit, toolkit);
    else
        kt_error_append(j->err, "and no CUDA toolkit, since none was found: set CUDA_HOME");
    return status;
}

static ktune_status read_image(const job *j, kt_code *out)
{
    const kt_nvrtc *nvrtc = j->nvrtc;
    size_t size;
    char *image;
    KT_TRY(check(j, nvrtc->nvrtcGetCUBINSize(j->program, &size)));
    const bool is_ptx = size == 0;
    if (is_ptx)
        KT_TRY(check(j, nvrtc->nvrtcGetPTXSize(j->program, &size)));
    KT_TRY(KT_NEW(image, size, j->arena, j->err));
    KT_TRY(check(j, (is_ptx ? nvrtc->nvrtcGetPTX : nvrtc->nvrtcGetCUBIN)(j->program, image)));
    *out = (kt_code){.image = image,
                     .size = size,
                     .hash = kt_hash_bytes(0, image, size),
                     .cc = j->target.cc,
                     .nvrtc_version = nvrtc->version};
    return KTUNE_OK;
}

static ktune_status read_symbols(const job *j, const char **out, const kt_strings *kernels)
{
    *out = "";
    for (size_t i = 0; i < kernels->count; i++) {
        const char *symbol;
        KT_TRY(check(j, j->nvrtc->nvrtcGetLoweredName(j->program, kernels->items[i], &symbol)));
        KT_TRY(KT_GOT(*out = kt_arena_printf(j->arena, "%s%s\n", *out, symbol), j->err));
    }
    return KTUNE_OK;
}

static ktune_status run(job *j, kt_code *codes, const char **log)
{
    KT_TRY(kt_nvrtc_load(&j->nvrtc, j->err));
    KT_TRY(kt_nvrtc_target(&j->target, j->nvrtc, j->batch->cc, j->err));
    KT_TRY(kt_source_set_make(&j->sources, &j->batch->programs[0], j->arena, j->err));
    KT_TRY(choose_options(j));
    KT_TRY(create_program(j));
    const nvrtcResult result =
        j->nvrtc->nvrtcCompileProgram(j->program, (int)j->options.count, j->options.items);
    KT_TRY(read_log(j, log));
    if (result != NVRTC_SUCCESS)
        return (*log)[0] != '\0' ? fail_with_first_error(j, *log) : check(j, result);
    KT_TRY(read_image(j, &codes[0]));
    for (size_t i = 0; i < j->batch->count; i++) {
        codes[i] = codes[0];
        KT_TRY(read_symbols(j, &codes[i].symbols, &j->batch->programs[i].kernels));
    }
    return KTUNE_OK;
}

ktune_status kt_compile(kt_code *codes, const char **log, const kt_batch *batch, kt_arena *arena,
                        ktune_error *err)
{
    job j = {.batch = batch, .arena = arena, .err = err};
    *log = "";
    const ktune_status status = run(&j, codes, log);
    if (j.program)
        j.nvrtc->nvrtcDestroyProgram(&j.program);
    return status;
}

ktune_status kt_code_obtain(kt_code *out, const kt_program *program, int cc, kt_arena *arena,
                            ktune_error *err)
{
    const kt_batch batch = {.programs = program, .count = 1, .cc = cc};
    const char *log;
    if (kt_cache_get(out, program->key, cc, arena))
        return KTUNE_OK;
    KT_TRY(kt_compile(out, &log, &batch, arena, err));
    kt_cache_put(&batch, out);
    kt_cache_trim();
    return KTUNE_OK;
}
