/*
 * Fitting regions to samples. The box is cut recursively, as for a decision tree, but to lower the
 * loss itself. A cut stays only if it and the cuts within it gain more than their leaves cost.
 */
#ifndef KT_TUNER_RANGE_FIT_H
#define KT_TUNER_RANGE_FIT_H

#include "tuner/range/samples.h"

/* A member serves a box. Where it is illegal, the next leaf with that box does. */
typedef struct kt_fit_leaf {
    kt_box box;
    size_t member;
} kt_fit_leaf;

/* A zeroed one is empty. */
typedef struct kt_fit {
    kt_fit_leaf *leaves; /* with one axis, in order of size */
    size_t count;
    kt_members useful; /* the few that it could choose from */
    kt_members used;   /* by the leaves */
    double mean_loss;  /* at the samples, unless they are predicted */
    double ruggedness; /* with several axes: about the loss of the next sample's best member */
    kt_arena arena;
} kt_fit;

typedef struct kt_fit_request {
    const kt_samples *samples;
    kt_members members;
    kt_members free; /* those that an application loads in any case */
    size_t limit;    /* on the number of the others */
    size_t leaf_limit;
    double thinning_deadline; /* until then, try to do without each member */
    bool is_predicted;        /* the samples are many, and their times are a model's */
} kt_fit_request;

/* Replace what `*fit` holds. */
ktune_status kt_fit_make(kt_fit *fit, const kt_fit_request *request, ktune_error *err);
void kt_fit_free(kt_fit *fit);

/* Add the leaves of another box's fit to one that was empty, or made only by such calls. */
ktune_status kt_fit_append(kt_fit *fit, const kt_fit *other, ktune_error *err);

/* The leaf that a lookup gives where `legal` are the legal members; NULL if there is none. */
const kt_fit_leaf *kt_fit_answer(const kt_fit *fit, const kt_sizes *sizes, kt_members legal);

#endif
