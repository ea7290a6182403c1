/* Gathering a kernel's source and the headers that it includes. */
#ifndef KT_TUNER_SPACE_SOURCES_H
#define KT_TUNER_SPACE_SOURCES_H

#include "base/program.h"

/*
 * Read `path` and every header that it reaches, through the including file's folder or `folders`.
 * A header found in neither is left to the compiler, which has the toolkit's. Each file gets one
 * name that holds no path of this machine, and `#include` lines are rewritten to use it.
 */
ktune_status kt_sources_gather(kt_sources *out, const char *path, const kt_strings *folders,
                               kt_arena *arena, ktune_error *err);

#endif
