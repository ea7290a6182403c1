#include "tuner/source/sources.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/code/includes.h"
#include "base/util/file.h"
#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/io/input_file.h"

/* Of all files together: those whose texts are kept, and those that are only hashed. */
enum { MAX_KEPT_BYTES = 16 << 20, MAX_SCANNED_BYTES = 256 << 20, MAX_SCANNED_FILES = 32768 };

typedef struct gatherer {
    kt_sources sources;
    kt_source_tree *tree;
    kt_source_request *request;
    kt_strings system_folders;
    kt_strings opened_as; /* the path of each of the tree's files, with its links */
    kt_map by_path;       /* each file's name */
    kt_map names;         /* that files have been given */
    kt_map external;      /* the names that have been found to be none of the user's */
    size_t total_bytes;
    kt_arena scratch; /* of the file being read */
    kt_arena *arena;
    ktune_error *err;
} gatherer;

/* A line that names a header. */
typedef struct reference {
    const char *spelling;
    bool is_quoted;
    const char *beside[2]; /* the includer: as it was opened, and its real path */
    size_t folder;         /* of the includer */
} reference;

const char *kt_memory_file_find(kt_memory_files files, const char *path)
{
    for (size_t i = files.count; i-- > 0;)
        if (kt_streq(files.items[i].name, path))
            return files.items[i].text;
    return NULL;
}

static bool exists(const gatherer *g, const char *path)
{
    return kt_memory_file_find(g->request->in_memory, path) || kt_is_file(path);
}

/* The name that the file at `path` goes by. A new file is listed, to be read in its turn. */
static ktune_status add_file(gatherer *g, const char **name, const char *path, const char *spelling,
                             size_t folder)
{
    kt_source_tree *tree = g->tree;
    char real[PATH_MAX];
    /* If it has no real path, reading it will say what is wrong. */
    if (kt_memory_file_find(g->request->in_memory, path) || !realpath(path, real))
        snprintf(real, sizeof real, "%s", path);
    *name = kt_map_get(&g->by_path, kt_hash_string(0, real));
    if (*name)
        return KTUNE_OK;
    if (tree->file_count == MAX_SCANNED_FILES)
        return kt_fail_at(g->err, KT_NOWHERE, "the source includes over %d files",
                          MAX_SCANNED_FILES);

    const char *plain =
        spelling[0] == '/' || spelling[0] == '.' ? kt_path_name(spelling) : spelling;
    char *unique = kt_arena_strdup(g->arena, plain);
    for (int number = 2; unique && kt_map_get(&g->names, kt_hash_string(0, unique)); number++)
        unique = kt_arena_printf(g->arena, "%d/%s", number, plain);
    const kt_source_file file = {unique, kt_arena_strdup(g->arena, real), .folder = folder};
    if (!file.name || !file.path)
        return kt_no_memory(g->err);
    *name = unique;
    KT_TRY(KT_GROW(tree->files, tree->file_count, g->arena, g->err));
    tree->files[tree->file_count++] = file;
    KT_TRY(kt_strings_add(&g->opened_as, kt_arena_strdup(g->arena, path), g->arena, g->err));
    KT_TRY(kt_map_put(&g->names, kt_hash_string(0, unique), g, g->err));
    return kt_map_put(&g->by_path, kt_hash_string(0, real), unique, g->err);
}

/* `*name` is NULL for a header that is none of the user's. */
static ktune_status find_header(gatherer *g, const char **name, reference to)
{
    const kt_strings *folders = &g->request->folders;
    *name = NULL;
    for (size_t i = 0; i < KT_COUNT(to.beside) && (to.is_quoted || to.spelling[0] == '/'); i++) {
        const char *path = kt_path_beside(&g->scratch, to.beside[i], to.spelling);
        KT_TRY(KT_GOT(path, g->err));
        if (exists(g, path))
            return add_file(g, name, path, to.spelling, to.folder);
    }
    for (size_t i = 0; i < folders->count; i++) {
        const char *path = kt_arena_printf(&g->scratch, "%s/%s", folders->items[i], to.spelling);
        KT_TRY(KT_GOT(path, g->err));
        if (exists(g, path))
            return add_file(g, name, path, to.spelling, i + 1);
    }
    return KTUNE_OK;
}

static bool is_in_system_library(gatherer *g, const char *spelling)
{
    for (size_t i = 0; i < g->system_folders.count; i++) {
        const char *folder = g->system_folders.items[i];
        const char *path = kt_arena_printf(&g->scratch, "%s/%s", folder, spelling);
        if (path && kt_is_file(path))
            return !kt_is_standard_header(path) && !kt_is_toolkit_folder(folder);
    }
    return false;
}

/* `place` is NULL where the header is only tested for. It may then be meant to be missing. */
static ktune_status add_external_header(gatherer *g, const char *spelling, const kt_place *place)
{
    kt_source_tree *tree = g->tree;
    const uint64_t key = kt_hash_string(0, spelling);
    if (kt_map_get(&g->external, key))
        return KTUNE_OK;
    KT_TRY(kt_map_put(&g->external, key, g, g->err));
    const bool is_in_library = is_in_system_library(g, spelling);
    tree->has_system_library |= is_in_library;
    if (is_in_library || !place)
        return KTUNE_OK;
    KT_TRY(KT_GROW(tree->toolchain_includes, tree->toolchain_include_count, g->arena, g->err));
    kt_toolchain_include *added = &tree->toolchain_includes[tree->toolchain_include_count++];
    added->place = *place;
    return KT_GOT(added->name = kt_arena_strdup(g->arena, spelling), g->err);
}

/* One file, on its way to `out` with its headers' names replaced. */
typedef struct rewriter {
    size_t index;
    const char *text;
    const char *rest;
    kt_text *out;
    int depth; /* of conditions */
} rewriter;

static ktune_status resolve(gatherer *g, const char **name, const char **spelling,
                            const rewriter *w, const kt_directive *d)
{
    const kt_source_file *includer = &g->tree->files[w->index];
    KT_TRY(KT_GOT(*spelling = kt_arena_copy(&g->scratch, d->header, d->header_length), g->err));
    const reference to = {
        *spelling, d->is_quoted, {g->opened_as.items[w->index], includer->path}, includer->folder};
    return find_header(g, name, to);
}

static ktune_status rewrite_name(gatherer *g, rewriter *w, const kt_directive *d)
{
    const char *name;
    const char *spelling;
    KT_TRY(resolve(g, &name, &spelling, w, d));
    if (name) {
        kt_text_add(w->out, w->rest, (size_t)(d->header - w->rest));
        kt_text_puts(w->out, name);
        w->rest = d->header + d->header_length;
        return KTUNE_OK;
    }
    g->tree->has_conditional_include |= w->depth > 0;
    if (!kt_directive_is(d, "include") || kt_map_get(&g->external, kt_hash_string(0, spelling)))
        return add_external_header(g, spelling, NULL);
    const kt_place place = {g->tree->files[w->index].path, kt_line_number(w->text, d->start), 1};
    return add_external_header(g, spelling, &place);
}

static ktune_status rewrite_names(gatherer *g, rewriter *w)
{
    const char *name;
    const char *spelling;
    /* The order of the files counts towards the revision, and a test for one must not change it. */
    for (kt_directive d = {.end = w->text}; kt_directive_next(&d);)
        if (d.header)
            KT_TRY(resolve(g, &name, &spelling, w, &d));
    for (kt_directive d = {.end = w->text}; kt_directive_next(&d);) {
        w->depth += kt_starts_with(d.keyword, "if") - kt_directive_is(&d, "endif");
        g->tree->computes_include |= kt_directive_computes_header(&d);
        if (d.header)
            KT_TRY(rewrite_name(g, w, &d));
        for (kt_directive test = d; !d.header && kt_directive_next_test(&test);)
            KT_TRY(rewrite_name(g, w, &test));
    }
    kt_text_puts(w->out, w->rest);
    return KTUNE_OK;
}

static bool has_specific_instruction(const char *text)
{
    static const char *const signs[] = {"wgmma.",
                                        "setmaxnreg",
                                        "tcgen05",
                                        "tensormap.replace",
                                        "tensormap_replace",
                                        ".block_scale",
                                        "kind::f8f6f4",
                                        "e2m1x2.",
                                        "__CUDA_ARCH_FEAT_",
                                        "__CUDA_ARCH_SPECIFIC__",
                                        "__CUDA_ARCH_FAMILY_SPECIFIC__",
                                        "NV_HAS_FEATURE_SM_"};
    for (size_t i = 0; i < KT_COUNT(signs); i++)
        if (strstr(text, signs[i]))
            return true;
    return false;
}

static ktune_status take_text(gatherer *g, size_t index, const char *text)
{
    kt_source_tree *tree = g->tree;
    kt_file file = {tree->files[index].name, text};
    tree->hash = kt_file_hash(tree->hash, &file, index == 0);
    if (!g->sources.is_arch_specific && has_specific_instruction(text)) {
        KT_SCOPED(kt_text) code = {0};
        kt_add_without_comments(&code, text);
        if (code.failed)
            return kt_no_memory(g->err);
        g->sources.is_arch_specific = has_specific_instruction(kt_text_string(&code));
    }
    tree->is_too_large |= index > 0 && (g->total_bytes > MAX_KEPT_BYTES || index >= KT_MAX_FILES);
    if (tree->is_too_large && tree->request == KT_WANTS_NVRTC)
        return kt_fail_at(
            g->err, KT_NOWHERE,
            "the source and its headers are over %d MiB or %d files, which is for nvcc",
            MAX_KEPT_BYTES >> 20, KT_MAX_FILES);
    if (tree->is_too_large)
        return KTUNE_OK;
    assert(g->sources.count == index); /* the kept files are the first of the tree's */
    KT_TRY(KT_GOT(file.text = kt_arena_strdup(g->arena, text), g->err));
    KT_TRY(KT_GROW(g->sources.files, g->sources.count, g->arena, g->err));
    g->sources.files[g->sources.count++] = file;
    return KTUNE_OK;
}

static ktune_status read_file(gatherer *g, kt_text *text, kt_source_file *file)
{
    const char *given = kt_memory_file_find(g->request->in_memory, file->path);
    if (!given)
        return kt_source_file_read(text, file, g->err);
    if (g->tree->request == KT_WANTS_NVCC)
        return kt_fail_at(g->err, KT_NOWHERE, "%s is in memory, and nvcc reads only real files",
                          file->path);
    g->tree->is_in_memory = true;
    g->tree->request = KT_WANTS_NVRTC;
    kt_text_puts(text, given);
    return text->failed ? kt_no_memory(g->err) : KTUNE_OK;
}

static ktune_status read_queued(gatherer *g)
{
    while (g->tree->scanned_count < g->tree->file_count) {
        const size_t index = g->tree->scanned_count++;
        KT_SCOPED(kt_text) text = {0};
        KT_SCOPED(kt_text) out = {0};
        KT_TRY(read_file(g, &text, &g->tree->files[index]));
        KT_TRY(kt_input_normalize(&text, g->tree->files[index].path, g->err));
        g->total_bytes += text.size;
        if (g->total_bytes > MAX_SCANNED_BYTES)
            return kt_fail_at(g->err, KT_NOWHERE, "the source and its headers are over %d MiB",
                              MAX_SCANNED_BYTES >> 20);
        KT_TRY(rewrite_names(g, &(rewriter){index, text.data, text.data, &out, 0}));
        kt_text_puts(&out, index == 0 ? g->tree->appendix : "");
        KT_TRY(out.failed ? kt_no_memory(g->err) : take_text(g, index, kt_text_string(&out)));
        kt_arena_free(&g->scratch);
    }
    return KTUNE_OK;
}

static ktune_status add_pre_includes(gatherer *g)
{
    const char *space = g->request->space_path;
    for (size_t i = 0; i < g->request->pre_includes.count; i++) {
        const char **header = &g->request->pre_includes.items[i];
        const char *name;
        KT_TRY(find_header(g, &name, (reference){*header, true, {space, g->tree->main_path}, 0}));
        if (name)
            *header = name;
        else
            KT_TRY(add_external_header(g, *header, &(kt_place){"--pre-include", 1, 1}));
    }
    return KTUNE_OK;
}

static ktune_status list_folders(gatherer *g)
{
    const kt_strings *folders = &g->request->folders;
    const char *const from_environment[] = {kt_getenv("CPATH"), kt_getenv("CPLUS_INCLUDE_PATH"),
                                            "/usr/local/include:/usr/include"};
    for (size_t i = 0; i < KT_COUNT(from_environment); i++)
        KT_TRY(kt_strings_split(&g->system_folders, from_environment[i], ":", g->arena, g->err));
    for (size_t i = 0; i < folders->count; i++) {
        const char *folder = folders->items[i];
        const char *earlier = g->sources.folders;
        g->sources.folders =
            kt_arena_printf(g->arena, "%s%s%s%s", earlier ? earlier : "", earlier ? ", " : "",
                            folder, access(folder, F_OK) == 0 ? "" : " (which does not exist)");
        KT_TRY(KT_GOT(g->sources.folders, g->err));
        KT_TRY(kt_strings_add(&g->tree->folders, kt_path_absolute(g->arena, folder), g->arena,
                              g->err));
    }
    return KTUNE_OK;
}

static void gatherer_free(gatherer *g)
{
    kt_map_free(&g->by_path);
    kt_map_free(&g->names);
    kt_map_free(&g->external);
    kt_arena_free(&g->scratch);
}

ktune_status kt_sources_gather(kt_sources *out, kt_source_request *request, kt_arena *arena,
                               ktune_error *err)
{
    KT_SCOPED(gatherer) g = {.request = request, .arena = arena, .err = err};
    KT_TRY(KT_NEW(g.tree, 1, arena, err));
    *g.tree = (kt_source_tree){.appendix = request->appendix, .request = request->compiler};
    KT_TRY(KT_GOT(g.tree->main_path = kt_path_absolute(arena, request->path), err));
    KT_TRY(list_folders(&g));
    KT_TRY(add_file(&g, &(const char *){NULL}, request->path, kt_path_name(request->path), 0));
    KT_TRY(read_queued(&g));
    KT_TRY(add_pre_includes(&g));
    KT_TRY(read_queued(&g));
    *out = g.sources;
    out->tree = g.tree;
    return KTUNE_OK;
}
