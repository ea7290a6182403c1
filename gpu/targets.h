/* Choosing what to compile for, among the targets that a compiler has. */
#ifndef KT_GPU_TARGETS_H
#define KT_GPU_TARGETS_H

#include "base/code/options.h"
#include "base/space/space.h"

enum { KT_MAX_ARCHITECTURES = 128 };

/* A compiler that is ready for use. */
typedef struct kt_compiler_info {
    kt_compiler_kind kind;
    int version;
    int architectures[KT_MAX_ARCHITECTURES]; /* compute capabilities, in any order */
    int architecture_count;
    kt_strings include_folders; /* of its own headers; there may be none */
} kt_compiler_info;

/*
 * The compiler's best target for `gpu`, whose suffix asks for architecture-specific instructions. A
 * GPU newer than the compiler gets PTX. One that is too old fails with NO_COMPILER.
 */
ktune_status kt_target_for_gpu(kt_target *out, const kt_compiler_info *compiler, kt_target gpu,
                               ktune_error *err);

/*
 * The same for a program: a target that its options name, if the GPU can load that, and else one
 * with the instructions that its sources use. Fails with COMPILE if the options rule the GPU out.
 */
ktune_status kt_target_for_program(kt_target *out, const kt_compiler_info *compiler, kt_target gpu,
                                   const kt_sources *sources, const kt_options *options,
                                   ktune_error *err);

#endif
