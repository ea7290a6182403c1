#include "gpu/log.h"

#include <string.h>

#include "base/util/text.h"

bool kt_line_has(const char *text, const char *words)
{
    return memmem(text, strcspn(text, "\n"), words, strlen(words)) != NULL;
}

/* Warnings, the indented source lines that a log quotes and its summary have the word too. */
static bool is_error(const char *line)
{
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
