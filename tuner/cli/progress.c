#include "tuner/cli/progress.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/file.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

kt_progress kt_progress_start(size_t step_count)
{
    const char *terminal = kt_getenv("TERM");
    return (kt_progress){.is_terminal =
                             isatty(STDERR_FILENO) && !(terminal && kt_streq(terminal, "dumb")),
                         .step_count = step_count,
                         .began = kt_now()};
}

bool kt_progress_is_due(const kt_progress *progress)
{
    return progress->is_terminal && kt_now() - progress->drawn_at >= 0.1;
}

static void add_time_left(kt_text *line, const kt_progress *progress, double done)
{
    const double elapsed = kt_now() - progress->began;
    const double worked = done - (double)progress->steps_skipped;
    if (elapsed < 0.5 || worked <= 0) {
        kt_text_puts(line, "-:-- left");
        return;
    }
    const long left = lround(ceil(elapsed / worked * ((double)progress->step_count - done)));
    if (left >= 3600)
        kt_text_printf(line, "%ld:%02ld:%02ld left", left / 3600, left / 60 % 60, left % 60);
    else
        kt_text_printf(line, "%ld:%02ld left", left / 60, left % 60);
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                           : USUAL_COLUMNS;
}

void kt_progress_draw(kt_progress *progress, double share, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const double done = fmax(progress->shown, (double)progress->steps_done + fmin(1, share));
    progress->shown = done;
    const double whole = done / (double)progress->step_count;
    KT_SCOPED(kt_text) line = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        kt_text_puts(&line, i < (int)(whole * BAR_WIDTH) ? "#" : ".");
    kt_text_printf(&line, "] %3.0f%%  ", floor(100 * whole));
    add_time_left(&line, progress, done);
    kt_text_printf(&line, "  %s", text);
    fprintf(stderr, "\r[%.*s\033[K", terminal_columns() - 2, kt_text_string(&line));
    progress->drawn_at = kt_now();
}

void kt_progress_step(kt_progress *progress, bool took_work, const char *format, ...)
{
    progress->steps_done++;
    progress->steps_skipped += !took_work;
    if (progress->is_terminal)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "[%zu/%zu] ", progress->steps_done, progress->step_count);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void kt_progress_clear(const kt_progress *progress)
{
    if (progress->is_terminal)
        fputs("\r\033[K", stderr);
}
