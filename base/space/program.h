/* A program: all that the compiler is given for one list of steps at one point. */
#ifndef KT_BASE_SPACE_PROGRAM_H
#define KT_BASE_SPACE_PROGRAM_H

#include "base/expr/type.h"
#include "base/space/point.h"
#include "base/util/strings.h"

typedef struct kt_program {
    const kt_sources *sources;
    kt_strings options;
    kt_strings macros;  /* each is "NAME value" */
    kt_strings kernels; /* C++ names, such as "saxpy<256, 4>"; then symbols, as "&filter" */
    uint64_t family;    /* programs with the same one differ only in their kernels */
    uint64_t key;       /* programs with the same one give the same code */
} kt_program;

/*
 * A host step's name is this mark, and then the C++ that calls it, in the terms of
 * tuner/compile/host_entry.cuh. A program with such a name is compiled into a shared library.
 */
#define KT_HOST_CALL "="

static inline bool kt_name_is_host_call(const char *name)
{
    return name[0] == KT_HOST_CALL[0];
}

bool kt_program_calls_host(const kt_program *program);

/* A reference or a baseline may need nvcc for its host steps, while the kernel keeps NVRTC. */
static inline kt_compiler_kind kt_program_compiler(const kt_program *program)
{
    return kt_program_calls_host(program) ? KT_NVCC : program->sources->compiler;
}

/* Start a program with the space's options and macros, and no kernel. */
ktune_status kt_program_begin(kt_program *out, const kt_space *space, const kt_point *point,
                              kt_arena *arena, ktune_error *err);

/* Add a kernel, or after all those a symbol with the prefix "&", unless it is there. */
ktune_status kt_program_add(kt_program *program, size_t *index, const char *prefix,
                            const kt_template *template, const kt_point *point, kt_arena *arena,
                            ktune_error *err);

/* The same for a call of a host function with these `arguments`. It links the space's libraries. */
ktune_status kt_program_add_host_call(kt_program *program, size_t *index, const kt_space *space,
                                      const kt_template *function, const char *arguments,
                                      const kt_point *point, kt_arena *arena, ktune_error *err);

/* Compute `family` and `key`, after the last addition. */
void kt_program_finish(kt_program *program);

/* A copy that lives in `arena`, except for its sources. */
ktune_status kt_program_copy(kt_program *out, const kt_program *program, kt_arena *arena,
                             ktune_error *err);

/* The template's text with each `{name}` replaced by its value. */
ktune_status kt_template_expand(const char **out, const kt_template *template,
                                const kt_point *point, kt_arena *arena, ktune_error *err);

/* The type of a scalar, or of a buffer's elements. */
ktune_status kt_arg_type(kt_type *out, const kt_arg *arg, const kt_point *point, kt_arena *arena,
                         ktune_error *err);

#endif
