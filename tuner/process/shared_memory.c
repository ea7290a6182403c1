#include "tuner/process/shared_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static ktune_status fail(ktune_error *err)
{
    const int cause = errno;
    return kt_fail(err, cause == ENOMEM ? KTUNE_ERROR_NO_MEMORY : KTUNE_ERROR_IO,
                   "cannot share memory between ktune's processes: %s", strerror(cause));
}

/* It takes `file` over. The file has one byte more than `size`, since a mapping cannot be empty. */
static ktune_status map(kt_shared_memory *out, int file, size_t size, bool is_writable,
                        ktune_error *err)
{
    void *bytes = mmap(NULL, size + 1, PROT_READ | (is_writable ? PROT_WRITE : 0),
                       MAP_SHARED | MAP_POPULATE, file, 0);
    if (bytes != MAP_FAILED) {
        *out = (kt_shared_memory){bytes, size, file};
        return KTUNE_OK;
    }
    const ktune_status status = fail(err);
    close(file);
    return status;
}

ktune_status kt_shared_memory_make(kt_shared_memory *out, size_t size, ktune_error *err)
{
    if (size >= PTRDIFF_MAX)
        return kt_no_memory(err);
    const int file = memfd_create("ktune", MFD_CLOEXEC);
    if (file < 0)
        return fail(err);
    if (ftruncate(file, (off_t)size + 1) == 0)
        return map(out, file, size, true, err);
    const ktune_status status = fail(err);
    close(file);
    return status;
}

void kt_shared_memory_free(kt_shared_memory *memory)
{
    if (!memory->bytes)
        return;
    munmap(memory->bytes, memory->size + 1);
    close(memory->file);
    *memory = (kt_shared_memory){0};
}

/* What travels: the size, with the descriptor as ancillary data. */
typedef struct envelope {
    size_t size;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} envelope;

static struct msghdr header_of(envelope *e)
{
    e->part = (struct iovec){&e->size, sizeof e->size};
    return (struct msghdr){.msg_iov = &e->part,
                           .msg_iovlen = 1,
                           .msg_control = e->control,
                           .msg_controllen = sizeof e->control};
}

ktune_status kt_shared_memory_send(int socket, const kt_shared_memory *memory, ktune_error *err)
{
    envelope e = {.size = memory->size};
    struct msghdr header = header_of(&e);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &memory->file, sizeof(int));
    const bool is_sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) >= 0;
    return is_sent || errno == EPIPE || errno == ECONNRESET ? KTUNE_OK : fail(err);
}

ktune_status kt_shared_memory_receive(kt_shared_memory *out, int socket, bool is_writable,
                                      ktune_error *err)
{
    envelope e = {0};
    struct msghdr header = header_of(&e);
    int file;
    const long got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    const struct cmsghdr *rights = got == sizeof e.size ? CMSG_FIRSTHDR(&header) : NULL;
    if (!rights)
        return kt_fail(err, KTUNE_ERROR_IO,
                       "shared memory did not arrive from another of ktune's processes");
    memcpy(&file, CMSG_DATA(rights), sizeof file);
    return map(out, file, e.size, is_writable, err);
}
