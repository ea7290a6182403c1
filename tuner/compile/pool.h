/*
 * The compile pool: NVRTC or nvcc in several processes, since NVRTC's threads contend. It compiles
 * each program once, in batches, and only if the disk cache lacks it.
 */
#ifndef KT_TUNER_COMPILE_POOL_H
#define KT_TUNER_COMPILE_POOL_H

#include "base/code/code.h"
#include "base/space/program.h"
#include "base/trial/trial.h"
#include "tuner/process/control.h"

typedef struct kt_pool kt_pool;

/* What has become of one program. It lasts as long as the pool. */
typedef struct kt_build {
    bool is_finished;
    kt_result result; /* a failure's detail is its first error, and then the first few in full */
} kt_build;

typedef struct kt_pool_stats {
    size_t compiled; /* programs, failed ones too */
    size_t cached;
    size_t waiting;      /* programs that were asked for, and are not finished */
    double core_seconds; /* that the processes spent */
} kt_pool_stats;

/* Processes start when they are first needed. */
ktune_status kt_pool_open(kt_pool **out, const kt_control *control, size_t jobs, kt_target gpu,
                          ktune_error *err);

/*
 * A pool for another GPU, with the same processes and code but statistics of its own. Threads must
 * hold the control's lock to use either.
 */
ktune_status kt_pool_share(kt_pool **out, const kt_pool *other, kt_target gpu, ktune_error *err);
void kt_pool_close(kt_pool *pool);
KT_DECLARE_SCOPED_HANDLE(kt_pool)

/* Ask for a program, which is copied, but for its sources. Work begins at the next wait. */
ktune_status kt_pool_request(kt_pool *pool, const kt_build **out, const kt_program *program,
                             ktune_error *err);

/* The same for one that may never be needed. Only idle processes compile it, until it is asked for.
 */
ktune_status kt_pool_speculate(kt_pool *pool, const kt_program *program, ktune_error *err);

/* Whether the program has been asked for, or is finished. */
bool kt_pool_knows(const kt_pool *pool, const kt_program *program);

/*
 * Keep the processes busy until some batch finishes, `socket` can be read or `seconds` pass. It may
 * return sooner, so that callers can look for a stop request. `socket` may be -1.
 */
ktune_status kt_pool_wait(kt_pool *pool, int socket, bool *is_readable, double seconds,
                          ktune_error *err);

/* Wait until every request is finished. */
ktune_status kt_pool_drain(kt_pool *pool, ktune_error *err);

/* Get a program's code ahead of all others. It is valid until the pool is next used. */
ktune_status kt_pool_obtain(kt_pool *pool, kt_code *out, const kt_program *program,
                            ktune_error *err);

/* Forget the requests that no process has begun, unless another GPU has made them too. */
void kt_pool_drop_queue(kt_pool *pool);

/* A temporary folder that is removed with the pool; NULL if none could be made. */
const char *kt_pool_folder(const kt_pool *pool);

const kt_control *kt_pool_control(const kt_pool *pool);
kt_pool_stats kt_pool_get_stats(const kt_pool *pool);

#endif
