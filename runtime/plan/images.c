#include "runtime/plan/images.h"

#include "gpu/cache.h"
#include "gpu/loaded.h"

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
    KT_TRY(kt_loaded_get(&images->modules, &module, code, err));
    KT_TRY(kt_variables_find(out.variables, module, code, recipe, err));
    return kt_kernels_find(out.kernels, module, code, recipe, gpu, err);
}

static ktune_status load_first_good_code(kt_images *images, kt_handles out, const kt_recipe *recipe,
                                         const kt_gpu *gpu, kt_arena *arena, ktune_error *err)
{
    const kt_batch batch = {
        .programs = &recipe->program, .count = 1, .cc = (int)gpu->traits[KT_GPU_CC]};
    const uint64_t key = recipe->program.key;
    kt_code code;
    const char *log;
    if (images->db && kt_db_get_code(images->db, &code, key, batch.cc, arena, NULL) == KTUNE_OK &&
        load_code(images, out, &code, recipe, gpu, NULL) == KTUNE_OK)
        return KTUNE_OK;
    if (kt_cache_get(&code, key, batch.cc, arena) &&
        load_code(images, out, &code, recipe, gpu, NULL) == KTUNE_OK)
        return KTUNE_OK;
    KT_TRY(kt_compile(&code, &log, &batch, arena, err));
    kt_cache_put(&batch, &code);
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
    kt_loaded_unload(&images->modules);
}

void kt_images_free(kt_images *images)
{
    kt_map_free(&images->modules);
}
