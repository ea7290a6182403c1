#include "gpu/calls.h"

#include <dlfcn.h>
#include <string.h>

const char *kt_calls_find(void *table, void *library, const kt_call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const void *address = dlsym(library, calls[i].symbol);
        if (!address)
            return calls[i].symbol;
        memcpy((char *)table + calls[i].offset, &address, sizeof address);
    }
    return NULL;
}
