/* The arguments of the kernels in support_kernels.cu, which includes this file too. */
#ifndef KT_TUNER_WORKER_SUPPORT_JOBS_H
#define KT_TUNER_WORKER_SUPPORT_JOBS_H

#include "base/expr/element.h"

enum {
    KT_GUARD_BYTES = 4096,
    KT_GUARD_BYTE = 0xFF, /* NaN in every float type, so that a stray read spoils the result too */
};

/* Copies of one buffer, each with a guard band on both sides. A launch has a row of blocks each. */
typedef struct kt_device_array {
    kt_bits address; /* of the first copy */
    kt_bits stride;  /* bytes from one copy to the next */
    kt_bits count;   /* of a copy's components */
    kt_type type;    /* of those */
    unsigned copies;
} kt_device_array;

typedef enum kt_pattern {
    KT_PATTERN_CONSTANT, /* `first` */
    KT_PATTERN_REAL,     /* `first` and 0 in turn */
    KT_PATTERN_IOTA,
    KT_PATTERN_RANDOM_INTS,   /* `first` plus a random number below `range`, where 0 stands for 2^64
                               */
    KT_PATTERN_RANDOM_FLOATS, /* random, from `low` to `high` */
    KT_PATTERN_COPY,          /* of the elements at the address `first` */
} kt_pattern;

typedef struct kt_fill_job {
    kt_pattern pattern;
    kt_bits seed;
    kt_bits first;
    kt_bits range;
    double low;
    double high;
} kt_fill_job;

typedef struct kt_compare_job {
    kt_bits expected;   /* an address; 0 stands for zeros */
    kt_bits scale;      /* an address; 0 stands for the expected values themselves */
    kt_bits scale_span; /* how many components share each of its values */
    kt_type scale_type;
    kt_bits poison;        /* what an element holds until it is written */
    int excuses_unwritten; /* any value passes where the expected one is still poison */
    int excuses_nan;       /* likewise where it is another NaN */
    int is_complex;
    double rtol;
    double atol;
} kt_compare_job;

/* What the checks found in one buffer. All zero at the start, and if all is well but `checksum`. */
typedef struct kt_findings {
    kt_bits damage_before; /* the number of changed bytes in the guard bands */
    kt_bits damage_after;
    kt_bits mismatches;
    kt_bits excused_nans;
    kt_bits first_mismatch; /* ~(index * 256 + copy), so that the lowest index is the maximum */
    kt_bits checksum;       /* summed over the copies */
} kt_findings;

#endif
