/*
 * Tuning one range on one GPU. Searches at a few sizes fill a portfolio of good configs. These are
 * timed at many sampled sizes, and regions are fitted to the times. The table is then audited, and
 * its loss is measured at held-out sizes. range_tuning.c calls the stages in order.
 */
#ifndef KT_TUNER_ENGINE_RANGE_TUNING_H
#define KT_TUNER_ENGINE_RANGE_TUNING_H

#include "base/util/clock.h"
#include "tuner/engine/tuning.h"
#include "tuner/range/fallbacks.h"
#include "tuner/range/fit.h"
#include "tuner/range/surrogate.h"

/* As kt_task_tune(). The run's listed problems must have been tuned. */
ktune_status kt_range_tune(kt_range_task *task, kt_run *run, ktune_error *err);

typedef struct kt_portfolio {
    kt_choice configs[KT_PORTFOLIO_SIZE][KT_MAX_PARAMS];
    kt_members all;
    kt_members active;  /* those that are still timed at new samples */
    kt_members winners; /* of listed sizes */
    kt_members audited;
    kt_trials banned; /* configs that failed at some size, and so may serve none */
} kt_portfolio;

/* What the stages share. */
typedef struct kt_range_tuning {
    kt_run *run;
    kt_backend *backend;
    const kt_space *space;
    const kt_session_options *options;
    kt_range_task *task;
    kt_samples samples;
    kt_portfolio portfolio;
    kt_fit fit;
    kt_surrogate surrogate; /* once it is fitted, the regions follow its predictions */
    kt_trials candidates;   /* the configs that it chose the portfolio from */
    int64_t alignment;      /* some samples are multiples of this many steps */
    kt_sample **held_out;   /* where the latest fit's loss was measured */
    size_t held_out_count;
    size_t trial_count; /* that the samples have, from this run or an earlier one */
    double began;
    double deadline; /* of the present stage; INFINITY if there is no budget of time */
    kt_arena arena;
    ktune_error *err;
} kt_range_tuning;

static inline bool kt_range_has_time(const kt_range_tuning *r)
{
    return kt_now() < r->deadline;
}

/* kt_session_end_computing(), which also fails if the session was stopped meanwhile. */
static inline ktune_status kt_range_end_computing(const kt_range_tuning *r, double began,
                                                  ktune_status status)
{
    KT_TRY(kt_session_end_computing(r->run->session, began, status));
    return kt_control_check(&r->run->session->control, r->err);
}

/* Whether no config of the fit has been banned since it was made. */
static inline bool kt_range_is_fit_intact(const kt_range_tuning *r)
{
    return !(r->fit.used & ~r->portfolio.all);
}

/* portfolio.c */

/* The member with this config, or KT_PORTFOLIO_SIZE. */
size_t kt_portfolio_find(const kt_range_tuning *r, const kt_choice *config);

/* Make a config a member, if it is not banned and there is room. Gives it as a set. */
kt_members kt_portfolio_add(kt_range_tuning *r, const kt_choice *config);

/* Keep only the listed sizes' winners and `count` of the configs, as far as they may be members. */
void kt_portfolio_replace(kt_range_tuning *r, const kt_trials *configs, const size_t *indexes,
                          size_t count);

/* Admit the fastest trials of a search, if they beat the members there. */
void kt_portfolio_admit(kt_range_tuning *r, kt_sample *searched);

/* Start to compile the members. */
ktune_status kt_portfolio_prefetch(kt_range_tuning *r);

ktune_status kt_portfolio_ban(kt_range_tuning *r, const kt_choice *config, const kt_result *why);

/* Ban what has failed at any size in the box. */
ktune_status kt_portfolio_ban_known_defects(kt_range_tuning *r);

/* Append the region, with this config. */
ktune_status kt_range_add_region(kt_regions *regions, const kt_range_tuning *r, kt_region region,
                                 const kt_choice *config);

kt_point kt_range_point(const kt_range_tuning *r, const kt_sizes *sizes, const kt_choice *config);
bool kt_range_is_legal(const kt_range_tuning *r, const kt_sizes *sizes, const kt_choice *config);
kt_members kt_portfolio_legal_at(const kt_range_tuning *r, const kt_sizes *sizes);

/* Try to find sizes in a part of the range at which the config is legal. */
bool kt_range_find_legal(kt_sizes *out, const kt_range_tuning *r, const kt_box *part,
                         const kt_choice *config);

bool kt_portfolio_can_serve(const kt_range_tuning *r, const kt_sizes *sizes);

/* The legal configs that differ from `centre` by one step in one param: up to two for each param.
 */
size_t kt_range_list_neighbours(kt_choice *out, const kt_range_tuning *r, const kt_sizes *sizes,
                                const kt_choice *centre);

/* range_measure.c: the work at one sample. */

/* A sample with its stored trials and its neighbours, which is not yet one of the samples. */
ktune_status kt_sample_open(kt_sample **out, kt_range_tuning *r, const kt_sizes *sizes);

/* Time the members that it wants, and those of these `count` configs that are legal there. */
ktune_status kt_sample_measure(kt_range_tuning *r, kt_sample *sample, const kt_choice *others,
                               size_t count);

/* From the fastest of `starts`, move to faster configs one step away, while there are any. */
ktune_status kt_sample_descend(kt_range_tuning *r, kt_sample *sample, kt_members starts);

/* Search, for about `seconds` at most. */
ktune_status kt_sample_search(kt_range_tuning *r, kt_sample *sample, double seconds);

/* Take a fresh time, which is not stored. It is INFINITY if the config fails. */
ktune_status kt_sample_retime(double *out_us, kt_range_tuning *r, kt_sample *sample,
                              const kt_choice *config);

/* The audit of a winner, at this sample, and at the ends of these boxes. A failure bans it. */
ktune_status kt_sample_audit(kt_range_tuning *r, kt_sample *sample, const kt_choice *config,
                             const kt_box *boxes, size_t box_count);

/* range_samples.c */

/* Item `index` of the sizes that the range, or a part of it, is sampled at. */
kt_sizes kt_range_draw(const kt_range_tuning *r, const kt_box *box, size_t index);

/* `count` of those from `first` on, each rounded as far as it takes for a member to be legal. */
void kt_range_draw_servable(kt_sizes *out, size_t count, const kt_range_tuning *r,
                            const kt_box *box, size_t first);

/* Round the sizes until some config is legal. `*found` is false if none ever is. */
ktune_status kt_range_make_legal(kt_sizes *sizes, bool *found, kt_range_tuning *r);

ktune_status kt_range_add_sample(kt_sample **out, kt_range_tuning *r, const kt_sizes *sizes,
                                 bool only_bisects);

/* `*out` is NULL if no config is legal near these sizes, or if they are a sample already. */
ktune_status kt_range_add_legal_sample(kt_sample **out, kt_range_tuning *r, kt_sizes sizes);

/* Add the listed sizes in the range as samples, and their winners as members. */
ktune_status kt_range_add_listed(kt_range_tuning *r);

/* Add samples between the listed sizes. */
ktune_status kt_range_sample_gaps(kt_range_tuning *r);

/* range_fit.c */

/* Time each member next to the samples where it did well, until it falls behind. */
ktune_status kt_range_time_promising(kt_range_tuning *r);

/* Fit regions to the times so far. */
ktune_status kt_range_fit(kt_range_tuning *r);

/* The final fit. The checks that follow it are to end by `checks_deadline`. */
ktune_status kt_range_refit(kt_range_tuning *r, double checks_deadline);

/* range_predict.c */

/* Fit the surrogate to all trials so far. */
ktune_status kt_range_train(kt_range_tuning *r);

/*
 * Let the surrogate choose up to `limit` members beside the winners, and start to compile them.
 * Only if it `explores` may they include configs that were never timed.
 */
ktune_status kt_range_select(kt_range_tuning *r, size_t limit, bool explores);

/* Add the members that should be fastest there to the sample's `wanted`. */
void kt_range_want_predicted(const kt_range_tuning *r, kt_sample *sample);

/* List up to `limit` candidates that should be fastest at these sizes, and count them. */
size_t kt_range_predict_best(kt_choice *out, size_t limit, const kt_range_tuning *r,
                             const kt_sizes *sizes);

/* range_cells.c: fit regions to the members' predicted times, leaving time for the checks. */
ktune_status kt_range_fit_cells(kt_range_tuning *r, double checks_deadline);

/* range_learn.c: sample and search, until that gains no more or the deadline comes. */
ktune_status kt_range_learn(kt_range_tuning *r);

/* range_check.c. If these ban a config that the fit uses, the fit must be made again. */

ktune_status kt_range_audit(kt_range_tuning *r, kt_members members);
ktune_status kt_range_hold_out(kt_loss *out, kt_range_tuning *r);

/* Make the held-out sizes samples, so that the next fit has the configs that were found there. */
ktune_status kt_range_adopt_held_out(kt_range_tuning *r);

/* Add the fallbacks that pass their audit. */
ktune_status kt_range_add_fallbacks(kt_regions *regions, kt_range_tuning *r);

#endif
