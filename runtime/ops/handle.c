#include "runtime/ops/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/expr/type.h"
#include "base/util/hash.h"

_Static_assert(KTUNE_U8 - KTUNE_I8 == KT_U8 && KTUNE_F64 - KTUNE_I8 == KT_F64,
               "the two lists of types are in one order");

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
    for (ktune_type type = KTUNE_I8; type <= KTUNE_F64; type++) {
        for (size_t i = 0; i < KT_COUNT(handle->reductions[type]); i++)
            ktune_plan_close(handle->reductions[type][i]);
        for (size_t i = 0; i < KT_COUNT(handle->histograms[type]); i++)
            ktune_plan_close(handle->histograms[type][i]);
    }
    free(handle);
}

static ktune_status open_table(ktune_table **out, const ktune_handle *handle, const char *space,
                               const char *query, ktune_error *err)
{
    uint64_t revision;
    char pinned[128];
    KT_TRY(kt_shipped_revision(&revision, space, err));
    snprintf(pinned, sizeof pinned, "%s ktune.revision=%s", query, kt_hash_format(revision).digits);
    const ktune_status status = handle->db_path[0]
                                    ? kt_table_open(out, handle->db_path, space, NULL, pinned, NULL)
                                    : KTUNE_ERROR_NOT_FOUND;
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    return status == KTUNE_OK ? status : kt_table_open(out, NULL, space, NULL, pinned, err);
}

ktune_status kt_handle_open_plan(const ktune_handle *handle, ktune_plan **out, const char *space,
                                 const char *query, const char *signature, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    ktune_table *table = NULL;
    KT_TRY(kt_context_enter(&scope, &handle->context, err));
    KT_TRY(open_table(&table, handle, space, query, err));
    const ktune_status status = ktune_plan_open(out, table, signature, NULL, table->open_count,
                                                handle->flags | KTUNE_PLAN_LAZY, err);
    ktune_table_close(table);
    return status;
}

static ktune_status check_type(const char *space, ktune_type type, ktune_error *err)
{
    if (type < KTUNE_I8 || type > KTUNE_F64)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: %d is not a ktune_type", space, (int)type);
    return KTUNE_OK;
}

ktune_status kt_ops_check(const char *space, const ktune_handle *handle, ktune_type output_type,
                          ktune_type input_type, int64_t count, ktune_error *err)
{
    if (!handle)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: the handle is NULL", space);
    if (count < 0)
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: the count is negative: %" PRId64, space,
                       count);
    KT_TRY(check_type(space, output_type, err));
    return check_type(space, input_type, err);
}

const char *kt_ops_type_name(ktune_type type)
{
    return kt_type_name((kt_type)(type - KTUNE_I8));
}
