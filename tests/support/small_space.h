/* A small space for the tests of its reader to vary. */
#ifndef KT_TESTS_SUPPORT_SMALL_SPACE_H
#define KT_TESTS_SUPPORT_SMALL_SPACE_H

#include "tests/support/support.h"

/*
 * The text of `changes`, and then those of the space's sections that it does not have. The space
 * has the key `n`, the param `block`, the buffers `x` and `y`, and the source "kernel.cu".
 */
const char *test_small_space(const char *changes);

#endif
