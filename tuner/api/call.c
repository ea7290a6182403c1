/* What a reference or a baseline can ask about its call. */
#include "tuner/worker/call.h"

#include "base/expr/type.h"

static const kt_passed_arg *find_arg(const ktune_call *call, const char *name)
{
    const kt_arg *named = call && name ? kt_space_find_arg(call->space, name) : NULL;
    const kt_passed_arg *arg = named ? &call->args[named - call->space->args] : NULL;
    return arg && arg->is_passed ? arg : NULL;
}

void *ktune_call_arg(const ktune_call *call, const char *name, size_t *count)
{
    const kt_passed_arg *arg = find_arg(call, name);
    if (count)
        *count = arg ? arg->count : 0;
    return arg ? (void *)arg->address : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

const char *ktune_call_type(const ktune_call *call, const char *name)
{
    const kt_passed_arg *arg = find_arg(call, name);
    return arg ? kt_type_name(arg->type) : NULL;
}

int64_t ktune_call_size(const ktune_call *call, const char *key)
{
    size_t index;
    if (!call || !key ||
        kt_space_find_key(&index, call->space, key, KT_NOWHERE, NULL) != KTUNE_OK ||
        call->space->keys[index].match == KT_KEY_STRING)
        return -1;
    return call->point->slots[KT_KEY_SLOTS + index].integer;
}

bool ktune_call_is_timed(const ktune_call *call)
{
    return call && call->is_timed;
}
