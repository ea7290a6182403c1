/*
 * One run of the tuner, on one GPU. For each problem it recalls what the database knows
 * (history.c), explores the configs (explore.c), and crowns one of the leaders (crown.c).
 */
#ifndef KT_TUNER_ENGINE_TASK_H
#define KT_TUNER_ENGINE_TASK_H

#include "tuner/backend/backend.h"
#include "tuner/cli/progress.h"
#include "tuner/domain/problems.h"
#include "tuner/engine/db_writer.h"
#include "tuner/search/search.h"

typedef struct kt_tuning_options {
    const char *db_path;
    const char *space_path; /* absolute; NULL for a recording's bare space */
    bool is_auto;           /* else `strategy` holds */
    kt_strategy strategy;
    const char *strategy_name;
    size_t budget_trials; /* for each problem; 0 for no such limit */
    double budget_s;
    double timeout_s;
    uint64_t seed;
    kt_shard shard;
    bool is_retune;
    bool sanitizes;
    bool uses_shipped;
    const kt_prior *priors;
    size_t prior_count;
} kt_tuning_options;

/* Times from elsewhere, and how far from the problem at hand they were taken. */
typedef struct kt_lesson {
    kt_prior prior;
    double distance;
} kt_lesson;

enum { KT_MAX_LESSONS = 4 };

/* The nearest few, the nearest first. */
typedef struct kt_lessons {
    kt_lesson items[KT_MAX_LESSONS];
    size_t count;
} kt_lessons;

/* One problem, on one model of GPU. */
typedef struct kt_task {
    const kt_gpu *gpu;
    const struct kt_tuning *taker; /* NULL while it is free */
    kt_point baseline;             /* its params are the default config, once the task has begun */
    kt_point witness;              /* the same, unless another config must give the right outputs */
    const char *key;
    const char *label;
    kt_domain *domain; /* while it is being tuned */

    kt_trials trials;
    kt_trials retries; /* configs whose stored failure may not repeat */
    kt_lessons lessons;
    size_t reused;
    size_t tried;
    bool is_searched; /* and crowned if it could be, without an interruption */
    bool is_settled;  /* the search ran to its own end, and not to a budget's */

    bool has_winner; /* at first, the stored one */
    kt_point winner_point;
    kt_winner_row winner;
    size_t winner_number; /* among those that its taker has crowned, from 1; else 0 */
    bool is_done;         /* this run vouches for the winner */
    const char *failure;  /* else why not, if the task was begun */
} kt_task;

typedef struct kt_tuning {
    kt_tuning_options options;
    kt_backend *backend;
    const kt_space *space;
    kt_task *tasks; /* like GPUs share these, and all share the next two */
    size_t task_count;
    bool *is_rule_excluding;
    kt_progress *progress;
    const char *prefix; /* of messages: it names the GPU, if there are several */

    kt_db *db;
    kt_db_writer *writer;
    size_t winners_crowned;
    unsigned marks; /* the run's so far: a set of kt_mark */
    double searching_s;
    double crowning_s;
    kt_arena arena;

    ktune_status status; /* a failure ends this GPU's part */
    ktune_error error;
    bool is_relieved; /* a like GPU has taken its work over */
} kt_tuning;

/* Open the database and, for the first GPU of a model, recall what it knows of the tasks. */
ktune_status kt_tuning_begin(kt_tuning *tuning, bool recalls, ktune_error *err);

/* Tune one problem. If it is left without a winner, that is no failure of this call. */
ktune_status kt_tuning_do(kt_tuning *tuning, kt_task *task, ktune_error *err);

/* Commit the rest, and close the database. The tuning need not have begun. */
ktune_status kt_tuning_end(kt_tuning *tuning, ktune_error *err);

static inline bool kt_tuning_is_shard(const kt_tuning *tuning)
{
    return tuning->options.shard.count > 0;
}

/* A run's settings have this if its compiler was nvcc. */
#define KT_NVCC_SETTING "compiler=nvcc"

static inline bool kt_tuning_uses_nvcc(const kt_tuning *tuning)
{
    return tuning->backend->lab && tuning->space->sources.compiler == KT_NVCC;
}

/* The stages, and what they share. */

/* Fill in every task's trials, retries, lessons and stored winner. `run` says which count. */
ktune_status kt_history_recall(kt_tuning *tuning, kt_db *db, const kt_run_row *run,
                               ktune_error *err);

/* Set the task's witness. Configs that fail on the way are recorded, and count as tried. */
ktune_status kt_witness_find(kt_tuning *tuning, kt_task *task, ktune_error *err);

ktune_status kt_explore(kt_tuning *tuning, kt_task *task, ktune_error *err);
ktune_status kt_crown(kt_tuning *tuning, kt_task *task, ktune_error *err);

/* Keep a result, in the task and in the database. */
ktune_status kt_task_record(kt_tuning *tuning, kt_task *task, const kt_choice *config,
                            const kt_result *result, ktune_error *err);

/* Give the run the marks that it has come by since the last call, and warn of them. */
ktune_status kt_tuning_update_marks(kt_tuning *tuning, ktune_error *err);

/* Whether the stored winner came of a whole search of this same space, under the same checks. */
bool kt_task_was_settled(const kt_tuning *tuning, const kt_task *task);

/* The priors of a task's search, the most promising first. */
ktune_status kt_priors_gather(kt_search_setup *setup, const kt_tuning *tuning, const kt_task *task,
                              kt_arena *arena, ktune_error *err);

/* Fill in the tasks' lessons from other series of the database, and from the shipped winners. */
ktune_status kt_lessons_recall(kt_tuning *tuning, kt_db *db, const kt_run_row *run,
                               ktune_error *err);

/* A stored config as choices. False if it is not one of this space's. */
bool kt_config_parse(kt_choice *out, const kt_space *space, const char *config);

#endif
