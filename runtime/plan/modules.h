/* A plan's code: finding it, and loading each image once into the current context. */
#ifndef KT_RUNTIME_PLAN_MODULES_H
#define KT_RUNTIME_PLAN_MODULES_H

#include "base/map.h"
#include "db/db.h"
#include "gpu/launch.h"

/* A zeroed one is empty. */
typedef struct kt_modules {
    kt_map by_image; /* from the hash of an image to its CUmodule */
    kt_db *db;       /* where to look first; may be NULL */
} kt_modules;

/* Have a database open for some loads. One that is NULL or cannot be read has no code. */
void kt_modules_open_db(kt_modules *modules, const char *path);
void kt_modules_close_db(kt_modules *modules);

/*
 * Load a prepared recipe's kernels, as kt_kernels_find() gives them: from the database, else the
 * cache, else NVRTC. Stored code that is damaged, or that the driver refuses, is passed over.
 */
ktune_status kt_modules_load(kt_modules *modules, kt_kernel *kernels, const kt_recipe *recipe,
                             const kt_gpu *gpu, ktune_error *err);

void kt_modules_unload(const kt_modules *modules);

/* Free the host's memory alone, which is all that is left once the context is gone. */
void kt_modules_free(kt_modules *modules);

#endif
