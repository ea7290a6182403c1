#include "tuner/space/stale.h"

#include "base/util/file.h"
#include "tuner/compile/choose.h"
#include "tuner/space/load.h"

bool kt_space_is_stale(const kt_space_row *row)
{
    if (!row->path || !kt_is_file(row->path))
        return false;
    kt_arena arena = {0};
    kt_space *now;
    const bool is_same = kt_space_load(&now, row->path, &arena, NULL) == KTUNE_OK &&
                         kt_revision_complete(now, &arena, NULL) == KTUNE_OK &&
                         now->revision == row->revision && now->verify_hash == row->verify_hash;
    kt_arena_free(&arena);
    return !is_same;
}
