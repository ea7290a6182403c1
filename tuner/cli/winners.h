/* Winners as every command shows them: a table for people, or JSON. */
#ifndef KT_TUNER_CLI_WINNERS_H
#define KT_TUNER_CLI_WINNERS_H

#include <jansson.h>
#include <stdio.h>

#include "base/space/point.h"
#include "base/util/strings.h"
#include "db/db.h"

typedef struct kt_winner {
    const kt_space *space;
    const kt_gpu *gpu;
    kt_point point; /* its problem and config */
    kt_origin origin;
    kt_origin first_origin; /* before any import: KT_IMPORTED means from another tuner */
    double time_us;
    double spread;
    double default_us; /* 0 where unknown, as are the next two */
    double bytes;
    double flops;
    bool is_stale;
    bool is_provisional;
    bool bits_vary;
    unsigned run_marks;
    int other_driver; /* the version that it was tuned with, where this machine has another; or 0 */
    int other_compiler;
} kt_winner;

/* Set the origin, the figures and the stored marks. */
void kt_winner_take_row(kt_winner *winner, const kt_winner_row *row);

/*
 * space, revision, gpu, problem, config, origin, time_us, spread, default_us, gbps, gflops, cache,
 * checked_against, provisional, bits_vary and run_marks; what is unknown is null. A command adds
 * its own fields. NULL without memory.
 */
json_t *kt_winner_to_json(const kt_winner *winner);

json_t *kt_strings_to_json(const kt_strings *strings);

/* Such as "12.8", or null for 0. */
json_t *kt_version_to_json(int version);

/* The names of a set of marks. */
json_t *kt_marks_to_json(unsigned marks);
json_t *kt_problem_to_json(const kt_point *point, const kt_space *space);
json_t *kt_config_to_json(const kt_point *point, const kt_space *space);

/* Problem, winner, µs, GB/s, share of the memory's limit and speed-up, under a line for each space
 * and GPU. A last column has their marks. */
ktune_status kt_winners_print(FILE *out, const kt_winner *winners, size_t count, ktune_error *err);

/* Print `object` as the one value of stdout, and release it. NULL counts as memory that ran out. */
ktune_status kt_print_json(json_t *object, ktune_error *err);

#endif
