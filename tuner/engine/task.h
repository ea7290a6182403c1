/* A task: one problem, on one model of GPU. */
#ifndef KT_TUNER_ENGINE_TASK_H
#define KT_TUNER_ENGINE_TASK_H

#include "db/db.h"
#include "tuner/search/search.h"

typedef enum kt_task_state {
    KT_TASK_PENDING,
    KT_TASK_RUNNING,
    KT_TASK_DONE, /* the winner is in the database, and holds for today's space */
    KT_TASK_NO_LEGAL_CONFIG,
    KT_TASK_TOO_LARGE, /* for the GPU's memory */
    KT_TASK_ALL_FAILED,
    KT_TASK_STOPPED,
    KT_TASK_ERROR, /* the session's error says why */
} kt_task_state;

typedef struct kt_task_winner {
    bool exists;
    kt_point point;
    kt_winner_row row; /* without its strings, except `baselines` */
} kt_task_winner;

enum { KT_MAX_NEAR_PRIORS = 4 };

/* The priors that were measured nearest to a problem, the nearest first. */
typedef struct kt_near_priors {
    kt_prior items[KT_MAX_NEAR_PRIORS];
    double distances[KT_MAX_NEAR_PRIORS];
    size_t count;
} kt_near_priors;

typedef struct kt_task {
    const kt_gpu *gpu;
    const char *key;             /* of its problem */
    const char *label;           /* for people */
    struct kt_range_task *range; /* that it stands for, or is a sample of; else NULL */
    kt_point default_point;      /* its params are the default config, once the task has begun */

    /* What the database had. The first two change as the task goes on. */
    kt_trials trials;
    kt_task_winner winners[KT_OBJECTIVE_COUNT];
    kt_task_winner former; /* the latest winner of any revision, perhaps the one for time */
    kt_trials retries;     /* configs whose stored failure may not repeat */
    kt_near_priors priors;
    bool renews;        /* it needs no search, provided that `former` still passes */
    bool lies_in_range; /* that this session tunes */

    /* How it went: */
    kt_task_state state;
    const struct kt_backend *backend; /* that took it */
    kt_point reference;               /* the config at which the expected outputs are computed */
    bool has_substitute;              /* that is not the default, which failed */
    size_t tried;
    size_t reused;
    double bytes_needed;  /* by the default config */
    size_t winner_number; /* among those that its GPU has sent to the database, from 1; or 0 */
} kt_task;

#endif
