/*
 * An allocator that fails on request. The linker routes the project's own calls of malloc() and its
 * relatives through it, and SQLite is configured to use it. The C library, the fake driver and
 * NVRTC keep the real one.
 */
#ifndef KT_TESTS_ALLOCATION_FAILING_ALLOCATOR_H
#define KT_TESTS_ALLOCATION_FAILING_ALLOCATOR_H

#include <stdbool.h>

/* Call this before anything uses SQLite. */
void allocator_install(void);

/* Fail the `nth` allocation from now, counting from 1. If `persists`, fail all later ones too. */
void allocator_fail(long nth, bool persists);
void allocator_stop_failing(void);

/* Whether an allocation has failed since allocator_fail(). */
bool allocator_has_failed(void);

long allocator_calls(void);
long allocator_live_blocks(void);

#endif
