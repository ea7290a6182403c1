/*
 * Stored trials and winners are filed under these hashes. What goes into them for a given file
 * must therefore never change: a key added to the format may count only where a file has it.
 */
#include "base/space/read/reader.h"

#include "base/util/hash.h"

static uint64_t hash_entries(uint64_t hash, const kt_node *document, const char *const *keys)
{
    for (; *keys; keys++) {
        const kt_node *entry = kt_node_find(document, *keys);
        if (entry)
            hash = kt_node_hash(kt_hash_string(hash, *keys), entry);
    }
    return hash;
}

/* The names of keys and params count, in any order. Their values do not, so lists can grow. */
static uint64_t hash_axes(const kt_space *space)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < space->key_count; i++)
        sum += kt_hash_string(space->keys[i].match == KT_KEY_STRING ? 1 : 2, space->keys[i].name);
    for (size_t i = 0; i < space->param_count; i++)
        sum += kt_hash_string(3, space->params[i].name);
    return sum;
}

static uint64_t hash_data(uint64_t hash, const kt_space *space, bool of_inputs)
{
    for (size_t i = 0; i < space->data_file_count; i++) {
        const kt_data_file *file = &space->data_files[i];
        if (file->is_present && (file->use == KT_DATA_INPUT) == of_inputs)
            hash += kt_hash_string(file->hash, file->key);
    }
    return hash;
}

uint64_t kt_revision_hash(const kt_space *space, uint64_t sources)
{
    uint64_t hash = kt_hash_number(kt_hash_number(sources, hash_axes(space)), space->is_cache_warm);
    hash =
        hash_entries(hash, space->document, KT_LIST("options", "macros", "let", "args", "launch"));
    if (kt_steps_call_host(&space->launch))
        hash = hash_entries(hash, space->document, KT_LIST("link"));
    return hash_data(hash, space, true);
}

void kt_read_hashes(kt_space *space)
{
    const kt_node *document = space->document;
    space->revision = kt_revision_hash(space, space->sources.hash);
    /* With no reference, the default config gives the expected outputs. */
    space->verify_hash =
        hash_entries(0, document,
                     space->reference_kind != KT_REFERENCE_DEFAULT ? KT_LIST("verify")
                                                                   : KT_LIST("verify", "default"));
    /* As new checks do, new baselines call for a playoff, but for no search. */
    space->verify_hash = hash_entries(space->verify_hash, document, KT_LIST("baselines"));
    space->verify_hash = hash_data(space->verify_hash, space, false);
    space->domain_hash = hash_entries(0, document, KT_LIST("params", "constraints", "default"));
}
