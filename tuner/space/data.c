#include "tuner/space/data.h"

#include "base/util/file.h"
#include "base/util/hash.h"

static ktune_status read_elements(kt_npy *out, const kt_space *space, const kt_data_file *file,
                                  kt_arena *arena, ktune_error *err)
{
    const char *path = kt_data_path(space, file->name, arena);
    KT_TRY(KT_GOT(path, err));
    const ktune_status status = file->use == KT_DATA_COMMAND
                                    ? kt_raw_read(out, path, arena, err)
                                    : kt_npy_read(out, path, file->type, arena, err);
    if (status == KTUNE_OK || status == KTUNE_ERROR_NO_MEMORY)
        return status;
    return kt_fail_at(err, file->place, "%s", err ? err->message : "");
}

/* Of the elements, so that the way in which they were saved does not count. */
static uint64_t hash_elements(const kt_npy *array)
{
    return kt_hash_bytes(0, array->elements, array->count * kt_type_size(array->type));
}

ktune_status kt_data_load(kt_npy *out, const kt_space *space, const kt_data_file *file,
                          kt_arena *arena, ktune_error *err)
{
    KT_TRY(read_elements(out, space, file, arena, err));
    if (out->count != file->count || hash_elements(out) != file->hash)
        return kt_fail_at(err, file->place, "%s changed while ktune was running", file->name);
    return KTUNE_OK;
}

static ktune_status add_note(kt_node *notes, const kt_space *space, const kt_data_file *file,
                             kt_arena *arena, ktune_error *err)
{
    kt_node note = {.kind = KT_NODE_MAP, .key = file->key};
    KT_SCOPED(kt_arena) scratch = {0};
    kt_npy array;
    KT_TRY(read_elements(&array, space, file, &scratch, err));
    const uint64_t hash = hash_elements(&array);
    KT_TRY(kt_node_append_text(&note, "count", kt_arena_printf(arena, "%zu", array.count), arena,
                               err));
    KT_TRY(kt_node_append_text(&note, "hash", kt_arena_strdup(arena, kt_hash_format(hash).digits),
                               arena, err));
    return kt_node_append(notes, note, arena, err);
}

/* A first reading tells which files there are; the second knows their lengths. */
ktune_status kt_space_read_with_data(kt_space **out, kt_node *document, kt_sources sources,
                                     kt_arena *arena, ktune_error *err)
{
    kt_node notes = {.kind = KT_NODE_MAP, .key = KT_DATA_SECTION};
    KT_TRY(kt_space_read(out, document, sources, arena, err));
    const kt_space *space = *out;
    for (size_t i = 0; i < space->data_file_count; i++) {
        const kt_data_file *file = &space->data_files[i];
        const char *path = kt_data_path(space, file->name, arena);
        KT_TRY(KT_GOT(path, err));
        if ((!file->is_optional || kt_is_file(path)) && !kt_node_find(&notes, file->key))
            KT_TRY(add_note(&notes, space, file, arena, err));
    }
    if (notes.count == 0)
        return KTUNE_OK;
    KT_TRY(kt_node_append(document, notes, arena, err));
    return kt_space_read(out, document, sources, arena, err);
}
