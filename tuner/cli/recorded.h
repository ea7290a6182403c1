/* A recording or another tuner's results, with what the flags and the file say that it is of. */
#ifndef KT_TUNER_CLI_RECORDED_H
#define KT_TUNER_CLI_RECORDED_H

#include "tuner/cli/flags.h"
#include "tuner/domain/problems.h"
#include "tuner/recording/recording.h"

typedef struct kt_recorded {
    kt_recording recording;
    kt_space *space;        /* that of `--space`, or else the recording's own bare one */
    const char *space_path; /* NULL for a bare space */
    kt_problems problems;   /* one, unless `--problems` lists none */
    const char *gpu_name;
} kt_recorded;

/* Fill in the rest from the flags, or else from `recording`, and print its notes. */
ktune_status kt_recorded_resolve(kt_recorded *recorded, const kt_flags *flags, kt_arena *arena,
                                 ktune_error *err);

/* As kt_recording_configs(), and print what cannot be carried over. */
ktune_status kt_recorded_configs(kt_prior *out, const kt_recording *recording,
                                 const kt_space *space, kt_arena *arena, ktune_error *err);

#endif
