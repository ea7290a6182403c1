/* A process of the compile pool, and the messages that it exchanges with the pool. */
#ifndef KT_TUNER_COMPILE_COMPILER_H
#define KT_TUNER_COMPILE_COMPILER_H

#define KT_COMPILER_ROLE "ktune-compiler"

enum { KT_MAX_BATCH = 16 };

enum {
    KT_MESSAGE_BATCH, /* target, whether the family has compiled, PCH folder, sources, programs */
    KT_MESSAGE_COMPILED, /* a code for each program; only the first has the image */
    KT_MESSAGE_REJECTED, /* a ktune_error, the log, and whether the whole family is at fault */
};

/* The process's main(): compile batches until the pool hangs up. */
int kt_compiler_main(void);

#endif
