/* Timing lookups, beside a linear scan. */
#include <math.h>
#include <pthread.h>

#include "bench/lookup/bench.h"
#include "runtime/table.h"

/* Far more problems than a branch predictor can learn. */
enum { PROBLEMS = 1 << 18, SCANNED_PROBLEMS = 1 << 12, ROUNDS = 11 };

enum { MOST_BITS = 16 };

typedef const ktune_config *(*finder)(const ktune_table *table, const int64_t *sizes, size_t count,
                                      ktune_match *match);

typedef struct job {
    const ktune_table *table;
    const int64_t *problems;
    size_t problem_count;
    finder find;
    double ns;
    size_t checksum; /* so that every answer is needed */
} job;

/* The peer: look at each winner, and check the rules of any that is the nearest so far. */
static const ktune_config *scan(const ktune_table *table, const int64_t *sizes, size_t count,
                                ktune_match *match)
{
    const kt_match_row *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < table->winner_count; i++) {
        const kt_table_winner *winner = &table->winners[i];
        kt_ratio ratio = {1, 1};
        for (size_t axis = 0; axis < count; axis++)
            ratio = kt_ratio_times(ratio, kt_size_point(winner->least[table->open_keys[axis]]),
                                   kt_size_point(winner->sizes[table->open_keys[axis]]),
                                   kt_size_point(sizes[axis]));
        if (kt_distance(ratio) < least &&
            kt_guard_allows(&table->matcher, winner->row.guard, sizes)) {
            best = &winner->row;
            least = kt_distance(ratio);
        }
    }
    *match = best ? KTUNE_MATCH_NEAREST : KTUNE_MATCH_DEFAULT;
    best = best ? best : kt_default_answer(&table->matcher, sizes).row;
    return best ? &table->configs[best->config] : NULL;
}

static void *run_job(void *context)
{
    job *j = context;
    const size_t count = j->table->open_count;
    double samples[ROUNDS];
    size_t checksum = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const double start = bench_thread_seconds();
        for (size_t i = 0; i < j->problem_count; i++) {
            ktune_match match;
            const ktune_config *config = j->find(j->table, j->problems + i * count, count, &match);
            checksum += config ? config->index + match : 0;
        }
        samples[round] = (bench_thread_seconds() - start) * 1e9 / (double)j->problem_count;
    }
    j->ns = median(samples, ROUNDS);
    j->checksum = checksum;
    return NULL;
}

static ktune_status check_answers(const job *j, ktune_error *err)
{
    const size_t count = j->table->open_count;
    for (size_t i = 0; i < SCANNED_PROBLEMS; i++) {
        ktune_match match;
        const int64_t *sizes = j->problems + i * count;
        const ktune_config *config = ktune_lookup(j->table, sizes, count, &match);
        if (config != scan(j->table, sizes, count, &match))
            return kt_fail(err, KTUNE_ERROR_NO_CONFIG, "the lookup and the scan disagree");
    }
    return KTUNE_OK;
}

static ktune_status run_together(double *slowest, const job *alone, size_t count, ktune_error *err)
{
    job jobs[BENCH_MAX_THREADS];
    pthread_t threads[BENCH_MAX_THREADS];
    size_t started = 0;
    for (; started < count; started++) {
        jobs[started] = *alone;
        if (pthread_create(&threads[started], NULL, run_job, &jobs[started]) != 0)
            break;
    }
    bool agree = true;
    *slowest = 0;
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        *slowest = fmax(*slowest, jobs[i].ns);
        agree = agree && jobs[i].checksum == alone->checksum;
    }
    if (started < count)
        return kt_fail(err, KTUNE_ERROR_NO_MEMORY, "cannot start %zu threads", count);
    return agree ? KTUNE_OK : kt_fail(err, KTUNE_ERROR_NO_CONFIG, "the threads disagree");
}

static ktune_status time_table(bench_lookups *out, ktune_table *table, bool asks_small_sizes,
                               size_t thread_count, ktune_error *err)
{
    int64_t *problems;
    kt_random random = {1};
    KT_TRY(KT_NEW(problems, PROBLEMS * table->open_count, &table->arena, err));
    for (size_t i = 0; i < PROBLEMS * table->open_count; i++)
        problems[i] = asks_small_sizes ? (int64_t)exp2(MOST_BITS * kt_random_unit(&random))
                                       : bench_random_size(table->open_count, &random);

    job alone = {table, problems, PROBLEMS, ktune_lookup, 0, 0};
    job peer = {table, problems, table->open_count > 1 ? SCANNED_PROBLEMS : PROBLEMS, scan, 0, 0};
    KT_TRY(check_answers(&alone, err));
    run_job(&alone);
    run_job(&peer);
    out->alone_ns = alone.ns;
    out->scan_ns = peer.ns;
    return run_together(&out->slowest_thread_ns, &alone, thread_count, err);
}

ktune_status bench_time_lookups(bench_lookups *out, const char *path, size_t size_count,
                                bool asks_small_sizes, size_t thread_count, ktune_error *err)
{
    ktune_table *table;
    KT_TRY(kt_table_open(&table, path, BENCH_SPACE, BENCH_GPU, bench_query(size_count), err));
    const ktune_status status = time_table(out, table, asks_small_sizes, thread_count, err);
    ktune_table_close(table);
    return status;
}
