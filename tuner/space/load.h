/* From a space's file to a space. */
#ifndef KT_TUNER_SPACE_LOAD_H
#define KT_TUNER_SPACE_LOAD_H

#include "base/space/program.h"

/* Read the file, its source and that source's headers. Everything lives in `arena`. */
ktune_status kt_space_load(kt_space **out, const char *path, kt_arena *arena, ktune_error *err);

/*
 * The same, with `notes` on what a T1 file has that a space cannot. If its kernel is missing or not
 * CUDA, it gives a bare space where `may_be_bare`, and else an error.
 */
ktune_status kt_space_load_noting(kt_space **out, kt_strings *notes, const char *path,
                                  bool may_be_bare, kt_arena *arena, ktune_error *err);

/*
 * Find what is allowed but probably a mistake.
 * A param that is used nowhere, or a macro that the source sets too, is an error.
 */
ktune_status kt_space_lint(kt_strings *warnings, const kt_space *space, kt_arena *arena,
                           ktune_error *err);

#endif
