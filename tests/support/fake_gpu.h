/* Testing on the fake driver, which tests/fake/README.md describes. */
#ifndef KT_TESTS_SUPPORT_FAKE_GPU_H
#define KT_TESTS_SUPPORT_FAKE_GPU_H

#include "tests/fake/probe.h"
#include "tests/support/support.h"

/*
 * Choose the fake driver for this process and for those that it starts. Call it before anything
 * loads a driver. The probe shows this process's use of it.
 */
fake_probe *test_use_fake_gpu(void);

/* In this process, make the `nth` next `call` fail with `code`: every one if -1, and none if 0. */
void test_fail_driver_call(const char *call, long nth, int code);

/*
 * Write tests/fake/scripted.yaml and its source to the scratch folder, and give the space's path.
 * Each top-level key of `changes` replaces the section of that name, or is added:
 *
 *     test_scripted_space("let: {fault: '\"crashes\" if block == 128 else \"right\"',\n"
 *                         "      micros: 10, shared: 0}\n");
 */
const char *test_scripted_space(const char *changes);

#endif
