#include "tuner/space/load.h"

#include <string.h>

#include "base/code/options.h"
#include "base/util/file.h"
#include "tuner/io/file_kind.h"
#include "tuner/io/input_file.h"
#include "tuner/io/json_fields.h"
#include "tuner/source/sources.h"
#include "tuner/space/data.h"
#include "tuner/space/yaml_parse.h"
#include "tuner/t1/t1.h"

enum { MAX_SPACE_BYTES = 1 << 20, MAX_OPTIONS = 256 };

typedef struct loader {
    kt_source_request request;
    kt_strings last_folders;
    kt_arena *arena;
    ktune_error *err;
} loader;

/* The compiler finds the toolkit's headers itself, and they do not belong in a revision. */
static ktune_status add_folder(loader *l, kt_strings *folders, const char *written, kt_place place)
{
    if (written[0] == '\0' || strchr(written, '{'))
        return kt_fail_at(l->err, place,
                          "-I needs a folder, which must be the same for all configs");
    const char *folder = kt_path_beside(l->arena, l->request.space_path, written);
    KT_TRY(KT_GOT(folder, l->err));
    return kt_is_toolkit_folder(folder) ? KTUNE_OK
                                        : kt_strings_add(folders, folder, l->arena, l->err);
}

/* As on a command line, one entry may hold several options: a dash after a space starts one. */
static ktune_status split_options(loader *l, kt_node *out, const kt_node *entry)
{
    if (entry->kind != KT_NODE_TEXT)
        return kt_node_append(out, *entry, l->arena, l->err);
    for (const char *at = entry->text; *at != '\0'; at += strspn(at, " ")) {
        const char *next = strchr(at, '{') ? NULL : strstr(at, " -");
        const size_t length = next ? (size_t)(next - at) : strlen(at);
        kt_node option = {.place = entry->place, .text = kt_arena_copy(l->arena, at, length)};
        KT_TRY(KT_GOT(option.text, l->err));
        KT_TRY(kt_node_append(out, option, l->arena, l->err));
        at += length;
    }
    return KTUNE_OK;
}

static ktune_status take_option(loader *l, kt_node *options, const kt_node *node, kt_option option)
{
    switch (option.kind) {
    case KT_OPTION_FOLDER:
        return add_folder(l, &l->request.folders, option.value, node->place);
    case KT_OPTION_LAST_FOLDER:
        return add_folder(l, &l->last_folders, option.value, node->place);
    case KT_OPTION_PRE_INCLUDE:
        if (strchr(option.value, '{'))
            return kt_fail_at(l->err, node->place,
                              "--pre-include needs the same header for all configs");
        KT_TRY(kt_strings_add(&l->request.pre_includes, option.value, l->arena, l->err));
        /* name_pre_includes() gives it its text, once the header has a name. */
        return kt_node_append(options, (kt_node){.place = node->place}, l->arena, l->err);
    default:
        KT_TRY(kt_node_append(options, node[0], l->arena, l->err));
        return option.takes_next ? kt_node_append(options, node[1], l->arena, l->err) : KTUNE_OK;
    }
}

/* Headers are stored with the space, so its document keeps no path of one. */
static ktune_status take_include_options(loader *l, kt_node *options)
{
    size_t count;
    const kt_node *entries = kt_node_as_list(options, &count);
    kt_node all = {.kind = KT_NODE_LIST};
    for (size_t i = 0; i < count; i++) {
        KT_TRY(split_options(l, &all, &entries[i]));
        if (all.count > MAX_OPTIONS)
            return kt_fail_at(l->err, entries[i].place, "there are over %d options", MAX_OPTIONS);
    }
    *options = kt_node_at(KT_NODE_LIST, options->key, options->place);
    for (size_t i = 0; i < all.count; i++) {
        const kt_node *node = &all.items[i];
        const kt_option option =
            kt_option_read(node->text ? node->text : "", i + 1 < all.count ? node[1].text : NULL);
        KT_TRY(take_option(l, options, node, option));
        i += option.takes_next;
    }
    for (size_t i = 0; i < l->last_folders.count; i++)
        KT_TRY(kt_strings_add(&l->request.folders, l->last_folders.items[i], l->arena, l->err));
    return KTUNE_OK;
}

static ktune_status name_pre_includes(loader *l, kt_node *options)
{
    const char **header = l->request.pre_includes.items;
    for (size_t i = 0; options && i < options->count; i++) {
        kt_node *option = &options->items[i];
        if (option->kind == KT_NODE_TEXT && !option->text)
            KT_TRY(KT_GOT(option->text = kt_arena_printf(l->arena, "--pre-include=%s", *header++),
                          l->err));
    }
    return KTUNE_OK;
}

static ktune_status read_compiler(loader *l, const kt_node *node)
{
    static const char *const names[] = {
        [KT_WANTS_AUTO] = "auto", [KT_WANTS_NVRTC] = "nvrtc", [KT_WANTS_NVCC] = "nvcc"};
    for (size_t i = 0; node && node->text && i < KT_COUNT(names); i++) {
        l->request.compiler = (kt_compiler_request)i;
        if (strcasecmp(node->text, names[i]) == 0)
            return KTUNE_OK;
    }
    return node ? kt_fail_at(l->err, node->place, "'compiler' must be auto, nvrtc or nvcc")
                : KTUNE_OK;
}

static ktune_status gather_sources(loader *l, kt_sources *out, kt_node *document)
{
    kt_node *source = (kt_node *)kt_node_find(document, "source");
    kt_node *options = (kt_node *)kt_node_find(document, "options");
    if (!source || source->kind != KT_NODE_TEXT)
        return kt_fail_at(l->err, source ? source->place : document->place,
                          "a space needs 'source', the name of its CUDA file");
    KT_TRY(read_compiler(l, kt_node_find(document, "compiler")));
    if (options)
        KT_TRY(take_include_options(l, options));
    KT_TRY(KT_GOT(l->request.path = kt_path_beside(l->arena, l->request.space_path, source->text),
                  l->err));
    const ktune_status status = kt_sources_gather(out, &l->request, l->arena, l->err);
    if (status == KTUNE_ERROR_INVALID)
        return kt_fail_at(l->err, source->place, "%s", l->err ? l->err->message : "");
    KT_TRY(status);
    source->text = kt_path_name(source->text);
    return name_pre_includes(l, options);
}

/*
 * An empty list or map says no more than none, so it must not make another revision. `compiler` is
 * replaced by the note on the source, which a library that predates that key ignores.
 */
static void drop_needless_sections(kt_node *document)
{
    size_t kept = 0;
    for (size_t i = 0; i < document->count; i++) {
        const kt_node *section = &document->items[i];
        const bool is_optional = kt_streq(section->key, "options") ||
                                 kt_streq(section->key, "macros") || kt_streq(section->key, "let");
        const bool is_empty = section->kind != KT_NODE_TEXT && section->count == 0;
        if (!(is_optional && is_empty) && !kt_streq(section->key, "compiler"))
            document->items[kept++] = *section;
    }
    document->count = kept;
}

static ktune_status parse_json(const loader *l, kt_node *out, const char *bytes, size_t size)
{
    KT_SCOPED(kt_text) text = {0};
    kt_text_add(&text, bytes, size);
    KT_TRY(kt_input_normalize(&text, l->request.space_path, l->err));
    return kt_json_parse(out, text.data, l->request.space_path, l->arena, l->err);
}

static ktune_status load_text(kt_space **out, kt_strings *notes, const char *bytes, size_t size,
                              const char *path, kt_memory_files in_memory, bool may_be_bare,
                              kt_arena *arena, ktune_error *err)
{
    loader l = {.request = {.space_path = kt_arena_strdup(arena, path),
                            .appendix = "",
                            .in_memory = in_memory},
                .arena = arena,
                .err = err};
    const char *extension = strrchr(path, '.');
    kt_node *document;
    kt_sources sources = {0};
    kt_search_request search = {0};
    *notes = (kt_strings){0};
    KT_TRY(KT_GOT(path = l.request.space_path, err));
    KT_TRY(KT_NEW(document, 1, arena, err));
    const ktune_status as_json = parse_json(&l, document, bytes, size);
    const bool is_t1 = as_json == KTUNE_OK && kt_is_t1(document);
    if (is_t1) {
        KT_TRY(kt_t1_translate(document, &l.request.appendix, &search, notes, may_be_bare, arena,
                               err));
    } else {
        if (extension && strcasecmp(extension, ".json") == 0)
            KT_TRY(as_json);
        KT_TRY(kt_yaml_parse(document, bytes, size, path, arena, err));
        KT_TRY(kt_space_check_keys(document, err));
    }
    if (!is_t1 || kt_node_find(document, "source"))
        KT_TRY(gather_sources(&l, &sources, document));
    drop_needless_sections(document);
    KT_TRY(kt_space_read_with_data(out, document, sources, arena, err));
    (*out)->search = search;
    const bool launches_host = kt_steps_call_host(&(*out)->launch);
    if (sources.tree && ((launches_host && sources.tree->request == KT_WANTS_NVRTC) ||
                         (kt_space_calls_host(*out) && sources.tree->is_in_memory)))
        return kt_fail_at(err, kt_node_find(document, "source")->place,
                          "a 'host' step needs nvcc, so the source must be a file, and 'compiler' "
                          "must not be nvrtc");
    if (sources.tree &&
        (launches_host || sources.tree->is_too_large || sources.tree->request == KT_WANTS_NVCC))
        KT_TRY(kt_sources_for_nvcc(&sources, sources, arena, err));
    if (sources.compiler == KT_NVRTC && !sources.is_arch_specific)
        return KTUNE_OK;
    return kt_space_set_sources(*out, sources, arena, err);
}

ktune_status kt_space_load_file(kt_space **out, kt_strings *notes, const char *path,
                                kt_memory_files in_memory, bool may_be_bare, kt_arena *arena,
                                ktune_error *err)
{
    const char *text = kt_memory_file_find(in_memory, path);
    if (text)
        return load_text(out, notes, text, strlen(text), path, in_memory, may_be_bare, arena, err);
    KT_SCOPED(kt_text) bytes = {0};
    ktune_status status = kt_input_read(&bytes, path, MAX_SPACE_BYTES, err);
    if (status == KTUNE_OK)
        status = load_text(out, notes, kt_text_string(&bytes), bytes.size, path, in_memory,
                           may_be_bare, arena, err);
    return kt_file_kind_explain(status, path, KT_USE_AS_SPACE, err);
}

ktune_status kt_space_load(kt_space **out, const char *path, kt_arena *arena, ktune_error *err)
{
    return kt_space_load_file(out, &(kt_strings){0}, path, (kt_memory_files){0}, false, arena, err);
}
