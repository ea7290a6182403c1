/* Finding the spaces that are installed with `tune`. */
#ifndef KT_TUNER_CLI_LOCATE_H
#define KT_TUNER_CLI_LOCATE_H

#include "base/util/arena.h"

/* The file that `--space` means: `given` itself, or else the installed space of that name. */
ktune_status kt_space_locate(const char **out, const char *given, kt_arena *arena,
                             ktune_error *err);

#endif
