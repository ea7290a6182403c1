#include "tuner/worker/reference_cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util/file.h"
#include "tuner/process/command.h"

#define DESCRIPTOR_VARIABLE "KTUNE_MEMO_FD"

/* It stands before its bytes but is written after them, so a killed writer leaves no half entry. */
typedef struct label {
    uint64_t key;
    uint64_t size;
} label;

void kt_reference_cache_share(void)
{
    static bool is_shared;
    char text[PATH_MAX];
    if (is_shared)
        return;
    is_shared = true;
    snprintf(text, sizeof text, "%s/ktune-XXXXXX", kt_temporary_folder());
    const int file = mkstemp(text);
    if (file >= 0)
        unlink(text);
    snprintf(text, sizeof text, "%d", file);
    setenv(DESCRIPTOR_VARIABLE, text, true);
}

/* The file, or -1. Its offset is shared and never moves, so the lock covers all of it. */
static int lock(void)
{
    const char *digits = kt_getenv(DESCRIPTOR_VARIABLE);
    const int file = digits ? (int)strtol(digits, NULL, 10) : -1;
    return file >= 0 && lockf(file, F_LOCK, 0) == 0 ? file : -1;
}

static bool unlock(int file)
{
    return lockf(file, F_ULOCK, 0) == 0;
}

/* One call moves at most 2 GiB. */
static bool transfer(int file, char *bytes, size_t size, off_t at, bool is_write)
{
    for (ssize_t moved; size > 0; bytes += moved, at += moved, size -= (size_t)moved) {
        moved = is_write ? pwrite(file, bytes, size, at) : pread(file, bytes, size, at);
        if (moved <= 0)
            return false;
    }
    return true;
}

/* `*at` becomes the place of the entry, or else the end of the last one. */
static bool find(off_t *at, int file, label wanted)
{
    label found;
    for (*at = 0; transfer(file, (char *)&found, sizeof found, *at, false) && found.size > 0;
         *at += (off_t)(sizeof found + found.size))
        if (found.key == wanted.key && found.size == wanted.size)
            return true;
    return false;
}

bool kt_reference_cache_get(void *out, size_t size, uint64_t key)
{
    const int file = lock();
    off_t at;
    if (file < 0)
        return false;
    const bool is_found = find(&at, file, (label){key, size}) &&
                          transfer(file, out, size, at + (off_t)sizeof(label), false);
    return unlock(file) && is_found;
}

void kt_reference_cache_put(const void *bytes, size_t size, uint64_t key)
{
    const int file = lock();
    label entry = {key, size};
    off_t at;
    if (file < 0)
        return;
    if (!find(&at, file, entry) && ftruncate(file, at) == 0 &&
        transfer(file, (char *)bytes, size, at + (off_t)sizeof entry, true))
        transfer(file, (char *)&entry, sizeof entry, at, true);
    unlock(file);
}
