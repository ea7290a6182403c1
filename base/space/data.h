/*
 * A space's data files. The loader records each file's length and hash in the space's document, so
 * only the tuner ever opens the files.
 */
#ifndef KT_BASE_SPACE_DATA_H
#define KT_BASE_SPACE_DATA_H

#include "base/space/point.h"

/* The document's entry for those records: each file's `key` maps to its `count` and `hash`. */
#define KT_DATA_SECTION "data_files"

/* The file that `name`, which is one of `arg`'s templates, stands for. Fails if it is missing. */
ktune_status kt_data_find(const kt_data_file **out, const kt_space *space, const kt_arg *arg,
                          const kt_template *name, const kt_point *point, kt_arena *arena,
                          ktune_error *err);

/* Fail if the problem needs files that the space does not have. Params need not be set. */
ktune_status kt_data_check_problem(const kt_space *space, const kt_point *problem, kt_arena *arena,
                                   ktune_error *err);

/* The file's path, if the space was loaded from a file. NULL when memory runs out. */
char *kt_data_path(const kt_space *space, const char *name, kt_arena *arena);

#endif
