/* Loading a space for the commands that do not tune it. These print what the user should know. */
#ifndef KT_TUNER_CLI_SPACES_H
#define KT_TUNER_CLI_SPACES_H

#include "tuner/compile/pool.h"
#include "tuner/options/flags.h"

/* `tune` is its own helper, so that it is one file and its children come from the same build. */
#define KT_OWN_PROGRAM "/proc/self/exe"

/* For the commands that compile, but have no session to stop. */
extern const kt_control kt_own_control;

/* kt_inputs_space(), without the path. */
ktune_status kt_flag_space(kt_space **out, const kt_flags *flags, bool may_be_bare, kt_arena *arena,
                           ktune_error *err);

/* kt_compiler_choose() for that space. */
ktune_status kt_flag_choose_compiler(kt_space *space, const kt_gpu *gpu, kt_pool *pool,
                                     kt_arena *arena, ktune_error *err);

#endif
