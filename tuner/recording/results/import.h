/* Another tuner's results into the database: a trial for each, and the fastest as the winner. */
#ifndef KT_TUNER_RECORDING_RESULTS_IMPORT_H
#define KT_TUNER_RECORDING_RESULTS_IMPORT_H

#include "db/db.h"
#include "tuner/recording/recording.h"

typedef struct kt_results_import {
    const kt_recording *recording; /* one with `results` */
    const kt_space *space;
    const char *space_path; /* may be NULL */
    kt_gpu gpu;
    kt_point point; /* with the problem set */

    /* What kt_results_store() did: */
    size_t trial_count;
    size_t illegal_count; /* of those; the space's rules keep them from winning */
    bool was_stored_before;
    kt_winner_row winner; /* its config is NULL if no legal config passed */
} kt_results_import;

/*
 * Within the caller's transaction. Importing a file again adds no trial. `stored` starts empty, and
 * is shared by a transaction's calls so that they list the database's trials only once.
 */
ktune_status kt_results_store(kt_results_import *import, kt_db *db, kt_map *stored, kt_arena *arena,
                              ktune_error *err);

#endif
