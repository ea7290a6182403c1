/* Filling a table of function pointers from a library that was opened at run time. */
#ifndef KT_GPU_CALLS_H
#define KT_GPU_CALLS_H

#include <stddef.h>

typedef struct kt_call {
    const char *symbol;
    size_t offset; /* of its pointer in the table */
} kt_call;

/* Returns the first symbol that `library` lacks, or NULL if it has them all. */
const char *kt_calls_find(void *table, void *library, const kt_call *calls, size_t count);

#endif
