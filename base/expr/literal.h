/* Strings that other tuners paste into code as they are. */
#ifndef KT_BASE_EXPR_LITERAL_H
#define KT_BASE_EXPR_LITERAL_H

#include "base/expr/value.h"

/*
 * A number or a boolean if `text` is one that means the same in C, and else a string that points at
 * it. Unlike kt_value_parse(), this evaluates nothing: `1/2`, `2^4`, `1e3` and `010` stay strings.
 */
kt_value kt_value_of_literal(const char *text);

/* Whether kt_value_parse() would take the string for something else, or refuse it. */
bool kt_string_is_ambiguous(const char *text);

#endif
