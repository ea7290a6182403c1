/* Finding, or first opening, the handle's plan for a call. */
#include "runtime/ops/handle.h"

#include <string.h>

#include "base/expr/literal.h"
#include "base/util/hash.h"

#define NEAR_DISTANCE 4 /* within which a case's own winner beats a similar case's table */

static ktune_status make_query(kt_text *out, const kt_op_space *space, kt_op_words words,
                               ktune_error *err)
{
    uint64_t revision;
    KT_TRY(kt_shipped_revision(&revision, space->name, err));
    kt_text_printf(out, "%s ktune.revision=%s", space->open_keys, kt_hash_format(revision).digits);
    for (size_t i = 0; i < KT_OP_WORDS && space->keys.items[i]; i++) {
        const kt_value value = kt_value_of_literal(words.items[i]);
        kt_settings_add(out, space->keys.items[i], &value);
    }
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}

static ktune_status open_table(ktune_table **out, const ktune_handle *handle,
                               const kt_op_space *space, kt_op_words words, ktune_error *err)
{
    KT_SCOPED(kt_text) query = {0};
    KT_TRY(make_query(&query, space, words, err));
    const ktune_status status =
        handle->db_path[0]
            ? kt_table_open(out, handle->db_path, space->name, NULL, query.data, NULL)
            : KTUNE_ERROR_NOT_FOUND;
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    return status == KTUNE_OK ? status
                              : kt_table_open(out, NULL, space->name, NULL, query.data, err);
}

static ktune_status open_plan(ktune_plan **out, const ktune_handle *handle,
                              const kt_op_space *space, kt_op_words words, ktune_error *err)
{
    ktune_table *table = NULL;
    KT_TRY(open_table(&table, handle, space, words, err));
    const ktune_status status =
        ktune_plan_open(out, table, space->signature, NULL, table->open_count,
                        handle->flags | KTUNE_PLAN_LAZY, err);
    ktune_table_close(table);
    return status;
}

static bool are_alike(const kt_op_space *space, kt_op_words a, kt_op_words b)
{
    for (size_t i = 0; i < KT_OP_WORDS && space->keys.items[i]; i++)
        if (!kt_streq(a.items[i], b.items[i]))
            return false;
    return true;
}

static ktune_status open_entry(kt_op_entry *entry, const ktune_handle *handle, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    const kt_op_space *space = entry->space;
    const kt_op_words similar =
        space->find_similar ? space->find_similar(entry->words) : entry->words;
    KT_TRY(kt_context_enter(&scope, &handle->context, err));
    KT_TRY(open_plan(&entry->own, handle, space, entry->words, err));
    if (are_alike(space, similar, entry->words))
        return KTUNE_OK;
    KT_TRY(open_plan(&entry->borrowed, handle, space, similar, err));
    kt_plan_borrow_for(entry->borrowed, entry->own->table);
    if (entry->borrowed->table->winner_count == 0) {
        ktune_plan_close(entry->borrowed);
        entry->borrowed = NULL;
    }
    return KTUNE_OK;
}

/* Words are compared by address, which at worst gives one case a second entry. */
static ktune_status find_entry(const kt_op_entry **out, ktune_handle *handle,
                               const kt_op_call *call, ktune_error *err)
{
    for (size_t i = 0; i < handle->entry_count; i++) {
        *out = &handle->entries[i];
        if ((*out)->space == call->space &&
            memcmp(&(*out)->words, &call->words, sizeof call->words) == 0)
            return KTUNE_OK;
    }
    KT_TRY(KT_GROW(handle->entries, handle->entry_count, &handle->arena, err));
    kt_op_entry *entry = &handle->entries[handle->entry_count];
    *entry = (kt_op_entry){call->space, .words = call->words};
    const ktune_status status = open_entry(entry, handle, err);
    if (status != KTUNE_OK)
        ktune_plan_close(entry->own);
    handle->entry_count += status == KTUNE_OK;
    *out = entry;
    return status;
}

static bool needs_own(const kt_op_entry *entry)
{
    return !entry->borrowed || entry->own->table->winner_count > 0;
}

static ktune_plan *choose_plan(const kt_op_entry *entry, const int64_t *sizes)
{
    if (!entry->borrowed || !needs_own(entry))
        return entry->borrowed ? entry->borrowed : entry->own;
    const size_t count = entry->own->table->open_count;
    const double distance = ktune_distance(entry->own->table, sizes, count);
    return distance <= NEAR_DISTANCE ||
                   distance <= ktune_distance(entry->borrowed->table, sizes, count)
               ? entry->own
               : entry->borrowed;
}

static ktune_status preload(const kt_op_entry *entry, const int64_t *largest, ktune_error *err)
{
    if (needs_own(entry))
        KT_TRY(kt_plan_preload_lazy(entry->own, largest, err));
    return entry->borrowed ? kt_plan_preload_lazy(entry->borrowed, largest, err) : KTUNE_OK;
}

ktune_status kt_handle_launch(ktune_handle *handle, const kt_op_call *call, ktune_stream stream,
                              ktune_error *err)
{
    const kt_op_entry *entry;
    KT_TRY(find_entry(&entry, handle, call, err));
    if (handle->is_preloading)
        return preload(entry, call->sizes, err);
    ktune_plan *plan = choose_plan(entry, call->sizes);
    return ktune_plan_launch(plan, call->sizes, plan->table->open_count, call->args,
                             plan->signature.position_count, stream, err);
}
