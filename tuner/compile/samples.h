/* A few of a space's programs that stand for all of them, in choosing its compiler. */
#ifndef KT_TUNER_COMPILE_SAMPLES_H
#define KT_TUNER_COMPILE_SAMPLES_H

#include "base/space/program.h"

typedef struct kt_samples {
    kt_program *items; /* no two are the same */
    size_t count;
} kt_samples;

typedef enum kt_sample_kind {
    /* The default config, the reference, and each other value of a macro that selects headers. */
    KT_SAMPLE_TYPICAL,
    KT_SAMPLE_RANDOM, /* the same in every run */
} kt_sample_kind;

/* For the space's first problem. There are none if no config is legal. */
ktune_status kt_samples_make(kt_samples *out, kt_sample_kind kind, const kt_space *space,
                             const kt_gpu *gpu, kt_arena *arena, ktune_error *err);

#endif
