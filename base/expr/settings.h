/*
 * Named values on one line: `type=f32 n=1048576 title="two words"`. Queries, flags, logs and the
 * database all write problems and configs this way.
 */
#ifndef KT_BASE_EXPR_SETTINGS_H
#define KT_BASE_EXPR_SETTINGS_H

#include "base/expr/expr.h"
#include "base/util/text.h"

typedef struct kt_setting {
    const char *name;
    kt_value value;
} kt_setting;

typedef struct kt_settings {
    kt_setting *items;
    size_t count;
} kt_settings;

/*
 * Settings are separated by spaces or commas. A value in double quotes is always a string, in which
 * a backslash escapes the next character and `\n` is a newline. A name may not repeat. Keeps no
 * pointer to `text`.
 */
ktune_status kt_settings_parse(kt_settings *out, const char *text, kt_arena *arena,
                               ktune_error *err);

/* Read one value of such a line, and move `*at` past it. */
ktune_status kt_settings_scan_value(kt_value *out, const char **at, kt_arena *arena,
                                    ktune_error *err);

/* The value of this name, or NULL. */
const kt_value *kt_settings_find(const kt_settings *settings, const char *name);

/* Append a value, in quotes if it needs them; or `name=value`, after a space unless it is first. */
void kt_settings_add_value(kt_text *line, const kt_value *value);
void kt_settings_add(kt_text *line, const char *name, const kt_value *value);

/* Sort by name and format, so that equal settings give equal text. NULL when memory runs out. */
char *kt_settings_canonical(kt_settings *settings, kt_arena *arena);

#endif
