/* Opening the GPUs of a session, and choosing the compiler that they all use. */
#include "tuner/backend/gpu_backend.h"

#include "base/util/clock.h"
#include "gpu/device.h"
#include "tuner/compile/choose.h"
#include "tuner/compile/compile.h"

static ktune_status warn_of_mps(const kt_backends *backends, kt_strings *notes, kt_arena *arena,
                                ktune_error *err)
{
    for (size_t i = 0; i < backends->count; i++)
        if (kt_device_is_under_mps(backends->items[i]->device))
            return kt_strings_add(
                notes,
                "warning: the GPU is shared through MPS, so a config that "
                "crashes or hangs can take its other clients down, and their work "
                "slows the trials. Tune on a GPU outside MPS if you can.",
                arena, err);
    return KTUNE_OK;
}

static ktune_status set_compiler(kt_backend *backend, ktune_error *err)
{
    const kt_compiler_info *compiler;
    backend->compiler = backend->space->sources.compiler;
    KT_TRY(kt_compiler_find_for_gpu(&compiler, backend->compiler,
                                    (int)backend->gpu.traits[KT_GPU_CC], err));
    backend->compiler_version = compiler->version;
    backend->verify_hash = backend->space->verify_hash;
    return KTUNE_OK;
}

ktune_status kt_gpu_backends_open(kt_backends *out, kt_space *space, kt_gpu_options options,
                                  kt_strings *notes, kt_arena *arena, ktune_error *err)
{
    int count = 1;
    kt_pool *pool = NULL;
    ktune_error cause;
    *out = (kt_backends){0};
    if (options.device == KT_ALL_DEVICES) {
        KT_TRY(kt_device_count(&count, err));
        options.device = 0;
    }
    KT_TRY(KT_NEW(out->items, (size_t)count + 1, arena, err));
    /* One GPU that cannot be used, such as an old one for the display, must not stop the rest. */
    kt_error_set(&cause, KTUNE_ERROR_NO_GPU, KT_NOWHERE, "CUDA sees no GPU");
    for (int i = 0; i < count; i++, options.device++) {
        if (kt_gpu_backend_open(&out->items[out->count], &pool, space, options, &cause) == KTUNE_OK)
            out->count++;
        else if (count > 1)
            KT_TRY(kt_strings_printf(notes, arena, err, "warning: GPU %d is left out: %s", i,
                                     cause.message));
    }
    if (out->count == 0)
        return kt_fail(err, cause.status, "%s", cause.message);
    out->unusable_count = (size_t)count - out->count;
    KT_TRY(warn_of_mps(out, notes, arena, err));
    const double began = kt_now();
    KT_TRY(kt_compiler_choose(notes, space, &out->items[0]->gpu, pool, arena, err));
    out->items[0]->stats.compiling_s += kt_now() - began;
    for (size_t i = 0; i < out->count; i++)
        KT_TRY(set_compiler(out->items[i], err));
    return KTUNE_OK;
}
