#include "tuner/options/inputs.h"

#include <stdlib.h>

#include "base/util/suggest.h"
#include "tuner/compile/choose.h"
#include "tuner/options/locate.h"
#include "tuner/space/load.h"

static ktune_status apply_call_pattern(kt_space *space, const char *name, ktune_error *err)
{
    space->is_call_pattern_named |= name != NULL;
    if (!name || kt_call_pattern_find(&space->call_pattern, name))
        return KTUNE_OK;
    const ktune_status status = kt_fail_at(err, KT_NOWHERE, "unknown call pattern '%s'", name);
    kt_suggest(err, name, kt_call_pattern_names);
    return status;
}

ktune_status kt_inputs_diagnose(kt_inputs *inputs, const kt_strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        KT_TRY(kt_strings_add(&inputs->diagnostics, more->items[i], inputs->arena, inputs->err));
    return KTUNE_OK;
}

ktune_status kt_inputs_space(kt_inputs *inputs, kt_space **out, const char **path, bool may_be_bare)
{
    kt_arena *arena = inputs->arena;
    ktune_error *err = inputs->err;
    const char *found = inputs->flags->space;
    kt_strings warnings;
    if (!found)
        return kt_fail_at(err, KT_NOWHERE, "say which space with --space FILE; see --help");
    if (!kt_memory_file_find(inputs->files, found))
        KT_TRY(kt_space_locate(&found, found, arena, err));
    KT_TRY(kt_space_load_file(out, &warnings, found, inputs->files, may_be_bare, arena, err));
    KT_TRY(kt_inputs_diagnose(inputs, &warnings));
    if (kt_space_is_bare(*out))
        return KTUNE_OK;
    KT_TRY(apply_call_pattern(*out, inputs->flags->call_pattern, err));
    KT_TRY(kt_space_lint(&warnings, *out, arena, err));
    KT_TRY(kt_inputs_diagnose(inputs, &warnings));
    KT_TRY(kt_revision_complete(*out, inputs->control, arena, err));
    char *absolute = inputs->files.count == 0 ? realpath(found, NULL) : NULL;
    if (absolute)
        *path = kt_arena_strdup(arena, absolute);
    free(absolute);
    return KTUNE_OK;
}
