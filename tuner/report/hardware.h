/*
 * A winner against its GPU's limits. Nothing here is read from a profiler: occupancy follows from
 * the rules of allocation, and bytes in flight from Little's law with an assumed latency (Volkov,
 * "Understanding Latency Hiding on GPUs", 2016).
 */
#ifndef KT_TUNER_REPORT_HARDWARE_H
#define KT_TUNER_REPORT_HARDWARE_H

#include "tuner/stored/winner.h"

enum { KT_ASSUMED_LATENCY_NS = 500 };

/* What may cap the blocks on one SM. Of two that tie, the earlier is the harder to lift. */
typedef enum kt_cap {
    KT_CAP_THREADS,
    KT_CAP_BLOCKS,
    KT_CAP_REGISTERS,
    KT_CAP_SHARED,
    KT_CAP_COUNT
} kt_cap;

const char *kt_cap_name(kt_cap cap);

/* The blocks that `cap` lets one SM hold; 0 if the block does not use that resource. */
int64_t kt_blocks_under_cap(kt_cap cap, const kt_gpu *gpu, int64_t threads, int64_t registers,
                            int64_t shared_bytes);

typedef struct kt_occupancy {
    int64_t caps[KT_CAP_COUNT];
    int64_t blocks_per_sm; /* the least of those */
    double possible;       /* the share of the GPU's warp slots that so many blocks fill */
    double launched;       /* the same, but with no more blocks than the grid has */
    double waves;          /* the grid, over the blocks that the GPU holds at once */
    const char *limit;     /* the name of a cap, or "grid" */
} kt_occupancy;

typedef struct kt_flight {
    double needed;     /* bytes, to keep the memory at its limit: latency x limit */
    double sustained;  /* on average: latency x the measured bandwidth */
    double per_thread; /* `needed`, over the resident threads; 0 without an occupancy */
    double ceiling;    /* the most that those threads can ask for at once; 0 likewise */
} kt_flight;

/* Whatever cannot be known is 0 or NULL. */
typedef struct kt_hardware {
    size_t launch_count;
    const char *kernel; /* of the launch with the most threads, as are the next two */
    double blocks;
    int64_t threads; /* of a block */
    int registers;   /* the most of any launch, as is the next */
    int shared_bytes;
    kt_occupancy occupancy;
    double gbps;
    double limit_gbps;
    kt_flight flight;
    const char *verdict; /* a sentence on what the model takes to bound the time */
} kt_hardware;

/* `trial` is the winner's own, or NULL. */
void kt_hardware_assess(kt_hardware *out, const kt_winner *winner, const kt_result *trial,
                        kt_arena *arena);

#endif
