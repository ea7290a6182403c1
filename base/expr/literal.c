#include "base/expr/literal.h"

#include <string.h>

#include "base/expr/expr.h"

static bool has_only(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool means_the_same_in_c(const char *digits, const kt_value *number)
{
    if (number->kind == KT_FLOAT)
        return has_only(digits, "0123456789.eE+-");
    if (digits[0] != '0' || digits[1] == '\0')
        return has_only(digits, "0123456789");
    /* Any other leading zero is octal, and a larger hexadecimal number may be unsigned. */
    return (digits[1] == 'x' || digits[1] == 'X') &&
           has_only(digits + 2, "0123456789abcdefABCDEF") && number->integer <= INT32_MAX;
}

kt_value kt_value_of_literal(const char *text)
{
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    const char *end = digits;
    bool truth;
    kt_value number;
    if (kt_bool_parse(&truth, text))
        return kt_bool(truth);
    if (!kt_starts_number(digits) || kt_number_scan(&number, &end, KT_NOWHERE, NULL) != KTUNE_OK ||
        *end != '\0' || !means_the_same_in_c(digits, &number))
        return kt_string(text);
    if (text[0] != '-')
        return number;
    return number.kind == KT_FLOAT ? kt_float(-number.real) : kt_int(-number.integer);
}

bool kt_string_is_ambiguous(const char *text)
{
    kt_value value;
    return kt_value_parse(&value, text, KT_NOWHERE, NULL) != KTUNE_OK || value.kind != KT_STRING;
}
