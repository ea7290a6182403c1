/* A range task: one range table, on one model of GPU. */
#ifndef KT_TUNER_ENGINE_RANGE_TASK_H
#define KT_TUNER_ENGINE_RANGE_TASK_H

#include "tuner/engine/task.h"
#include "tuner/range/sizes.h"
#include "tuner/stored/range_table.h"

/* The trials at one size, whether the tuner chose it or it was listed. */
typedef struct kt_sized_trials {
    kt_sizes sizes;
    kt_trials trials;
    kt_choice *reference; /* the config that gave the expected outputs, unless it is the default */
} kt_sized_trials;

/* A problem that was tuned by itself, and that differs from the range only in its sizes. */
typedef struct kt_listed_size {
    kt_sizes sizes;
    const kt_task *task; /* NULL if it is not one of this session's */
    bool has_winner;
    kt_choice winner[KT_MAX_PARAMS];
} kt_listed_size;

typedef struct kt_range_task {
    /* Its names and how it went. Its `default_point` has the least sizes, and it has no trials. */
    kt_task task;
    kt_range range;
    bool fills_gaps; /* between the listed sizes. Its box is known only once those are tuned. */

    kt_listed_size **listed;
    size_t listed_count;
    kt_map listed_by_sizes;

    /* What the database had. The trials grow as the task goes on. */
    kt_sized_trials **trials;
    size_t trials_count;
    kt_map trials_by_sizes;
    kt_range_table *stored; /* this revision's tables that differ from it only in their sizes */
    size_t stored_count;
    kt_range_table former; /* of any revision or origin, or shipped: the first for these sizes */
    bool is_former_shipped;

    /* How it went: */
    kt_range_table table; /* its `space` is NULL if there is none, as is that of `former` */
    size_t sample_count;
    size_t search_count;
    double began;
    double share; /* of the work that is done */

    struct kt_range_task *next_alike; /* the next task that differs only in its sizes */
} kt_range_task;

/* The task's trials at these sizes, which are added if there are none yet. */
ktune_status kt_range_task_trials(kt_sized_trials **out, kt_range_task *task, const kt_sizes *sizes,
                                  const kt_space *space, kt_arena *arena, ktune_error *err);

/* The entry of `listed` with these sizes, likewise. */
ktune_status kt_range_task_listed(kt_listed_size **out, kt_range_task *task, const kt_sizes *sizes,
                                  kt_arena *arena, ktune_error *err);

/* Set its key and label from its range. */
ktune_status kt_range_task_name(kt_range_task *task, const kt_space *space, kt_arena *arena,
                                ktune_error *err);

/* The task's problem at these sizes, with the GPU. */
kt_point kt_range_task_point(const kt_range_task *task, const kt_space *space,
                             const kt_sizes *sizes);

/* A range's searches would each give the same warnings, so only its first does. */
static inline bool kt_task_may_warn(const kt_task *task)
{
    return !task->range || task->range->search_count <= 1;
}

void kt_range_task_free(kt_range_task *task);

/* Equal for problems that differ only in sizes with `match: nearest`, and so can share a table. */
uint64_t kt_problem_family(const kt_point *point, const kt_space *space);

#endif
