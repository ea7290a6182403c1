/* A recording or another tuner's results, with what the flags and the file say that it is of. */
#ifndef KT_TUNER_OPTIONS_RECORDED_H
#define KT_TUNER_OPTIONS_RECORDED_H

#include "tuner/domain/problems.h"
#include "tuner/options/inputs.h"
#include "tuner/recording/recording.h"

typedef struct kt_recorded {
    kt_recording recording;
    kt_space *space;        /* that of `--space`, or else the recording's own bare one */
    const char *space_path; /* NULL for a bare space */
    kt_problems problems;   /* one, unless `--problems` lists none */
    const char *gpu_name;
} kt_recorded;

/* Fill in the rest from the flags, or else from `recording`, whose notes become diagnostics. */
ktune_status kt_recorded_resolve(kt_recorded *recorded, kt_inputs *inputs);

/* As kt_recording_configs(), with a diagnostic for what cannot be carried over. */
ktune_status kt_recorded_configs(kt_prior *out, const kt_recording *recording,
                                 const kt_space *space, kt_inputs *inputs, kt_arena *arena);

#endif
