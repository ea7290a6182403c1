/* What is known of one config on one problem, and where that knowledge came from. */
#ifndef KT_BASE_TRIAL_TRIAL_H
#define KT_BASE_TRIAL_TRIAL_H

#include <stdbool.h>

/* In order of rank: a measured winner outranks the others for the same problem and GPU. */
typedef enum kt_origin { KT_MEASURED, KT_IMPORTED, KT_REPLAYED, KT_ORIGIN_COUNT } kt_origin;

/* What runs just before each timed call: the same call, an ordinary kernel, or each in turn. */
typedef enum kt_call_pattern {
    KT_BACK_TO_BACK,
    KT_AFTER_KERNEL,
    KT_BOTH_PATTERNS,
    KT_CALL_PATTERN_COUNT
} kt_call_pattern;

/* What a winner has least of. EDP is the energy-delay product: a call's energy times its time. */
typedef enum kt_objective { KT_TIME, KT_ENERGY, KT_EDP, KT_OBJECTIVE_COUNT } kt_objective;

typedef enum kt_outcome {
    KT_OUTCOME_OK,
    KT_OUTCOME_COMPILE_FAILED,
    KT_OUTCOME_LAUNCH_FAILED,
    KT_OUTCOME_CRASHED,
    KT_OUTCOME_TIMED_OUT,
    KT_OUTCOME_WRONG_RESULT,
    KT_OUTCOME_OUT_OF_BOUNDS,
    KT_OUTCOME_CHANGED_INPUT,
    KT_OUTCOME_DIRTY_STATE,
    KT_OUTCOME_BAD_ACCESS, /* compute-sanitizer finds this one and the next */
    KT_OUTCOME_RACE,
    KT_OUTCOME_NO_MEMORY, /* the machine's failure, not the config's: a later run tries again */
    KT_OUTCOME_FAILED,    /* a recording does not say why */
    KT_OUTCOME_COUNT
} kt_outcome;

/* The step of tuning in which a config failed. */
typedef enum kt_stage {
    KT_STAGE_SEARCH,
    KT_STAGE_AUDIT,
    KT_STAGE_PLAYOFF,
    KT_STAGE_SANITIZER,
    KT_STAGE_COUNT
} kt_stage;

/* A cause of failure that lies outside the config, so that another run may not meet it. */
typedef enum kt_cause {
    KT_CAUSE_NONE,
    KT_CAUSE_RUN_LIMIT,     /* --timeout */
    KT_CAUSE_COMPILE_LIMIT, /* the compiler's time limit */
    KT_CAUSE_WATCHDOG,      /* the display driver ended the kernel */
    KT_CAUSE_MISSING_HEADER,
    KT_CAUSE_COUNT
} kt_cause;

/* The facts of a failure. Decisions rest on these, and never on the text of its detail. */
typedef struct kt_failure {
    kt_stage stage;
    kt_cause cause;
    double limit_s;      /* the limit that was exceeded, if that is the cause */
    const char *problem; /* the key of the problem that failed, if it is not the tuned one */
    double passed_us; /* its time, if it passed before it failed. Only kt_trials works this out. */
} kt_failure;

/* One call under a steady load, once clocks and power have settled. Each is 0 if not measured. */
typedef struct kt_sustained {
    double time_us;
    double energy_uj; /* of the whole board */
} kt_sustained;

typedef struct kt_result {
    kt_outcome outcome;
    double time_us; /* of one call: the median of the samples. 0 unless the outcome is OK. */
    double spread;  /* half the samples' interquartile range, as a share of the time */
    int samples;
    int registers;      /* of a thread, in the kernel that has most */
    int shared_bytes;   /* static and dynamic, in the launch that has most */
    const char *detail; /* why it failed, perhaps on many lines; else NULL */
    kt_failure failure; /* all zero if the outcome is OK */
    kt_sustained sustained;
} kt_result;

/* The figure that an objective ranks by; 0 if that was not measured. */
static inline double kt_result_cost(const kt_result *result, kt_objective objective)
{
    const kt_sustained *call = &result->sustained;
    return objective == KT_TIME     ? result->time_us
           : objective == KT_ENERGY ? call->energy_uj
                                    : call->energy_uj * call->time_us;
}

static inline bool kt_outcome_is_unsafe(kt_outcome outcome)
{
    return outcome == KT_OUTCOME_BAD_ACCESS || outcome == KT_OUTCOME_RACE;
}

/* Whether it says that the config is faulty, and not just that the problem was too large for it. */
static inline bool kt_outcome_is_defect(kt_outcome outcome)
{
    return outcome != KT_OUTCOME_OK && outcome != KT_OUTCOME_TIMED_OUT &&
           outcome != KT_OUTCOME_NO_MEMORY;
}

/* The conditions of a run. A set of them is their sum. */
typedef enum kt_mark {
    KT_MARK_BUSY = 1,           /* another process used the GPU */
    KT_MARK_THROTTLED = 2,      /* power or heat held the GPU's clocks down */
    KT_MARK_SANITIZED = 4,      /* its winners passed compute-sanitizer */
    KT_MARK_OWN_DATA = 8,       /* an application gave the inputs */
    KT_MARK_OWN_REFERENCE = 16, /* an application gave the expected outputs */
    KT_MARK_EVENT_TIMED = 32,   /* some host code could not be captured in a graph */
    KT_MARK_END = 64
} kt_mark;

/* Whether it is a state of the GPU, which makes times less sure. */
static inline bool kt_mark_is_disturbance(kt_mark mark)
{
    return mark == KT_MARK_BUSY || mark == KT_MARK_THROTTLED;
}

/* Databases and JSON hold these names, so they never change. */
const char *kt_origin_name(kt_origin origin);
const char *kt_outcome_name(kt_outcome outcome);
const char *kt_stage_name(kt_stage stage);
const char *kt_cause_name(kt_cause cause); /* NULL for none */
const char *kt_mark_name(kt_mark mark);
bool kt_origin_find(kt_origin *out, const char *name);

/* In the order of kt_call_pattern, and then NULL. */
extern const char *const kt_call_pattern_names[];

/* NULL gives KT_BACK_TO_BACK. So does an unknown name, and then the result is false. */
bool kt_call_pattern_find(kt_call_pattern *out, const char *name);

/* The same for objectives, where NULL and an unknown name give KT_TIME. */
extern const char *const kt_objective_names[];
bool kt_objective_find(kt_objective *out, const char *name);

/* The set of the marks whose names are in the text, which may be NULL. */
unsigned kt_marks_find(const char *names);

/* NULL, or a later version's name, gives KT_OUTCOME_FAILED, KT_STAGE_SEARCH or KT_CAUSE_NONE. */
kt_outcome kt_outcome_find(const char *name);
kt_stage kt_stage_find(const char *name);
kt_cause kt_cause_find(const char *name);

#endif
