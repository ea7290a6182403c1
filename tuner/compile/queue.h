/* The inside of a pool: the processes, the queue and the code that the GPUs of one run share. */
#ifndef KT_TUNER_COMPILE_QUEUE_H
#define KT_TUNER_COMPILE_QUEUE_H

#include <poll.h>
#include <sys/queue.h>

#include "base/util/map.h"
#include "tuner/compile/compiler.h"
#include "tuner/compile/pool.h"
#include "tuner/process/child.h"

/* The programs that differ only in their kernels, for one compute capability. */
typedef struct kt_family {
    bool has_compiled;    /* some program of it has */
    kt_result failure;    /* once it is known that none can */
    size_t most_in_batch; /* lowered when a batch runs out of time */
} kt_family;

/* One program, for one compute capability. */
typedef struct kt_compile_task {
    kt_build build;
    kt_program program;
    kt_family *family;
    kt_code code; /* without its image, which is found by its hash */
    enum { KT_COMPILE_IDLE, KT_COMPILE_QUEUED, KT_COMPILE_RUNNING } state;
    kt_pool *client;      /* that last had it queued, and whose stats count it */
    bool is_shared;       /* another has asked for it since */
    bool is_speculative;  /* nobody has asked for it yet */
    size_t most_in_batch; /* cut by each failure, until the one at fault is alone */
    TAILQ_ENTRY(kt_compile_task) link;
} kt_compile_task;

typedef TAILQ_HEAD(kt_compile_tasks, kt_compile_task) kt_compile_tasks;

typedef struct kt_compiler {
    kt_child child;
    const char *pch_folder;
    kt_compile_task *batch[KT_MAX_BATCH];
    size_t count;
    double began;
} kt_compiler;

typedef struct kt_compile_queue {
    const kt_control *control;
    size_t clients;
    size_t jobs;
    double limit_s;
    kt_compiler *compilers;
    struct pollfd *watched; /* one for each compiler, and one for the caller */
    const char *folder;     /* temporary; NULL if none could be made */
    int folder_hold;
    kt_compile_tasks waiting;
    size_t queued;                /* in that list */
    kt_compile_tasks speculative; /* for processes that would be idle */
    bool has_compiled;
    kt_map tasks;
    kt_map families;
    kt_arena arena;

    /* Past a limit these are dropped, and come back from the disk cache if they are needed. */
    kt_map images;
    size_t image_bytes;
    kt_arena image_arena;
} kt_compile_queue;

struct kt_pool {
    kt_compile_queue *queue;
    kt_target gpu;
    kt_pool_stats stats;
};

void kt_compile_queue_enqueue(kt_compile_queue *queue, kt_compile_task *task, bool is_urgent);
void kt_compile_queue_dequeue(kt_compile_queue *queue, kt_compile_task *task);

/* Keep a task's code. */
ktune_status kt_compile_queue_finish(kt_compile_queue *queue, kt_compile_task *task,
                                     const kt_code *code, ktune_error *err);

#endif
