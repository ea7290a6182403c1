#include "tuner/compile/nvcc_files.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"
#include "tuner/source/source_tree.h"

#define DEPENDENCIES "dependencies"
#define WRAPPERS "wrappers"
#define ADDRESS "ktune_address_"
#define ENTRY "ktune_entry_"

extern const unsigned char kt_host_entry_cuh_image[]; /* the build embeds it */

enum { LARGEST_OUTPUT = 1 << 30 };

ktune_status kt_nvcc_write(const kt_nvcc_folder *folder, const char *name, kt_text *contents)
{
    const char *path = kt_arena_printf(folder->arena, "%s/%s", folder->path, name);
    ktune_status status =
        path && !contents->failed ? kt_make_parents(path, folder->err) : kt_no_memory(folder->err);
    if (status == KTUNE_OK)
        status = kt_file_write(path, contents->data, contents->size, folder->err);
    kt_text_free(contents);
    return status;
}

ktune_status kt_nvcc_read(const kt_nvcc_folder *folder, const char *name, char **out, size_t *size)
{
    const char *path = kt_arena_printf(folder->arena, "%s/%s", folder->path, name);
    kt_text contents = {0};
    KT_TRY(KT_GOT(path, folder->err));
    const ktune_status status = kt_file_read(&contents, path, LARGEST_OUTPUT, folder->err);
    if (size)
        *size = contents.size;
    *out = kt_text_finish(&contents, folder->arena);
    KT_TRY(status);
    return KT_GOT(*out, folder->err);
}

/* Inputs. */

/* In double quotes, as both a string literal and a word of a response file are. */
static void add_quoted(kt_text *out, const char *prefix, const char *text)
{
    kt_text_printf(out, "\"%s", prefix);
    for (; *text != '\0'; text++)
        kt_text_printf(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
    kt_text_puts(out, "\"\n");
}

static ktune_status write_host_options(const kt_nvcc_folder *folder, const kt_source_tree *tree,
                                       const kt_options *options)
{
    kt_text out = {0};
    kt_text_puts(&out, "-MD -MF " DEPENDENCIES " -I" WRAPPERS "\n");
    for (size_t i = 0; i < tree->folders.count; i++)
        add_quoted(&out, "-I", tree->folders.items[i]);
    for (size_t i = 0; i < options->macros.count; i++)
        add_quoted(&out, "", options->macros.items[i]);
    return kt_nvcc_write(folder, KT_NVCC_HOST_OPTIONS, &out);
}

/* `format` has a %.*s for the name, or two. */
#define ADD_FOR_EACH_MACRO(out, program, format)                                                   \
    for (size_t i_ = 0; i_ < (program)->macros.count; i_++)                                        \
    kt_text_printf(out, format, (int)kt_name_length((program)->macros.items[i_]),                  \
                   (program)->macros.items[i_])

/* A header of the same name, found first, that hides the program's macros from the toolchain's. */
static ktune_status write_wrapper(const kt_nvcc_folder *folder, const kt_program *program,
                                  const kt_toolchain_include *include)
{
    const char *name = kt_arena_printf(folder->arena, WRAPPERS "/%s", include->name);
    KT_TRY(KT_GOT(name, folder->err));
    if (strstr(name, "..") || strstr(name, "//") || kt_path_name(name)[0] == '\0')
        return KTUNE_OK;
    kt_text out = {0};
    ADD_FOR_EACH_MACRO(&out, program, "#pragma push_macro(\"%.*s\")\n");
    ADD_FOR_EACH_MACRO(&out, program, "#undef %.*s\n");
    kt_text_printf(&out, "#line %d ", include->place.line); /* for the error if it is missing */
    add_quoted(&out, "", include->place.file);
    kt_text_printf(&out, "#include_next <%s>\n", include->name);
    ADD_FOR_EACH_MACRO(&out, program, "#pragma pop_macro(\"%.*s\")\n");
    return kt_nvcc_write(folder, name, &out);
}

static void add_pre_include(kt_text *out, const kt_source_tree *tree, const char *name)
{
    for (size_t i = 0; i < tree->file_count; i++) {
        if (kt_streq(tree->files[i].name, name)) {
            kt_text_printf(out, "#include \"%s\"\n", tree->files[i].path);
            return;
        }
    }
    kt_text_printf(out, "#include <%s>\n", name);
}

/*
 * If the source sets a tuned macro itself, every config is the same code. To GCC that is a warning.
 */
static void add_macro_checks(kt_text *out, const kt_program *program)
{
    kt_text_puts(out, "#define KTUNE_SPELL_(...) #__VA_ARGS__\n"
                      "#define KTUNE_SPELL(...) KTUNE_SPELL_(__VA_ARGS__)\n"
                      "constexpr bool ktune_equal(const char *ktune_a, const char *ktune_b) {\n"
                      "  return *ktune_a == *ktune_b &&\n"
                      "         (!*ktune_a || ktune_equal(ktune_a + 1, ktune_b + 1)); }\n");
    for (size_t i = 0; i < program->macros.count; i++) {
        const char *macro = program->macros.items[i];
        const int name = (int)kt_name_length(macro);
        kt_text_printf(out,
                       "#ifdef %.*s\n#line 1 \"macros\"\n"
                       "static_assert(ktune_equal(KTUNE_SPELL(%.*s), KTUNE_SPELL(%s)),\n"
                       "  \"the space sets %.*s, so put the source's #define in an #ifndef\");\n"
                       "#endif\n",
                       name, macro, name, macro, macro + name, name, macro);
    }
}

/*
 * nvcc has no nvrtcGetLoweredName(). An address instantiates a kernel, and the PTX then names it.
 */
static void add_addresses(kt_text *out, const kt_batch *batch)
{
    for (size_t i = 0, count = 0; i < batch->count; i++) {
        const kt_strings *names = &batch->programs[i].kernels;
        for (size_t k = 0; k < names->count; k++)
            kt_text_printf(out,
                           "#line 1 \"" KT_NVCC_NAMES "\"\n"
                           "__device__ const void *" ADDRESS "%zu = (const void *)(%s);\n",
                           count++, names->items[k]);
    }
}

static void add_entries(kt_text *out, const kt_batch *batch)
{
    for (size_t i = 0, count = 0; i < batch->count; i++) {
        const kt_strings *names = &batch->programs[i].kernels;
        for (size_t k = 0; k < names->count; k++) {
            const char *name = names->items[k];
            kt_text_printf(out,
                           "KTUNE_EXPORT void " ENTRY "%zu(ktune_host::Call *ktune_call) {\n"
                           "  ktune_host::run(ktune_call, [=] { return\n"
                           "#line 1 \"" KT_NVCC_NAMES "\"\n",
                           count++);
            if (kt_name_is_host_call(name))
                kt_text_printf(out, "%s, ktune_host::Status()", name + strlen(KT_HOST_CALL));
            else
                kt_text_printf(out, "ktune_host::find_kernel(ktune_call, (const void *)(%s))",
                               name);
            kt_text_puts(out, "\n; }); }\n");
        }
    }
}

ktune_status kt_nvcc_write_inputs(const kt_nvcc_folder *folder, const kt_batch *batch,
                                  const kt_options *options)
{
    const kt_program *program = batch->programs;
    const kt_source_tree *tree = program->sources->tree;
    KT_TRY(write_host_options(folder, tree, options));
    for (size_t i = 0; program->macros.count > 0 && i < tree->toolchain_include_count; i++)
        KT_TRY(write_wrapper(folder, program, &tree->toolchain_includes[i]));

    const bool calls_host = kt_program_calls_host(program);
    kt_text out = {0};
    kt_text_puts(&out, calls_host ? (const char *)kt_host_entry_cuh_image : "");
    for (size_t i = 0; i < program->macros.count; i++)
        kt_text_printf(&out, "#define %s\n", program->macros.items[i]);
    for (size_t i = 0; i < options->pre_includes.count; i++)
        add_pre_include(&out, tree, options->pre_includes.items[i]);
    kt_text_printf(&out, "#include \"%s\"\n%s\n", tree->main_path, tree->appendix);
    if (program->macros.count > 0)
        add_macro_checks(&out, program);
    if (calls_host)
        add_entries(&out, batch);
    else
        add_addresses(&out, batch);
    return kt_nvcc_write(folder, KT_NVCC_MAIN, &out);
}

/*
 * What no entry reaches is dropped, such as the file's main(), and so needs no library. A symbol
 * that is still undefined then fails the config here, and not when the library is loaded.
 */
ktune_status kt_nvcc_write_link_options(const kt_nvcc_folder *folder, const char *root)
{
    static const char *const library_folders[] = {"lib64", "lib"};
    kt_text out = {0};
    kt_text_puts(&out, "-fPIC -O2 -fvisibility=hidden -ffunction-sections -fdata-sections\n"
                       "-Wl,--gc-sections,-z,defs,--wrap=exit,--wrap=abort,--wrap=__assert_fail\n");
    for (size_t i = 0; root && i < KT_COUNT(library_folders); i++) {
        const char *path = kt_arena_printf(folder->arena, "%s/%s", root, library_folders[i]);
        const char *stubs = kt_arena_printf(folder->arena, "%s/%s/stubs", root, library_folders[i]);
        out.failed |= !path || !stubs;
        if (out.failed)
            break;
        add_quoted(&out, "-L", path);
        add_quoted(&out, "-L", stubs);
        kt_text_puts(&out, "-Xlinker ");
        add_quoted(&out, "-rpath=", path);
    }
    return kt_nvcc_write(folder, KT_NVCC_LINK_OPTIONS, &out);
}

/* Outputs. */

ktune_status kt_nvcc_name_entries(kt_code *codes, const kt_nvcc_folder *folder,
                                  const kt_batch *batch)
{
    for (size_t i = 0, count = 0; i < batch->count; i++) {
        kt_text symbols = {0};
        for (size_t k = 0; k < batch->programs[i].kernels.count; k++)
            kt_text_printf(&symbols, ENTRY "%zu\n", count++);
        KT_TRY(KT_GOT(codes[i].symbols = kt_text_finish(&symbols, folder->arena), folder->err));
    }
    return KTUNE_OK;
}

/* The line is `.global .align 8 .u64 ADDRESS_7 = symbol;`, or `generic(symbol)` for a variable. */
static ktune_status take_symbol(const char **out, bool *is_kernel, char *ptx, size_t number,
                                const char *name, const kt_nvcc_folder *folder)
{
    char opening[64];
    snprintf(opening, sizeof opening, " " ADDRESS "%zu = ", number);
    char *line = strstr(ptx, opening);
    const char *symbol = line ? line + strlen(opening) : "";
    *is_kernel = !kt_starts_with(symbol, "generic(");
    symbol += *is_kernel ? 0 : strlen("generic(");
    *out = kt_arena_copy(folder->arena, symbol, strcspn(symbol, ");"));
    const char *entry = *out ? kt_arena_printf(folder->arena, ".entry %s", *out) : NULL;
    KT_TRY(KT_GOT(entry, folder->err));
    if (!line || *is_kernel != (name[0] != '&') || (*is_kernel && !strstr(ptx, entry)))
        return kt_fail(folder->err, KTUNE_ERROR_COMPILE, "%s is not a %s", name + (name[0] == '&'),
                       name[0] == '&' ? "__device__ or __constant__ variable"
                                      : "__global__ function");
    while (line[-1] != '\n')
        line--;
    memset(line, ' ', strcspn(line, "\n"));
    return KTUNE_OK;
}

ktune_status kt_nvcc_take_symbols(kt_code *codes, kt_strings *kernels, const kt_nvcc_folder *folder,
                                  const kt_batch *batch)
{
    kt_arena *arena = folder->arena;
    char *ptx;
    KT_TRY(kt_nvcc_read(folder, KT_NVCC_PTX, &ptx, NULL));
    for (size_t i = 0, count = 0; i < batch->count; i++) {
        const kt_strings *names = &batch->programs[i].kernels;
        codes[i].symbols = "";
        for (size_t k = 0; k < names->count; k++) {
            const char *symbol;
            bool is_kernel;
            KT_TRY(take_symbol(&symbol, &is_kernel, ptx, count++, names->items[k], folder));
            codes[i].symbols = kt_arena_printf(arena, "%s%s\n", codes[i].symbols, symbol);
            KT_TRY(KT_GOT(codes[i].symbols, folder->err));
            if (is_kernel && !kt_strings_have(kernels, symbol))
                KT_TRY(kt_strings_add(kernels, symbol, arena, folder->err));
        }
    }
    kt_text rest = {0};
    kt_text_puts(&rest, ptx);
    return kt_nvcc_write(folder, KT_NVCC_PTX, &rest);
}

/* The next word of a make rule, in which `\ `, `\#` and `$$` stand for their last character. */
static const char *read_word(char word[PATH_MAX], const char *at)
{
    size_t length = 0;
    while (kt_is_space(*at) || kt_starts_with(at, "\\\n"))
        at++;
    for (; *at != '\0' && !kt_is_space(*at) && length < PATH_MAX - 1; at++) {
        at += kt_starts_with(at, "\\ ") || kt_starts_with(at, "\\#") || kt_starts_with(at, "$$");
        word[length++] = *at;
    }
    word[length] = '\0';
    return at;
}

ktune_status kt_nvcc_read_dependencies(kt_strings *out, const kt_nvcc_folder *folder)
{
    char *rule;
    char word[PATH_MAX];
    char path[PATH_MAX];
    const char *toolkit = NULL;
    *out = (kt_strings){0};
    KT_TRY(kt_nvcc_read(folder, DEPENDENCIES, &rule, NULL));
    for (const char *at = read_word(word, rule); word[0] != '\0'; at = read_word(word, at)) {
        /* ktune's own files have relative paths. nvcc includes cuda_runtime.h before all else. */
        if (word[0] != '/' || !realpath(word, path) || kt_is_standard_header(path))
            continue;
        if (!toolkit && kt_streq(kt_path_name(path), "cuda_runtime.h"))
            KT_TRY(KT_GOT(toolkit = kt_path_beside(folder->arena, path, ""), folder->err));
        if (!toolkit || !kt_starts_with(path, toolkit))
            KT_TRY(kt_strings_add(out, kt_arena_strdup(folder->arena, path), folder->arena,
                                  folder->err));
    }
    return KTUNE_OK;
}
