/* Reading the files that flags name. */
#ifndef KT_TUNER_OPTIONS_INPUTS_H
#define KT_TUNER_OPTIONS_INPUTS_H

#include "tuner/options/flags.h"
#include "tuner/process/control.h"
#include "tuner/source/sources.h"

typedef struct kt_inputs {
    const kt_flags *flags;
    const kt_control *control;
    kt_memory_files files;
    kt_strings diagnostics; /* for the user, even after a failure: each starts with a file's name */
    kt_arena *arena;
    ktune_error *err;
} kt_inputs;

ktune_status kt_inputs_diagnose(kt_inputs *inputs, const kt_strings *more);

/*
 * Load the space that `--space` names. `*path` is left alone unless the space can be loaded from
 * there again. Where `may_be_bare`, a T1 file with no kernel to run gives a bare space.
 */
ktune_status kt_inputs_space(kt_inputs *inputs, kt_space **out, const char **path,
                             bool may_be_bare);

#endif
