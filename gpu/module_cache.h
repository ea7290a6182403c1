/* The modules loaded in one context, in a map by image hash. Many programs share an image. */
#ifndef KT_GPU_MODULE_CACHE_H
#define KT_GPU_MODULE_CACHE_H

#include "base/code/code.h"
#include "base/util/map.h"
#include "gpu/driver.h"

/* The module of this code, which is loaded into the current context if the map lacks it. */
ktune_status kt_module_cache_get(kt_map *loaded, CUmodule *out, const kt_code *code,
                                 ktune_error *err);

/* Unload every module. The caller still frees the map. */
void kt_module_cache_unload(const kt_map *loaded);

#endif
