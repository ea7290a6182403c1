#include "tuner/space/sources.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/includes.h"
#include "tuner/formats/text_file.h"

enum { MAX_SOURCE_BYTES = 16 << 20 }; /* of all files together */

typedef struct gatherer {
    kt_sources sources;
    kt_strings paths; /* the real path of each file */
    const kt_strings *folders;
    size_t total_bytes;
    kt_arena *arena;
    ktune_error *err;
} gatherer;

static bool is_name_taken(const gatherer *g, const char *name)
{
    for (size_t i = 0; i < g->sources.count; i++)
        if (kt_same(g->sources.files[i].name, name))
            return true;
    return false;
}

/* The name that the file at `path` goes by. A new file is listed, to be read in its turn. */
static ktune_status enlist(gatherer *g, const char **name, const char *path, const char *spelling)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        snprintf(real, sizeof real, "%s", path); /* reading it will say what is wrong */
    for (size_t i = 0; i < g->paths.count; i++) {
        *name = g->sources.files[i].name;
        if (kt_same(g->paths.items[i], real))
            return KTUNE_OK;
    }
    if (g->sources.count == KT_MAX_FILES)
        return kt_fail_at(g->err, KT_NOWHERE, "the source includes over %d files", KT_MAX_FILES);

    const char *plain =
        spelling[0] == '/' || spelling[0] == '.' ? kt_path_name(spelling) : spelling;
    *name = plain;
    for (int twin = 2; *name && is_name_taken(g, *name); twin++)
        *name = kt_arena_printf(g->arena, "%d/%s", twin, plain);
    KT_TRY(KT_GOT(*name, g->err));
    KT_TRY(KT_GROW(g->sources.files, g->sources.count, g->arena, g->err));
    g->sources.files[g->sources.count++].name = *name;
    return kt_strings_add(&g->paths, kt_arena_strdup(g->arena, real), g->arena, g->err);
}

/* `*name` stays NULL for a header that is none of the user's. */
static ktune_status find_header(gatherer *g, const char **name, const kt_directive *include,
                                const char *includer)
{
    const char *spelling = kt_arena_copy(g->arena, include->header, include->header_length);
    KT_TRY(KT_GOT(spelling, g->err));
    for (size_t rank = include->is_quoted ? 0 : 1; rank <= g->folders->count; rank++) {
        const char *path =
            rank == 0 ? kt_path_beside(g->arena, includer, spelling)
                      : kt_arena_printf(g->arena, "%s/%s", g->folders->items[rank - 1], spelling);
        KT_TRY(KT_GOT(path, g->err));
        if (kt_is_file(path))
            return enlist(g, name, path, spelling);
    }
    return KTUNE_OK;
}

static ktune_status rewrite_includes(gatherer *g, kt_text *out, const char *text, const char *path)
{
    const char *rest = text;
    for (kt_directive d = {.end = text}; kt_directive_next(&d);) {
        const char *name = NULL;
        if (d.header)
            KT_TRY(find_header(g, &name, &d, path));
        if (!name)
            continue;
        kt_text_add(out, rest, (size_t)(d.header - rest));
        kt_text_puts(out, name);
        rest = d.header + d.header_length;
    }
    kt_text_puts(out, rest);
    return KTUNE_OK;
}

static ktune_status read_file(gatherer *g, size_t index)
{
    const char *path = g->paths.items[index];
    const char *text;
    KT_TRY(kt_text_file_read(&text, path, MAX_SOURCE_BYTES, g->arena, g->err));
    g->total_bytes += strlen(text);
    if (g->total_bytes > MAX_SOURCE_BYTES)
        return kt_fail_at(g->err, KT_NOWHERE, "the source and its headers are over %d MiB",
                          MAX_SOURCE_BYTES >> 20);
    kt_text rewritten = {0};
    const ktune_status status = rewrite_includes(g, &rewritten, text, path);
    const char *kept = kt_text_finish(&rewritten, g->arena);
    KT_TRY(status);
    return KT_GOT(g->sources.files[index].text = kept, g->err);
}

static ktune_status list_folders(gatherer *g)
{
    kt_text list = {0};
    if (g->folders->count == 0)
        return KTUNE_OK;
    for (size_t i = 0; i < g->folders->count; i++) {
        const char *folder = g->folders->items[i];
        kt_text_printf(&list, "%s%s%s", i > 0 ? ", " : "", folder,
                       access(folder, F_OK) == 0 ? "" : " (which does not exist)");
    }
    return KT_GOT(g->sources.folders = kt_text_finish(&list, g->arena), g->err);
}

ktune_status kt_sources_gather(kt_sources *out, const char *path, const kt_strings *folders,
                               kt_arena *arena, ktune_error *err)
{
    gatherer g = {.folders = folders, .arena = arena, .err = err};
    KT_TRY(enlist(&g, &(const char *){NULL}, path, kt_path_name(path)));
    for (size_t i = 0; i < g.sources.count; i++)
        KT_TRY(read_file(&g, i));
    KT_TRY(list_folders(&g));
    *out = g.sources;
    return KTUNE_OK;
}
