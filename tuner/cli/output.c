#include "tuner/cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util/file.h"
#include "base/util/printable.h"

bool kt_output_is_stdout(const kt_flags *flags)
{
    return !flags->output || kt_streq(flags->output, "-");
}

ktune_status kt_output_check(const kt_flags *flags, ktune_error *err)
{
    if (!kt_output_is_stdout(flags) && kt_is_same_file(flags->output, flags->db))
        return kt_fail_at(err, KT_NOWHERE, "-o %s would overwrite the database", flags->output);
    return KTUNE_OK;
}

ktune_status kt_output_write(const kt_text *text, const kt_flags *flags, ktune_error *err)
{
    if (!kt_output_is_stdout(flags))
        return kt_file_write(flags->output, text->data, text->size, err);
    if (fwrite(text->data, 1, text->size, stdout) == text->size && fflush(stdout) == 0)
        return KTUNE_OK;
    return kt_fail(err, KTUNE_ERROR_IO, "cannot write the results: %s", strerror(errno));
}

ktune_status kt_output_flush(ktune_error *err)
{
    const bool has_failed = ferror(stdout) != 0;
    /* The errno of an earlier write is long gone, so write once more to learn the cause. */
    if ((has_failed && putchar('\n') == EOF) || fflush(stdout) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot write the results: %s", strerror(errno));
    return has_failed
               ? kt_fail(err, KTUNE_ERROR_IO, "cannot write the results: part of them was lost")
               : KTUNE_OK;
}

void kt_message_print(const char *prefix, const char *message)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const char *shown = kt_printable(message, &scratch);
    fprintf(stderr, "%s%s\n", prefix, shown ? shown : "out of memory");
}

void kt_notes_print(const kt_strings *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        kt_message_print("", notes->items[i]);
}

int kt_output_columns(void)
{
    struct winsize size;
    const char *columns = kt_getenv("COLUMNS");
    const long wanted = columns ? strtol(columns, NULL, 10) : 0;
    if (wanted > 0 && wanted < INT_MAX)
        return (int)wanted;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return INT_MAX;
    return size.ws_col > 0 ? size.ws_col : 80;
}

ktune_status kt_print_json(json_t *object, ktune_error *err)
{
    return kt_json_print(stdout, object, err);
}
