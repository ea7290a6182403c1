#include "tuner/process/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/util/file.h"

enum { RETRY_MS = 10 };

/* Each key is one byte of the file, which stays empty. */
ktune_status kt_lock_take(kt_lock *out, const char *path, uint64_t key, const kt_control *control,
                          ktune_error *err)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(key >> 2), .l_len = 1};
    KT_TRY(kt_make_parents(path, err));
    out->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    out->is_open = out->file >= 0;
    while (!out->is_open || fcntl(out->file, F_OFD_SETLK, &byte) != 0) {
        if (!out->is_open || (errno != EAGAIN && errno != EACCES))
            return kt_fail(err, KTUNE_ERROR_IO, "cannot lock %s: %s", path, strerror(errno));
        KT_TRY(kt_control_check(control, err));
        poll(NULL, 0, RETRY_MS);
    }
    return KTUNE_OK;
}

/* Closing would not be enough if the process has forked since. */
void kt_lock_free(kt_lock *lock)
{
    if (!lock->is_open)
        return;
    fcntl(lock->file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock->file);
    lock->is_open = false;
}
