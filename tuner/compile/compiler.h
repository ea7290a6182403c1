/* A process of the compile pool, and the messages that it exchanges with the pool. */
#ifndef KT_TUNER_COMPILE_COMPILER_H
#define KT_TUNER_COMPILE_COMPILER_H

#include "tuner/process/wire.h"

#define KT_COMPILER_ROLE "ktune-compiler"

enum { KT_MAX_BATCH = 16 };

typedef struct kt_compile_request {
    kt_target gpu;
    bool has_family_compiled;
    const char *pch_folder;
    kt_sources sources;
    kt_program programs[KT_MAX_BATCH];
    size_t count;
} kt_compile_request;

typedef struct kt_compile_reply {
    ktune_error error;
    bool is_familys_fault;       /* no program of this family can compile */
    const char *log;             /* of a failure; may be NULL */
    kt_code codes[KT_MAX_BATCH]; /* they share one image, which only the first carries */
} kt_compile_reply;

void kt_wire_compile_request(kt_message *message, kt_compile_request *request);
void kt_wire_compile_reply(kt_message *message, kt_compile_reply *reply, size_t count);

/* The process's main(): compile batches until the pool hangs up. */
int kt_compiler_main(void);

#endif
