/* The report: one HTML page that holds its style, its script and its data. */
#ifndef KT_TUNER_REPORT_PAGE_H
#define KT_TUNER_REPORT_PAGE_H

#include "tuner/report/subjects.h"
#include "tuner/stored/snapshot.h"

enum { KT_PAGE_LIMIT = 2000000 };

/* What the page shows of a space on a GPU; NULL selects all. Either may be empty, but not both. */
ktune_status kt_page_read(kt_subjects *subjects, kt_snapshot *ranges, kt_db *db, const char *space,
                          const char *gpu, kt_arena *arena, ktune_error *err);

/*
 * Make the page. If it would reach `limit` bytes, evenly spaced problems keep their details and
 * the rest only their winners; `*brief_count` counts those. Winners alone may exceed the limit.
 */
ktune_status kt_page_write(kt_text *out, size_t *brief_count, kt_db *db,
                           const kt_subjects *subjects, const kt_snapshot *ranges, size_t limit,
                           ktune_error *err);

#endif
