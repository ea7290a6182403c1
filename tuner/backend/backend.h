/*
 * A back end turns configs into results, by measuring them on a GPU or by reading a recording. This
 * header is all that the engine knows of it.
 */
#ifndef KT_TUNER_BACKEND_BACKEND_H
#define KT_TUNER_BACKEND_BACKEND_H

#include "base/code/code.h"
#include "tuner/domain/domain.h"
#include "tuner/worker/job.h"

typedef struct kt_backend kt_backend;

/* A call that is marked optional may be NULL, and KT_OPTIONAL() then does nothing. */
typedef struct kt_backend_calls {
    /* The configs that it can try at this point's problem. */
    ktune_status (*open_domain)(kt_backend *backend, kt_domain **out, const kt_point *point,
                                ktune_error *err);

    /* A hash that is equal for configs that give the same results, as their launches are equal. */
    ktune_status (*hash_launch)(kt_backend *backend, uint64_t *out, const kt_point *point,
                                ktune_error *err);

    /* Optional. Jobs will soon be run at this point, so their code can be compiled ahead. */
    ktune_status (*prefetch)(kt_backend *backend, const kt_point *point, ktune_error *err);

    /* The search: many configs of one problem are in flight, and finish in any order. */

    /* Optional. Each config is of `domain`, and its job is `job` with that config's params. */
    ktune_status (*begin)(kt_backend *backend, const kt_domain *domain, const kt_job *job,
                          ktune_error *err);

    /*
     * Whether it would be idle without another config. A search that learns from results proposes
     * as late as it can; any other may as well run far ahead.
     */
    bool (*needs_work)(const kt_backend *backend, bool is_learning);

    ktune_status (*submit)(kt_backend *backend, const kt_choice *config, ktune_error *err);

    /*
     * Take the result of any submitted config. `*found` is false if none came within a tenth of a
     * second. The result's detail is valid until the next search begins.
     */
    ktune_status (*collect)(kt_backend *backend, kt_choice *config, kt_result *result, bool *found,
                            ktune_error *err);

    /*
     * Optional. Whether trying the whole domain would take under `seconds`, by the trials so far.
     */
    ktune_status (*can_exhaust)(kt_backend *backend, bool *out, const kt_domain *domain,
                                double seconds, ktune_error *err);

    /* Optional. End the search, and forget what was submitted and not collected. */
    ktune_status (*cancel)(kt_backend *backend, ktune_error *err);

    /* Outside a search: */

    /* Do one job now. A config's failure is in the measurement, and is no failure of the call. */
    ktune_status (*run)(kt_backend *backend, const kt_job *job, kt_measurement *measurement,
                        ktune_error *err);

    /* A result for each point from compute-sanitizer. Only if `marks` has KT_MARK_SANITIZED. */
    ktune_status (*sanitize)(kt_backend *backend, kt_result *results, const kt_point *points,
                             size_t count, kt_arena *arena, ktune_error *err);

    /*
     * Optional. The point's code, if it has any, and its program's key. The config need not be
     * legal at the point's sizes. The code is valid until the next call.
     */
    ktune_status (*get_code)(kt_backend *backend, kt_code *out, uint64_t *key,
                             const kt_point *point, ktune_error *err);

    void (*close)(kt_backend *backend);

    /* Optional. End its processes and threads. Its fields stay, and it can only be closed. */
    void (*release)(kt_backend *backend);

    /* Only a GPU has this: why a job's energy cannot be trusted just now, or NULL. */
    const char *(*energy_obstacle)(const kt_backend *backend);
} kt_backend_calls;

#define KT_OPTIONAL(backend, call, ...)                                                            \
    ((backend)->calls->call ? (backend)->calls->call(backend, __VA_ARGS__) : KTUNE_OK)

typedef struct kt_backend_stats {
    double starting_s;  /* waiting for a worker to open the GPU */
    double compiling_s; /* with the GPU idle for want of code */
    double measuring_s;
    double checking_s;   /* outside searches: in audits and playoffs */
    double core_seconds; /* that compilers spent */
    size_t measured;     /* configs that reached the GPU: the rest launch as one of those does */
    size_t compiled;     /* programs */
    size_t cached;
} kt_backend_stats;

struct kt_backend {
    const kt_backend_calls *calls;
    const kt_space *space;
    kt_gpu gpu; /* a trait is 0 where it is unknown */
    int device; /* as CUDA numbers it */
    kt_origin origin;
    bool verifies;        /* it checks outputs, so it can be given any job at any problem */
    uint64_t verify_hash; /* of what its results were checked against */
    kt_call_pattern call_pattern;
    int driver_version;
    kt_compiler_kind compiler;
    int compiler_version;
    size_t jobs;      /* the cores that it, and the engine, may use */
    double timeout_s; /* of one job */
    double compile_timeout_s;
    double resolution;   /* the least relative difference in time that it can tell from noise */
    double min_search_s; /* a search that has cost less than this is too cheap to stop early */

    /* So far: */
    unsigned marks; /* a set of kt_mark */
    kt_backend_stats stats;
};

/* Whether so many bytes would fit on its GPU if that were empty. A recording has no limit. */
static inline bool kt_backend_has_room(const kt_backend *backend, double bytes)
{
    const int64_t memory = backend->gpu.traits[KT_GPU_MEMORY_BYTES];
    return memory == 0 || bytes <= (double)memory;
}

/* Why the energy that a job has just measured cannot be used, or NULL. */
static inline const char *kt_backend_check_energy(const kt_backend *backend, double energy_uj)
{
    const char *obstacle = backend->calls->energy_obstacle(backend);
    return obstacle || energy_uj > 0 ? obstacle : "NVML's energy counter does not advance";
}

/* The back ends of one session, which closes them. */
typedef struct kt_backends {
    kt_backend **items;
    size_t count;
    size_t unusable_count; /* of the GPUs that were asked for */
} kt_backends;

#endif
