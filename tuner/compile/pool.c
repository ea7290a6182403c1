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

static ktune_status add_client(kt_pool **out, kt_workshop *shop, kt_target gpu, ktune_error *err)
{
    KT_TRY(KT_NEW(*out, 1, &shop->arena, err));
    **out = (kt_pool){.shop = shop, .gpu = gpu};
    shop->clients++;
    return KTUNE_OK;
}

static ktune_status equip(kt_pool **out, kt_workshop *shop, kt_target gpu, ktune_error *err)
{
    KT_TRY(KT_NEW(shop->compilers, shop->jobs, &shop->arena, err));
    KT_TRY(KT_NEW(shop->watched, shop->jobs + 1, &shop->arena, err));
    kt_scratch_folders_sweep();
    /* Compiling can do without it. */
    if (kt_scratch_folder_make(&shop->folder, &shop->arena, NULL) == KTUNE_OK)
        shop->folder_hold = kt_scratch_folder_hold(shop->folder);
    return add_client(out, shop, gpu, err);
}

static void drop_images(kt_workshop *shop)
{
    kt_map_free(&shop->images);
    kt_arena_free(&shop->image_arena);
    shop->image_bytes = 0;
}

static void close_workshop(kt_workshop *shop)
{
    for (size_t i = 0; shop->compilers && i < shop->jobs; i++)
        kt_child_stop(&shop->compilers[i].child);
    if (shop->folder)
        kt_scratch_folder_remove(shop->folder);
    if (shop->folder && shop->folder_hold >= 0)
        close(shop->folder_hold);
    if (shop->has_compiled)
        kt_cache_trim();
    drop_images(shop);
    kt_map_free(&shop->orders);
    kt_map_free(&shop->families);
    kt_arena_free(&shop->arena);
    free(shop);
}

ktune_status kt_pool_open(kt_pool **out, size_t jobs, kt_target gpu, ktune_error *err)
{
    kt_workshop *shop;
    *out = NULL;
    KT_TRY(KT_GOT(shop = calloc(1, sizeof *shop), err));
    shop->jobs = jobs;
    shop->limit_s = kt_compile_limit_s();
    TAILQ_INIT(&shop->queue);
    const ktune_status status = equip(out, shop, gpu, err);
    if (status != KTUNE_OK)
        close_workshop(shop);
    return status;
}

ktune_status kt_pool_share(kt_pool **out, const kt_pool *other, kt_target gpu, ktune_error *err)
{
    return add_client(out, other->shop, gpu, err);
}

void kt_pool_close(kt_pool *pool)
{
    if (pool && --pool->shop->clients == 0)
        close_workshop(pool->shop);
}

void kt_workshop_enqueue(kt_workshop *shop, kt_order *order, bool is_urgent)
{
    if (order->state == KT_ORDER_QUEUED)
        TAILQ_REMOVE(&shop->queue, order, link);
    else
        shop->queued++;
    if (is_urgent)
        TAILQ_INSERT_HEAD(&shop->queue, order, link);
    else
        TAILQ_INSERT_TAIL(&shop->queue, order, link);
    order->state = KT_ORDER_QUEUED;
    order->build.is_finished = false;
}

void kt_workshop_dequeue(kt_workshop *shop, kt_order *order)
{
    TAILQ_REMOVE(&shop->queue, order, link);
    shop->queued--;
    order->state = KT_ORDER_UNWANTED;
}

void kt_pool_drop_queue(kt_pool *pool)
{
    for (kt_order *order = TAILQ_FIRST(&pool->shop->queue), *next; order; order = next) {
        next = TAILQ_NEXT(order, link);
        if (order->client == pool && !order->is_shared) {
            kt_workshop_dequeue(pool->shop, order);
            pool->tally.waiting--;
        }
    }
}

static ktune_status keep_image(kt_workshop *shop, const kt_code *code, ktune_error *err)
{
    if (!code->image || kt_map_get(&shop->images, code->hash))
        return KTUNE_OK;
    if (shop->image_bytes > MAX_IMAGE_BYTES)
        drop_images(shop);
    void *image = kt_arena_copy(&shop->image_arena, code->image, code->size);
    KT_TRY(KT_GOT(image, err));
    shop->image_bytes += code->size;
    return kt_map_put(&shop->images, code->hash, image, err);
}

ktune_status kt_workshop_finish(kt_workshop *shop, kt_order *order, const kt_code *code,
                                ktune_error *err)
{
    KT_TRY(keep_image(shop, code, err));
    order->code = *code;
    order->code.image = NULL;
    order->state = KT_ORDER_UNWANTED;
    order->build.is_finished = true;
    return KT_GOT(order->code.symbols = kt_arena_strdup(&shop->arena, code->symbols), err);
}

static ktune_status fetch_or_enqueue(kt_pool *pool, kt_order *order, ktune_error *err)
{
    kt_arena scratch = {0};
    kt_code code;
    ktune_status status = KTUNE_OK;
    /* A run records the compiler that it used, so it must not time another's code. */
    if (kt_cache_get(&code, order->program.key, pool->gpu.cc, &scratch) &&
        kt_code_is_current(&code, &order->program, pool->gpu)) {
        order->family->has_compiled = true;
        status = kt_workshop_finish(pool->shop, order, &code, err);
        pool->tally.cached++;
    } else {
        order->client = pool;
        order->is_shared = false;
        kt_workshop_enqueue(pool->shop, order, false);
        pool->tally.waiting++;
    }
    kt_arena_free(&scratch);
    return status;
}

/* Of a program or a family. While the compiler is being chosen, the pool has both compilers' work.
 */
static uint64_t key_in_pool(const kt_pool *pool, const kt_program *program, uint64_t hash)
{
    return kt_hash_number(kt_hash_number(hash, (uint64_t)pool->gpu.cc), program->sources->compiler);
}

static ktune_status find_family(kt_family **out, const kt_pool *pool, const kt_program *program,
                                ktune_error *err)
{
    kt_workshop *shop = pool->shop;
    const uint64_t key = key_in_pool(pool, program, program->family);
    if ((*out = kt_map_get(&shop->families, key)))
        return KTUNE_OK;
    KT_TRY(KT_NEW(*out, 1, &shop->arena, err));
    (*out)->most_in_batch = KT_MAX_BATCH;
    return kt_map_put(&shop->families, key, *out, err);
}

static ktune_status request(kt_pool *pool, kt_order **out, const kt_program *program,
                            ktune_error *err)
{
    kt_workshop *shop = pool->shop;
    const uint64_t key = key_in_pool(pool, program, program->key);
    *out = kt_map_get(&shop->orders, key);
    if (!*out) {
        KT_TRY(KT_NEW(*out, 1, &shop->arena, err));
        KT_TRY(find_family(&(*out)->family, pool, program, err));
        (*out)->most_in_batch = KT_MAX_BATCH;
        (*out)->build.is_finished = program->kernels.count == 0;
        KT_TRY(kt_program_copy(&(*out)->program, program, &shop->arena, err));
        KT_TRY(kt_map_put(&shop->orders, key, *out, err));
    }
    (*out)->is_shared |= (*out)->client != pool;
    const bool is_due = !(*out)->build.is_finished && (*out)->state == KT_ORDER_UNWANTED;
    return is_due ? fetch_or_enqueue(pool, *out, err) : KTUNE_OK;
}

ktune_status kt_pool_request(kt_pool *pool, const kt_build **out, const kt_program *program,
                             ktune_error *err)
{
    kt_order *order;
    KT_TRY(request(pool, &order, program, err));
    *out = &order->build;
    return KTUNE_OK;
}

bool kt_pool_knows(const kt_pool *pool, const kt_program *program)
{
    return kt_map_get(&pool->shop->orders, key_in_pool(pool, program, program->key)) != NULL;
}

ktune_status kt_pool_obtain(kt_pool *pool, kt_code *out, const kt_program *program,
                            ktune_error *err)
{
    for (;;) {
        kt_order *order;
        KT_TRY(request(pool, &order, program, err));
        if (order->state == KT_ORDER_QUEUED)
            kt_workshop_enqueue(pool->shop, order, true);
        while (!order->build.is_finished) {
            KT_TRY(kt_check_interrupt(err));
            KT_TRY(kt_pool_wait(pool, -1, &(bool){0}, HUGE_VAL, err));
        }
        if (order->build.outcome != KT_OUTCOME_OK)
            return kt_fail(err, KTUNE_ERROR_COMPILE, "%.*s", (int)strcspn(order->build.log, "\n"),
                           order->build.log);
        *out = order->code;
        out->image = kt_map_get(&pool->shop->images, out->hash);
        if (out->image)
            return KTUNE_OK;
        order->build.is_finished = false; /* its image was dropped */
    }
}

kt_pool_tally kt_pool_count(const kt_pool *pool)
{
    return pool->tally;
}
