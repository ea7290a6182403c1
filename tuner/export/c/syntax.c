#include "tuner/export/c/syntax.h"

#include <stdio.h>
#include <string.h>

/* Without `*` and `?` there is no end of a comment, and no trigraph. */
static void add_escaped(kt_text *out, const char *text, const char *also)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (*c < ' ' || *c > '~' || strchr("\\*?", *c) || strchr(also, *c))
            kt_text_printf(out, "\\%03o", (unsigned char)*c);
        else
            kt_text_add(out, c, 1);
    }
}

void kt_c_add_string(kt_text *out, const char *string)
{
    kt_text_puts(out, string ? "\"" : "NULL");
    add_escaped(out, string ? string : "", "\"");
    kt_text_puts(out, string ? "\"" : "");
}

void kt_c_add_comment_text(kt_text *out, const char *text)
{
    add_escaped(out, text, "");
}

const char *kt_c_type(kt_kind kind)
{
    static const char *const types[] = {[KT_INT] = "int64_t ",
                                        [KT_FLOAT] = "double ",
                                        [KT_BOOL] = "bool ",
                                        [KT_STRING] = "const char *"};
    return types[kind];
}

kt_kind kt_c_common_kind(kt_kind a, kt_kind b)
{
    if (a == KT_STRING || b == KT_STRING)
        return KT_STRING;
    if (a == KT_FLOAT || b == KT_FLOAT)
        return KT_FLOAT;
    return a == b ? a : KT_INT;
}

kt_value_text kt_c_constant(kt_value value)
{
    kt_value_text out;
    if (value.kind == KT_INT && (value.integer == INT64_MIN || value.integer == INT64_MAX))
        value = kt_string(value.integer < 0 ? "INT64_MIN" : "INT64_MAX");
    snprintf(out.text, sizeof out.text, "%s", kt_value_format(&value, &(kt_value_text){0}));
    return out;
}

void kt_c_add_value(kt_text *out, const kt_value *value, kt_kind kind)
{
    if (kind == KT_STRING)
        kt_c_add_string(out, kt_value_format(value, &(kt_value_text){0}));
    else
        kt_text_puts(
            out, kt_c_constant((kt_value){kind, value->integer, kt_as_float(value), NULL}).text);
}

char *kt_c_plain_name(const char *name, kt_arena *arena)
{
    char *plain = kt_arena_strdup(arena, name);
    for (char *c = plain; c && *c != '\0'; c++)
        if (!kt_is_name_char(*c))
            *c = '_';
    return plain;
}

/* Keywords of C and C++, common macros, and what exported functions and structs use themselves. */
static const char reserved[] =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t"
    " char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast"
    " consteval constexpr constinit continue decltype default delete do double dynamic_cast else"
    " enum errno explicit export extern false float for friend goto gpu i386 if index inline int"
    " int64_t kernels linux long match matcher mutable namespace new noexcept noreturn not not_eq"
    " nullptr offsetof operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return short signed size_t sizeof static static_assert static_cast stderr"
    " stdin stdout struct switch table template this thread_local throw true try typedef typeid"
    " typename typeof typeof_unqual union unix unsigned using virtual void volatile wchar_t while"
    " xor xor_eq EOF INT32_MAX INT64_MAX INT64_MIN INT_MAX NULL SIZE_MAX UINT32_MAX ";

static bool is_listed(const char *words, const char *name)
{
    for (const char *at = words; (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[strlen(name)] == ' ')
            return true;
    return false;
}

static bool is_taken(const kt_strings *names, const char *name)
{
    return is_listed(reserved, name) || kt_strings_have(names, name);
}

ktune_status kt_c_add_identifier(kt_strings *names, const char *name, kt_arena *arena,
                                 ktune_error *err)
{
    const char *identifier = kt_c_plain_name(name, arena);
    KT_TRY(KT_GOT(identifier, err));
    if (kt_name_length(identifier) == 0 || identifier[0] == '_' ||
        strncasecmp(identifier, "kt_", 3) == 0 || strncasecmp(identifier, "ktune_", 6) == 0)
        identifier = kt_arena_printf(arena, "p_%s", identifier);
    while (identifier && is_taken(names, identifier))
        identifier = kt_arena_printf(arena, "%s_", identifier);
    return kt_strings_add(names, identifier, arena, err);
}

ktune_status kt_c_add_hidden_macro(kt_strings *macros, const char *name, kt_arena *arena,
                                   ktune_error *err)
{
    /* The header needs these or includes their definitions, or else no macro can have the name. */
    static const char kept[] =
        " and and_eq bitand bitor bool compl defined false not not_eq offsetof or or_eq true xor"
        " xor_eq INT32_MAX INT64_MAX INT64_MIN NULL SIZE_MAX UINT32_MAX ";
    const char *macro = kt_arena_copy(arena, name, kt_name_length(name));
    KT_TRY(KT_GOT(macro, err));
    if (macro[0] == '\0' || kt_starts_with(macro, "__") || kt_starts_with(macro, "KT_") ||
        is_listed(kept, macro) || kt_strings_have(macros, macro))
        return KTUNE_OK;
    return kt_strings_add(macros, macro, arena, err);
}

bool kt_c_is_plain_kernel(const char *name)
{
    int depth = 0;
    for (const char *c = name; *c != '\0' && depth >= 0; c++) {
        if (!kt_is_name_char(*c) && !strchr(":<>(), .+-*&", *c))
            return false;
        depth += (*c == '(') - (*c == ')');
    }
    return depth == 0;
}
