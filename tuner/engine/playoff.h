/* A playoff times a few configs again in interleaved rounds, so that clock drift favours none. */
#ifndef KT_TUNER_ENGINE_PLAYOFF_H
#define KT_TUNER_ENGINE_PLAYOFF_H

#include "tuner/worker/job.h"

enum { KT_PLAYOFF_ROUNDS = 5 };

/* Set the first three, and leave the rest zero. */
typedef struct kt_finalist {
    kt_point point;
    bool runs_to_the_end; /* even if it is clearly behind */
    size_t baseline;      /* as in a job. No finalist drops out for being behind a baseline. */
    kt_result result;
    bool is_event_timed;
    double samples_us[KT_PLAYOFF_ROUNDS * KT_MAX_SAMPLES];
} kt_finalist;

typedef struct kt_playoff {
    kt_finalist *finalists;
    size_t count;
    const kt_point *reference;
    double resolution; /* as for kt_clearly_beats() */
    kt_job_runner runner;
    bool is_sustained; /* the results are of a steady load, and their spread is the objective's */
    kt_objective objective;
} kt_playoff;

/* Fill in each finalist's result. The details of failures live in `arena`. */
ktune_status kt_playoff_run(const kt_playoff *playoff, kt_arena *arena, ktune_error *err);

/* Whether `a` is faster than `b` by more than their noise, and than `resolution`, a ratio. */
bool kt_clearly_beats(const kt_result *a, const kt_result *b, double resolution);

/* The same by an objective. */
bool kt_clearly_beats_at(kt_objective objective, const kt_result *a, const kt_result *b,
                         double resolution);

#endif
