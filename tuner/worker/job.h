/* A job for a GPU, and its measurement. Both are plain data, to pass between processes. */
#ifndef KT_TUNER_WORKER_JOB_H
#define KT_TUNER_WORKER_JOB_H

#include "base/space/point.h"
#include "base/space/recipe.h"
#include "base/trial/trial.h"

typedef enum kt_job_kind {
    KT_JOB_VERIFY,     /* verify, and take no time */
    KT_JOB_SCREEN,     /* verify and time, just well enough to tell leaders from losers */
    KT_JOB_TIME,       /* verify and time, for one round of a playoff */
    KT_JOB_SUSTAIN,    /* verify, and take the time and any energy under a steady load */
    KT_JOB_REPEAT,     /* see whether the outputs' bits vary from call to call */
    KT_JOB_SANITIZE,   /* just call it, for compute-sanitizer to watch */
    KT_JOB_SELF_CHECK, /* verify it against itself, to see whether it can give expected outputs */
} kt_job_kind;

/* The data that a config is run on. */
typedef struct kt_input_variant {
    size_t test_case; /* 0 for the space's own fills; else 1 + an index into its cases */
    bool is_offset;   /* the caller's buffers are misaligned by one element, or by one `align` */
    bool is_tiny;     /* a size is 0 or 1, where an output may rightly be left unwritten */
    size_t alignment; /* the least that offset buffers keep, whatever their `align`; or 0 */

    /* A caller's data is replaced where it could hide a fault: see kt_caller_input_hides_faults().
     */
    bool replaces_data;
} kt_input_variant;

/* Equal for the variants whose buffers have the same contents. */
static inline size_t kt_input_variant_contents(const kt_input_variant *inputs)
{
    return 2 * inputs->test_case + inputs->replaces_data;
}

typedef struct kt_job {
    kt_point point;     /* the problem, the GPU and the config */
    kt_point reference; /* the same with the default config, at which the reference is run */
    kt_input_variant inputs;
    kt_job_kind kind;
    size_t baseline; /* 0 for the config; else 1 + the index of the baseline that runs instead */
    double best_us;  /* the time to beat, or 0 */
    double limit_s;
} kt_job;

/* NULL if the config itself is to run. */
static inline const kt_baseline *kt_job_baseline(const kt_job *job, const kt_space *space)
{
    return job->baseline > 0 ? &space->baselines[job->baseline - 1] : NULL;
}

enum { KT_MAX_SAMPLES = 3, KT_DETAIL_SIZE = 1024 };

typedef struct kt_measurement {
    kt_result result; /* without its time and detail, which kt_measurement_result() adds */
    double samples_us[KT_MAX_SAMPLES]; /* each is the time of one call */
    size_t sample_count;
    bool bits_vary;
    bool is_event_timed;    /* its host code could not be captured in a graph */
    bool has_nan_reference; /* some outputs went unchecked for that reason; `detail` says which */
    bool is_skipped;        /* the caller's reference is not defined at this problem of the audit */
    bool is_context_lost;   /* the process can make no more use of the GPU */
    char detail[KT_DETAIL_SIZE]; /* why it failed */
} kt_measurement;

/* Something that does a job and waits for it: a back end, or an executor in this process. */
typedef struct kt_job_runner {
    ktune_status (*run)(void *context, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err);
    void *context;
} kt_job_runner;

/* What the buffers that a caller passes take; and the least that checking a call takes. */
double kt_callers_bytes(const kt_recipe *recipe);
double kt_bytes_needed(const kt_recipe *recipe);

/* How long a job may run, if one trial may take `timeout_s`. */
double kt_job_limit_s(const kt_job *job, double timeout_s);

/* Set a failed outcome and its detail. */
void kt_measurement_fail(kt_measurement *measurement, kt_outcome outcome, const char *format, ...)
    KT_PRINTF(3);

/* The measurement, with its samples summarised. Its detail is copied into `arena`. */
kt_result kt_measurement_result(const kt_measurement *measurement, kt_arena *arena);

/* Set the result's time, spread and sample count. It sorts the samples; there must be some. */
void kt_result_summarise(kt_result *result, double *samples_us, size_t count);

#endif
