/* From flags to the options of a session and of its GPUs. */
#ifndef KT_TUNER_OPTIONS_TUNING_H
#define KT_TUNER_OPTIONS_TUNING_H

#include "tuner/backend/gpu_backend.h"
#include "tuner/engine/session.h"
#include "tuner/options/flags.h"

typedef struct kt_tuning_options {
    kt_session_options session;
    kt_gpu_options gpu;
    int columns; /* of the table of winners */
} kt_tuning_options;

/* Each flag is checked on its own, so this may be called while they are still being set. */
ktune_status kt_tuning_options_read(kt_tuning_options *out, const kt_flags *flags,
                                    ktune_error *err);

/* Fail if the flags do not go together. */
ktune_status kt_tuning_options_check(const kt_tuning_options *options, const kt_flags *flags,
                                     ktune_error *err);

/* Take the strategy and the budget from a T1 file if the flags leave them open, and note that. */
ktune_status kt_tuning_options_complete(kt_tuning_options *options, kt_strings *notes,
                                        const kt_space *space, const kt_flags *flags,
                                        kt_arena *arena, ktune_error *err);

#endif
