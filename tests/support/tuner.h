/* A ktune_tuner in the test's own process, for tests/fake/scripted.yaml on a real or a fake GPU. */
#ifndef KT_TESTS_SUPPORT_TUNER_H
#define KT_TESTS_SUPPORT_TUNER_H

#include <ktune/tune.h>
#include <pthread.h>

#include "tests/support/device.h"
#include "tests/support/tuning.h"

/* `options` is like "timeout=1 retune". */
ktune_tuner *test_tuner(const char *space_path, const char *options);

/* One of its outputs; and the part of one that is JSON, as test_json() gives it. */
const char *test_tuner_output(ktune_tuner *tuner, ktune_output output);
const char *test_tuner_json(ktune_tuner *tuner, ktune_output output, const char *path);

/* What test_scaling_reference() does, and what it saw. */
typedef struct test_reference {
    float factor;
    int64_t least_n; /* below this, it is not defined */
    size_t calls;
    int64_t least_seen; /* of n; start with INT64_MAX */
    int64_t most_seen;
    float last_x; /* the last element of x, in the call with the most */
    float time;   /* the scalar */
    pthread_t thread;
    CUcontext context;
} test_reference;

/* y = factor * x. Its context is a test_reference. */
ktune_status test_scaling_reference(void *context, const ktune_call *call, ktune_stream stream,
                                    ktune_error *err);

#endif
