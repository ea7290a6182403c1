/* T1, the tuning input of Kernel Tuner and KTT, as a space: see docs/other-tuners.md. */
#ifndef KT_TUNER_T1_T1_H
#define KT_TUNER_T1_T1_H

#include "base/space/program.h"

/* `document` comes from kt_json_parse(). */
bool kt_is_t1(const kt_node *document);

/*
 * Replace `document` by a space's, with places in the T1 file. `*appendix` gets kernels that fill
 * buffers, for the end of the main source file. A kernel that is missing or is not CUDA is an
 * error, unless `may_be_bare`: the space then has no `source`.
 */
ktune_status kt_t1_translate(kt_node *document, const char **appendix, kt_search_request *search,
                             kt_strings *notes, bool may_be_bare, kt_arena *arena,
                             ktune_error *err);

#endif
