/* A plan's code: finding it, and loading each image once into the current context. */
#ifndef KT_RUNTIME_PLAN_IMAGES_H
#define KT_RUNTIME_PLAN_IMAGES_H

#include "base/util/map.h"
#include "db/db.h"
#include "gpu/launch.h"

/* A zeroed one is empty. */
typedef struct kt_images {
    kt_map modules; /* from the hash of an image to its CUmodule */
    kt_db *db;      /* where to look first; may be NULL */
} kt_images;

/* Have a database open for some loads. One that is NULL or cannot be read has no code. */
void kt_images_open_db(kt_images *images, const char *path);
void kt_images_close_db(kt_images *images);

/* Room for what kt_kernels_find() and kt_variables_find() give. */
typedef struct kt_handles {
    kt_kernel *kernels;
    kt_variable *variables;
} kt_handles;

/*
 * Load a prepared recipe's kernels and symbols: from the database, else the cache, else from
 * NVRTC. Stored code that is damaged, or that the driver refuses, is passed over.
 */
ktune_status kt_images_load(kt_images *images, kt_handles out, const kt_recipe *recipe,
                            const kt_gpu *gpu, ktune_error *err);

void kt_images_unload(const kt_images *images);

/* Free the host's memory alone, which is all that is left once the context is gone. */
void kt_images_free(kt_images *images);

#endif
