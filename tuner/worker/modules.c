#include "tuner/worker/modules.h"

#include "tuner/worker/host_library.h"

enum { MAX_MODULES = 1024 };

typedef struct placement {
    CUmodule module;
    void *library; /* instead, for a program with host steps */
    kt_code code;
} placement;

static ktune_status get_library(kt_modules *modules, void **out, const kt_code *code,
                                ktune_error *err)
{
    if ((*out = kt_map_get(&modules->libraries, code->hash)))
        return KTUNE_OK;
    KT_TRY(kt_host_library_load(out, code, err));
    return kt_map_put(&modules->libraries, code->hash, *out, err);
}

static ktune_status place(kt_modules *modules, placement **out, const kt_program *program,
                          ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_code code;
    if ((*out = kt_map_get(&modules->by_program, program->key)))
        return KTUNE_OK;
    KT_TRY(modules->source.obtain(modules->source.context, &code, program, &scratch, err));
    KT_TRY(KT_NEW(*out, 1, &modules->arena, err));
    KT_TRY(kt_program_calls_host(program)
               ? get_library(modules, &(*out)->library, &code, err)
               : kt_module_cache_get(&modules->by_image, &(*out)->module, &code, err));
    code.image = NULL;
    KT_TRY(KT_GOT(code.symbols = kt_arena_strdup(&modules->arena, code.symbols), err));
    (*out)->code = code;
    return kt_map_put(&modules->by_program, program->key, *out, err);
}

ktune_status kt_modules_load(kt_modules *modules, CUmodule *module, kt_code *code,
                             const kt_program *program, ktune_error *err)
{
    placement *found;
    KT_TRY(place(modules, &found, program, err));
    *module = found->module;
    *code = found->code;
    return KTUNE_OK;
}

ktune_status kt_modules_resolve(kt_modules *modules, kt_runnable *runnable, ktune_error *err)
{
    const kt_recipe *recipe = &runnable->recipe;
    placement *found;
    if (recipe->program.kernels.count == 0)
        return KTUNE_OK;
    KT_TRY(place(modules, &found, &recipe->program, err));
    return found->library ? kt_host_library_find(runnable->kernels, found->library, &found->code,
                                                 recipe, modules->gpu, err)
                          : kt_kernels_find(runnable->kernels, found->module, &found->code, recipe,
                                            modules->gpu, err);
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
    kt_map_free(&modules->libraries);
    kt_map_free(&modules->by_program);
    kt_arena_free(&modules->arena);
}
