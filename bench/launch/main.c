/*
 * ktune-bench-launch [--db FILE] [--json]
 *
 * What the library adds to a launch, and how long a first ktune_reduce() takes. The database must
 * have winners of `reduce` for the first GPU.
 */
#include "bench/launch/bench.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/text.h"
#include "gpu/device.h"

enum { PROCESSES = 9, EXIT_USAGE = 2 };

typedef struct results {
    kt_gpu gpu;
    host_time repeated;
    host_time changing;
    first_call first; /* the median time, and whether any process loaded NVRTC */
    double slowest_first_ms;
} results;

/* What a child process hands back. */
typedef struct outcome {
    first_call first;
    ktune_error err;
} outcome;

static void time_first_call(outcome *out, const char *db_path)
{
    ktune_error err = {0};
    if (kt_device_activate(0, &err) == KTUNE_OK)
        measure_first_call(&out->first, db_path, &err);
    out->err = err;
}

/* This comes before the parent uses CUDA or SQLite, so that each child starts from nothing. */
static ktune_status time_first_calls(results *r, const char *db_path, ktune_error *err)
{
    double times[PROCESSES];
    outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return kt_no_memory(err);
    for (size_t i = 0; i < PROCESSES; i++) {
        shared->err = (ktune_error){KTUNE_ERROR_IO, "a measuring process did not finish"};
        if (fork() == 0) {
            time_first_call(shared, db_path);
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
        *err = shared->err;
        KT_TRY(err->status);
        times[i] = shared->first.ms;
        r->first.has_loaded_nvrtc |= shared->first.has_loaded_nvrtc;
    }
    r->first.ms = median(times, PROCESSES);
    r->slowest_first_ms = times[PROCESSES - 1];
    return KTUNE_OK;
}

static ktune_status check_tuned(const ktune_db *db, const kt_gpu *gpu, ktune_error *err)
{
    ktune_table *table;
    ktune_match match = KTUNE_MATCH_NONE;
    if (ktune_table_open(&table, db, "reduce", NULL, "type=f32 op=sum n=?", NULL) == KTUNE_OK)
        ktune_lookup(table, &(int64_t){1 << 20}, 1, &match);
    ktune_table_close(table);
    if (match != KTUNE_MATCH_EXACT && match != KTUNE_MATCH_NEAREST)
        return kt_fail(err, KTUNE_ERROR_NOT_FOUND, "%s is not tuned: run `tune --space reduce`",
                       gpu->name);
    return KTUNE_OK;
}

static ktune_status measure(results *r, const char *db_path, ktune_error *err)
{
    ktune_db *db;
    KT_TRY(time_first_calls(r, db_path, err));
    KT_TRY(kt_device_activate(0, err));
    KT_TRY(kt_device_describe(&r->gpu, 0, err));
    KT_TRY(ktune_open(&db, db_path, err));
    ktune_status status = check_tuned(db, &r->gpu, err);
    if (status == KTUNE_OK)
        status = measure_host_time(&r->repeated, &r->changing, db, err);
    ktune_close(db);
    return status;
}

static void print_table(const results *r)
{
    static const char *const names[] = {"cuLaunchKernel", "ktune_plan_launch", "ktune_reduce"};
    printf("%s\n\n%-22s%20s%20s\n", r->gpu.name, "host time of a launch", "repeated sizes",
           "changing sizes");
    for (way w = 0; w < WAY_COUNT; w++)
        printf("%-22s%9.0f ns %6.3fx%9.0f ns %6.3fx\n", names[w], r->repeated.ns[w],
               r->repeated.ratio[w], r->changing.ns[w], r->changing.ratio[w]);
    printf("\nfirst ktune_reduce: %.2f ms (the median of %d processes; the slowest took %.2f ms); "
           "NVRTC was %s\n",
           r->first.ms, PROCESSES, r->slowest_first_ms,
           r->first.has_loaded_nvrtc ? "loaded" : "never loaded");
}

static json_t *host_time_json(const host_time *t)
{
    return json_pack("{sf sf sf sf sf}", "driver_ns", t->ns[BY_DRIVER], "plan_ns", t->ns[BY_PLAN],
                     "plan_ratio", t->ratio[BY_PLAN], "reduce_ns", t->ns[BY_HANDLE], "reduce_ratio",
                     t->ratio[BY_HANDLE]);
}

static void print_json(const results *r)
{
    json_t *object = json_pack(
        "{ss so so s{sf sf sb}}", "gpu", r->gpu.name, "repeated", host_time_json(&r->repeated),
        "changing", host_time_json(&r->changing), "first_reduce", "median_ms", r->first.ms,
        "slowest_ms", r->slowest_first_ms, "nvrtc_loaded", r->first.has_loaded_nvrtc);
    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(5));
    putchar('\n');
    json_decref(object);
}

int main(int argc, char **argv)
{
    const char *db_path = NULL;
    bool wants_json = false;
    for (int i = 1; i < argc; i++) {
        if (kt_streq(argv[i], "--json")) {
            wants_json = true;
        } else if (kt_streq(argv[i], "--db") && i + 1 < argc) {
            db_path = argv[++i];
        } else {
            fputs("usage: ktune-bench-launch [--db FILE] [--json]\n", stderr);
            return EXIT_USAGE;
        }
    }
    results r = {0};
    ktune_error err;
    if (measure(&r, db_path, &err) != KTUNE_OK) {
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    (wants_json ? print_json : print_table)(&r);
    return EXIT_SUCCESS;
}
