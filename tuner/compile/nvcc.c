/*
 * nvcc runs twice: to PTX, which names the kernels that were asked for, and then to a cubin with
 * those alone. A file's other kernels thus cost no time in ptxas, and no room in the database.
 * A program with host steps becomes a shared library instead.
 */
#include "tuner/compile/nvcc.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/hash.h"
#include "gpu/log.h"
#include "gpu/toolchain.h"
#include "tuner/compile/nvcc_files.h"
#include "tuner/compile/time_limit.h"
#include "tuner/process/command.h"
#include "tuner/source/source_tree.h"

#define CUBIN "kernels.cubin"
#define LIBRARY "host.so"
#define ENTRIES "entries"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct {
    const char *path;
    const char *root; /* of its toolkit */
    kt_compiler_info info;
    kt_arena arena;
    ktune_error error;
} nvcc;

/* For the questions that nvcc answers at once. */
static const kt_control never_stopped;

typedef struct job {
    kt_nvcc_folder folder;
    const kt_batch *batch;
    kt_options options;
    kt_target target;
    const kt_control *control; /* see kt_process; NULL for compiling, which a child process does */
    const char *log;           /* of all runs so far */
    void *out;
} job;

static ktune_status add_words(kt_strings *command, const char *const *words, const job *j)
{
    for (; *words; words++)
        KT_TRY(kt_strings_add(command, *words, j->folder.arena, j->folder.err));
    return KTUNE_OK;
}

/* A failure that says nothing of the source must not be stored as the config's. */
static ktune_status explain_failure(const job *j, ktune_status status)
{
    if (strstr(j->log, strerror(ENOSPC)))
        return kt_fail(j->folder.err, KTUNE_ERROR_IO, "nvcc has no room for its files in %s",
                       kt_temporary_folder());
    if (strstr(j->log, "signal 9") || strstr(j->log, "Killed"))
        return kt_fail(j->folder.err, KTUNE_ERROR_NO_MEMORY, "nvcc was killed, perhaps for memory");
    if (status == KTUNE_ERROR_CANCELLED || !j->batch || j->log[0] == '\0')
        return status;
    return kt_compile_fail(j->log, j->batch->programs->sources, &nvcc.info, j->folder.err);
}

static ktune_status run(job *j, const char *const *words)
{
    kt_arena *arena = j->folder.arena;
    kt_strings command = {0};
    /* Its own temporary files then go with the folder, however it ends. */
    KT_TRY(add_words(&command, WORDS("/usr/bin/env", "TMPDIR=.", "LC_ALL=C", nvcc.path), j));
    KT_TRY(add_words(&command, words, j));
    for (size_t i = 0; i < j->options.flags.count; i++)
        KT_TRY(add_words(&command, WORDS(j->options.flags.items[i]), j));
    KT_TRY(KT_GROW(command.items, command.count, arena, j->folder.err));

    /* In the pool, the pool's own limit comes first. */
    const kt_process process = {command.items, j->folder.path, j->folder.path,
                                kt_compile_limit_s() + 1, j->control};
    const ktune_status status = kt_process_run(&process, j->folder.err);
    char *log;
    if (kt_nvcc_read(&(kt_nvcc_folder){j->folder.path, arena, NULL}, KT_PROCESS_LOG, &log, NULL) ==
        KTUNE_OK)
        KT_TRY(KT_GOT(j->log = kt_arena_printf(arena, "%s%s", j->log, log), j->folder.err));
    return status == KTUNE_OK ? KTUNE_OK : explain_failure(j, status);
}

static ktune_status in_scratch_folder(job *j, ktune_status (*work)(job *j))
{
    j->log = "";
    KT_TRY(kt_scratch_folder_make(&j->folder.path, j->folder.arena, j->folder.err));
    const int hold = kt_scratch_folder_hold(j->folder.path);
    const ktune_status status = work(j);
    kt_scratch_folder_remove(j->folder.path);
    if (hold >= 0)
        close(hold);
    return status;
}

/* Finding nvcc. */

static ktune_status describe(job *j)
{
    kt_compiler_info *info = &nvcc.info;
    KT_TRY(run(j, WORDS("--version")));
    KT_TRY(run(j, WORDS("--list-gpu-code")));
    const char *release = strstr(j->log, "release ");
    char *dot;
    const long major = release ? strtol(release + strlen("release "), &dot, 10) : 0;
    if (major < 12)
        return kt_fail(j->folder.err, KTUNE_ERROR_NO_COMPILER, "it is not from CUDA 12 or later");
    info->version = kt_cuda_version(major, strtol(dot + 1, NULL, 10));
    for (const char *at = j->log;
         (at = strstr(at, "\nsm_")) && info->architecture_count < KT_MAX_ARCHITECTURES;) {
        kt_target target;
        if (kt_target_parse(&target, ++at))
            info->architectures[info->architecture_count++] = target.cc;
    }
    return KTUNE_OK;
}

static ktune_status find(ktune_error *err)
{
    const kt_toolchain *toolchain;
    KT_TRY(kt_toolchain_find(&toolchain, err));
    const kt_installation *chosen = toolchain->chosen[KT_NVCC];
    if (!chosen)
        return kt_fail(err, KTUNE_ERROR_NO_COMPILER,
                       "nvcc was not found. Install the CUDA toolkit, conda's cuda-nvcc or pip's "
                       "nvidia-cuda-nvcc, or set CUDA_HOME to where it is");
    const char *path = chosen->toolkit.compilers[KT_NVCC].path;
    KT_TRY(KT_GOT(nvcc.path = strchr(path, '/') ? kt_path_absolute(&nvcc.arena, path) : path, err));
    nvcc.root = chosen->toolkit.root;
    nvcc.info =
        (kt_compiler_info){.kind = KT_NVCC, .include_folders = chosen->toolkit.include_folders};
    job j = {.folder = {.arena = &nvcc.arena, .err = err}, .control = &never_stopped};
    if (in_scratch_folder(&j, describe) == KTUNE_OK)
        return KTUNE_OK;
    return kt_fail(err, KTUNE_ERROR_NO_COMPILER, "the nvcc from %s, %s, cannot be used: %s",
                   chosen->found_through, path,
                   j.log[0] != '\0' && !strstr(j.log, "release ") ? j.log : err->message);
}

static void find_once(void)
{
    nvcc.error.status = find(&nvcc.error);
}

ktune_status kt_nvcc_find(const kt_compiler_info **out, ktune_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_once);
    if (nvcc.error.status != KTUNE_OK && err)
        *err = nvcc.error;
    *out = &nvcc.info;
    return nvcc.error.status;
}

static ktune_status preprocess_nothing(job *j)
{
    KT_TRY(kt_nvcc_write(&j->folder, KT_NVCC_MAIN, &(kt_text){0}));
    if (run(j, WORDS("-E", "-w", KT_NVCC_MAIN, "-o", "main.ii")) == KTUNE_OK)
        return KTUNE_OK;
    const char *error = kt_log_find_error(j->log) ? kt_log_find_error(j->log) : j->log;
    return kt_fail(
        j->folder.err, KTUNE_ERROR_NO_COMPILER,
        "nvcc %s cannot use this machine's C++ compiler; install a g++ that it supports, "
        "and name that in $NVCC_CCBIN. It says: %.*s",
        kt_version_format(nvcc.info.version).text, (int)strcspn(error, "\n"), error);
}

ktune_status kt_nvcc_check_host(ktune_error *err)
{
    const kt_compiler_info *info;
    KT_SCOPED(kt_arena) arena = {0};
    KT_TRY(kt_nvcc_find(&info, err));
    return in_scratch_folder(
        &(job){.folder = {.arena = &arena, .err = err}, .control = &never_stopped},
        preprocess_nothing);
}

/* Compiling. */

/* NVRTC has what the first two allow, and they change the meaning of nothing else. */
#define FRONT_END_OPTIONS                                                                          \
    "--expt-relaxed-constexpr", "--extended-lambda", "-Wno-deprecated-gpu-targets",                \
        ("-Xcompiler=@" KT_NVCC_HOST_OPTIONS)

static ktune_status run_front_end(job *j, const char *phase, const char *output)
{
    const kt_program *first = j->batch->programs;
    const kt_compiler_info *info;
    ktune_error *err = j->folder.err;
    KT_TRY(kt_nvcc_find(&info, err));
    KT_TRY(kt_options_parse(&j->options, &first->options, KT_NVCC, j->folder.arena, err));
    KT_TRY(
        kt_target_for_program(&j->target, info, j->batch->gpu, first->sources, &j->options, err));
    KT_TRY(kt_nvcc_write_inputs(&j->folder, j->batch, &j->options));
    const kt_target_text ptx = kt_target_format((kt_target){j->target.cc, j->target.suffix, true});
    return run(j, WORDS(FRONT_END_OPTIONS, phase, "-arch", ptx.text, KT_NVCC_MAIN, "-o", output));
}

static ktune_status check_dependencies(const job *j)
{
    const kt_source_tree *tree = j->batch->programs->sources->tree;
    kt_strings paths;
    KT_TRY(kt_nvcc_read_dependencies(&paths, &j->folder));
    for (size_t i = 0; i < paths.count; i++)
        if (!kt_source_tree_find(tree, paths.items[i]))
            return kt_fail(j->folder.err, KTUNE_ERROR_COMPILE,
                           "this config reads %s, which the space's revision does not cover; name "
                           "it in an #include, even under `#if 0`, and its folder in an -I option",
                           paths.items[i]);
    return KTUNE_OK;
}

/* Mangled names can be too long for a command line. */
static ktune_status assemble(job *j, const kt_strings *kernels)
{
    kt_text entries = {0};
    for (size_t i = 0; i < kernels->count; i++)
        kt_text_printf(&entries, "--entry=%s\n", kernels->items[i]);
    KT_TRY(kt_nvcc_write(&j->folder, ENTRIES, &entries));
    const kt_target_text target = kt_target_format(j->target);
    return run(j, WORDS("-cubin", "-arch", target.text, "-Wno-deprecated-gpu-targets",
                        ("-Xptxas=--options-file=" ENTRIES), KT_NVCC_PTX, "-o", CUBIN));
}

static ktune_status run_checked_front_end(job *j, const char *phase, const char *output)
{
    const ktune_status status = run_front_end(j, phase, output);
    KT_TRY(kt_source_tree_check(j->batch->programs->sources->tree, j->folder.err));
    KT_TRY(status);
    return check_dependencies(j);
}

/* The programs' `symbols` are set. */
static ktune_status take_image(job *j, const char *file, bool is_text)
{
    kt_code *codes = j->out;
    char *image;
    size_t size;
    KT_TRY(kt_nvcc_read(&j->folder, file, &image, &size));
    size += is_text; /* the driver takes PTX with its NUL */
    const uint64_t hash = kt_hash_bytes(0, image, size);
    for (size_t i = 0; i < j->batch->count; i++)
        codes[i] =
            (kt_code){image, size, hash, codes[i].symbols, j->target, KT_NVCC, nvcc.info.version};
    return KTUNE_OK;
}

static ktune_status compile_kernels(job *j)
{
    kt_strings kernels = {0};
    KT_TRY(run_checked_front_end(j, "-ptx", KT_NVCC_PTX));
    KT_TRY(kt_nvcc_take_symbols(j->out, &kernels, &j->folder, j->batch));
    const bool is_ptx = j->target.is_ptx || kernels.count == 0;
    if (!is_ptx)
        KT_TRY(assemble(j, &kernels));
    return take_image(j, is_ptx ? KT_NVCC_PTX : CUBIN, is_ptx);
}

static ktune_status add_libraries(job *j)
{
    for (size_t i = 0; i < j->options.libraries.count; i++) {
        const char *name = j->options.libraries.items[i];
        if (!kt_is_library_name(name))
            return kt_fail(j->folder.err, KTUNE_ERROR_COMPILE, "-l cannot have the value '%s'",
                           name);
        KT_TRY(kt_strings_printf(&j->options.flags, j->folder.arena, j->folder.err, "-l%s", name));
    }
    return KTUNE_OK;
}

/* It is preprocessed first, since the later steps of a whole build overwrite the list of files. */
static ktune_status compile_library(job *j)
{
    KT_TRY(run_checked_front_end(j, "-E", "main.ii"));
    KT_TRY(add_libraries(j));
    KT_TRY(kt_nvcc_write_link_options(&j->folder, nvcc.root));
    const kt_target_text ptx = kt_target_format((kt_target){j->target.cc, j->target.suffix, true});
    const kt_target_text target = kt_target_format(j->target);
    const ktune_status status =
        run(j, WORDS(FRONT_END_OPTIONS, "-shared", "-arch", ptx.text, "-code", target.text,
                     "--default-stream=per-thread", ("-Xcompiler=@" KT_NVCC_LINK_OPTIONS),
                     KT_NVCC_MAIN, "-o", LIBRARY));
    KT_TRY(kt_source_tree_check(j->batch->programs->sources->tree, j->folder.err));
    KT_TRY(status);
    KT_TRY(kt_nvcc_name_entries(j->out, &j->folder, j->batch));
    return take_image(j, LIBRARY, false);
}

ktune_status kt_nvcc_compile(kt_code *codes, const char **log, const kt_batch *batch,
                             kt_arena *arena, ktune_error *err)
{
    job j = {.folder = {.arena = arena, .err = err}, .batch = batch, .out = codes};
    const ktune_status status = in_scratch_folder(
        &j, kt_program_calls_host(batch->programs) ? compile_library : compile_kernels);
    *log = j.log;
    return status;
}

static ktune_status list_files(job *j)
{
    KT_TRY(run_front_end(j, "-E", "main.ii"));
    return kt_nvcc_read_dependencies(j->out, &j->folder);
}

ktune_status kt_nvcc_list_files(kt_strings *out, const kt_batch *batch, const kt_control *control,
                                kt_arena *arena, ktune_error *err)
{
    job j = {.folder = {.arena = arena, .err = err},
             .batch = batch,
             .control = control ? control : &never_stopped,
             .out = out};
    return in_scratch_folder(&j, list_files);
}
