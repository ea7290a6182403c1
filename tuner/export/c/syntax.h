/* Writing names and values as C, such that nothing in them is ever taken for code. */
#ifndef KT_TUNER_EXPORT_C_SYNTAX_H
#define KT_TUNER_EXPORT_C_SYNTAX_H

#include "base/space/program.h"

/* A string literal in plain ASCII, which may also stand in a comment. NULL is written as NULL. */
void kt_c_add_string(kt_text *out, const char *string);

/* Text for a comment: as in a string literal, but with no quotes added or escaped. */
void kt_c_add_comment_text(kt_text *out, const char *text);

/* The C type that holds values of this kind. It ends with a space or a star. */
const char *kt_c_type(kt_kind kind);

/* The kind that can hold values of both. */
kt_kind kt_c_common_kind(kt_kind a, kt_kind b);

/* A number or a boolean as a constant. */
kt_value_text kt_c_constant(kt_value value);

/* `value` as a constant of kt_c_type(kind). */
void kt_c_add_value(kt_text *out, const kt_value *value, kt_kind kind);

/* `name` with an underscore for each character that an identifier cannot have. */
char *kt_c_plain_name(const char *name, kt_arena *arena);

/* Append to `names` an identifier like `name` that is not among them, nor reserved in C or C++. */
ktune_status kt_c_add_identifier(kt_strings *names, const char *name, kt_arena *arena,
                                 ktune_error *err);

/* Whether a kernel's C++ name is only a name with template arguments, and so safe in a macro. */
bool kt_c_is_plain_kernel(const char *name);

/* List the identifier that `name` starts with, if a header may undefine it for its own length. */
ktune_status kt_c_add_hidden_macro(kt_strings *macros, const char *name, kt_arena *arena,
                                   ktune_error *err);

#endif
