/* Winners and trials in formats for other programs. Each writer appends to `out`. */
#ifndef KT_TUNER_EXPORT_EXPORT_H
#define KT_TUNER_EXPORT_EXPORT_H

#include "tuner/io/json_stream.h"
#include "tuner/io/output_stream.h"
#include "tuner/stored/trial_set.h"

#define KT_EXPORT_FORMAT "ktune-export"
enum { KT_EXPORT_VERSION = 1 };

/*
 * Winners, with all that looking them up and launching them needs. Each winner and each line of
 * source is on a line of its own, so that a diff is easy to read.
 */
ktune_status kt_export_json(kt_text *out, const kt_snapshot *snapshot, ktune_error *err);

/* Any fault of the file is INVALID, and says where it lies. */
ktune_status kt_export_json_read(kt_snapshot *out, const char *path, kt_arena *arena,
                                 ktune_error *err);

/* The same, for a file that is open. */
bool kt_is_export(kt_field root);
ktune_status kt_export_from_json(kt_snapshot *out, const kt_json_stream *stream);

/*
 * A row for each winner, with a column for each key and each param that some space has. No cell,
 * here or in a recording, is ever a formula to a spreadsheet.
 */
ktune_status kt_export_csv(kt_text *out, const kt_snapshot *snapshot, kt_arena *arena,
                           ktune_error *err);

/* One such cell, after a comma unless it starts a line; and one that is empty unless above 0. */
void kt_csv_add_cell(kt_text *out, kt_value value);
void kt_csv_add_figure(kt_text *out, double figure);

/* A recording, which `tune --replay` reads. */
ktune_status kt_export_recording(kt_output_stream *stream, const kt_trial_set *set,
                                 ktune_error *err);

/*
 * The C header of docs/export-c.md. Its lookups answer as the library does with the database at
 * `db_path`, so shipped winners count too. A NULL `space` means each one with winners in that
 * database, and a NULL `gpu` each GPU that has some. NOT_FOUND if there is no winner to export.
 */
ktune_status kt_export_c(kt_text *out, const char *db_path, const char *space, const char *gpu,
                         kt_arena *arena, ktune_error *err);

#endif
