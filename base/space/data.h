/*
 * A space's data files. The space knows each one's length and hash from its document, where the
 * loader notes them, so only the tuner ever opens one.
 */
#ifndef KT_BASE_SPACE_DATA_H
#define KT_BASE_SPACE_DATA_H

#include "base/space/point.h"

/* The document's entry for those notes: each file's `key` maps to its `count` and `hash`. */
#define KT_DATA_SECTION "data_files"

/* The file that `name`, which is one of `arg`'s templates, stands for. Fails if it is missing. */
ktune_status kt_data_find(const kt_data_file **out, const kt_space *space, const kt_arg *arg,
                          const kt_template *name, const kt_point *point, kt_arena *arena,
                          ktune_error *err);

/* Fail if the problem needs files that the space does not have. Params need not be set. */
ktune_status kt_data_check_problem(const kt_space *space, const kt_point *problem, kt_arena *arena,
                                   ktune_error *err);

/* Where the file is, for a space that was loaded from a file. NULL without memory. */
char *kt_data_path(const kt_space *space, const char *name, kt_arena *arena);

/* How the document knows a file. NULL without memory. */
char *kt_data_key(kt_type type, const char *name, kt_arena *arena);

#endif
