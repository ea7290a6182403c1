/* The backend that answers from a recording. */
#ifndef KT_TUNER_BACKEND_REPLAY_H
#define KT_TUNER_BACKEND_REPLAY_H

#include "tuner/backend/backend.h"
#include "tuner/recording/recording.h"

/* It lives in `arena`, and must be closed all the same. */
ktune_status kt_replay_open(kt_backend **out, const kt_recording *recording, const kt_space *space,
                            const char *gpu_name, kt_arena *arena, ktune_error *err);

#endif
