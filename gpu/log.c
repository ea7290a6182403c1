#include "gpu/log.h"

#include <string.h>

#include "base/util/text.h"

bool kt_line_has(const char *text, const char *phrase)
{
    return memmem(text, strcspn(text, "\n"), phrase, strlen(phrase)) != NULL;
}

bool kt_log_misses_symbol(const char *text)
{
    return kt_line_has(text, "undefined reference to");
}

/* Warnings, quoted source lines (which are indented) and the summary may say "error" too. */
static bool is_error(const char *line)
{
    if (kt_log_misses_symbol(line) || kt_line_has(line, ": cannot find -l")) /* the linker's */
        return line[0] != ' ';
    return line[0] != ' ' && (kt_line_has(line, " error") || kt_line_has(line, " fatal  ")) &&
           !kt_line_has(line, ": warning") && !kt_line_has(line, " detected in the compilation") &&
           !kt_line_has(line, "aborted due to errors");
}

const char *kt_log_find_error(const char *log)
{
    for (const char *line = log, *end; line; line = (end = strchr(line, '\n')) ? end + 1 : NULL)
        if (is_error(line))
            return line;
    return NULL;
}

bool kt_log_misses_header(const char *text)
{
    return kt_line_has(text, "open source file") ||
           kt_line_has(text, "No such file or directory") || kt_line_has(text, "' file not found");
}
