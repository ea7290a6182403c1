/* Notes on what a conversion could not carry over, for the caller to show to the user. */
#ifndef KT_TUNER_IO_NOTES_H
#define KT_TUNER_IO_NOTES_H

#include "base/space/program.h"

/* Add "file:line:column: note: message". */
ktune_status kt_note(kt_strings *notes, kt_place place, kt_arena *arena, ktune_error *err,
                     const char *format, ...) KT_PRINTF(5);

/* Add a copy of `name` to a list of things left out, unless it is there. */
ktune_status kt_leave_out(kt_strings *names, const char *name, kt_arena *arena, ktune_error *err);

/* One note for such a list, if it is not empty. */
ktune_status kt_note_left_out(kt_strings *notes, const char *path, const kt_strings *names,
                              kt_arena *arena, ktune_error *err);

#endif
