#include "tuner/report/hardware.h"

#include <math.h>

#include "base/space/recipe.h"

/* As in the toolkit's cuda_occupancy.h. */
enum { WARP = 32, SCHEDULERS = 4, REGISTER_UNIT = 256, REGISTER_BYTES = 4 };

#define SATURATED 0.8 /* of the peak DRAM bandwidth; refresh and turnarounds take the rest */

static int64_t round_up(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit * unit;
}

const char *kt_cap_name(kt_cap cap)
{
    static const char *const names[KT_CAP_COUNT] = {"thread slots", "block slots", "registers",
                                                    "shared memory"};
    return names[cap];
}

int64_t kt_blocks_under_cap(kt_cap cap, const kt_gpu *gpu, int64_t threads, int64_t registers,
                            int64_t shared_bytes)
{
    const int64_t *traits = gpu->traits;
    const int64_t warps = round_up(threads, WARP) / WARP;
    const bool is_since_ampere = traits[KT_GPU_CC] >= 80;
    const int64_t shared = /* the system keeps 1 KiB of its own in each block */
        is_since_ampere ? round_up(shared_bytes + 1024, 128) : round_up(shared_bytes, 256);
    switch (cap) {
    case KT_CAP_THREADS:
        return traits[KT_GPU_MAX_THREADS_PER_SM] / WARP / warps;
    case KT_CAP_BLOCKS:
        return traits[KT_GPU_MAX_BLOCKS_PER_SM];
    case KT_CAP_REGISTERS: /* a warp's registers lie with one scheduler */
        return traits[KT_GPU_REGISTERS_PER_SM] / SCHEDULERS /
               round_up(registers * WARP, REGISTER_UNIT) * SCHEDULERS / warps;
    default:
        return shared > 0 ? traits[KT_GPU_SHARED_PER_SM] / shared : 0;
    }
}

static void find_main_launch(kt_hardware *h, const kt_winner *winner, kt_arena *arena)
{
    const kt_space *space = winner->space;
    const kt_point point = kt_winner_point(winner);
    kt_recipe recipe;
    if (kt_space_is_bare(space) ||
        kt_recipe_make(&recipe, space, &space->launch, &point, arena, NULL) != KTUNE_OK)
        return;
    for (const kt_launch *l = recipe.launches; l < recipe.launches + recipe.launch_count; l++) {
        if (l->is_skipped || !kt_step_is_kernel(&l->step))
            continue;
        const double blocks = (double)l->grid[0] * l->grid[1] * l->grid[2];
        const int64_t threads = (int64_t)l->block[0] * l->block[1] * l->block[2];
        h->launch_count++;
        if (blocks * (double)threads <= h->blocks * (double)h->threads)
            continue;
        h->kernel = recipe.program.kernels.items[l->kernel];
        h->blocks = blocks;
        h->threads = threads;
    }
}

/* Gives the threads that run at once. */
static double find_occupancy(kt_hardware *h, const kt_gpu *gpu)
{
    const double sms = (double)gpu->traits[KT_GPU_SMS];
    const double slots = sms * (double)gpu->traits[KT_GPU_MAX_THREADS_PER_SM];
    kt_occupancy o = {.blocks_per_sm = INT64_MAX};
    if (h->registers <= 0 || h->threads <= 0 || slots <= 0)
        return 0;
    for (kt_cap cap = 0; cap < KT_CAP_COUNT; cap++) {
        o.caps[cap] = kt_blocks_under_cap(cap, gpu, h->threads, h->registers, h->shared_bytes);
        if (o.caps[cap] < o.blocks_per_sm && (cap != KT_CAP_SHARED || o.caps[cap] > 0)) {
            o.blocks_per_sm = o.caps[cap];
            o.limit = kt_cap_name(cap);
        }
    }
    if (o.blocks_per_sm <= 0) /* it did launch, so the registers are another kernel's */
        return 0;
    const double room = sms * (double)o.blocks_per_sm;
    const double resident = fmin(room, h->blocks);
    o.possible = room * (double)round_up(h->threads, WARP) / slots;
    o.launched = o.possible * resident / room;
    o.waves = h->blocks / room;
    o.limit = o.waves < 1 ? "grid" : o.limit;
    h->occupancy = o;
    return resident * (double)h->threads;
}

static const char *find_bottleneck(const kt_hardware *h, double bytes)
{
    if (h->gbps > h->limit_gbps)
        return "It beats the memory's limit, so caches serve some of the bytes, or the space "
               "counts too many.";
    if (h->gbps >= SATURATED * h->limit_gbps)
        return "It is bound by the memory's bandwidth: little is left to gain.";
    if (bytes < 10 * h->flight.needed)
        return "The problem is too small to keep the memory busy: starting, latency and finishing "
               "take much of the time.";
    if (h->flight.ceiling > 0 && h->flight.ceiling < h->flight.needed)
        return "It is bound by latency: too few bytes can be in flight. More resident threads, or "
               "more or wider loads in each, would help.";
    return "The memory is not kept busy: loads wait on each other, or other work takes the time. "
           "A profiler can tell which.";
}

static void find_flight(kt_hardware *h, double bytes, double resident_threads)
{
    h->flight.needed = KT_ASSUMED_LATENCY_NS * h->limit_gbps; /* GB/s are bytes a nanosecond */
    h->flight.sustained = KT_ASSUMED_LATENCY_NS * h->gbps;
    if (resident_threads > 0) {
        /* A thread can await no more than it moves in all, nor than its registers hold. */
        const double moved = bytes / (h->blocks * (double)h->threads);
        h->flight.per_thread = h->flight.needed / resident_threads;
        h->flight.ceiling = resident_threads * fmin(moved, (double)h->registers * REGISTER_BYTES);
    }
    h->verdict = find_bottleneck(h, bytes);
}

void kt_hardware_assess(kt_hardware *out, const kt_winner *winner, const kt_result *trial,
                        kt_arena *arena)
{
    *out = (kt_hardware){
        .registers = trial ? trial->registers : 0,
        .shared_bytes = trial ? trial->shared_bytes : 0,
        .gbps = kt_giga_rate(winner->row.bytes, winner->row.time_us),
        .limit_gbps = (double)winner->gpu->traits[KT_GPU_BANDWIDTH] / 1e9,
    };
    if (!kt_gpu_has_traits(winner->gpu)) /* a grid may depend on them */
        return;
    find_main_launch(out, winner, arena);
    const double resident_threads = find_occupancy(out, winner->gpu);
    if (out->gbps > 0 && out->limit_gbps > 0 && !winner->space->is_cache_warm)
        find_flight(out, winner->row.bytes, resident_threads);
}
