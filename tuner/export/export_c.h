/* Winners as one C header that needs nothing of ktune. docs/export-c.md describes the header. */
#ifndef KT_TUNER_EXPORT_EXPORT_C_H
#define KT_TUNER_EXPORT_EXPORT_C_H

#include "base/util/text.h"

/*
 * Append the header to `out`. Its lookups answer as the library does with the database at
 * `db_path`, so shipped winners count too. A NULL `space` means each one with winners in that
 * database, and a NULL `gpu` each GPU that has some. NOT_FOUND if there is no winner to export.
 */
ktune_status kt_export_c(kt_text *out, const char *db_path, const char *space, const char *gpu,
                         kt_arena *arena, ktune_error *err);

#endif
