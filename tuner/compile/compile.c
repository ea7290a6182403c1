#include "tuner/compile/compile.h"

#include <string.h>

#include "gpu/log.h"
#include "gpu/nvrtc.h"
#include "gpu/toolchain.h"
#include "tuner/compile/nvcc.h"
#include "tuner/io/input_file.h"
#include "tuner/source/source_tree.h"

enum { MOST_ERRORS = 3, MOST_LINES_EACH = 6, LONGEST_LINE = 400 };

ktune_status kt_compiler_find(const kt_compiler_info **out, kt_compiler_kind kind, ktune_error *err)
{
    const kt_nvrtc *nvrtc;
    if (kind == KT_NVCC)
        return kt_nvcc_find(out, err);
    KT_TRY(kt_nvrtc_load(&nvrtc, err));
    *out = &nvrtc->info;
    return KTUNE_OK;
}

ktune_status kt_compiler_find_for_gpu(const kt_compiler_info **out, kt_compiler_kind kind, int cc,
                                      ktune_error *err)
{
    kt_target target;
    KT_TRY(kt_compiler_find(out, kind, err));
    KT_TRY(kt_toolchain_check_driver(kind, (*out)->version, err));
    return kt_target_for_gpu(&target, *out, (kt_target){.cc = cc}, err);
}

bool kt_log_suggests_host_code(const char *log)
{
    static const char *const signs[] = {
        "open source file",        "JIT mode", "is undefined", "\"std\"",
        "name followed by \"::\"", "NVRTC"};
    for (const char *line = log; (line = kt_log_find_error(line)); line = strchr(line, '\n'))
        for (size_t i = 0; i < KT_COUNT(signs); i++)
            if (kt_line_has(line, signs[i]))
                return true;
    return false;
}

/* For a source that nvcc would have been given, had it been there or been allowed. */
static void advise_on_host_code(const kt_source_tree *tree, ktune_error *err)
{
    const kt_compiler_info *nvcc;
    const char *cure = tree->is_in_memory ? "put the source in a file, where nvcc can read it"
                       : tree->request == KT_WANTS_NVRTC       ? "leave out `compiler: nvrtc`"
                       : kt_nvcc_find(&nvcc, NULL) != KTUNE_OK ? "install nvcc (see `tune doctor`)"
                                                               : NULL;
    if (cure)
        kt_error_append(err,
                        ". NVRTC takes no host code or host headers: for those, %s, or else "
                        "include only device headers, such as <cuda/std/...> and <cub/block/...>",
                        cure);
}

ktune_status kt_compile(kt_code *codes, const char **log, const kt_batch *batch, kt_arena *arena,
                        ktune_error *err)
{
    const kt_sources *sources = batch->programs->sources;
    if (kt_program_compiler(batch->programs) == KT_NVCC)
        return kt_nvcc_compile(codes, log, batch, arena, err);
    const ktune_status status = kt_nvrtc_compile(codes, log, batch, arena, err);
    if (status == KTUNE_ERROR_COMPILE && sources->tree && kt_log_suggests_host_code(*log))
        advise_on_host_code(sources->tree, err);
    return status;
}

bool kt_code_is_current(const kt_code *code, const kt_program *program, kt_target gpu)
{
    const kt_compiler_kind kind = kt_program_compiler(program);
    const kt_compiler_info *compiler;
    kt_options options;
    kt_target target;
    KT_SCOPED(kt_arena) arena = {0};
    return code->compiler == kind && kt_compiler_find(&compiler, kind, NULL) == KTUNE_OK &&
           code->compiler_version == compiler->version &&
           kt_options_parse(&options, &program->options, kind, &arena, NULL) == KTUNE_OK &&
           kt_target_for_program(&target, compiler, gpu, program->sources, &options, NULL) ==
               KTUNE_OK &&
           kt_streq(kt_target_format(target).text, kt_target_format(code->target).text);
}

void kt_make_printable(char *line, size_t length)
{
    const bool is_text = kt_is_utf8(line, length);
    for (size_t i = 0; i < length; i++) {
        const unsigned char c = (unsigned char)line[i];
        if (c >= 0x80 ? !is_text : (c < ' ' && !strchr("\t\n", c)) || c == 0x7F)
            line[i] = '?';
    }
}

/* Gives the next line. */
static const char *add_line(kt_text *out, const char *line)
{
    const size_t length = strcspn(line, "\n");
    const size_t shown = length < LONGEST_LINE ? length : LONGEST_LINE;
    char *copy = kt_text_extend(out, shown);
    if (copy)
        kt_make_printable(memcpy(copy, line, shown), shown);
    kt_text_puts(out, shown < length ? "...\n" : "\n");
    return line + length + (line[length] == '\n');
}

const char *kt_log_abridge(const char *log, kt_arena *arena)
{
    kt_text out = {0};
    size_t errors = 0;
    const char *line = kt_log_find_error(log);
    for (line = line ? line : log; line && *line != '\0'; line = kt_log_find_error(line)) {
        if (++errors > MOST_ERRORS) {
            line += strcspn(line, "\n");
            continue;
        }
        line = add_line(&out, line);
        for (int i = 1; i < MOST_LINES_EACH && line[0] == ' '; i++)
            line = add_line(&out, line);
    }
    if (errors > MOST_ERRORS)
        kt_text_printf(&out, "... and %zu more\n", errors - MOST_ERRORS);
    return kt_text_finish(&out, arena);
}
