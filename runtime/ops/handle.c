#include "runtime/ops/handle.h"

#include <stdlib.h>
#include <string.h>

ktune_status ktune_handle_open_with_flags(ktune_handle **out, const ktune_db *db, unsigned flags,
                                          ktune_error *err)
{
    kt_context context;
    if (!out)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_handle_open() needs somewhere to put the handle");
    *out = NULL;
    if ((flags & ~(unsigned)KTUNE_PLAN_NO_PDL) != 0)
        return kt_fail(err, KTUNE_ERROR_INVALID, "a handle does not take the flags 0x%x", flags);
    KT_TRY(kt_context_current(&context, 0, err));
    const char *path = db ? kt_path_of_db(db) : "";
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out + strlen(path) + 1), err));
    (*out)->context = context;
    (*out)->flags = flags;
    memcpy((*out)->db_path, path, strlen(path) + 1);
    return KTUNE_OK;
}

ktune_status ktune_handle_open(ktune_handle **out, const ktune_db *db, ktune_error *err)
{
    return ktune_handle_open_with_flags(out, db, 0, err);
}

void ktune_handle_close(ktune_handle *handle)
{
    if (!handle)
        return;
    for (size_t i = 0; i < handle->entry_count; i++) {
        ktune_plan_close(handle->entries[i].borrowed);
        ktune_plan_close(handle->entries[i].own);
    }
    kt_arena_free(&handle->arena);
    free(handle);
}

void ktune_handle_set_preloading(ktune_handle *handle, bool is_on)
{
    if (handle)
        handle->is_preloading = is_on;
}
