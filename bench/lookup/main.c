/* ktune-bench-lookup [--json]: docs/benchmarks.md explains the cases and gives results. */
#include <ftw.h>
#include <jansson.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/util/file.h"
#include "bench/lookup/bench.h"

typedef struct bench_case {
    const char *name;
    bench_tuning tuning;
    bool asks_small_sizes; /* far below the tuned ones too, where few winners or none are legal */
} bench_case;

static const bench_case lookup_cases[] = {
    {"1 size, 16 rows", {1, "block * items <= n", 1, 16, 0, 0}, false},
    {"1 size, 16 rows", {1, "n % items == 0", 1, 16, 0, 0}, false},
    {"1 size, 16 rows", {1, "n % block < 31 * block // 32", 1, 16, 0, 0}, false},
    {"7 rows, 16 regions", {1, "block * items <= 2^14", 1, 7, 0, 16}, false},
    {"3 sizes, 200 regions", {3, "block * items <= 2^14", 1, 0, 0, 200}, false},
    {"3 sizes, 3000 regions", {3, "block * items <= 2^14", 1, 0, 0, 3000}, false},
    {"3 sizes, 1,000 rows", {3, "block * items <= n", 1, 1000, 0, 0}, false},
    {"3 sizes, 1,000 rows", {3, "k % items == 0", 1, 1000, 0, 0}, false},
    {"3 sizes, 10,000 rows", {3, "block * items <= m * n", 1, 10000, 0, 0}, false},
    {"the same, from size 1", {3, "block * items <= m * n", 1, 10000, 0, 0}, true},
};

static const bench_case opening_cases[] = {
    {"a table of 100", {3, "block * items <= n", 100, 100, 100, 0}, false},
    {"a table of 1,000", {3, "block * items <= n", 10, 1000, 100, 0}, false},
    {"a table of all 10,000", {3, "block * items <= n", 1, 10000, 100, 0}, false},
};

double bench_thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static size_t count_threads(void)
{
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 2;
    return count < BENCH_MAX_THREADS ? (size_t)count : BENCH_MAX_THREADS;
}

/* Each of these adds its results to `list`, or prints them if that is NULL. */

static ktune_status run_lookups(json_t *list, const char *path, ktune_error *err)
{
    const size_t threads = count_threads();
    if (!list)
        printf("%-51s %8s %8zu threads %12s\n", "One lookup, in ns", "alone", threads,
               "linear scan");
    for (const bench_case *c = lookup_cases; c < lookup_cases + KT_COUNT(lookup_cases); c++) {
        bench_lookups found;
        remove(path);
        KT_TRY(bench_write_tuning(path, &c->tuning, err));
        KT_TRY(bench_time_lookups(&found, path, c->tuning.size_count, c->asks_small_sizes, threads,
                                  err));
        if (list)
            json_array_append_new(list, json_pack("{s:s, s:s, s:f, s:i, s:f, s:f}", "case", c->name,
                                                  "constraint", c->tuning.constraint, "ns",
                                                  found.alone_ns, "threads", (int)threads,
                                                  "slowest_thread_ns", found.slowest_thread_ns,
                                                  "scan_ns", found.scan_ns));
        else
            printf("%-21s %-29s %8.1f %16.1f %12.1f\n", c->name, c->tuning.constraint,
                   found.alone_ns, found.slowest_thread_ns, found.scan_ns);
    }
    return KTUNE_OK;
}

static ktune_status run_openings(json_t *list, const char *path, ktune_error *err)
{
    if (!list)
        printf("\n%-51s %8s %8s %7s %12s\n", "Opening, from 10,000 winners and 1,000,000 trials",
               "cpu ms", "wall ms", "MB", "SELECT, ms");
    for (const bench_case *c = opening_cases; c < opening_cases + KT_COUNT(opening_cases); c++) {
        bench_cost cost;
        bench_cost peer;
        remove(path);
        KT_TRY(bench_write_tuning(path, &c->tuning, err));
        KT_TRY(bench_time_opening(&cost, path, "table", err));
        KT_TRY(bench_time_opening(&peer, path, "select", err));
        if (list)
            json_array_append_new(list, json_pack("{s:s, s:f, s:f, s:f, s:f}", "case", c->name,
                                                  "cpu_ms", cost.cpu_ms, "wall_ms", cost.wall_ms,
                                                  "mb", cost.megabytes, "select_ms", peer.cpu_ms));
        else
            printf("%-51s %8.2f %8.2f %7.2f %12.2f\n", c->name, cost.cpu_ms, cost.wall_ms,
                   cost.megabytes, peer.cpu_ms);
    }
    return KTUNE_OK;
}

static ktune_status run_all(const char *path, bool as_json, ktune_error *err)
{
    json_t *results = as_json ? json_pack("{s:[], s:[]}", "lookups", "openings") : NULL;
    ktune_status status = run_lookups(json_object_get(results, "lookups"), path, err);
    if (status == KTUNE_OK)
        status = run_openings(json_object_get(results, "openings"), path, err);
    if (status == KTUNE_OK && results) {
        json_dumpf(results, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
        putchar('\n');
    }
    json_decref(results);
    return status;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static ktune_status run_in_new_folder(bool as_json, kt_arena *arena, ktune_error *err)
{
    const char *parent = kt_getenv("TMPDIR") ? kt_getenv("TMPDIR") : "/tmp";
    char *folder = kt_arena_printf(arena, "%s/ktune-bench-XXXXXX", parent);
    if (!folder || !mkdtemp(folder))
        return kt_fail(err, KTUNE_ERROR_IO, "cannot make a folder in %s", parent);
    const char *path = kt_arena_printf(arena, "%s/bench.db", folder);
    const ktune_status status = path ? run_all(path, as_json, err) : kt_no_memory(err);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}

int main(int argc, char **argv)
{
    const bool is_child = argc == 4 && kt_streq(argv[1], "--open");
    const bool as_json = argc == 2 && kt_streq(argv[1], "--json");
    if (argc > 1 && !is_child && !as_json) {
        fputs("usage: ktune-bench-lookup [--json]\n", stderr);
        return 2;
    }
    kt_arena arena = {0};
    ktune_error err;
    const ktune_status status = is_child ? bench_open_once(argv[2], argv[3], &err)
                                         : run_in_new_folder(as_json, &arena, &err);
    kt_arena_free(&arena);
    if (status != KTUNE_OK)
        fprintf(stderr, "ktune-bench-lookup: %s\n", err.message);
    return status == KTUNE_OK ? 0 : 1;
}
