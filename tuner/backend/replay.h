/* The back end that reads its results from a recording. */
#ifndef KT_TUNER_BACKEND_REPLAY_H
#define KT_TUNER_BACKEND_REPLAY_H

#include "tuner/backend/backend.h"
#include "tuner/recording/recording.h"

/* `*out` lives in `arena`, and its one item needs closing even after a failure. */
ktune_status kt_replay_open(kt_backends *out, const kt_recording *recording, const kt_space *space,
                            const char *gpu_name, kt_arena *arena, ktune_error *err);

#endif
