/* Host memory that can be passed to another process without copying it. */
#ifndef KT_TUNER_PROCESS_SHARED_MEMORY_H
#define KT_TUNER_PROCESS_SHARED_MEMORY_H

#include "base/util/error.h"

/* A zeroed one is absent. One that is present has `bytes`, even if its size is 0. */
typedef struct kt_shared_memory {
    char *bytes;
    size_t size;
    int file;
} kt_shared_memory;

ktune_status kt_shared_memory_make(kt_shared_memory *out, size_t size, ktune_error *err);
void kt_shared_memory_free(kt_shared_memory *memory);

/* Between two messages on a socket. If the other end is gone, the next kt_receive() says so. */
ktune_status kt_shared_memory_send(int socket, const kt_shared_memory *memory, ktune_error *err);
ktune_status kt_shared_memory_receive(kt_shared_memory *out, int socket, bool is_writable,
                                      ktune_error *err);

#endif
