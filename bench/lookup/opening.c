/* Timing the opening of a table as an application meets it: once, in a new process. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/text.h"
#include "bench/lookup/bench.h"
#include "db/db.h"

enum { PROCESSES = 21 };

/* A line of /proc/self/status, such as "VmRSS:". */
static double megabytes_of(const char *label)
{
    char line[256];
    double kibibytes = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (kt_starts_with(line, label))
            kibibytes = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    return kibibytes * 1024 / 1e6;
}

static ktune_status open_table(const char *path, ktune_error *err)
{
    static const int64_t sizes[BENCH_MAX_SIZES] = {1000, 1000, 1000};
    ktune_db *db;
    ktune_table *table;
    ktune_match match;
    KT_TRY(ktune_open(&db, path, err));
    const ktune_status status =
        ktune_table_open(&table, db, BENCH_SPACE, BENCH_GPU, bench_query(BENCH_MAX_SIZES), err);
    ktune_close(db);
    ktune_lookup(table, sizes, BENCH_MAX_SIZES, &match);
    ktune_table_close(table);
    KT_TRY(status);
    return match == KTUNE_MATCH_NEAREST
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_NO_CONFIG, "the table holds no winner");
}

static ktune_status ignore_row(void *context, const kt_winner_row *winner)
{
    (void)context;
    (void)winner;
    return KTUNE_OK;
}

static ktune_status select_rows(const char *path, ktune_error *err)
{
    const kt_winner_filter filter = {.space = 1, .strings = "type=t0", .is_brief = true};
    kt_db *db;
    KT_TRY(kt_db_open_to_read(&db, path, err));
    const ktune_status status = kt_db_each_winner(db, &filter, ignore_row, NULL, err);
    kt_db_close(db);
    return status;
}

ktune_status bench_open_once(const char *way, const char *path, ktune_error *err)
{
    const double resident = megabytes_of("VmRSS:");
    const double wall = kt_now();
    const double cpu = bench_thread_seconds();
    KT_TRY(kt_streq(way, "table") ? open_table(path, err) : select_rows(path, err));
    bench_cost cost = {(bench_thread_seconds() - cpu) * 1e3, (kt_now() - wall) * 1e3, 0};
    cost.megabytes = megabytes_of("VmHWM:") - resident;
    fwrite(&cost, sizeof cost, 1, stdout);
    return KTUNE_OK;
}

static ktune_status run_process(bench_cost *out, const char *path, const char *way,
                                ktune_error *err)
{
    const char *const args[] = {"/proc/self/exe", "--open", way, path, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;
    if (pipe(ends) != 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot make a pipe");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const bool has_started =
        posix_spawn(&child, args[0], &actions, NULL, (char *const *)args, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const bool has_answered = read(ends[0], out, sizeof *out) == sizeof *out;
    close(ends[0]);
    if (has_started)
        waitpid(child, NULL, 0);
    return has_answered ? KTUNE_OK : kt_fail(err, KTUNE_ERROR_IO, "the new process failed");
}

ktune_status bench_time_opening(bench_cost *out, const char *path, const char *way,
                                ktune_error *err)
{
    double cpu[PROCESSES];
    double wall[PROCESSES];
    double memory[PROCESSES];
    for (size_t i = 0; i < PROCESSES; i++) {
        KT_TRY(run_process(out, path, way, err));
        cpu[i] = out->cpu_ms;
        wall[i] = out->wall_ms;
        memory[i] = out->megabytes;
    }
    *out = (bench_cost){median(cpu, PROCESSES), median(wall, PROCESSES), median(memory, PROCESSES)};
    return KTUNE_OK;
}
