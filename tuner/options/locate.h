/* Finding what is installed with `tune` and the tuning library, wherever that has been moved. */
#ifndef KT_TUNER_OPTIONS_LOCATE_H
#define KT_TUNER_OPTIONS_LOCATE_H

#include "base/util/arena.h"

/* The file that `--space` means: `given` itself, or else the installed space of that name. */
ktune_status kt_space_locate(const char **out, const char *given, kt_arena *arena,
                             ktune_error *err);

/* Where libexec/ktune/ktune-helper should be, or NULL. */
const char *kt_helper_locate(kt_arena *arena);

#endif
