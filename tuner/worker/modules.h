/* The code that is loaded on the GPU: the programs that were used last. */
#ifndef KT_TUNER_WORKER_MODULES_H
#define KT_TUNER_WORKER_MODULES_H

#include "base/util/map.h"
#include "gpu/launch.h"

/* Where code comes from: the compiler itself, or another process. */
typedef struct kt_code_source {
    ktune_status (*obtain)(void *context, kt_code *out, const kt_program *program, kt_arena *arena,
                           ktune_error *err);
    void *context;
} kt_code_source;

/* Set `source` and `gpu`, and leave the rest zero. */
typedef struct kt_modules {
    kt_code_source source;
    const kt_gpu *gpu;
    kt_map by_image;   /* of CUmodule: the programs of a batch share one */
    kt_map libraries;  /* likewise, for those with host steps */
    kt_map by_program; /* of where a program's kernels are */
    kt_arena arena;
} kt_modules;

/* The module that holds `program`, and its code without the image. Valid until the next trim. */
ktune_status kt_modules_load(kt_modules *modules, CUmodule *module, kt_code *code,
                             const kt_program *program, ktune_error *err);

/* A recipe with its kernels, ready to launch. */
typedef struct kt_runnable {
    kt_recipe recipe;
    kt_kernel kernels[KT_MAX_STEPS];
    const struct kt_function *function; /* if set, it gets the args, and the kernels do not run */
    const kt_point *point;              /* for the function, as is the next */
    bool is_timed;
} kt_runnable;

static inline bool kt_runnable_calls_host(const kt_runnable *runnable)
{
    return runnable->function || kt_program_calls_host(&runnable->recipe.program);
}

/* Fill in the kernels of a runnable whose recipe is made. */
ktune_status kt_modules_resolve(kt_modules *modules, kt_runnable *runnable, ktune_error *err);

/* Unload everything if too much is loaded. The GPU must be idle. */
void kt_modules_trim(kt_modules *modules);

void kt_modules_free(kt_modules *modules);

#endif
