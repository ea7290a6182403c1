#include "tuner/space/stale.h"

#include "base/util/file.h"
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

bool kt_space_is_stale(const kt_space_row *row, const kt_space *stored)
{
    if (!row->path || !kt_is_file(row->path))
        return false;
    KT_SCOPED(kt_arena) arena = {0};
    kt_space *now;
    if (kt_space_load(&now, row->path, &arena, NULL) != KTUNE_OK)
        return true;
    /* Either compiler's revision will do, which saves compiling to see which would be chosen. */
    const bool is_same = kt_space_compare(stored, now) == KT_EDIT_NONE ||
                         (kt_revision_complete(now, NULL, &arena, NULL) == KTUNE_OK &&
                          kt_space_compare(stored, now) == KT_EDIT_NONE);
    return !is_same || now->verify_hash != row->verify_hash;
}
