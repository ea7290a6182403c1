#include "tuner/compile/choose.h"

#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"
#include "gpu/log.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/nvcc.h"
#include "tuner/compile/nvcc_files.h"
#include "tuner/compile/representatives.h"
#include "tuner/process/child.h"
#include "tuner/source/source_tree.h"
#include "tuner/source/sources.h"

typedef struct chooser {
    kt_space *space;
    kt_source_tree *tree;
    kt_gpu gpu;
    kt_pool *pool;
    const kt_control *control; /* may be NULL */
    kt_representatives samples;
    kt_arena *arena;
    ktune_error *err;
} chooser;

static kt_target target_of(const chooser *c)
{
    return (kt_target){.cc = (int)c->gpu.traits[KT_GPU_CC]};
}

static bool has_compiler(kt_compiler_kind kind)
{
    const kt_compiler_info *info;
    return kt_compiler_find(&info, kind, NULL) == KTUNE_OK;
}

/* nvcc's list of files. */

static ktune_status add_listed(const chooser *c, const char *path)
{
    kt_source_tree *tree = c->tree;
    kt_source_file file = {.name = "", .path = path};
    KT_SCOPED(kt_text) bytes = {0};
    if (kt_source_tree_find(tree, path))
        return KTUNE_OK;
    const ktune_status status = kt_source_file_read(&bytes, &file, c->err);
    KT_TRY(status);
    KT_TRY(KT_GROW(tree->files, tree->file_count, c->arena, c->err));
    tree->files[tree->file_count++] = file;
    return KTUNE_OK;
}

/* A program that cannot be preprocessed will say so when it is compiled. */
static ktune_status list_files(const chooser *c)
{
    bool has_any = false;
    if (c->tree->is_listed)
        return KTUNE_OK;
    for (size_t i = 0; i < c->samples.count; i++) {
        const kt_batch batch = {.programs = &c->samples.items[i], .count = 1, .gpu = target_of(c)};
        kt_strings paths = {0};
        if (i > 0 && batch.programs->family == c->samples.items[0].family)
            continue;
        const ktune_status status =
            kt_nvcc_list_files(&paths, &batch, c->control, c->arena, c->err);
        if (status != KTUNE_ERROR_COMPILE)
            KT_TRY(status);
        has_any |= status == KTUNE_OK;
        for (size_t j = 0; j < paths.count; j++)
            KT_TRY(add_listed(c, paths.items[j]));
    }
    c->tree->is_listed = has_any;
    return has_any ? KTUNE_OK : kt_nvcc_check_host(c->err);
}

static const char *first_unscanned_file(const kt_source_tree *tree)
{
    return tree->file_count > tree->scanned_count ? tree->files[tree->scanned_count].path : NULL;
}

/* Trying the compilers. The run then finds in the pool what has compiled. */

typedef struct attempt {
    const char **logs; /* for each sample: the compiler's errors, or NULL */
    size_t failed;
} attempt;

/* A compiler that crashes or stalls has not refused the source, so that counts as a pass. */
static ktune_status try_compiler(const chooser *c, attempt *out, const kt_representatives *samples,
                                 const kt_sources *sources)
{
    const kt_build **builds;
    *out = (attempt){0};
    KT_TRY(KT_NEW(out->logs, samples->count + 1, c->arena, c->err));
    KT_TRY(KT_NEW(builds, samples->count + 1, c->arena, c->err));
    for (size_t i = 0; i < samples->count; i++) {
        kt_program program = samples->items[i];
        program.sources = sources;
        kt_program_finish(&program);
        KT_TRY(kt_pool_request(c->pool, &builds[i], &program, c->err));
    }
    KT_TRY(kt_pool_drain(c->pool, c->err));
    for (size_t i = 0; i < samples->count; i++) {
        const kt_result *result = &builds[i]->result;
        if (result->outcome == KT_OUTCOME_COMPILE_FAILED && kt_log_find_error(result->detail)) {
            out->logs[i] = result->detail;
            out->failed++;
        }
    }
    return KTUNE_OK;
}

/*
 * Of an error at `dir/file.cu(12)` or `dir/file.cu:12:5`: "file.cu", 12, and what follows "error".
 */
typedef struct diagnostic {
    char file[256];
    long line;
    char message[256];
} diagnostic;

static diagnostic read_diagnostic(const char *line)
{
    diagnostic d = {0};
    const size_t path = strcspn(line, "(:\n");
    const char *slash = memrchr(line, '/', path);
    const char *file = slash ? slash + 1 : line;
    const char *message = strstr(line, "error");
    snprintf(d.file, sizeof d.file, "%.*s", (int)(line + path - file), file);
    d.line = line[path] != '\0' ? strtol(line + path + 1, NULL, 10) : 0;
    if (message)
        snprintf(d.message, sizeof d.message, "%.*s", (int)strcspn(message, "\n"), message);
    return d;
}

/* A kernel's name is in no file, and each compiler has its own word for where it is. */
static bool is_in_kernel_name(const diagnostic *d)
{
    return kt_streq(d->file, "__nv_name_map") || kt_streq(d->file, KT_NVCC_NAMES);
}

static bool log_has_error(const char *log, const char *error)
{
    const diagnostic wanted = read_diagnostic(error);
    for (const char *line = log; (line = kt_log_find_error(line)); line = strchr(line, '\n')) {
        const diagnostic d = read_diagnostic(line);
        if (kt_streq(d.message, wanted.message) ||
            (d.line == wanted.line && kt_streq(d.file, wanted.file)) ||
            (is_in_kernel_name(&d) && is_in_kernel_name(&wanted)))
            return true;
    }
    return false;
}

/* NVRTC's first error that nvcc does not report too, or NULL. */
static const char *own_error(const char *nvrtc_log, const char *nvcc_log)
{
    for (const char *line = nvrtc_log; (line = kt_log_find_error(line)); line = strchr(line, '\n'))
        if (!nvcc_log || !log_has_error(nvcc_log, line))
            return line;
    return NULL;
}

/* `*error` is one that only NVRTC has, if nvcc is to compile the space, and else NULL. */
static ktune_status compare(const chooser *c, const char **error, const attempt *by_nvrtc)
{
    kt_sources *sources;
    attempt by_nvcc;
    KT_TRY(KT_NEW(sources, 1, c->arena, c->err));
    KT_TRY(kt_sources_for_nvcc(sources, c->space->sources, c->arena, c->err));
    KT_TRY(try_compiler(c, &by_nvcc, &c->samples, sources));
    for (size_t i = 0; i < c->samples.count; i++)
        if (by_nvrtc->logs[i] && !by_nvcc.logs[i] && (*error = own_error(by_nvrtc->logs[i], NULL)))
            return KTUNE_OK;
    if (by_nvrtc->failed < c->samples.count || !own_error(by_nvrtc->logs[0], by_nvcc.logs[0]))
        return KTUNE_OK;

    /* Both fail, and NVRTC in more places. But it may be just this config that it cannot take. */
    kt_representatives others;
    attempt again;
    KT_TRY(
        kt_representatives_make(&others, KT_REPRESENT_RANDOM, c->space, &c->gpu, c->arena, c->err));
    KT_TRY(try_compiler(c, &again, &others, &c->space->sources));
    if (again.failed == others.count)
        *error = own_error(by_nvrtc->logs[0], by_nvcc.logs[0]);
    return KTUNE_OK;
}

/* The error is no fault of the user's, so its severity and NVRTC's advice are left out. */
static const char *reason_from(const char *error, kt_arena *arena)
{
    const diagnostic d = read_diagnostic(error);
    const char *colon = strstr(d.message, ": ");
    const char *what = colon ? colon + 2 : d.message;
    return kt_arena_printf(arena, "NVRTC cannot compile it: %s(%ld): %.*s", d.file, d.line,
                           (int)strcspn(what, ";,"), what);
}

static ktune_status try_both(const chooser *c, const char **reason)
{
    attempt by_nvrtc;
    const char *error = NULL;
    KT_TRY(try_compiler(c, &by_nvrtc, &c->samples, &c->space->sources));
    if (by_nvrtc.failed == 0)
        return KTUNE_OK;
    const ktune_status status = list_files(c);
    if (status == KTUNE_ERROR_NO_COMPILER &&
        !kt_log_suggests_host_code(by_nvrtc.logs[0] ? by_nvrtc.logs[0] : ""))
        return KTUNE_OK; /* nothing shows that nvcc is needed, so its fault need not stop the run */
    KT_TRY(status);
    KT_TRY(compare(c, &error, &by_nvrtc));
    if (error)
        *reason = reason_from(error, c->arena);
    return KT_GOT(*reason, c->err);
}

/* The choice. */

/* Leaves `*reason` empty for NVRTC. With no nvcc, NVRTC's errors say that one would help. */
static ktune_status find_reason_for_nvcc(const chooser *c, const char **reason)
{
    if (!has_compiler(KT_NVCC))
        return KTUNE_OK;
    /* NVRTC may well take a computed #include, but nobody could say which file it read. */
    if (c->tree->computes_include && list_files(c) == KTUNE_OK && first_unscanned_file(c->tree))
        return KT_GOT(*reason = kt_arena_printf(c->arena, "only nvcc can tell that it includes %s",
                                                first_unscanned_file(c->tree)),
                      c->err);
    return try_both(c, reason);
}

static ktune_status check_options(const chooser *c)
{
    kt_options options;
    if (c->samples.count == 0 || kt_options_parse(&options, &c->samples.items->options, KT_NVRTC,
                                                  c->arena, c->err) == KTUNE_OK)
        return KTUNE_OK;
    return kt_fail_at(c->err, c->space->options->place, "%s", c->err ? c->err->message : "");
}

static ktune_status use_nvcc(const chooser *c)
{
    kt_sources sources;
    KT_TRY(list_files(c));
    KT_TRY(kt_sources_for_nvcc(&sources, c->space->sources, c->arena, c->err));
    return kt_space_set_sources(c->space, sources, c->arena, c->err);
}

static ktune_status choose(chooser *c)
{
    kt_source_tree *tree = c->tree;
    const char *reason = "";
    KT_TRY(kt_representatives_make(&c->samples, KT_REPRESENT_TYPICAL, c->space, &c->gpu, c->arena,
                                   c->err));
    KT_TRY(check_options(c));
    if (tree->request == KT_WANTS_AUTO && kt_steps_call_host(&c->space->launch))
        reason = "its launch has a host step";
    else if (tree->request == KT_WANTS_AUTO && tree->is_too_large)
        reason = "its headers are too large for NVRTC";
    else if (tree->request == KT_WANTS_AUTO)
        KT_TRY(find_reason_for_nvcc(c, &reason));
    if (reason[0] != '\0' || tree->request == KT_WANTS_NVCC)
        KT_TRY(use_nvcc(c));
    tree->reason = reason;
    return KTUNE_OK;
}

ktune_status kt_compiler_choose(kt_strings *notes, kt_space *space, const kt_gpu *gpu,
                                kt_pool *pool, kt_arena *arena, ktune_error *err)
{
    chooser c = {space,          space->sources.tree, *gpu, pool, kt_pool_control(pool),
                 .arena = arena, .err = err};
    if (!c.tree->reason)
        KT_TRY(choose(&c));
    if (c.tree->reason[0] == '\0')
        return KTUNE_OK;
    return kt_strings_printf(notes, arena, err, "note: using nvcc, since %s", c.tree->reason);
}

ktune_status kt_revision_complete(kt_space *space, const kt_control *control, kt_arena *arena,
                                  ktune_error *err)
{
    chooser c = {
        space,          space->sources.tree, kt_gpu_typical(KT_DEFAULT_CC), .control = control,
        .arena = arena, .err = err};
    if (!c.tree || c.tree->request == KT_WANTS_NVRTC ||
        (!c.tree->computes_include && !c.tree->has_system_library) || !has_compiler(KT_NVCC))
        return KTUNE_OK;
    KT_TRY(kt_representatives_make(&c.samples, KT_REPRESENT_TYPICAL, space, &c.gpu, arena, err));
    const ktune_status status = list_files(&c);
    if (status != KTUNE_OK)
        return status == KTUNE_ERROR_NO_COMPILER ? KTUNE_OK : status; /* as if there were no nvcc */
    if (!first_unscanned_file(c.tree))
        return KTUNE_OK;
    if (!control)
        return use_nvcc(&c);
    KT_SCOPED_HANDLE(kt_pool) pool = NULL;
    KT_TRY(kt_pool_open(&pool, control, kt_usable_cores(), target_of(&c), err));
    c.pool = pool;
    return choose(&c);
}
