/* A few of a space's programs that stand for all of them, in choosing its compiler. */
#ifndef KT_TUNER_COMPILE_SAMPLES_H
#define KT_TUNER_COMPILE_SAMPLES_H

#include "base/space/program.h"

typedef struct kt_samples {
    kt_program *items; /* no two are the same */
    size_t count;
} kt_samples;

/*
 * The default config of the first problem, its reference, and that config with each other value of
 * the macros that may decide which headers are read. There are none if no config is legal.
 */
ktune_status kt_samples_typical(kt_samples *out, const kt_space *space, const kt_gpu *gpu,
                                kt_arena *arena, ktune_error *err);

/* Some configs of the first problem, drawn alike in every run. */
ktune_status kt_samples_random(kt_samples *out, const kt_space *space, const kt_gpu *gpu,
                               kt_arena *arena, ktune_error *err);

#endif
