/* The JSON export: winners, with all that looking them up and launching them needs. */
#ifndef KT_TUNER_EXPORT_EXPORT_JSON_H
#define KT_TUNER_EXPORT_EXPORT_JSON_H

#include "tuner/io/json_stream.h"
#include "tuner/stored/snapshot.h"

#define KT_EXPORT_FORMAT "ktune-export"
enum { KT_EXPORT_VERSION = 1 };

/* A line for each winner and each line of source, so that a diff is easy to read. */
ktune_status kt_export_json(kt_text *out, const kt_snapshot *snapshot, ktune_error *err);

/* Any fault of the file is INVALID, and says where it lies. */
ktune_status kt_export_json_read(kt_snapshot *out, const char *path, kt_arena *arena,
                                 ktune_error *err);

/* The same, for a file that is open. */
bool kt_is_export(kt_field root);
ktune_status kt_export_from_json(kt_snapshot *out, const kt_json_stream *stream);

#endif
