/* What the fuzz targets share. A target aborts where its reader breaks a promise. */
#ifndef KT_TESTS_FUZZ_H
#define KT_TESTS_FUZZ_H

#include "base/util/text.h"

/* Each target defines this: give the bytes to a reader, and check what comes of them. */
void fuzz_one(const uint8_t *bytes, size_t size, kt_arena *arena, ktune_error *err);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The path of a file in memory that holds the bytes, until the next call. */
const char *fuzz_file(const uint8_t *bytes, size_t size);

/* Whether a reader accepted its input. A refusal must be of bad input, and start with `path`. */
bool fuzz_accepted(ktune_status status, const ktune_error *err, const char *path);

#define FUZZ_REQUIRE(promise) ((promise) ? (void)0 : fuzz_fail(#promise))
_Noreturn void fuzz_fail(const char *promise);

#endif
