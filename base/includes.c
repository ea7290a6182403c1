#include "base/includes.h"

#include <string.h>

#include "base/text.h"

/* The end of the comment at `at`, or `at` itself if none starts there. */
static const char *skip_comment(const char *at)
{
    if (kt_starts_with(at, "//"))
        return at + strcspn(at, "\n");
    if (!kt_starts_with(at, "/*"))
        return at;
    const char *close = strstr(at + 2, "*/");
    return close ? close + 2 : at + strlen(at);
}

/* Past one character, or one literal. An open quote ends with its line, as in 1'000. */
static const char *skip_token(const char *at)
{
    const char quote = *at++;
    if (quote != '"' && quote != '\'')
        return at;
    while (*at != '\0' && *at != '\n' && *at != quote)
        at += *at == '\\' && at[1] != '\0' ? 2 : 1;
    return *at == quote ? at + 1 : at;
}

static const char *end_of_line(const char *at)
{
    while (*at != '\0' && *at != '\n') {
        if (kt_starts_with(at, "\\\n") || kt_starts_with(at, "\\\r\n"))
            at = strchr(at, '\n') + 1;
        else
            at = skip_comment(at) > at ? skip_comment(at) : skip_token(at);
    }
    return at;
}

static void find_header(kt_directive *directive)
{
    directive->header = NULL;
    if (!kt_directive_is(directive, "include"))
        return;
    const char *open = directive->word + strlen("include");
    open += strspn(open, " \t");
    if (*open != '"' && *open != '<')
        return;
    directive->is_quoted = *open == '"';
    directive->header = open + 1;
    directive->header_length = strcspn(open + 1, directive->is_quoted ? "\"\n" : ">\n");
}

bool kt_directive_next(kt_directive *directive)
{
    const char *at = directive->end;
    while (*at != '#') {
        if (*at == '\0')
            return false;
        if (kt_is_space(*at) || skip_comment(at) > at) {
            at = kt_is_space(*at) ? at + 1 : skip_comment(at);
        } else {
            directive->follows_code = true;
            at = end_of_line(at);
        }
    }
    directive->start = at;
    directive->word = at + 1 + strspn(at + 1, " \t");
    directive->end = end_of_line(at);
    find_header(directive);
    return true;
}

bool kt_directive_is(const kt_directive *directive, const char *word)
{
    return kt_starts_with(directive->word, word) && kt_name_length(directive->word) == strlen(word);
}

bool kt_directive_defines(const kt_directive *directive, const char *macro)
{
    if (!kt_directive_is(directive, "define"))
        return false;
    const char *name = directive->word + strlen("define");
    name += strspn(name, " \t");
    const size_t length = kt_name_length(macro);
    return kt_name_length(name) == length && strncmp(name, macro, length) == 0;
}

int kt_line_number(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}
