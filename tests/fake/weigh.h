/* The struct that the kernel of weigh.cu takes, as the host declares it. */
#ifndef KT_TESTS_FAKE_WEIGH_H
#define KT_TESTS_FAKE_WEIGH_H

typedef struct weigh_job {
    signed char offset;
    const float *x;
    short gain;
    long long n;
    float *y;
    float unused;
} weigh_job;

#endif
