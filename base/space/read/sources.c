#include "base/space/read/reader.h"

#include "base/space/data.h"
#include "base/util/hash.h"

static bool notes(const kt_node *note, const char *key, const char *text)
{
    const kt_node *entry = kt_node_find(note, key);
    return entry && entry->text && kt_streq(entry->text, text);
}

ktune_status kt_read_sources(kt_reader *r)
{
    kt_sources *sources = &r->space->sources;
    const kt_node *note = kt_node_find(kt_read_top(r, KT_DATA_SECTION), KT_SOURCE_NOTE);
    const kt_node *hash = kt_node_find(note, "hash");
    sources->compiler = notes(note, "compiler", "nvcc") ? KT_NVCC : KT_NVRTC;
    sources->is_arch_specific = notes(note, "arch_specific", "true");
    sources->hash = 0;
    for (size_t i = 0; !hash && i < sources->count; i++)
        sources->hash = kt_file_hash(sources->hash, &sources->files[i], i == 0);
    if (hash && (!hash->text || !kt_hash_parse(&sources->hash, hash->text)))
        return kt_fail_at(r->err, note->place, "the note on the source is damaged");
    return KTUNE_OK;
}
