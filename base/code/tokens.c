#include "base/code/tokens.h"

#include <string.h>

#include "base/code/includes.h"

/* Each line that ends in a backslash is joined to the next, as a compiler does first of all. */
static char *join_lines(kt_tokens *tokens, const char *at, kt_arena *arena)
{
    char *const joined = kt_arena_alloc(arena, strlen(at) + 2, 1);
    char *end = joined;
    for (; end && *at != '\0'; at++) {
        const char *next = at + 1 + (*at == '\\' ? strspn(at + 1, " \t\f\v\r") : 0);
        if (*at == '\\' && *next == '\n') {
            tokens->is_ambiguous |=
                next - at > 1 + (at[1] == '\r'); /* blanks after the backslash */
            at = next;
        } else {
            tokens->is_ambiguous |= (*at == '\r' && at[1] != '\n') || kt_starts_with(at, "?\?/");
            *end++ = *at;
        }
    }
    if (end)
        *end = '\n'; /* so that only an open comment reaches the NUL */
    return joined;
}

static bool is_word_char(char c)
{
    return kt_is_name_char(c) || c == '$' || c == '\\' || (c & 0x80) != 0;
}

/* The functions that find an end give NULL if there is none. */

static const char *end_of_quoted(const char *at, char closing)
{
    for (at++; *at != closing; at += *at == '\\' && at[1] != '\0' ? 2 : 1)
        if (*at == '\0' || *at == '\n')
            return NULL;
    return at + 1;
}

/* "delimiter( ... )delimiter" */
static const char *end_of_raw_string(const char *quote)
{
    const size_t length = strcspn(quote + 1, "(");
    for (const char *at = quote + length; (at = strchr(at + 1, ')'));)
        if (strncmp(at + 1, quote + 1, length) == 0 && at[1 + length] == '"')
            return at + length + 2;
    return NULL;
}

static const char *end_of_number(const char *at)
{
    while (is_word_char(*at) || *at == '.' || (*at == '\'' && is_word_char(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

static bool is_raw_prefix(const char *word, const char *end)
{
    static const char *const prefixes[] = {"R\"", "LR\"", "uR\"", "UR\"", "u8R\""};
    for (size_t i = 0; i < KT_COUNT(prefixes); i++)
        if (end > word && kt_starts_with(word, prefixes[i]))
            return true;
    return false;
}

/* An identifier, or a literal with its prefix and suffix. Joined lines change a raw string. */
static const char *end_of_word(const char *start, bool has_joined_lines)
{
    const char *at = start;
    while (is_word_char(*at))
        at++;
    if (is_raw_prefix(start, at))
        at = has_joined_lines ? NULL : end_of_raw_string(at);
    else if (*at == '"' || *at == '\'')
        at = end_of_quoted(at, *at);
    while (at && is_word_char(*at))
        at++;
    return at;
}

static const char *end_of_token(const char *at, bool has_joined_lines)
{
    static const char *const operators[] = {
        "<<<", ">>>", "<<=", ">>=", "<=>", "->*", "...", "::", "##", "->",
        ".*",  "++",  "--",  "<<",  ">>",  "<=",  ">=",  "==", "!=", "&&",
        "||",  "+=",  "-=",  "*=",  "/=",  "%=",  "&=",  "|=", "^="};
    if (kt_is_digit(at[*at == '.']))
        return end_of_number(at);
    if (is_word_char(*at) || *at == '"' || *at == '\'')
        return end_of_word(at, has_joined_lines);
    /* Digraphs and trigraphs are other spellings of # and of brackets. `<::` is neither. */
    if (kt_starts_with(at, "??") || kt_starts_with(at, "%:") || kt_starts_with(at, "<%") ||
        kt_starts_with(at, "%>") || kt_starts_with(at, ":>") ||
        (kt_starts_with(at, "<:") && at[2] != ':'))
        return NULL;
    for (size_t i = 0; i < KT_COUNT(operators); i++)
        if (kt_starts_with(at, operators[i]))
            return at + strlen(operators[i]);
    return at + 1;
}

static ktune_status add(kt_tokens *tokens, kt_token token, kt_arena *arena, ktune_error *err)
{
    KT_TRY(KT_GOT(token.text, err));
    KT_TRY(KT_GROW(tokens->items, tokens->count, arena, err));
    tokens->items[tokens->count++] = token;
    return KTUNE_OK;
}

ktune_status kt_tokens_add(kt_tokens *tokens, const char *source, kt_arena *arena, ktune_error *err)
{
    const char *at = join_lines(tokens, source, arena);
    KT_TRY(KT_GOT(at, err));
    const bool has_joined_lines = strlen(at) <= strlen(source);
    tokens->is_ambiguous |= strstr(at, "\\\n") != NULL;
    size_t in_line = 0; /* tokens so far */
    kt_token token = {0};
    for (const char *start; at && *(start = kt_skip_blanks(at)) != '\0';) {
        if (*start == '\n') {
            if (token.is_in_directive)
                KT_TRY(add(tokens, (kt_token){"\n", .is_in_directive = true}, arena, err));
            if (start[1] == '\0')
                return KTUNE_OK;
            token.is_in_directive = false;
            in_line = 0;
            at = start + 1;
            continue;
        }
        const bool is_header_name = token.is_in_directive && in_line == 2 && *start == '<' &&
                                    kt_starts_with(token.text, "include");
        token.follows_space = start > at || in_line == 0;
        token.is_in_directive |= in_line++ == 0 && *start == '#';
        at = is_header_name ? end_of_quoted(start, '>') : end_of_token(start, has_joined_lines);
        token.text = at ? kt_arena_copy(arena, start, (size_t)(at - start)) : "";
        KT_TRY(add(tokens, token, arena, err));
    }
    tokens->is_ambiguous = true;
    return KTUNE_OK;
}
