#include "tuner/worker/modules.h"

enum { MAX_MODULES = 1024 };

typedef struct placement {
    CUmodule module;
    kt_code code;
} placement;

static ktune_status place(kt_modules *modules, placement **out, const kt_program *program,
                          ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_code code;
    KT_TRY(modules->source.obtain(modules->source.context, &code, program, &scratch, err));
    KT_TRY(KT_NEW(*out, 1, &modules->arena, err));
    KT_TRY(kt_module_cache_get(&modules->by_image, &(*out)->module, &code, err));
    code.image = NULL;
    KT_TRY(KT_GOT(code.symbols = kt_arena_strdup(&modules->arena, code.symbols), err));
    (*out)->code = code;
    return kt_map_put(&modules->by_program, program->key, *out, err);
}

ktune_status kt_modules_load(kt_modules *modules, CUmodule *module, kt_code *code,
                             const kt_program *program, ktune_error *err)
{
    placement *found = kt_map_get(&modules->by_program, program->key);
    if (!found)
        KT_TRY(place(modules, &found, program, err));
    *module = found->module;
    *code = found->code;
    return KTUNE_OK;
}

ktune_status kt_modules_resolve(kt_modules *modules, kt_runnable *runnable, ktune_error *err)
{
    CUmodule module;
    kt_code code;
    if (runnable->recipe.program.kernels.count == 0)
        return KTUNE_OK;
    KT_TRY(kt_modules_load(modules, &module, &code, &runnable->recipe.program, err));
    return kt_kernels_find(runnable->kernels, module, &code, &runnable->recipe, modules->gpu, err);
}

void kt_modules_trim(kt_modules *modules)
{
    if (modules->by_image.count > MAX_MODULES)
        kt_modules_free(modules);
}

void kt_modules_free(kt_modules *modules)
{
    kt_module_cache_unload(&modules->by_image);
    kt_map_free(&modules->by_image);
    kt_map_free(&modules->by_program);
    kt_arena_free(&modules->arena);
}
