/* A winner with its space and GPU, as the commands, reports and exports use it; and its JSON. */
#ifndef KT_TUNER_STORED_WINNER_H
#define KT_TUNER_STORED_WINNER_H

#include "base/space/point.h"
#include "base/util/strings.h"
#include "db/db.h"
#include "tuner/stored/baselines.h"

typedef struct kt_winner {
    const kt_space *space;
    const kt_gpu *gpu;
    const kt_value *problem; /* one for each key */
    const kt_value *config;  /* one for each param */
    kt_winner_row row;
    size_t space_index; /* in its snapshot, if it is part of one */
    bool is_stale;
    int other_driver; /* the version that it was tuned with, where this machine has another; or 0 */
    int other_compiler;
} kt_winner;

/* A winner with an empty row. It points into `point`, which must outlive it. */
static inline kt_winner kt_winner_at(const kt_space *space, const kt_gpu *gpu,
                                     const kt_point *point)
{
    return (kt_winner){space, gpu, &point->slots[KT_KEY_SLOTS],
                       .config = &point->slots[KT_PARAM_SLOTS]};
}

kt_point kt_winner_point(const kt_winner *winner);

/* "reference", "default", or NULL if ktune did not check it. */
const char *kt_winner_checked_against(const kt_winner *winner);

/* GB/s for bytes, and GFLOP/s for flops. 0 where the time is unknown. */
static inline double kt_giga_rate(double work, double time_us)
{
    return time_us > 0 ? work / time_us / 1e3 : 0;
}

/* 0 where either is unknown. */
static inline double kt_watts(double energy_uj, double time_us)
{
    return time_us > 0 ? energy_uj / time_us : 0;
}

/* The fields that every command gives for a winner. These functions give NULL without memory. */
json_t *kt_winner_to_json(const kt_winner *winner);

static inline json_t *kt_problem_to_json(const kt_point *point, const kt_space *space)
{
    return kt_json_problem(space, &point->slots[KT_KEY_SLOTS]);
}

static inline json_t *kt_config_to_json(const kt_point *point, const kt_space *space)
{
    return kt_json_config(space, &point->slots[KT_PARAM_SLOTS]);
}

json_t *kt_marks_to_json(unsigned marks);
json_t *kt_strings_to_json(const kt_strings *strings);

/* These give JSON's null for what is unknown: NULL, or 0. */
json_t *kt_text_to_json(const char *text);
json_t *kt_version_to_json(int version);

#endif
