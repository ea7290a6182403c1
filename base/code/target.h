/* What code is compiled for: sm_90, the architecture-specific sm_90a, the family's sm_100f, PTX. */
#ifndef KT_BASE_CODE_TARGET_H
#define KT_BASE_CODE_TARGET_H

#include <stdbool.h>

/* From this compute capability on, a GPU has instructions that other generations lack. */
enum { KT_FIRST_SPECIFIC_CC = 90 };

typedef struct kt_target {
    int cc;
    char suffix; /* 'a', 'f' or 0 */
    bool is_ptx; /* compute_NN: the driver finishes the compile */
} kt_target;

/* Parse the target that `text` starts with. Returns the text after it, or NULL if it has none. */
const char *kt_target_parse(kt_target *out, const char *text);

typedef struct kt_target_text {
    char text[24];
} kt_target_text;

kt_target_text kt_target_format(kt_target target);

/* Whether a GPU of this compute capability can load code for the target. */
bool kt_target_runs_on(kt_target target, int cc);

#endif
