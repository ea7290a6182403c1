/*
 * Lists of problems, one a line, as KTUNE_LOG writes them and as people do:
 *
 *     reduce: type=f32 op=sum n=1000003  # nearest on NVIDIA H100: block=256 items=4
 *     type=f64 n=2^20
 *
 * A line that names no space is for any space. `#` starts a comment.
 */
#ifndef KT_TUNER_IO_PROBLEM_LOG_H
#define KT_TUNER_IO_PROBLEM_LOG_H

#include "base/expr/settings.h"

/*
 * The distinct problems of one space, in the file's order; there may be none. Their keys are not
 * checked against the space. A file that cannot be read, or has a bad line, is INVALID.
 */
ktune_status kt_problem_log_read(kt_settings **out, size_t *count, const char *path,
                                 const char *space_name, kt_arena *arena, ktune_error *err);

#endif
