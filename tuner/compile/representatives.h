/* A few of a space's programs that stand for all of them, in choosing its compiler. */
#ifndef KT_TUNER_COMPILE_REPRESENTATIVES_H
#define KT_TUNER_COMPILE_REPRESENTATIVES_H

#include "base/space/program.h"

typedef struct kt_representatives {
    kt_program *items; /* no two are the same */
    size_t count;
} kt_representatives;

typedef enum kt_representative_kind {
    /* The default config, the reference, and each other value of a macro that selects headers. */
    KT_REPRESENT_TYPICAL,
    KT_REPRESENT_RANDOM, /* the same in every run */
} kt_representative_kind;

/* For the space's first problem. There are none if no config is legal. */
ktune_status kt_representatives_make(kt_representatives *out, kt_representative_kind kind,
                                     const kt_space *space, const kt_gpu *gpu, kt_arena *arena,
                                     ktune_error *err);

#endif
