#include "base/expr/value.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/c_locale.h"
#include "base/util/text.h"

enum { MAX_LITERAL_LENGTH = 64 };

static const char *const binary_units[] = {"Ki", "Mi", "Gi", "Ti"};

kt_fault kt_eval_root(double base, double exponent, kt_value *out)
{
    return base < 0 ? KT_FAULT_UNDEFINED : kt_float_result(pow(base, exponent), out);
}

bool kt_value_to_int(int64_t *out, const kt_value *value)
{
    if (value->kind == KT_STRING)
        return false;
    if (value->kind == KT_FLOAT &&
        (value->real != floor(value->real) || fabs(value->real) >= 0x1p63))
        return false;
    *out = value->kind == KT_FLOAT ? (int64_t)value->real : value->integer;
    return true;
}

int kt_compare_doubles(const void *a, const void *b)
{
    const double first = *(const double *)a;
    const double second = *(const double *)b;
    return (first > second) - (first < second);
}

bool kt_bool_parse(bool *out, const char *text)
{
    *out = kt_streq(text, "true") || kt_streq(text, "True") || kt_streq(text, "TRUE");
    return *out || kt_streq(text, "false") || kt_streq(text, "False") || kt_streq(text, "FALSE");
}

bool kt_starts_number(const char *text)
{
    return kt_is_digit(text[0]) || (text[0] == '.' && kt_is_digit(text[1]));
}

static bool is_hexadecimal(const char *text)
{
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

/* Copy the literal at `text` without its underscores, and give the length that it had. */
static size_t copy_literal(char digits[MAX_LITERAL_LENGTH], const char *text)
{
    size_t length = 0;
    size_t kept = 0;
    for (; kept < MAX_LITERAL_LENGTH - 1; length++) {
        const char c = text[length];
        const bool is_exponent_sign = (c == '-' || c == '+') && length > 0 &&
                                      (text[length - 1] | 0x20) == 'e' && !is_hexadecimal(text);
        if (!kt_is_name_char(c) && c != '.' && !is_exponent_sign)
            break;
        if (c != '_' || !kt_is_digit(text[length + 1]))
            digits[kept++] = c;
    }
    digits[kept] = '\0';
    return length;
}

/* What a suffix multiplies by; 0 if it is no unit. */
static int64_t unit_factor(const char *suffix)
{
    for (size_t i = 0; i < KT_COUNT(binary_units); i++)
        if (kt_streq(suffix, binary_units[i]))
            return (int64_t)1 << (10 * (i + 1));
    return suffix[0] == '\0';
}

typedef enum literal_status { IS_NUMBER, IS_TOO_LARGE, IS_NO_NUMBER } literal_status;

static literal_status read_literal(kt_value *out, const char *digits)
{
    char *end;
    errno = 0;
    *out = kt_int(strtoll(digits, &end, is_hexadecimal(digits) ? 16 : 10));
    const bool overflowed = errno == ERANGE;
    if (*end == '.' || (*end | 0x20) == 'e') {
        KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();
        *out = kt_float(strtod(digits, &end));
    } else if (overflowed && unit_factor(end) != 0) {
        return IS_TOO_LARGE;
    }

    const kt_value factor = kt_int(unit_factor(end));
    const kt_value unscaled = *out;
    if (factor.integer == 0)
        return IS_NO_NUMBER;
    if (kt_binary(KT_OP_MULTIPLY, &unscaled, &factor, out) != KT_FAULT_NONE)
        return IS_TOO_LARGE;
    /* `1e6` and `1.5Ki` are integers; only a decimal point with no unit makes a float. */
    int64_t integer;
    if ((factor.integer > 1 || !strchr(digits, '.')) && kt_value_to_int(&integer, out))
        *out = kt_int(integer);
    return IS_NUMBER;
}

ktune_status kt_number_scan(kt_value *out, const char **at, kt_place place, ktune_error *err)
{
    char digits[MAX_LITERAL_LENGTH];
    const int length = (int)copy_literal(digits, *at);
    const literal_status result = read_literal(out, digits);
    if (result == IS_TOO_LARGE)
        return kt_fail_at(err, place, "'%.*s' overflows", length, *at);
    if (result == IS_NO_NUMBER)
        return kt_fail_at(err, place, "'%.*s' is not a number; the units are Ki, Mi, Gi and Ti",
                          length, *at);
    *at += length;
    return KTUNE_OK;
}

bool kt_number_overflows(const char *text)
{
    char digits[MAX_LITERAL_LENGTH];
    kt_value value;
    copy_literal(digits, text);
    return read_literal(&value, digits) == IS_TOO_LARGE;
}

/* The fewest digits that read back exactly, always with a point so that it stays a float. */
static void format_float(double real, kt_value_text *buffer)
{
    char digits[32];
    KT_SCOPED(kt_c_locale) locale = kt_c_locale_enter();
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, real);
        if (strtod(digits, NULL) == real)
            break;
    }
    const int mantissa = (int)strcspn(digits, "e");
    const bool needs_point = isfinite(real) && !strchr(digits, '.');
    snprintf(buffer->text, sizeof buffer->text, "%.*s%s%s", mantissa, digits,
             needs_point ? ".0" : "", digits + mantissa);
}

const char *kt_value_format(const kt_value *value, kt_value_text *buffer)
{
    if (value->kind == KT_STRING)
        return value->string;
    if (value->kind == KT_BOOL)
        return value->integer ? "true" : "false";
    if (value->kind == KT_FLOAT)
        format_float(value->real, buffer);
    else
        snprintf(buffer->text, sizeof buffer->text, "%" PRId64, value->integer);
    return buffer->text;
}

const char *kt_value_format_size(const kt_value *value, kt_value_text *buffer)
{
    if (value->kind != KT_INT || value->integer < 1024 || value->integer % 1024 != 0)
        return kt_value_format(value, buffer);
    const int zeros = __builtin_ctzll((unsigned long long)value->integer);
    const int unit = zeros < 40 ? zeros / 10 : 4;
    if (value->integer >> zeros == 1)
        snprintf(buffer->text, sizeof buffer->text, "2^%d", zeros);
    else
        snprintf(buffer->text, sizeof buffer->text, "%" PRId64 "%s", value->integer >> (10 * unit),
                 binary_units[unit - 1]);
    return buffer->text;
}
