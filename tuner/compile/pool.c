/* Asking a pool for programs, and keeping their code. */
#include "tuner/compile/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/hash.h"
#include "gpu/cache.h"
#include "tuner/compile/compile.h"
#include "tuner/compile/queue.h"
#include "tuner/compile/time_limit.h"
#include "tuner/process/command.h"

enum { MAX_IMAGE_BYTES = 256 << 20 };

static ktune_status add_client(kt_pool **out, kt_compile_queue *queue, kt_target gpu,
                               ktune_error *err)
{
    KT_TRY(KT_NEW(*out, 1, &queue->arena, err));
    **out = (kt_pool){.queue = queue, .gpu = gpu};
    queue->clients++;
    return KTUNE_OK;
}

static ktune_status set_up_queue(kt_pool **out, kt_compile_queue *queue, kt_target gpu,
                                 ktune_error *err)
{
    KT_TRY(KT_NEW(queue->compilers, queue->jobs, &queue->arena, err));
    KT_TRY(KT_NEW(queue->watched, queue->jobs + 1, &queue->arena, err));
    kt_scratch_folders_sweep();
    /* Compiling can do without it. */
    if (kt_scratch_folder_make(&queue->folder, &queue->arena, NULL) == KTUNE_OK)
        queue->folder_hold = kt_scratch_folder_hold(queue->folder);
    return add_client(out, queue, gpu, err);
}

static void drop_images(kt_compile_queue *queue)
{
    kt_map_free(&queue->images);
    kt_arena_free(&queue->image_arena);
    queue->image_bytes = 0;
}

static void close_queue(kt_compile_queue *queue)
{
    for (size_t i = 0; queue->compilers && i < queue->jobs; i++)
        kt_child_stop(&queue->compilers[i].child);
    if (queue->folder)
        kt_scratch_folder_remove(queue->folder);
    if (queue->folder && queue->folder_hold >= 0)
        close(queue->folder_hold);
    if (queue->has_compiled)
        kt_cache_trim();
    drop_images(queue);
    kt_map_free(&queue->tasks);
    kt_map_free(&queue->families);
    kt_arena_free(&queue->arena);
    free(queue);
}

ktune_status kt_pool_open(kt_pool **out, const kt_control *control, size_t jobs, kt_target gpu,
                          ktune_error *err)
{
    kt_compile_queue *queue;
    *out = NULL;
    KT_TRY(KT_GOT(queue = calloc(1, sizeof *queue), err));
    queue->control = control;
    queue->jobs = jobs;
    queue->limit_s = kt_compile_limit_s();
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->speculative);
    const ktune_status status = set_up_queue(out, queue, gpu, err);
    if (status != KTUNE_OK)
        close_queue(queue);
    return status;
}

ktune_status kt_pool_share(kt_pool **out, const kt_pool *other, kt_target gpu, ktune_error *err)
{
    return add_client(out, other->queue, gpu, err);
}

void kt_pool_close(kt_pool *pool)
{
    if (pool && --pool->queue->clients == 0)
        close_queue(pool->queue);
}

static kt_compile_tasks *list_of(kt_compile_queue *queue, const kt_compile_task *task)
{
    return task->is_speculative ? &queue->speculative : &queue->waiting;
}

void kt_compile_queue_dequeue(kt_compile_queue *queue, kt_compile_task *task)
{
    TAILQ_REMOVE(list_of(queue, task), task, link);
    queue->queued -= !task->is_speculative;
    task->state = KT_COMPILE_IDLE;
}

void kt_compile_queue_enqueue(kt_compile_queue *queue, kt_compile_task *task, bool is_urgent)
{
    kt_compile_tasks *list = list_of(queue, task);
    if (task->state == KT_COMPILE_QUEUED)
        kt_compile_queue_dequeue(queue, task);
    if (is_urgent)
        TAILQ_INSERT_HEAD(list, task, link);
    else
        TAILQ_INSERT_TAIL(list, task, link);
    queue->queued += !task->is_speculative;
    task->state = KT_COMPILE_QUEUED;
    task->build.is_finished = false;
}

void kt_pool_drop_queue(kt_pool *pool)
{
    for (kt_compile_task *task = TAILQ_FIRST(&pool->queue->waiting), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->client == pool && !task->is_shared) {
            kt_compile_queue_dequeue(pool->queue, task);
            pool->stats.waiting--;
        }
    }
}

static ktune_status keep_image(kt_compile_queue *queue, const kt_code *code, ktune_error *err)
{
    if (!code->image || kt_map_get(&queue->images, code->hash))
        return KTUNE_OK;
    if (queue->image_bytes > MAX_IMAGE_BYTES)
        drop_images(queue);
    void *image = kt_arena_copy(&queue->image_arena, code->image, code->size);
    KT_TRY(KT_GOT(image, err));
    queue->image_bytes += code->size;
    return kt_map_put(&queue->images, code->hash, image, err);
}

ktune_status kt_compile_queue_finish(kt_compile_queue *queue, kt_compile_task *task,
                                     const kt_code *code, ktune_error *err)
{
    KT_TRY(keep_image(queue, code, err));
    task->code = *code;
    task->code.image = NULL;
    task->state = KT_COMPILE_IDLE;
    task->build.is_finished = true;
    return KT_GOT(task->code.symbols = kt_arena_strdup(&queue->arena, code->symbols), err);
}

static ktune_status fetch_or_enqueue(kt_pool *pool, kt_compile_task *task, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_code code;
    /* A run records the compiler that it used, so it must not time another's code. */
    if (kt_cache_read(&code, task->program.key, pool->gpu.cc, &scratch) == KTUNE_OK &&
        kt_code_is_current(&code, &task->program, pool->gpu)) {
        task->family->has_compiled = true;
        pool->stats.cached++;
        return kt_compile_queue_finish(pool->queue, task, &code, err);
    }
    task->client = pool;
    task->is_shared = false;
    kt_compile_queue_enqueue(pool->queue, task, false);
    pool->stats.waiting += !task->is_speculative;
    return KTUNE_OK;
}

/*
 * Of a program or a family. While the compiler is being chosen, the pool has both compilers' work.
 */
static uint64_t key_in_pool(const kt_pool *pool, const kt_program *program, uint64_t hash)
{
    return kt_hash_number(kt_hash_number(hash, (uint64_t)pool->gpu.cc), program->sources->compiler);
}

static ktune_status find_family(kt_family **out, const kt_pool *pool, const kt_program *program,
                                ktune_error *err)
{
    kt_compile_queue *queue = pool->queue;
    const uint64_t key = key_in_pool(pool, program, program->family);
    if ((*out = kt_map_get(&queue->families, key)))
        return KTUNE_OK;
    KT_TRY(KT_NEW(*out, 1, &queue->arena, err));
    (*out)->most_in_batch = KT_MAX_BATCH;
    return kt_map_put(&queue->families, key, *out, err);
}

static ktune_status find_task(kt_compile_task **out, const kt_pool *pool, const kt_program *program,
                              ktune_error *err)
{
    kt_compile_queue *queue = pool->queue;
    const uint64_t key = key_in_pool(pool, program, program->key);
    if ((*out = kt_map_get(&queue->tasks, key)))
        return KTUNE_OK;
    KT_TRY(KT_NEW(*out, 1, &queue->arena, err));
    KT_TRY(find_family(&(*out)->family, pool, program, err));
    (*out)->most_in_batch = KT_MAX_BATCH;
    (*out)->build.is_finished = program->kernels.count == 0;
    KT_TRY(kt_program_copy(&(*out)->program, program, &queue->arena, err));
    return kt_map_put(&queue->tasks, key, *out, err);
}

static bool is_due(const kt_compile_task *task)
{
    return !task->build.is_finished && task->state == KT_COMPILE_IDLE;
}

/* A speculative task becomes an ordinary one: it is due again, unless it has begun. */
static void claim(kt_pool *pool, kt_compile_task *task)
{
    if (task->state == KT_COMPILE_QUEUED)
        kt_compile_queue_dequeue(pool->queue, task);
    task->is_speculative = false;
    task->client = pool;
    pool->stats.waiting += task->state == KT_COMPILE_RUNNING;
}

static ktune_status request(kt_pool *pool, kt_compile_task **out, const kt_program *program,
                            ktune_error *err)
{
    KT_TRY(find_task(out, pool, program, err));
    if ((*out)->is_speculative)
        claim(pool, *out);
    (*out)->is_shared |= (*out)->client != pool;
    return is_due(*out) ? fetch_or_enqueue(pool, *out, err) : KTUNE_OK;
}

ktune_status kt_pool_speculate(kt_pool *pool, const kt_program *program, ktune_error *err)
{
    kt_compile_task *task;
    if (pool->queue->jobs == 1) /* the only process never speculates */
        return KTUNE_OK;
    KT_TRY(find_task(&task, pool, program, err));
    if (!is_due(task))
        return KTUNE_OK;
    task->is_speculative = true;
    return fetch_or_enqueue(pool, task, err);
}

ktune_status kt_pool_request(kt_pool *pool, const kt_build **out, const kt_program *program,
                             ktune_error *err)
{
    kt_compile_task *task;
    KT_TRY(request(pool, &task, program, err));
    *out = &task->build;
    return KTUNE_OK;
}

bool kt_pool_knows(const kt_pool *pool, const kt_program *program)
{
    const kt_compile_task *task =
        kt_map_get(&pool->queue->tasks, key_in_pool(pool, program, program->key));
    return task && (task->build.is_finished || !task->is_speculative);
}

ktune_status kt_pool_drain(kt_pool *pool, ktune_error *err)
{
    while (pool->stats.waiting > 0) {
        KT_TRY(kt_control_check(pool->queue->control, err));
        KT_TRY(kt_pool_wait(pool, -1, &(bool){0}, HUGE_VAL, err));
    }
    return KTUNE_OK;
}

ktune_status kt_pool_obtain(kt_pool *pool, kt_code *out, const kt_program *program,
                            ktune_error *err)
{
    for (;;) {
        kt_compile_task *task;
        KT_TRY(request(pool, &task, program, err));
        if (task->state == KT_COMPILE_QUEUED)
            kt_compile_queue_enqueue(pool->queue, task, true);
        while (!task->build.is_finished) {
            KT_TRY(kt_control_check(pool->queue->control, err));
            KT_TRY(kt_pool_wait(pool, -1, &(bool){0}, HUGE_VAL, err));
        }
        const char *log = task->build.result.detail;
        if (task->build.result.outcome != KT_OUTCOME_OK)
            return kt_fail(err, KTUNE_ERROR_COMPILE, "%.*s", (int)strcspn(log, "\n"), log);
        *out = task->code;
        out->image = kt_map_get(&pool->queue->images, out->hash);
        if (out->image)
            return KTUNE_OK;
        task->build.is_finished = false; /* its image was dropped */
    }
}

const char *kt_pool_folder(const kt_pool *pool)
{
    return pool->queue->folder;
}

const kt_control *kt_pool_control(const kt_pool *pool)
{
    return pool->queue->control;
}

kt_pool_stats kt_pool_get_stats(const kt_pool *pool)
{
    return pool->stats;
}
