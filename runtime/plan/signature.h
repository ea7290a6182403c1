/* What an application says that it will pass, as in "float a, const float *x, float *y". */
#ifndef KT_RUNTIME_PLAN_SIGNATURE_H
#define KT_RUNTIME_PLAN_SIGNATURE_H

#include "base/recipe.h"

typedef struct kt_parameter {
    size_t arg; /* an index into the space's args */
    bool is_buffer;
    bool is_void; /* a buffer of any type */
    kt_type type;
} kt_parameter;

typedef struct kt_signature {
    kt_parameter items[KT_MAX_ARGS];
    size_t count;
} kt_signature;

/* Fails unless `text` names exactly the args that are an application's to pass, each as it is. */
ktune_status kt_signature_parse(kt_signature *out, const char *text, const kt_space *space,
                                kt_arena *arena, ktune_error *err);

/* Types are checked apart, since they may depend on the problem and the config. */
ktune_status kt_signature_check_types(const kt_signature *signature, const kt_recipe *recipe,
                                      ktune_error *err);

#endif
