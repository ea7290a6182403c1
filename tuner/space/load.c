#include "tuner/space/load.h"

#include <string.h>

#include "base/file.h"
#include "tuner/formats/notes.h"
#include "tuner/formats/t1/t1.h"
#include "tuner/formats/text_file.h"
#include "tuner/space/data.h"
#include "tuner/space/sources.h"
#include "tuner/space/yaml_parse.h"

enum { MAX_SPACE_BYTES = 1 << 20, MAX_OPTIONS = 256 };

typedef struct loader {
    const char *path;
    kt_strings include_folders;
    kt_arena *arena;
    ktune_error *err;
} loader;

/* What follows an include flag in `option`; NULL if it is another option. */
static const char *include_operand(const kt_node *option)
{
    static const char *const flags[] = {"-I", "--include-path"};
    for (size_t i = 0; option->kind == KT_NODE_TEXT && i < KT_COUNT(flags); i++) {
        if (kt_starts_with(option->text, flags[i])) {
            const char *rest = option->text + strlen(flags[i]);
            return rest + strspn(rest, " =");
        }
    }
    return NULL;
}

/* The compiler finds the toolkit's headers itself, and they do not belong in a revision. */
static bool is_toolkit_folder(const char *folder, kt_arena *arena)
{
    const char *marker = kt_arena_printf(arena, "%s/cuda_runtime_api.h", folder);
    const char *above = kt_arena_printf(arena, "%s/../cuda_runtime_api.h", folder);
    return marker && above && (kt_is_file(marker) || kt_is_file(above));
}

static ktune_status add_folder(loader *l, const char *written, kt_place place)
{
    if (written[0] == '\0' || strchr(written, '{'))
        return kt_fail_at(l->err, place,
                          "-I needs a folder, which must be the same for all configs");
    const char *folder = kt_path_beside(l->arena, l->path, written);
    KT_TRY(KT_GOT(folder, l->err));
    if (is_toolkit_folder(folder, l->arena))
        return KTUNE_OK;
    return kt_strings_add(&l->include_folders, folder, l->arena, l->err);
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

/* Headers are stored with the space, so its document keeps no include path. */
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
    *options =
        (kt_node){KT_NODE_LIST, options->place, options->key, options->key_place, NULL, NULL, 0};
    for (size_t i = 0; i < all.count; i++) {
        const char *folder = include_operand(&all.items[i]);
        if (folder && folder[0] == '\0' && i + 1 < all.count && all.items[i + 1].text)
            folder = all.items[++i].text;
        KT_TRY(folder ? add_folder(l, folder, all.items[i].place)
                      : kt_node_append(options, all.items[i], l->arena, l->err));
    }
    return KTUNE_OK;
}

static ktune_status gather_sources(loader *l, kt_sources *out, kt_node *document)
{
    kt_node *source = (kt_node *)kt_node_find(document, "source");
    kt_node *options = (kt_node *)kt_node_find(document, "options");
    if (!source || source->kind != KT_NODE_TEXT)
        return kt_fail_at(l->err, source ? source->place : document->place,
                          "a space needs 'source', the name of its CUDA file");
    if (options)
        KT_TRY(take_include_options(l, options));
    const char *path = kt_path_beside(l->arena, l->path, source->text);
    KT_TRY(KT_GOT(path, l->err));
    const ktune_status status = kt_sources_gather(out, path, &l->include_folders, l->arena, l->err);
    if (status == KTUNE_ERROR_INVALID)
        return kt_fail_at(l->err, source->place, "%s", l->err ? l->err->message : "");
    source->text = kt_path_name(source->text);
    return status;
}

/* An empty list or map says no more than none, so it must not make another revision. */
static void drop_empty_sections(kt_node *document)
{
    size_t kept = 0;
    for (size_t i = 0; i < document->count; i++) {
        const kt_node *section = &document->items[i];
        const bool is_optional = kt_same(section->key, "options") ||
                                 kt_same(section->key, "macros") || kt_same(section->key, "let");
        if (!is_optional || section->kind == KT_NODE_TEXT || section->count > 0)
            document->items[kept++] = *section;
    }
    document->count = kept;
}

static ktune_status load_t1(loader *l, kt_space **out, kt_strings *notes, const char *text,
                            bool may_be_bare)
{
    kt_t1 *t1;
    kt_sources sources = {0};
    KT_TRY(KT_NEW(t1, 1, l->arena, l->err));
    KT_TRY(kt_t1_translate(t1, text, l->path, l->arena, l->err));
    *notes = t1->notes;
    if (t1->no_kernel && !may_be_bare)
        return kt_fail_at(l->err, t1->no_kernel_place, "%s", t1->no_kernel);
    if (t1->no_kernel) {
        KT_TRY(kt_note(notes, t1->no_kernel_place, l->arena, l->err,
                       "%s, so only the configs are read", t1->no_kernel));
    } else {
        KT_TRY(gather_sources(l, &sources, &t1->document));
        kt_file *file = &sources.files[0];
        KT_TRY(KT_GOT(file->text = kt_arena_printf(l->arena, "%s%s", file->text, t1->appendix),
                      l->err));
    }
    drop_empty_sections(&t1->document);
    return kt_space_read_with_data(out, &t1->document, sources, l->arena, l->err);
}

ktune_status kt_space_load_noting(kt_space **out, kt_strings *notes, const char *path,
                                  bool may_be_bare, kt_arena *arena, ktune_error *err)
{
    loader l = {.path = kt_arena_strdup(arena, path), .arena = arena, .err = err};
    const char *text;
    kt_node *document;
    kt_sources sources;
    *notes = (kt_strings){0};
    KT_TRY(KT_GOT(l.path, err));
    KT_TRY(KT_NEW(document, 1, arena, err));
    KT_TRY(kt_text_file_read(&text, l.path, MAX_SPACE_BYTES, arena, err));
    if (kt_t1_recognise(text))
        return load_t1(&l, out, notes, text, may_be_bare);
    KT_TRY(kt_yaml_parse(document, text, l.path, arena, err));
    KT_TRY(kt_space_check_keys(document, err));
    KT_TRY(gather_sources(&l, &sources, document));
    drop_empty_sections(document);
    return kt_space_read_with_data(out, document, sources, arena, err);
}

ktune_status kt_space_load(kt_space **out, const char *path, kt_arena *arena, ktune_error *err)
{
    return kt_space_load_noting(out, &(kt_strings){0}, path, false, arena, err);
}
