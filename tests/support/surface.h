/* Spaces whose times are a formula of their sizes, so that the true optimum is known everywhere. */
#ifndef KT_TESTS_SUPPORT_SURFACE_H
#define KT_TESTS_SUPPORT_SURFACE_H

#include "tests/support/tuning.h"

/* test_scripted_space() with these sections, and data of a fixed size. Gives the loaded space. */
const kt_space *test_surface(const char *sections);

/* The sections in tests/fake/surfaces/NAME.yaml. */
const char *test_surface_file(const char *name);

/* A field of what `tune best --json` says for this problem of the scripted space. */
const char *test_best(const char *problem, const char *path);

typedef struct test_loss {
    double mean;
    double worst;
    size_t config_count;
} test_loss;

/* What lookups in $KTUNE_DB lose at seeded log-uniform sizes in a range, such as "n=1..2^20". */
test_loss test_measure_loss(const kt_space *space, const char *text);

#endif
