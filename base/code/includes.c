#include "base/code/includes.h"

#include <string.h>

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

const char *kt_skip_blanks(const char *at)
{
    for (const char *next;; at = next) {
        at += strspn(at, " \t\f\v\r");
        next = kt_starts_with(at, "\\\n") ? at + 2 : skip_comment(at);
        if (next == at)
            return at;
    }
}

/* Set `header` if a name in quotes or brackets comes next. */
static bool read_header(kt_directive *directive, const char *at)
{
    const char *open = kt_skip_blanks(at);
    if (*open != '"' && *open != '<')
        return false;
    directive->is_quoted = *open == '"';
    directive->header = open + 1;
    directive->header_length = strcspn(open + 1, directive->is_quoted ? "\"\n" : ">\n");
    return true;
}

bool kt_directive_next(kt_directive *directive)
{
    const char *at = directive->end;
    while (*(at = kt_skip_blanks(at)) != '#') {
        if (*at == '\0')
            return false;
        directive->follows_code |= *at != '\n';
        at = *at == '\n' ? at + 1 : end_of_line(at);
    }
    directive->start = at;
    directive->keyword = kt_skip_blanks(at + 1);
    directive->end = end_of_line(at);
    directive->header = NULL;
    if (kt_directive_is(directive, "include"))
        read_header(directive, directive->keyword + strlen("include"));
    return true;
}

bool kt_directive_next_test(kt_directive *directive)
{
    static const char test[] = "__has_include";
    const char *at =
        directive->header ? directive->header + directive->header_length : directive->keyword;
    while (at < directive->end &&
           (at = memmem(at, (size_t)(directive->end - at), test, strlen(test)))) {
        at = kt_skip_blanks(at + strlen(test));
        if (*at == '(' && read_header(directive, at + 1))
            return true;
    }
    return false;
}

bool kt_directive_computes_header(const kt_directive *directive)
{
    return !directive->header &&
           (kt_starts_with(directive->keyword, "include") || kt_directive_is(directive, "import"));
}

bool kt_directive_tests(const kt_directive *directive, const char *name)
{
    if (!kt_starts_with(directive->keyword, "if") && !kt_starts_with(directive->keyword, "elif"))
        return false;
    for (const char *at = directive->keyword; at < directive->end;) {
        const size_t length = kt_name_length(at);
        if (length == strlen(name) && kt_starts_with(at, name))
            return true;
        at += length > 0 ? length : 1;
    }
    return false;
}

bool kt_directive_is(const kt_directive *directive, const char *keyword)
{
    return kt_starts_with(directive->keyword, keyword) &&
           kt_name_length(directive->keyword) == strlen(keyword);
}

bool kt_directive_defines(const kt_directive *directive, const char *macro)
{
    if (!kt_directive_is(directive, "define"))
        return false;
    const char *name = directive->keyword + strlen("define");
    name += strspn(name, " \t");
    const size_t length = kt_name_length(macro);
    return kt_name_length(name) == length && strncmp(name, macro, length) == 0;
}

void kt_add_without_comments(kt_text *out, const char *text)
{
    for (const char *end; *text != '\0'; text = end) {
        const bool is_comment = skip_comment(text) > text;
        end = is_comment ? skip_comment(text) : skip_token(text);
        kt_text_add(out, is_comment ? " " : text, is_comment ? 1 : (size_t)(end - text));
    }
}

int kt_line_number(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}
