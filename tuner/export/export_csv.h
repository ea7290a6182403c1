/* CSV exports. No name or string in them is ever a formula to a spreadsheet. */
#ifndef KT_TUNER_EXPORT_EXPORT_CSV_H
#define KT_TUNER_EXPORT_EXPORT_CSV_H

#include "tuner/stored/trial_set.h"

/* A row for each winner, with a column for each key and each param that some space has. */
ktune_status kt_export_csv(kt_text *out, const kt_snapshot *snapshot, kt_arena *arena,
                           ktune_error *err);

/* A recording, which `tune --replay` reads. */
ktune_status kt_export_recording(kt_text *out, const kt_trial_set *set, ktune_error *err);

#endif
