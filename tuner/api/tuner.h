/* What the files behind <ktune/tune.h> share. */
#ifndef KT_TUNER_API_TUNER_H
#define KT_TUNER_API_TUNER_H

#include <ktune/tune.h>

#include "runtime/table.h"
#include "tuner/options/recorded.h"
#include "tuner/options/tuning.h"
#include "tuner/worker/call.h"
#include "tuner/worker/caller_data.h"

enum { KT_OUTPUT_COUNT = KTUNE_OUTPUT_REPORT + 1 };

struct ktune_tuner {
    kt_flags flags;
    kt_memory_files files;
    ktune_listener listener;
    void *listener_context;
    kt_caller_data data;
    kt_function reference;
    uint64_t reference_hash;
    kt_function baselines[KT_MAX_BASELINES]; /* each in the place that it has in the space */

    /* Set by loading: */
    bool is_loaded;
    ktune_error load_error;
    double loading_s;
    kt_tuning_options options;
    kt_space *space;
    kt_problems problems;
    kt_recorded recorded; /* of `replay` */

    /* Set by running: */
    bool has_run;
    kt_session session;
    size_t step_count; /* its tasks, but for those that fill gaps */
    bool has_results;
    double seconds;        /* of loading and running */
    ktune_config *winners; /* one for each of the session's problems */

    char *outputs[KT_OUTPUT_COUNT]; /* those that were asked for */
    kt_arena arena;
};

static inline ktune_status kt_tuner_check(const ktune_tuner *tuner, ktune_error *err)
{
    return tuner ? KTUNE_OK : kt_fail_at(err, KT_NOWHERE, "the tuner is NULL");
}

/* The same, and fail if it has run. */
static inline ktune_status kt_tuner_check_unused(const ktune_tuner *tuner, ktune_error *err)
{
    KT_TRY(kt_tuner_check(tuner, err));
    return tuner->has_run ? kt_fail_at(err, KT_NOWHERE, "the tuner has run already; open another")
                          : KTUNE_OK;
}

/* data.c. Once the GPUs are open: check the caller's data against the problems, and have the space
 * use it. */
ktune_status kt_tuner_use_data(ktune_tuner *tuner, ktune_error *err);

/* events.c */

/* An event that is about no task. `message` may be NULL. */
void kt_tuner_notify(const ktune_tuner *tuner, ktune_event_kind kind, const char *message);
void kt_tuner_notify_each(const ktune_tuner *tuner, ktune_event_kind kind,
                          const kt_strings *messages);

/* The session's `on_event`, whose context is the tuner. */
void kt_tuner_pass_event(void *context, const kt_event *event);

/* How many of the session's tasks a user knows of: the gaps are part of tuning the problems. */
size_t kt_tuner_count_steps(const ktune_tuner *tuner);

#endif
