#include "runtime/plan/images.h"

#include "gpu/cache.h"
#include "gpu/module_cache.h"

void kt_images_open_db(kt_images *images, const char *path)
{
    if (path)
        kt_db_open_to_read(&images->db, path, NULL);
}

void kt_images_close_db(kt_images *images)
{
    kt_db_close(images->db);
    images->db = NULL;
}

static ktune_status load_code(kt_images *images, kt_handles out, const kt_code *code,
                              const kt_recipe *recipe, const kt_gpu *gpu, ktune_error *err)
{
    CUmodule module;
    KT_TRY(kt_module_cache_get(&images->modules, &module, code, err));
    KT_TRY(kt_variables_find(out.variables, module, code, recipe, err));
    return kt_kernels_find(out.kernels, module, code, recipe, gpu, err);
}

static ktune_status load_first_good_code(kt_images *images, kt_handles out, const kt_recipe *recipe,
                                         const kt_gpu *gpu, kt_arena *arena, ktune_error *err)
{
    const int cc = (int)gpu->traits[KT_GPU_CC];
    const uint64_t key = recipe->program.key;
    kt_code code;
    if (images->db && kt_db_get_code(images->db, &code, key, cc, arena, NULL) == KTUNE_OK &&
        load_code(images, out, &code, recipe, gpu, NULL) == KTUNE_OK)
        return KTUNE_OK;
    if (kt_cache_get(&code, key, cc, arena) &&
        load_code(images, out, &code, recipe, gpu, NULL) == KTUNE_OK)
        return KTUNE_OK;
    if (recipe->program.sources->compiler == KT_NVCC)
        return kt_fail(
            err, KTUNE_ERROR_NO_COMPILER,
            "its source needs nvcc, which the library does not run, and no code that this "
            "GPU can load is stored. Run `tune --space FILE` with the space's file on an "
            "sm_%d GPU (with --retune if it is tuned there), and use or merge that database",
            cc);
    KT_TRY(kt_cache_compile(&code, &recipe->program, cc, arena, err));
    return load_code(images, out, &code, recipe, gpu, err);
}

ktune_status kt_images_load(kt_images *images, kt_handles out, const kt_recipe *recipe,
                            const kt_gpu *gpu, ktune_error *err)
{
    if (recipe->program.kernels.count == 0)
        return KTUNE_OK;
    kt_arena arena = {0};
    const ktune_status status = load_first_good_code(images, out, recipe, gpu, &arena, err);
    kt_arena_free(&arena);
    return status;
}

void kt_images_unload(const kt_images *images)
{
    kt_module_cache_unload(&images->modules);
}

void kt_images_free(kt_images *images)
{
    kt_map_free(&images->modules);
}
