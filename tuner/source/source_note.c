/* Recording in a space's document how its sources are compiled: see KT_SOURCE_NOTE. */
#include "tuner/source/sources.h"

#include "base/space/data.h"
#include "base/util/file.h"
#include "base/util/hash.h"

enum { LARGE_LIBRARY_BYTES = 1 << 20 };

ktune_status kt_sources_for_nvcc(kt_sources *out, kt_sources sources, kt_arena *arena,
                                 ktune_error *err)
{
    const kt_source_tree *tree = sources.tree;
    size_t *folder_bytes;
    *out = sources;
    /* Paths and the order of nvcc's list differ between machines, and do not count. */
    out->hash = tree->request == KT_WANTS_NVCC ? kt_hash_string(tree->hash, "nvcc") : tree->hash;
    for (size_t i = tree->scanned_count; i < tree->file_count; i++)
        out->hash += kt_hash_string(tree->files[i].hash, kt_path_name(tree->files[i].path));
    if (sources.compiler == KT_NVCC)
        return KTUNE_OK;
    KT_TRY(KT_NEW(folder_bytes, tree->folders.count + 1, arena, err));
    for (size_t i = 0; i < tree->scanned_count; i++)
        folder_bytes[tree->files[i].folder] += tree->files[i].size;

    out->compiler = KT_NVCC;
    out->count = 0;
    KT_TRY(KT_NEW(out->files, sources.count, arena, err));
    for (size_t i = 0; i < sources.count; i++) {
        const size_t folder = tree->files[i].folder;
        if (folder == 0 || folder_bytes[folder] <= LARGE_LIBRARY_BYTES)
            out->files[out->count++] = sources.files[i];
    }
    return KTUNE_OK;
}

static ktune_status write_note(kt_node *note, const kt_sources *sources, kt_arena *arena,
                               ktune_error *err)
{
    uint64_t listed = 0;
    for (size_t i = 0; i < sources->count; i++)
        listed = kt_file_hash(listed, &sources->files[i], i == 0);
    *note = (kt_node){.kind = KT_NODE_MAP, .key = KT_SOURCE_NOTE};
    if (sources->compiler == KT_NVCC)
        KT_TRY(kt_node_append_text(note, "compiler", "nvcc", arena, err));
    if (sources->is_arch_specific)
        KT_TRY(kt_node_append_text(note, "arch_specific", "true", arena, err));
    if (sources->compiler == KT_NVRTC || sources->hash == listed)
        return KTUNE_OK;
    return kt_node_append_text(
        note, "hash", kt_arena_strdup(arena, kt_hash_format(sources->hash).digits), arena, err);
}

/* The map under `key`, which is added if it is missing. */
static ktune_status open_entry(kt_node **out, kt_node *map, const char *key, kt_arena *arena,
                               ktune_error *err)
{
    if (!kt_node_find(map, key))
        KT_TRY(kt_node_append(map, (kt_node){.kind = KT_NODE_MAP, .key = key}, arena, err));
    *out = (kt_node *)kt_node_find(map, key);
    return KTUNE_OK;
}

ktune_status kt_space_set_sources(kt_space *space, kt_sources sources, kt_arena *arena,
                                  ktune_error *err)
{
    kt_node *section;
    kt_node *note;
    kt_space *changed;
    KT_TRY(open_entry(&section, (kt_node *)space->document, KT_DATA_SECTION, arena, err));
    KT_TRY(open_entry(&note, section, KT_SOURCE_NOTE, arena, err));
    KT_TRY(write_note(note, &sources, arena, err));
    KT_TRY(kt_space_read(&changed, space->document, sources, arena, err));
    /* These do not come from the document, or a flag may have changed them. */
    changed->search = space->search;
    changed->caller_data = space->caller_data;
    changed->call_pattern = space->call_pattern;
    changed->is_call_pattern_named = space->is_call_pattern_named;
    *space = *changed;
    return KTUNE_OK;
}
