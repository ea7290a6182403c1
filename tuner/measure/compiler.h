/* A process of the compile pool, and the messages that it trades with the pool. */
#ifndef KT_TUNER_MEASURE_COMPILER_H
#define KT_TUNER_MEASURE_COMPILER_H

#define KT_COMPILER_ROLE "ktune-compiler"

enum { KT_MAX_BATCH = 16 };

enum {
    KT_MESSAGE_BATCH,    /* cc, PCH folder, sources, a count, and that many programs */
    KT_MESSAGE_COMPILED, /* a code for each program; only the first has the image */
    KT_MESSAGE_REJECTED, /* a ktune_error, and the compiler's log */
};

/* The process's main(): compile batches until the pool hangs up. */
int kt_compiler_main(void);

#endif
