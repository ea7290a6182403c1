/* The arguments that an application passes to a plan, as in "float a, const float *x". */
#ifndef KT_RUNTIME_PLAN_SIGNATURE_H
#define KT_RUNTIME_PLAN_SIGNATURE_H

#include "base/space/recipe.h"

/* A scalar or a buffer that the caller passes, on its own or in a struct. */
typedef struct kt_signature_item {
    size_t arg;           /* an index into the space's args */
    size_t position;      /* among the caller's arguments */
    const kt_arg *parent; /* the struct, or NULL */
    size_t member;        /* its index there */
    bool is_buffer;
    bool is_void; /* its type is not stated */
    kt_type type;
} kt_signature_item;

typedef struct kt_signature {
    kt_signature_item items[KT_MAX_ARGS];
    size_t count;
    size_t position_count;
    bool has_symbols; /* some item is a buffer with a `symbol` */
} kt_signature;

/* Fails unless `text` lists exactly the args that the application must pass, each in its role. */
ktune_status kt_signature_parse(kt_signature *out, const char *text, const kt_space *space,
                                kt_arena *arena, ktune_error *err);

/* Whether the signature lists the arg of this index. */
bool kt_signature_has(const kt_signature *signature, size_t arg);

/*
 * What depends on the problem and the config: check the types against a recipe that was prepared at
 * `point`, and give each item's offset within the caller's argument.
 */
ktune_status kt_signature_bind(size_t **offsets, const kt_signature *signature,
                               const kt_recipe *recipe, const kt_space *space,
                               const kt_point *point, kt_arena *arena, ktune_error *err);

#endif
