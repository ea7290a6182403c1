/* Finding a variant's code, and loading each image once into the current context. */
#include "runtime/plan/plan.h"

#include "gpu/cache.h"
#include "gpu/module_cache.h"

ktune_status kt_plan_open_db(kt_db **out, const ktune_plan *plan, ktune_error *err)
{
    *out = NULL;
    if (plan->table->db_path &&
        kt_db_open_to_read(out, plan->table->db_path, NULL) == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    return KTUNE_OK;
}

static ktune_status load(ktune_plan *plan, kt_variant *variant, const kt_code *code,
                         ktune_error *err)
{
    CUmodule module;
    KT_TRY(kt_module_cache_get(&plan->modules, &module, code, err));
    KT_TRY(kt_variables_find(variant->symbols, module, code, &variant->recipe, err));
    return kt_kernels_find(variant->kernels, module, code, &variant->recipe, &plan->gpu, err);
}

/* Whether stored code was missing or unusable, so that the next source is worth trying. */
static bool is_miss(ktune_status status)
{
    return status != KTUNE_OK && status != KTUNE_ERROR_NO_MEMORY;
}

static ktune_status load_first_usable(ktune_plan *plan, kt_variant *variant, kt_db *db,
                                      kt_arena *arena, ktune_error *err)
{
    const kt_program *program = &variant->recipe.program;
    const int cc = (int)plan->gpu.traits[KT_GPU_CC];
    kt_code code;
    ktune_status status =
        db ? kt_db_get_code(db, &code, program->key, cc, arena, err) : KTUNE_ERROR_NOT_FOUND;
    if (status == KTUNE_OK)
        status = load(plan, variant, &code, err);
    if (!is_miss(status))
        return status;
    status = kt_cache_read(&code, program->key, cc, arena);
    if (status == KTUNE_ERROR_NO_MEMORY)
        return kt_no_memory(err);
    if (status == KTUNE_OK && !is_miss(status = load(plan, variant, &code, err)))
        return status;
    if (program->sources->compiler == KT_NVCC)
        return kt_fail(
            err, KTUNE_ERROR_NO_COMPILER,
            "its source needs nvcc, which the library does not run, and no code that this "
            "GPU can load is stored. Run `tune --space FILE` with the space's file on an "
            "sm_%d GPU (with --retune if it is tuned there), and use or merge that database",
            cc);
    KT_TRY(kt_cache_compile(&code, program, cc, arena, err));
    return load(plan, variant, &code, err);
}

ktune_status kt_plan_load_code(ktune_plan *plan, kt_variant *variant, kt_db *db, ktune_error *err)
{
    if (variant->recipe.program.kernels.count == 0)
        return KTUNE_OK;
    kt_arena arena = {0};
    const ktune_status status = load_first_usable(plan, variant, db, &arena, err);
    kt_arena_free(&arena);
    return status;
}
