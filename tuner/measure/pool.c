#include "tuner/measure/pool.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "gpu/cache.h"
#include "gpu/nvrtc.h"
#include "tuner/measure/compiler.h"
#include "tuner/process/child.h"
#include "tuner/process/command.h"
#include "tuner/process/wire.h"

enum { MAX_IMAGE_BYTES = 256 << 20, MAX_LOG_BYTES = 8192, USUAL_STALL_S = 120 };

typedef struct entry {
    kt_build build;
    kt_program program;
    kt_code code; /* without its image, which is found by its hash */
    enum { UNWANTED, QUEUED, COMPILING } state;
    size_t most_in_batch; /* halved by each failure, until the one at fault is alone */
    TAILQ_ENTRY(entry) link;
} entry;

typedef struct process {
    kt_child child;
    const char *pch_folder;
    entry *batch[KT_MAX_BATCH];
    size_t count;
    double began;
} process;

struct kt_pool {
    int cc;
    size_t jobs;
    double limit_s;
    process *processes;
    struct pollfd *watched; /* one for each process, and one for the caller */
    const char *folder;     /* temporary; NULL if none could be made */
    TAILQ_HEAD(, entry) queue;
    size_t queued;
    kt_pool_tally tally;
    kt_map entries; /* by program key */
    kt_arena arena;

    /* Past a limit these are dropped, and come back from the disk cache if they are needed. */
    kt_map images;
    size_t image_bytes;
    kt_arena image_arena;
};

double kt_compile_limit_s(void)
{
    const char *chosen = kt_getenv("KTUNE_COMPILE_TIMEOUT");
    const double seconds = chosen ? strtod(chosen, NULL) : 0;
    return seconds > 0 ? seconds : USUAL_STALL_S;
}

static ktune_status allocate(kt_pool *pool, ktune_error *err)
{
    KT_TRY(KT_NEW(pool->processes, pool->jobs, &pool->arena, err));
    KT_TRY(KT_NEW(pool->watched, pool->jobs + 1, &pool->arena, err));
    kt_scratch_folder_make(&pool->folder, &pool->arena, NULL); /* compiling can do without it */
    return KTUNE_OK;
}

ktune_status kt_pool_open(kt_pool **out, size_t jobs, int cc, ktune_error *err)
{
    KT_TRY(KT_GOT(*out = calloc(1, sizeof **out), err));
    (*out)->cc = cc;
    (*out)->jobs = jobs;
    (*out)->limit_s = kt_compile_limit_s();
    TAILQ_INIT(&(*out)->queue);
    const ktune_status status = allocate(*out, err);
    if (status != KTUNE_OK) {
        kt_pool_close(*out);
        *out = NULL;
    }
    return status;
}

static void drop_images(kt_pool *pool)
{
    kt_map_free(&pool->images);
    kt_arena_free(&pool->image_arena);
    pool->image_bytes = 0;
}

void kt_pool_close(kt_pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; pool->processes && i < pool->jobs; i++)
        kt_child_stop(&pool->processes[i].child);
    if (pool->folder)
        kt_scratch_folder_remove(pool->folder);
    if (pool->tally.compiled > 0)
        kt_cache_trim();
    drop_images(pool);
    kt_map_free(&pool->entries);
    kt_arena_free(&pool->arena);
    free(pool);
}

static void enqueue(kt_pool *pool, entry *item, bool is_urgent)
{
    if (item->state == QUEUED)
        TAILQ_REMOVE(&pool->queue, item, link);
    else
        pool->queued++;
    if (is_urgent)
        TAILQ_INSERT_HEAD(&pool->queue, item, link);
    else
        TAILQ_INSERT_TAIL(&pool->queue, item, link);
    item->state = QUEUED;
    item->build.is_finished = false;
}

static void dequeue(kt_pool *pool, entry *item)
{
    TAILQ_REMOVE(&pool->queue, item, link);
    pool->queued--;
    item->state = UNWANTED;
}

void kt_pool_drop_queue(kt_pool *pool)
{
    while (!TAILQ_EMPTY(&pool->queue))
        dequeue(pool, TAILQ_FIRST(&pool->queue));
}

static ktune_status keep_image(kt_pool *pool, const kt_code *code, ktune_error *err)
{
    if (!code->image || kt_map_get(&pool->images, code->hash))
        return KTUNE_OK;
    if (pool->image_bytes > MAX_IMAGE_BYTES)
        drop_images(pool);
    void *image = kt_arena_copy(&pool->image_arena, code->image, code->size);
    KT_TRY(KT_GOT(image, err));
    pool->image_bytes += code->size;
    return kt_map_put(&pool->images, code->hash, image, err);
}

static ktune_status finish(kt_pool *pool, entry *item, const kt_code *code, ktune_error *err)
{
    KT_TRY(keep_image(pool, code, err));
    item->code = *code;
    item->code.image = NULL;
    item->state = UNWANTED;
    item->build.is_finished = true;
    return KT_GOT(item->code.symbols = kt_arena_strdup(&pool->arena, code->symbols), err);
}

/* A run records the NVRTC that it used, so it must not time another's code. */
static bool is_current(const kt_code *code)
{
    const kt_nvrtc *nvrtc;
    return kt_nvrtc_load(&nvrtc, NULL) == KTUNE_OK && code->nvrtc_version == nvrtc->version;
}

static ktune_status fetch_or_enqueue(kt_pool *pool, entry *item, ktune_error *err)
{
    kt_arena scratch = {0};
    kt_code code;
    ktune_status status = KTUNE_OK;
    if (kt_cache_get(&code, item->program.key, pool->cc, &scratch) && is_current(&code)) {
        status = finish(pool, item, &code, err);
        pool->tally.cached++;
    } else {
        enqueue(pool, item, false);
    }
    kt_arena_free(&scratch);
    return status;
}

static ktune_status request(kt_pool *pool, entry **out, const kt_program *program, ktune_error *err)
{
    *out = kt_map_get(&pool->entries, program->key);
    if (!*out) {
        KT_TRY(KT_NEW(*out, 1, &pool->arena, err));
        (*out)->most_in_batch = KT_MAX_BATCH;
        (*out)->build.is_finished = program->kernels.count == 0;
        KT_TRY(kt_program_copy(&(*out)->program, program, &pool->arena, err));
        KT_TRY(kt_map_put(&pool->entries, program->key, *out, err));
    }
    const bool is_due = !(*out)->build.is_finished && (*out)->state == UNWANTED;
    return is_due ? fetch_or_enqueue(pool, *out, err) : KTUNE_OK;
}

ktune_status kt_pool_request(kt_pool *pool, const kt_build **out, const kt_program *program,
                             ktune_error *err)
{
    entry *item;
    KT_TRY(request(pool, &item, program, err));
    *out = &item->build;
    return KTUNE_OK;
}

bool kt_pool_knows(const kt_pool *pool, const kt_program *program)
{
    return kt_map_get(&pool->entries, program->key) != NULL;
}

/* Large batches share NVRTC's start-up; towards the end, small ones keep every process busy. */
static void gather_batch(kt_pool *pool, process *p, size_t share)
{
    entry *item = TAILQ_FIRST(&pool->queue);
    const entry first = *item;
    const size_t most = share < first.most_in_batch ? share : first.most_in_batch;
    for (entry *next; item && p->count < most; item = next) {
        next = TAILQ_NEXT(item, link);
        if (item->program.family != first.program.family ||
            item->most_in_batch != first.most_in_batch)
            continue;
        dequeue(pool, item);
        item->state = COMPILING;
        p->batch[p->count++] = item;
    }
}

static ktune_status start_process(kt_pool *pool, process *p, ktune_error *err)
{
    KT_TRY(kt_child_start(&p->child, KT_COMPILER_ROLE, err));
    p->pch_folder =
        pool->folder ? kt_arena_printf(&pool->arena, "%s/%d", pool->folder, p->child.pid) : NULL;
    if (p->pch_folder && mkdir(p->pch_folder, S_IRWXU) != 0)
        p->pch_folder = NULL;
    return KTUNE_OK;
}

/* If the process has died, the next wait finds that out. */
static ktune_status send_batch(const kt_pool *pool, process *p, ktune_error *err)
{
    kt_text message = {0};
    KT_PUT(&message, pool->cc);
    kt_put_string(&message, p->pch_folder);
    kt_put_sources(&message, p->batch[0]->program.sources);
    KT_PUT(&message, p->count);
    for (size_t i = 0; i < p->count; i++)
        kt_put_program(&message, &p->batch[i]->program);
    const bool is_whole = !message.failed;
    kt_send(p->child.socket, KT_MESSAGE_BATCH, &message);
    p->began = kt_now();
    return is_whole ? KTUNE_OK : kt_no_memory(err);
}

static ktune_status dispatch(kt_pool *pool, ktune_error *err)
{
    const size_t share = (pool->queued + pool->jobs - 1) / pool->jobs;
    for (size_t i = 0; i < pool->jobs && !TAILQ_EMPTY(&pool->queue); i++) {
        process *p = &pool->processes[i];
        if (p->count > 0)
            continue;
        if (p->child.pid == 0)
            KT_TRY(start_process(pool, p, err));
        gather_batch(pool, p, share);
        KT_TRY(send_batch(pool, p, err));
    }
    return KTUNE_OK;
}

/* One bad program fails its whole batch, so a larger batch is split and tried again. */
static ktune_status fail_batch(kt_pool *pool, const process *p, kt_outcome outcome,
                               const char *cause, const char *log, ktune_error *err)
{
    for (size_t i = p->count; p->count > 1 && i-- > 0;) {
        p->batch[i]->most_in_batch = (p->count + 3) / 4;
        enqueue(pool, p->batch[i], true);
    }
    if (p->count > 1)
        return KTUNE_OK;
    const char *whole = kt_arena_printf(&pool->arena, "%s\n%.*s", cause, MAX_LOG_BYTES, log);
    p->batch[0]->state = UNWANTED;
    p->batch[0]->build = (kt_build){.is_finished = true, .outcome = outcome, .log = whole};
    pool->tally.compiled++;
    return KT_GOT(whole, err);
}

static ktune_status take_rejection(kt_pool *pool, const process *p, kt_message *reply,
                                   ktune_error *err)
{
    ktune_error cause;
    KT_TAKE(reply, cause);
    const char *log = kt_take_string(reply);
    KT_TRY(kt_message_check(reply, err));
    if (cause.status == KTUNE_ERROR_NO_MEMORY)
        return fail_batch(pool, p, KT_OUTCOME_NO_MEMORY, cause.message, log, err);
    if (cause.status == KTUNE_ERROR_COMPILE)
        return fail_batch(pool, p, KT_OUTCOME_COMPILE_FAILED, cause.message, log, err);
    return kt_fail(err, cause.status, "%s", cause.message);
}

static ktune_status take_reply(kt_pool *pool, process *p, kt_arena *scratch, ktune_error *err)
{
    kt_message reply;
    if (!kt_receive(&reply, p->child.socket, scratch)) {
        const int status = kt_child_stop(&p->child);
        const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
        return was_killed ? fail_batch(pool, p, KT_OUTCOME_NO_MEMORY,
                                       "the compiler was killed, perhaps for memory", "", err)
                          : fail_batch(pool, p, KT_OUTCOME_COMPILE_FAILED, "the compiler crashed",
                                       "", err);
    }
    if (reply.kind == KT_MESSAGE_REJECTED)
        return take_rejection(pool, p, &reply, err);
    for (size_t i = 0; i < p->count; i++) {
        const kt_code code = kt_take_code(&reply);
        KT_TRY(kt_message_check(&reply, err));
        KT_TRY(finish(pool, p->batch[i], &code, err));
    }
    pool->tally.compiled += p->count;
    return KTUNE_OK;
}

static ktune_status take_stall(kt_pool *pool, process *p, ktune_error *err)
{
    char cause[64];
    snprintf(cause, sizeof cause, KT_STALL_DETAIL "%g s", pool->limit_s);
    kt_child_stop(&p->child);
    return fail_batch(pool, p, KT_OUTCOME_COMPILE_FAILED, cause, "", err);
}

static ktune_status attend(kt_pool *pool, process *p, bool is_readable, ktune_error *err)
{
    const double seconds = kt_now() - p->began;
    if (p->count == 0 || (!is_readable && seconds < pool->limit_s))
        return KTUNE_OK;
    kt_arena scratch = {0};
    const ktune_status status =
        is_readable ? take_reply(pool, p, &scratch, err) : take_stall(pool, p, err);
    kt_arena_free(&scratch);
    pool->tally.core_seconds += seconds;
    p->count = 0;
    return status;
}

ktune_status kt_pool_wait(kt_pool *pool, int socket, bool *is_readable, double seconds,
                          ktune_error *err)
{
    KT_TRY(dispatch(pool, err));
    for (size_t i = 0; i < pool->jobs; i++) {
        const process *p = &pool->processes[i];
        pool->watched[i] = (struct pollfd){p->count > 0 ? p->child.socket : -1, POLLIN, 0};
    }
    pool->watched[pool->jobs] = (struct pollfd){socket, POLLIN, 0};
    const int milliseconds = (int)ceil(1e3 * fmax(0, fmin(seconds, 1)));
    if (poll(pool->watched, pool->jobs + 1, milliseconds) < 0 && errno != EINTR)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot wait for the compiler: %s", strerror(errno));
    *is_readable = pool->watched[pool->jobs].revents != 0;
    for (size_t i = 0; i < pool->jobs; i++)
        KT_TRY(attend(pool, &pool->processes[i], pool->watched[i].revents != 0, err));
    return dispatch(pool, err);
}

ktune_status kt_pool_obtain(kt_pool *pool, kt_code *out, const kt_program *program,
                            ktune_error *err)
{
    for (;;) {
        entry *item;
        KT_TRY(request(pool, &item, program, err));
        if (item->state == QUEUED)
            enqueue(pool, item, true);
        while (!item->build.is_finished) {
            KT_TRY(kt_check_interrupt(err));
            KT_TRY(kt_pool_wait(pool, -1, &(bool){0}, HUGE_VAL, err));
        }
        if (item->build.outcome != KT_OUTCOME_OK)
            return kt_fail(err, KTUNE_ERROR_COMPILE, "%.*s", (int)strcspn(item->build.log, "\n"),
                           item->build.log);
        *out = item->code;
        out->image = kt_map_get(&pool->images, out->hash);
        if (out->image)
            return KTUNE_OK;
        item->build.is_finished = false; /* its image was dropped */
    }
}

kt_pool_tally kt_pool_count(const kt_pool *pool)
{
    kt_pool_tally tally = pool->tally;
    tally.waiting = pool->queued;
    for (size_t i = 0; i < pool->jobs; i++)
        tally.waiting += pool->processes[i].count;
    return tally;
}
