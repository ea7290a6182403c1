/* Whole files, and paths. */
#ifndef KT_BASE_UTIL_FILE_H
#define KT_BASE_UTIL_FILE_H

#include <limits.h>

#include "base/util/text.h"

/* Append the file to `contents`. NOT_FOUND if it is missing, INVALID if over `limit` bytes. */
ktune_status kt_file_read(kt_text *contents, const char *path, size_t limit, ktune_error *err);

/* Replace the file atomically, so that no reader ever sees half of it. */
ktune_status kt_file_write(const char *path, const void *bytes, size_t size, ktune_error *err);

/* Make the folders that `path` lies in. */
ktune_status kt_make_parents(const char *path, ktune_error *err);

bool kt_is_file(const char *path);
bool kt_is_same_file(const char *a, const char *b);

/* What follows the last slash. */
const char *kt_path_name(const char *path);

/* Resolve `relative` against the folder of the file `anchor`. NULL when memory runs out. */
char *kt_path_beside(kt_arena *arena, const char *anchor, const char *relative);

/* Make `path` absolute, without resolving links. NULL when memory runs out. */
char *kt_path_absolute(kt_arena *arena, const char *path);

/* An environment variable, or NULL if it is unset or empty. */
const char *kt_getenv(const char *name);

/* `$xdg_variable/ktune/name`, else `$HOME/home_folder/ktune/name`. False if neither is set. */
bool kt_path_in_home(char out[PATH_MAX], const char *xdg_variable, const char *home_folder,
                     const char *name);

#endif
