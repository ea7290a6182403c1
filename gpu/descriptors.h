/* The tensor maps and texture objects that a recipe's kernels take. */
#ifndef KT_GPU_DESCRIPTORS_H
#define KT_GPU_DESCRIPTORS_H

#include "base/space/recipe.h"
#include "base/util/map.h"
#include "gpu/driver.h"

/*
 * What has been made for the recipes of one space, in one context. A zeroed one is empty.
 *
 * A launch copies a tensor map, so only each arg's latest is kept. A texture object is a handle,
 * which queued kernels and graphs go on using, so all of those are kept.
 */
typedef struct kt_descriptors {
    struct kt_latest_descriptor *latest; /* by arg */
    kt_map textures;
} kt_descriptors;

/*
 * Set the value of each of a resized recipe's descriptors, from that of its buffer: a texture's
 * handle, or the host address of a tensor map, which is valid until the next update. It calls the
 * driver only for what has changed, and may do so during a stream capture.
 */
ktune_status kt_descriptors_update(kt_descriptors *descriptors, kt_bits *values,
                                   const kt_recipe *recipe, ktune_error *err);

/* Destroy every texture object. No kernel or graph may need one, and freeing must follow. */
void kt_descriptors_destroy_textures(const kt_descriptors *descriptors);

/* It makes no call of the driver, and leaves `*descriptors` empty. */
void kt_descriptors_free(kt_descriptors *descriptors);

#endif
