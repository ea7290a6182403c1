/* Formatting values and parsing number literals, independently of the locale. */
#ifndef KT_BASE_EXPR_VALUE_H
#define KT_BASE_EXPR_VALUE_H

#include "base/expr/eval.h"
#include "base/util/arena.h"

typedef struct kt_value_text {
    char text[40];
} kt_value_text;

/* Returns a string as it is. Other values go into `buffer`, in a form that parses back exactly. */
const char *kt_value_format(const kt_value *value, kt_value_text *buffer);

/* As kt_value_format(), but a large integer is shortened where possible: `2^20`, `100Mi`. */
const char *kt_value_format_size(const kt_value *value, kt_value_text *buffer);

/* False for a string, and for a float that is fractional or too large. */
bool kt_value_to_int(int64_t *out, const kt_value *value);

/* For qsort(), over doubles. */
int kt_compare_doubles(const void *a, const void *b);

bool kt_bool_parse(bool *out, const char *text);
bool kt_starts_number(const char *text);

/* Read one unsigned literal (`1_024`, `0x400`, `1Ki`, `1e6`, `2.5`) and move `*at` past it. */
ktune_status kt_number_scan(kt_value *out, const char **at, kt_place place, ktune_error *err);

/* Whether `text` starts with such a literal that is too large to represent. */
bool kt_number_overflows(const char *text);

#endif
