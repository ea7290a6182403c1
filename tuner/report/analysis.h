/* All that can be said of one problem on one GPU. `tune explain` and `tune report` both show it. */
#ifndef KT_TUNER_REPORT_ANALYSIS_H
#define KT_TUNER_REPORT_ANALYSIS_H

#include "base/space/program.h"
#include "tuner/report/effects.h"
#include "tuner/report/failures.h"
#include "tuner/report/hardware.h"
#include "tuner/report/pareto.h"
#include "tuner/report/spread.h"
#include "tuner/report/subjects.h"
#include "tuner/stored/winner.h"

/* Another GPU's winner for the same problem. */
typedef struct kt_other_winner {
    const kt_subject *subject;
    kt_point point;
    const kt_result *here; /* its trial on this GPU; NULL if it had none */
} kt_other_winner;

typedef struct kt_energy_winner {
    const kt_winner_row *row;
    kt_point point;
} kt_energy_winner;

typedef struct kt_analysis {
    const kt_subject *subject;
    kt_space space;   /* the subject's, with any values that only the stored results still have */
    kt_winner winner; /* with no winner: the problem and GPU, and no time */
    kt_point point;   /* the winner's */

    kt_trials trials;         /* the latest of each config, in the order in which they were tried */
    unsigned trial_marks;     /* of any of their runs */
    size_t excluded_count;    /* trials of configs that the space no longer allows */
    kt_domain_size legal;     /* 0 configs where unknown, as for a recording */
    bool is_complete;         /* every legal config was tried */
    kt_strings limits;        /* the GPU's launch limits that ruled configs out */
    const kt_result *leading; /* the winner's trial, else the fastest; NULL if none passed */
    bool is_led_by_winner;

    kt_strings cautions; /* sentences on how far the figures can be trusted */
    kt_hardware hardware;
    kt_spread spread;
    kt_effects effects;
    kt_failures failures;
    kt_other_winner *others;
    size_t other_count;
    kt_energy_winner energy_winners[KT_OBJECTIVE_COUNT];
    size_t energy_winner_count;
    kt_pareto pareto;

    kt_arena arena;
} kt_analysis;

/* Other GPUs' winners are taken from `all`. Free `out` even after a failure. */
ktune_status kt_analysis_make(kt_analysis *out, kt_db *db, const kt_subject *subject,
                              const kt_subjects *all, ktune_error *err);
void kt_analysis_free(kt_analysis *analysis);

/* The analysis's problem and GPU, with a trial's config. */
kt_point kt_analysis_point(const kt_analysis *analysis, size_t trial);

/* Its time here over that of the leading trial; 0 if it failed or was not tried. */
static inline double kt_other_winner_ratio(const kt_other_winner *theirs,
                                           const kt_analysis *analysis)
{
    const bool has_time = theirs->here && theirs->here->outcome == KT_OUTCOME_OK;
    return has_time && analysis->leading ? theirs->here->time_us / analysis->leading->time_us : 0;
}

/* docs/explain.md lists the fields. NULL without memory. */
json_t *kt_analysis_to_json(const kt_analysis *analysis);

/* Append the analysis as text for a terminal. */
ktune_status kt_analysis_to_text(kt_text *out, const kt_analysis *analysis, ktune_error *err);

#endif
