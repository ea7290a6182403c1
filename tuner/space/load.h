/* Loading a space from its YAML or T1 text, with its sources and data files. */
#ifndef KT_TUNER_SPACE_LOAD_H
#define KT_TUNER_SPACE_LOAD_H

#include "base/space/program.h"
#include "tuner/source/sources.h"

/*
 * Load a space into `arena`. It and its sources are sought among `in_memory` first, and the files
 * that it names from its folder. The text is T1 if it is JSON with T1's keys.
 *
 * `notes` lists what a T1 file has that a space cannot hold. If its kernel is missing or is not
 * CUDA, the result is a bare space where `may_be_bare`, and otherwise an error.
 */
ktune_status kt_space_load_file(kt_space **out, kt_strings *notes, const char *path,
                                kt_memory_files in_memory, bool may_be_bare, kt_arena *arena,
                                ktune_error *err);

/* The same from real files and without notes, for a space that must have a kernel. */
ktune_status kt_space_load(kt_space **out, const char *path, kt_arena *arena, ktune_error *err);

/*
 * Find what is allowed but probably a mistake.
 * A param that is used nowhere, or a macro that the source sets too, is an error.
 */
ktune_status kt_space_lint(kt_strings *warnings, const kt_space *space, kt_arena *arena,
                           ktune_error *err);

#endif
