/* Keeping a pool's processes busy with its queue. */
#include "tuner/compile/queue.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/util/clock.h"
#include "gpu/log.h"

enum { SPECULATIVE_BATCH = 2 }; /* small, so that the process is soon free again */

#define LONGEST_WAIT_S 0.1

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/*
 * Large batches share the compiler's start-up; towards the end, small ones keep every process busy.
 */
static void gather_batch(kt_compile_queue *queue, kt_compiler *p, kt_compile_task *task,
                         size_t share)
{
    const kt_compile_task first = *task;
    const size_t most = least(share, least(first.most_in_batch, first.family->most_in_batch));
    for (kt_compile_task *next; task && p->count < most; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->family != first.family || task->most_in_batch != first.most_in_batch)
            continue;
        kt_compile_queue_dequeue(queue, task);
        task->state = KT_COMPILE_RUNNING;
        p->batch[p->count++] = task;
    }
}

static ktune_status start_process(kt_compile_queue *queue, kt_compiler *p, ktune_error *err)
{
    KT_TRY(kt_child_start(&p->child, queue->control, KT_COMPILER_ROLE, NULL, err));
    p->pch_folder =
        queue->folder ? kt_arena_printf(&queue->arena, "%s/%d", queue->folder, p->child.pid) : NULL;
    if (p->pch_folder && mkdir(p->pch_folder, S_IRWXU) != 0)
        p->pch_folder = NULL;
    return KTUNE_OK;
}

static ktune_status send_batch(kt_compiler *p, ktune_error *err)
{
    const kt_compile_task *first = p->batch[0];
    kt_compile_request request = {first->client->gpu, first->family->has_compiled, p->pch_folder,
                                  *first->program.sources, .count = p->count};
    kt_message message = {0};
    for (size_t i = 0; i < p->count; i++)
        request.programs[i] = p->batch[i]->program;
    kt_wire_compile_request(&message, &request);
    p->began = kt_now();
    return kt_send(p->child.socket, &message, err);
}

static void count_compiled(kt_compile_queue *queue, const kt_compile_task *task)
{
    task->client->stats.compiled++;
    task->client->stats.waiting -= !task->is_speculative;
    queue->has_compiled = true;
}

static void fail_task(kt_compile_queue *queue, kt_compile_task *task, kt_result failure)
{
    task->state = KT_COMPILE_IDLE;
    task->build = (kt_build){.is_finished = true, .result = failure};
    count_compiled(queue, task);
}

/* The first of a list, once those at its head have failed whose families cannot compile; or NULL.
 */
static kt_compile_task *next_task(kt_compile_queue *queue, const kt_compile_tasks *list)
{
    kt_compile_task *task;
    while ((task = TAILQ_FIRST(list)) && task->family->failure.detail) {
        kt_compile_queue_dequeue(queue, task);
        fail_task(queue, task, task->family->failure);
    }
    return task;
}

/* Give a list's tasks to those of the first `jobs` processes that are idle. */
static ktune_status dispatch_list(kt_compile_queue *queue, const kt_compile_tasks *list,
                                  size_t jobs, size_t share, ktune_error *err)
{
    kt_compile_task *task;
    for (size_t i = 0; (task = next_task(queue, list)) && i < jobs; i++) {
        kt_compiler *p = &queue->compilers[i];
        if (p->count > 0)
            continue;
        if (p->child.pid == 0)
            KT_TRY(start_process(queue, p, err));
        gather_batch(queue, p, task, share);
        KT_TRY(send_batch(p, err));
    }
    return KTUNE_OK;
}

/* A quarter of the processes never speculate, so that a request need not wait for one. */
static ktune_status dispatch(kt_compile_queue *queue, ktune_error *err)
{
    const size_t share = (queue->queued + queue->jobs - 1) / queue->jobs;
    KT_TRY(dispatch_list(queue, &queue->waiting, queue->jobs, share, err));
    return dispatch_list(queue, &queue->speculative, 3 * queue->jobs / 4, SPECULATIVE_BATCH, err);
}

/* One bad program fails its message batch, so a larger batch is split and tried again. */
static ktune_status fail_batch(kt_compile_queue *queue, const kt_compiler *p, kt_result failure,
                               ktune_error *err)
{
    KT_TRY(KT_GOT(failure.detail, err));
    for (size_t i = p->count; p->count > 1 && i-- > 0;) {
        p->batch[i]->most_in_batch = (p->count + 3) / 4;
        kt_compile_queue_enqueue(queue, p->batch[i], true);
    }
    if (p->count == 1)
        fail_task(queue, p->batch[0], failure);
    return KTUNE_OK;
}

static ktune_status take_rejection(kt_compile_queue *queue, const kt_compiler *p,
                                   const kt_compile_reply *reply, ktune_error *err)
{
    const ktune_error *cause = &reply->error;
    const char *log = reply->log ? reply->log : "";
    if (cause->status != KTUNE_ERROR_NO_MEMORY && cause->status != KTUNE_ERROR_COMPILE)
        return kt_fail(err, cause->status, "%s", cause->message);
    const kt_result failure = {
        .outcome =
            cause->status == KTUNE_ERROR_COMPILE ? KT_OUTCOME_COMPILE_FAILED : KT_OUTCOME_NO_MEMORY,
        .detail = kt_arena_printf(&queue->arena, "%s\n%s", cause->message, log),
        .failure.cause = kt_log_misses_header(log) ? KT_CAUSE_MISSING_HEADER : KT_CAUSE_NONE};
    if (reply->is_familys_fault)
        p->batch[0]->family->failure = failure;
    return fail_batch(queue, p, failure, err);
}

static ktune_status take_reply(kt_compile_queue *queue, kt_compiler *p, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_message message;
    kt_compile_reply reply;
    if (!kt_receive(&message, p->child.socket, &scratch)) {
        static const kt_result killed = {.outcome = KT_OUTCOME_NO_MEMORY,
                                         .detail = "the compiler was killed, perhaps for memory\n"};
        static const kt_result crashed = {.outcome = KT_OUTCOME_COMPILE_FAILED,
                                          .detail = "the compiler crashed\n"};
        const int status = kt_child_stop(&p->child);
        return fail_batch(
            queue, p, WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? killed : crashed, err);
    }
    kt_wire_compile_reply(&message, &reply, p->count);
    KT_TRY(kt_message_check(&message, err));
    if (reply.error.status != KTUNE_OK)
        return take_rejection(queue, p, &reply, err);
    p->batch[0]->family->has_compiled = true;
    for (size_t i = 0; i < p->count; i++) {
        KT_TRY(kt_compile_queue_finish(queue, p->batch[i], &reply.codes[i], err));
        count_compiled(queue, p->batch[i]);
    }
    return KTUNE_OK;
}

static ktune_status take_stall(kt_compile_queue *queue, kt_compiler *p, ktune_error *err)
{
    const kt_result failure = {
        .outcome = KT_OUTCOME_COMPILE_FAILED,
        .detail =
            kt_arena_printf(&queue->arena, "the compiler stalled for over %g s\n", queue->limit_s),
        .failure = {.cause = KT_CAUSE_COMPILE_LIMIT, .limit_s = queue->limit_s}};
    kt_child_stop(&p->child);
    if (p->count > 1) /* its instances may each be slow, as CUTLASS's are */
        p->batch[0]->family->most_in_batch = (p->count + 3) / 4;
    return fail_batch(queue, p, failure, err);
}

static ktune_status handle_process(kt_compile_queue *queue, kt_compiler *p, bool is_readable,
                                   ktune_error *err)
{
    const double seconds = kt_now() - p->began;
    if (p->count == 0 || (!is_readable && seconds < queue->limit_s))
        return KTUNE_OK;
    const ktune_status status = is_readable ? take_reply(queue, p, err) : take_stall(queue, p, err);
    p->batch[0]->client->stats.core_seconds += seconds;
    p->count = 0;
    return status;
}

ktune_status kt_pool_wait(kt_pool *pool, int socket, bool *is_readable, double seconds,
                          ktune_error *err)
{
    kt_compile_queue *queue = pool->queue;
    int milliseconds = (int)ceil(1e3 * fmax(0, fmin(seconds, LONGEST_WAIT_S)));
    const size_t waiting = pool->stats.waiting;
    KT_TRY(dispatch(queue, err));
    if (pool->stats.waiting < waiting) /* some have failed without a compile */
        milliseconds = 0;
    /* With several GPUs, wait unlocked and then only poll: any thread may handle the processes. */
    if (kt_control_yield(queue->control, socket, milliseconds))
        milliseconds = 0;
    for (size_t i = 0; i < queue->jobs; i++) {
        const kt_compiler *p = &queue->compilers[i];
        queue->watched[i] = (struct pollfd){p->count > 0 ? p->child.socket : -1, POLLIN, 0};
    }
    queue->watched[queue->jobs] = (struct pollfd){socket, POLLIN, 0};
    if (poll(queue->watched, queue->jobs + 1, milliseconds) < 0 && errno != EINTR)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot wait for the compiler: %s", strerror(errno));
    *is_readable = queue->watched[queue->jobs].revents != 0;
    for (size_t i = 0; i < queue->jobs; i++)
        KT_TRY(handle_process(queue, &queue->compilers[i], queue->watched[i].revents != 0, err));
    return dispatch(queue, err);
}
