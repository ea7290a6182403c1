#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    kt_arena arena = {0};
    fuzz_one(bytes, size, &arena, &(ktune_error){0});
    kt_arena_free(&arena);
    return 0;
}

const char *fuzz_file(const uint8_t *bytes, size_t size)
{
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    FUZZ_REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size);
    return path;
}

bool fuzz_accepted(ktune_status status, const ktune_error *err, const char *path)
{
    if (status == KTUNE_OK)
        return true;
    if (status == KTUNE_ERROR_INVALID && kt_starts_with(err->message, path))
        return false;
    fprintf(stderr, "status %d: %s\n", status, err->message);
    fuzz_fail("a refusal is of bad input, and names the file");
}

void fuzz_fail(const char *promise)
{
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}
