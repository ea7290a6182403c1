/* The lengths that a plan will expect, before any code is loaded. */
#include "runtime/plan/plan.h"

ktune_status ktune_buffer_length(size_t *out, const ktune_table *table, const char *name,
                                 const int64_t *sizes, size_t size_count, ktune_error *err)
{
    if (!out || !table || !name)
        return kt_fail(err, KTUNE_ERROR_INVALID,
                       "ktune_buffer_length() needs a result, a table and a name, but one is NULL");
    const kt_space *space = table->space;
    const kt_arg *arg = kt_space_find_arg(space, name);
    if (!arg || !kt_arg_is_buffer(arg))
        return kt_fail(err, KTUNE_ERROR_INVALID, "%s: there is no buffer '%s'", space->name, name);
    const ktune_config *config = ktune_lookup(table, sizes, size_count, NULL);
    if (!config)
        return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "%s: the table has no config for these sizes",
                       space->name);

    KT_SCOPED(kt_arena) arena = {0};
    kt_operand buffer;
    kt_point point = table->point;
    for (size_t i = 0; i < size_count; i++)
        point.slots[KT_KEY_SLOTS + table->open_keys[i]] = kt_int(sizes[i]);
    kt_point_set_params(&point, space, config->values);
    KT_TRY(kt_operand_make(&buffer, space, arg, &point, &arena, err));
    *out = buffer.is_present ? buffer.count : 0;
    return KTUNE_OK;
}
