/* Databases of made-up winners, for the tests of lookups. */
#ifndef KT_TESTS_SUPPORT_TUNED_H
#define KT_TESTS_SUPPORT_TUNED_H

#include "base/space/range.h"
#include "base/trial/trial.h"
#include "tests/support/support.h"
#include "tuner/domain/random.h"

typedef struct test_winner {
    const char *gpu; /* "sm_80" is a typical card of that capability; any other is a bare name */
    const char *problem;
    const char *config;
    kt_origin origin;
} test_winner;

/* Add a space and its winners to a database of the scratch folder, and give the database's path. */
const char *test_store_winners(const char *db_name, const kt_space *space,
                               const test_winner *winners, size_t count);

/* A space whose `yaml` lacks `source`, `args` and `launch`. Its grid is `grid`. */
const kt_space *test_lookup_space(const char *yaml, const char *grid);

enum { TEST_MAX_SIZES = 3, TEST_GPU_COUNT = 3 };

/* The GPUs of random winners, by their likeness to the first. */
extern const char *const test_gpus[TEST_GPU_COUNT];

typedef struct test_range_table {
    const char *gpu;
    bool fills_gaps;
    kt_range range;
    kt_regions regions;
} test_range_table;

/* A random space, with sizes `m`, `n` and `k` or the first of them, and what was tuned of it. */
typedef struct test_tuning {
    const kt_space *space;
    test_winner *winners;
    size_t winner_count;
    test_range_table tables[2 * TEST_GPU_COUNT]; /* in order of rank */
    size_t table_count;
} test_tuning;

test_tuning test_random_tuning(const char *name, kt_random *random);

/* As test_store_winners(), with its range tables too. */
const char *test_store_tuning(const char *db_name, const test_tuning *tuning);

/* Often on or beside a size that random winners have, or a limit that random rules set. */
int64_t test_random_size(kt_random *random);

#endif
