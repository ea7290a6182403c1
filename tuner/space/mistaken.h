/* Files that are given as a space by mistake. */
#ifndef KT_TUNER_SPACE_MISTAKEN_H
#define KT_TUNER_SPACE_MISTAKEN_H

#include "base/util/error.h"

/*
 * For a file that failed to parse as a space: if it is of another kind that ktune knows, replace
 * the parser's message by one that names that kind. `bytes` need not end with a NUL.
 */
void kt_space_explain_mistaken(const char *bytes, size_t size, const char *path, ktune_error *err);

#endif
