/* Writing a matcher of base/match/match.h as constant C data. */
#ifndef KT_TUNER_EXPORT_C_DATA_H
#define KT_TUNER_EXPORT_C_DATA_H

#include "base/match/match.h"
#include "base/util/map.h"
#include "base/util/text.h"

/* Arrays at file scope. Tables have much in common, so equal arrays are defined once. */
typedef struct kt_c_data {
    const char *prefix; /* of their names, as in ktune_saxpy_data_0 */
    kt_text definitions;
    kt_map names; /* by type and contents */
    kt_arena *arena;
    bool needs_libm; /* a rule takes a root or a `sizeof` at lookup, which a header cannot do */
} kt_c_data;

/*
 * Append the matcher's initializer to `out`, and define what it points at. Config i becomes
 * `configs[i]`. If memory runs out, `out` or the definitions are marked as failed.
 */
void kt_c_add_matcher(kt_text *out, kt_c_data *data, const kt_matcher *matcher,
                      const size_t *configs);

#endif
