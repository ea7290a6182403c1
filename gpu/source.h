/* The texts that NVRTC is given for a program. */
#ifndef KT_GPU_SOURCE_H
#define KT_GPU_SOURCE_H

#include "base/space/program.h"

typedef struct kt_source_set {
    const char *main;
    kt_strings header_names;
    kt_strings header_texts;
    bool starts_with_toolkit; /* the main file starts with toolkit headers: worth precompiling */
    bool computes_include;    /* it has an `#include MACRO` */
} kt_source_set;

/*
 * The program's macros are defined in the main file and are hidden from toolkit headers. As `-D`
 * options they would break those headers and NVRTC's own, and defeat precompiling.
 */
ktune_status kt_source_set_make(kt_source_set *out, const kt_program *program,
                                const kt_strings *pre_includes, int nvrtc_version, kt_arena *arena,
                                ktune_error *err);

#endif
