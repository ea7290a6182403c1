/* Device memory, contexts and tuned databases, for tests of plans on a real or a fake GPU. */
#ifndef KT_TESTS_SUPPORT_DEVICE_H
#define KT_TESTS_SUPPORT_DEVICE_H

#include <ktune/launch.h>

#include "gpu/driver.h"
#include "tests/support/tuned.h"

#define assert_cuda(call, ...) assert_ok(KT_CUDA(&test_err, call, __VA_ARGS__))

/* Make the first GPU's primary context current, and describe that GPU. */
const kt_gpu *test_gpu(void);

/* Make another context on the first GPU, and push it. */
CUcontext test_push_new_context(void);
void test_destroy_context(CUcontext context);

/* A stream of the current context, which waits for the default one. */
CUstream test_new_stream(void);

/* End a capture, then launch its graph so many times, and wait. */
void test_replay_capture(CUstream stream, int times);

/* These use the default stream, and have finished on return. */
void *test_device_filled(unsigned char byte, size_t size);
void *test_device_copy(const void *bytes, size_t size);
void test_device_write(void *to, const void *from, size_t size);
void test_device_read(void *to, const void *from, size_t size);
void test_device_free(void *memory);

/* Skip the test unless the GPU has this much to spare. */
void test_skip_without_memory(size_t bytes);

/* A space from a file, which must be good. */
const kt_space *test_load_space(const char *path);

/* Add the code of a config to a database that has the space, as the tuner would. */
void test_store_code(const char *db_path, const kt_space *space, const test_winner *winner);

/* A table for the current GPU. */
ktune_table *test_open_table(const char *db_path, const char *space, const char *query);

/* For tests/fake/scripted.yaml, whose kernel sets y = 2 * x. */

#define TEST_SCRIPTED_SIGNATURE "const float *x, float *y"

/* A table of that space, changed as by test_scripted_space(), from a database of its own. */
ktune_table *test_scripted_table(const char *changes, const test_winner *winners, size_t count);

/* x is 1, 2, 3 and so on, and y is not set. */
typedef struct test_vectors {
    int64_t n;
    float *x;
    float *y;
} test_vectors;

test_vectors test_make_vectors(int64_t n);
ktune_status test_launch_on(ktune_plan *plan, const test_vectors *v, CUstream stream,
                            ktune_error *err);

/* Check that y is `factor` times what x was made as, and free both. */
void test_check_vectors(test_vectors *v, float factor);

#endif
