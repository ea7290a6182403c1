/* What a database can explain: each problem that has a winner or trials, on each GPU. */
#ifndef KT_TUNER_REPORT_SUBJECTS_H
#define KT_TUNER_REPORT_SUBJECTS_H

#include "base/space/point.h"
#include "db/db.h"

typedef struct kt_subject {
    const kt_space_row *revision;
    const kt_space *space;
    bool is_space_stale;
    const kt_gpu_row *gpu;
    const char *key;             /* of the problem */
    const kt_value *problem;     /* one for each of the space's keys */
    const kt_winner_row *winner; /* for time, of the best origin; NULL if there is none */
    const kt_winner_row
        *energy_winners[KT_OBJECTIVE_COUNT]; /* likewise, by objective but for time */
    const kt_series *series;                 /* the trials behind it; NULL if there are none */
} kt_subject;

typedef struct kt_subjects {
    kt_subject *items; /* by space, revision, problem and GPU */
    size_t count;
} kt_subjects;

/*
 * The subjects of one space's name; NULL selects all. An older revision counts only where a newer
 * one has no winner, and one with no winner at all only if it was tuned last. NOT_FOUND if that
 * leaves none.
 */
ktune_status kt_subjects_read(kt_subjects *out, kt_db *db, const char *space, kt_arena *arena,
                              ktune_error *err);

/* Keep those on the GPU of this name, or all if it is NULL. NOT_FOUND if there are none. */
ktune_status kt_subjects_keep_gpu(kt_subjects *subjects, const char *gpu, ktune_error *err);

/*
 * Keep those of the one problem that `asked` picks out. It may leave out a key that has a default,
 * or that was tuned for one value only. The error lists the values that were tuned.
 */
ktune_status kt_subjects_keep_problem(kt_subjects *subjects, const kt_settings *asked,
                                      ktune_error *err);

/* The subject's GPU and problem, with no config. */
kt_point kt_subject_point(const kt_subject *subject);

static inline bool kt_subjects_share_problem(const kt_subject *a, const kt_subject *b)
{
    return a->space == b->space && kt_streq(a->key, b->key);
}

#endif
