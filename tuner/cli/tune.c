/* `tune --space` and `tune --replay`: a client of <ktune/tune.h>, which prints and handles signals.
 */
#include "tuner/cli/commands.h"

#include <ktune/tune.h>
#include <signal.h>
#include <stdio.h>

#include "base/util/clock.h"
#include "tuner/cli/output.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/spaces.h"

typedef struct client {
    const kt_flags *flags;
    ktune_tuner *tuner;
    bool has_started;
    kt_progress progress;
} client;

static ktune_tuner *_Atomic running; /* for the signal handler */

/* timeout(1) and some schedulers send one signal twice, so only a later one ends the process. */
static void on_signal(int number)
{
    static _Atomic double first_at;
    if (first_at == 0) {
        first_at = kt_now();
        ktune_tuner_cancel(running);
    } else if (kt_now() - first_at > 1) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* Until now there was nothing to store, so a signal could end the process at once. */
static void start(client *c)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    running = c->tuner;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup has it ignored */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN); /* a reader that has gone must not cost the results */
    c->progress = kt_progress_start(0);
    c->has_started = true;
}

static void show_progress(kt_progress *progress, const ktune_event *event)
{
    const char *stage = ktune_event_text(event, KTUNE_FIELD_STAGE);
    const bool is_sanitizer = kt_streq(stage, "sanitizer");
    if (!kt_progress_is_due(progress) && !(progress->is_terminal && is_sanitizer))
        return;
    const char *label = ktune_event_text(event, KTUNE_FIELD_TASK);
    const double share = ktune_event_number(event, KTUNE_FIELD_SHARE);
    const double tried = ktune_event_number(event, KTUNE_FIELD_TRIED);
    const double best_us = ktune_event_number(event, KTUNE_FIELD_BEST_US);
    if (kt_streq(stage, "gaps"))
        kt_progress_draw(progress, 0, "%s: timing the gaps", label);
    else if (!kt_streq(stage, "search"))
        kt_progress_draw(progress, share, "%s: %s", label,
                         is_sanitizer ? "compute-sanitizer" : stage);
    else if (best_us > 0)
        kt_progress_draw(progress, share, "%s: %.0f tried, best %.2f us", label, tried, best_us);
    else
        kt_progress_draw(progress, share, "%s: %.0f tried", label, tried);
}

static void show_event(void *context, const ktune_event *event)
{
    client *c = context;
    const char *message = ktune_event_text(event, KTUNE_FIELD_MESSAGE);
    const double tried = ktune_event_number(event, KTUNE_FIELD_TRIED);
    char gpu[32] = "";
    if (ktune_event_number(event, KTUNE_FIELD_GPU_COUNT) > 1)
        snprintf(gpu, sizeof gpu, "GPU %.0f: ", ktune_event_number(event, KTUNE_FIELD_DEVICE));
    c->progress.step_count = (size_t)ktune_event_number(event, KTUNE_FIELD_TASK_COUNT);
    switch (ktune_event_get_kind(event)) {
    case KTUNE_EVENT_DIAGNOSTIC:
        kt_message_print("", message);
        break;
    case KTUNE_EVENT_NOTE:
        fprintf(stderr, "tune: %s\n", message);
        break;
    case KTUNE_EVENT_START:
        start(c);
        break;
    case KTUNE_EVENT_PROGRESS:
        show_progress(&c->progress, event);
        break;
    case KTUNE_EVENT_TASK_END:
        kt_progress_step(&c->progress, tried > 0, "%s%s: %.0f tried, %.0f reused", gpu,
                         ktune_event_text(event, KTUNE_FIELD_TASK), tried,
                         ktune_event_number(event, KTUNE_FIELD_REUSED));
        break;
    case KTUNE_EVENT_WARNING:
        kt_progress_clear(&c->progress);
        fprintf(stderr, "tune: warning: %s%s\n", gpu, message);
        break;
    }
}

static ktune_status set_options(const client *c, ktune_error *err)
{
    const kt_flags *flags = c->flags;
    char columns[16];
    snprintf(columns, sizeof columns, "%d", kt_output_columns());
    KT_TRY(ktune_tuner_set(c->tuner, "columns", columns, err));
    KT_TRY(ktune_tuner_set(c->tuner, "helper", KT_OWN_PROGRAM, err));
    for (const kt_given_flag *given = flags->given; given < flags->given + flags->given_count;
         given++)
        if (!kt_streq(given->flag->name, "json"))
            KT_TRY(ktune_tuner_set(c->tuner, given->flag->name, given->value, err));
    return KTUNE_OK;
}

static ktune_status print_results(const client *c, ktune_error *err)
{
    const char *text;
    KT_TRY(ktune_tuner_output(&text, c->tuner,
                              c->flags->json ? KTUNE_OUTPUT_JSON : KTUNE_OUTPUT_TABLE, err));
    fputs(text, stdout);
    fflush(stdout);
    KT_TRY(ktune_tuner_output(&text, c->tuner, KTUNE_OUTPUT_DETAILS, err));
    fputs(text, stderr);
    return KTUNE_OK;
}

static ktune_status tune(client *c, ktune_error *err)
{
    ktune_tuner_set_listener(c->tuner, show_event, c);
    KT_TRY(set_options(c, err));
    const ktune_status status = ktune_tuner_run(c->tuner, err);
    kt_progress_clear(&c->progress);
    if (status == KTUNE_OK)
        return print_results(c, err);
    print_results(c, NULL);
    if (status == KTUNE_ERROR_CANCELLED)
        kt_error_append(err, "; the same command resumes");
    if (status == KTUNE_ERROR_NO_GPU && !c->has_started)
        kt_error_append(err,
                        "\nTuning needs a GPU. Without one you can:\n"
                        "  tune check --space %s --compile   check and compile the space\n"
                        "  tune --replay FILE.csv   search a recorded run\n"
                        "  tune import, list, best, export   use winners from elsewhere",
                        c->flags->space);
    return status;
}

ktune_status kt_command_tune(const kt_flags *flags, kt_arena *arena, ktune_error *err)
{
    client c = {.flags = flags};
    (void)arena;
    KT_TRY(ktune_tuner_open(&c.tuner, err));
    const ktune_status status = tune(&c, err);
    running = NULL;
    ktune_tuner_close(c.tuner);
    return status;
}
