#include "tuner/space/stale.h"

#include "base/util/file.h"
#include "base/util/hash.h"
#include "tuner/compile/choose.h"
#include "tuner/space/load.h"

kt_edit kt_space_compare(const kt_space *before, const kt_space *after)
{
    kt_fingerprint a;
    kt_fingerprint b;
    if (before->revision == after->revision)
        return KT_EDIT_NONE;
    if (kt_space_fingerprint(&a, before, NULL) != KTUNE_OK ||
        kt_space_fingerprint(&b, after, NULL) != KTUNE_OK || a.timed_code != b.timed_code)
        return KT_EDIT_TIMED_CODE;
    return a.all_code == b.all_code ? KT_EDIT_NONE : KT_EDIT_REFERENCE;
}

/* All that a stored revision is compared with. */
typedef struct identity {
    uint64_t revision;
    uint64_t verify_hash;
    kt_fingerprint fingerprint;
} identity;

typedef struct space_file {
    kt_space *space; /* NULL if it does not load */

    /* As loaded, and as completed for nvcc. Worked out only for a row of another revision. */
    identity identities[2];
    size_t identity_count;
} space_file;

static space_file *load_once(kt_space_files *files, const char *path)
{
    const uint64_t key = kt_hash_string(0, path);
    space_file *file = kt_map_get(&files->by_path, key);
    if (file)
        return file;
    if (KT_NEW(file, 1, &files->arena, NULL) != KTUNE_OK)
        return NULL;
    if (kt_space_load(&file->space, path, &files->arena, NULL) != KTUNE_OK)
        file->space = NULL;
    return kt_map_put(&files->by_path, key, file, NULL) == KTUNE_OK ? file : NULL;
}

static bool identify(space_file *file)
{
    identity *next = &file->identities[file->identity_count];
    *next = (identity){file->space->revision, .verify_hash = file->space->verify_hash};
    const bool is_known = kt_space_fingerprint(&next->fingerprint, file->space, NULL) == KTUNE_OK;
    file->identity_count += is_known;
    return is_known;
}

static bool stands_for(const identity *now, const kt_space_row *row, const kt_fingerprint *stored)
{
    return now->verify_hash == row->verify_hash &&
           (now->revision == row->revision || (now->fingerprint.timed_code == stored->timed_code &&
                                               now->fingerprint.all_code == stored->all_code));
}

kt_file_state kt_space_files_compare(kt_space_files *files, const kt_space_row *row,
                                     const kt_space *stored)
{
    if (!row->path || !kt_is_file(row->path))
        return KT_FILE_ABSENT;
    space_file *file = load_once(files, row->path);
    if (!file || !file->space)
        return KT_FILE_BROKEN;
    if (file->space->revision == row->revision && file->space->verify_hash == row->verify_hash)
        return KT_FILE_SAME;
    kt_fingerprint fingerprint;
    if (kt_space_fingerprint(&fingerprint, stored, NULL) != KTUNE_OK ||
        (file->identity_count == 0 && !identify(file)))
        return KT_FILE_BROKEN;
    if (stands_for(&file->identities[0], row, &fingerprint))
        return KT_FILE_SAME;
    /* Either compiler's revision will do, which saves compiling to see which would be chosen. */
    if (file->identity_count == 1) {
        kt_revision_complete(file->space, NULL, &files->arena, NULL); /* else it stays as it was */
        if (!identify(file))
            return KT_FILE_BROKEN;
    }
    return stands_for(&file->identities[1], row, &fingerprint) ? KT_FILE_SAME : KT_FILE_CHANGED;
}

bool kt_space_is_stale(kt_space_files *files, const kt_space_row *row, const kt_space *stored)
{
    KT_SCOPED(kt_space_files) own = {0};
    const kt_file_state state = kt_space_files_compare(files ? files : &own, row, stored);
    return state == KT_FILE_CHANGED || state == KT_FILE_BROKEN;
}

void kt_space_files_free(kt_space_files *files)
{
    kt_map_free(&files->by_path);
    kt_arena_free(&files->arena);
}
