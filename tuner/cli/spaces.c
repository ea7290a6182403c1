#include "tuner/cli/spaces.h"

#include <stdio.h>

#include "tuner/cli/output.h"
#include "tuner/compile/choose.h"
#include "tuner/options/inputs.h"

const kt_control kt_own_control = {.helper = KT_OWN_PROGRAM};

ktune_status kt_flag_space(kt_space **out, const kt_flags *flags, bool may_be_bare, kt_arena *arena,
                           ktune_error *err)
{
    kt_inputs inputs = {flags, &kt_own_control, .arena = arena, .err = err};
    const ktune_status status = kt_inputs_space(&inputs, out, &(const char *){NULL}, may_be_bare);
    kt_notes_print(&inputs.diagnostics);
    return status;
}

ktune_status kt_flag_choose_compiler(kt_space *space, const kt_gpu *gpu, kt_pool *pool,
                                     kt_arena *arena, ktune_error *err)
{
    kt_strings notes = {0};
    KT_TRY(kt_compiler_choose(&notes, space, gpu, pool, arena, err));
    for (size_t i = 0; i < notes.count; i++)
        fprintf(stderr, "tune: %s\n", notes.items[i]);
    return KTUNE_OK;
}
