/* One space's part of an exported header: its types, data, lists and functions. */
#ifndef KT_TUNER_EXPORT_C_SECTION_H
#define KT_TUNER_EXPORT_C_SECTION_H

#include "base/util/text.h"
#include "tuner/export/c/tables.h"

/* Append the part to `out`, and a comment's lines on its winners to `summary`. */
ktune_status kt_c_add_section(kt_text *out, kt_text *summary, const kt_c_tables *tables,
                              const char *prefix, kt_arena *arena, ktune_error *err);

#endif
