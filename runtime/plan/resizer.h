/*
 * Resizing a recipe incrementally. From one launch to the next, usually only some counts and a grid
 * change. A resizer evaluates each distinct formula of the sizes once, and patches those fields.
 * For any other change it calls kt_recipe_resize(), whose result it always matches.
 */
#ifndef KT_RUNTIME_PLAN_RESIZER_H
#define KT_RUNTIME_PLAN_RESIZER_H

#include "base/space/recipe.h"

typedef struct kt_resizer {
    kt_recipe *recipe;
    struct kt_term *terms;
    size_t term_count;
    bool is_up_to_date; /* the recipe is resized for the values that the terms hold */
} kt_resizer;

/* From its first resize on, nothing else may change the recipe. */
ktune_status kt_resizer_make(kt_resizer *out, kt_recipe *recipe, kt_arena *arena, ktune_error *err);

/* As kt_recipe_resize(). */
ktune_status kt_resizer_resize(kt_resizer *resizer, const kt_value *keys, ktune_error *err);

#endif
