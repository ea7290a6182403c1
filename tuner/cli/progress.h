/* Progress on stderr: a bar with the time left on a terminal, and elsewhere a line a problem. */
#ifndef KT_TUNER_CLI_PROGRESS_H
#define KT_TUNER_CLI_PROGRESS_H

#include "base/util/error.h"

typedef struct kt_progress {
    bool is_terminal;
    size_t step_count;
    size_t steps_done;
    size_t steps_skipped; /* those that took no work, and so say nothing of the time left */
    double
        shown; /* the most steps that the bar has shown: GPUs that share it must not pull it back */
    double began;
    double drawn_at;
} kt_progress;

kt_progress kt_progress_start(size_t step_count);

/* Whether the bar is due to be drawn again. */
bool kt_progress_is_due(const kt_progress *progress);

/* Draw the bar. `share` is how much of the step at hand is done, from 0 to 1. */
void kt_progress_draw(kt_progress *progress, double share, const char *format, ...) KT_PRINTF(3);

void kt_progress_step(kt_progress *progress, bool took_work, const char *format, ...) KT_PRINTF(3);

/* Take the bar off the screen. */
void kt_progress_clear(const kt_progress *progress);

#endif
