#include "gpu/module_cache.h"

ktune_status kt_module_cache_get(kt_map *loaded, CUmodule *out, const kt_code *code,
                                 ktune_error *err)
{
    *out = kt_map_get(loaded, code->hash);
    if (*out)
        return KTUNE_OK;
    KT_TRY(KT_CUDA(err, cuModuleLoadData, out, code->image));
    const ktune_status status = kt_map_put(loaded, code->hash, *out, err);
    if (status != KTUNE_OK)
        kt_cuda.cuModuleUnload(*out);
    return status;
}

void kt_module_cache_unload(const kt_map *loaded)
{
    for (size_t i = 0; i < loaded->capacity; i++)
        if (loaded->entries[i].value)
            kt_cuda.cuModuleUnload(loaded->entries[i].value);
}
