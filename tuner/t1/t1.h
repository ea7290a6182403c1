/* T1, the tuning input of Kernel Tuner and KTT, as a space. docs/other-tuners.md has the mapping.
 */
#ifndef KT_TUNER_T1_T1_H
#define KT_TUNER_T1_T1_H

#include "base/space/program.h"

typedef struct kt_t1 {
    kt_node document;      /* a space's, with places in the T1 file */
    const char *appendix;  /* kernels that fill buffers, for the end of the main source file */
    const char *no_kernel; /* why the document is that of a bare space; else NULL */
    kt_place no_kernel_place;
    kt_strings notes;
} kt_t1;

/* `root` is the file's document, from kt_json_parse(). */
bool kt_is_t1(const kt_node *root);
ktune_status kt_t1_translate(kt_t1 *out, const kt_node *root, kt_arena *arena, ktune_error *err);

#endif
