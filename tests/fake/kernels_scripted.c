/* Kernels that exist for tests and examples. */
#include "tests/fake/fake.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util/clock.h"
#include "base/util/text.h"
#include "tests/fake/scripted.cu" /* NOLINT(bugprone-suspicious-include) */

/* The script `compute-sanitizer` names its tool, and counts these lines. */
static void report_to_sanitizer(const fake_run *run, enum Fault fault)
{
    const char *tool = getenv("FAKE_SANITIZER_TOOL");
    if (tool && kt_streq(tool, "memcheck") && run->fault == CUDA_ERROR_ILLEGAL_ADDRESS)
        puts("========= Invalid __global__ read of size 4 bytes\n=========     at scripted+0x1a0");
    if (tool && kt_streq(tool, "racecheck") && fault == races)
        puts("========= Warning: Race reported between Write access at scripted+0x2b0\n"
             "=========     and Read access at scripted+0x2c0 [248 hazards]");
}

/* The pause gives a run the pace of one on a GPU, and leaves the cores free. */
static void log_change(float micros)
{
    static float last;
    const char *path = getenv("FAKE_SCRIPTED_LOG");
    FILE *log = path && micros != last ? fopen(path, "a") : NULL;
    last = micros;
    if (log) {
        fprintf(log, "%.0f at %.6f\n", micros, kt_now());
        fclose(log);
        usleep(2000);
    }
}

static void scripted(fake_run *run)
{
    const enum Fault fault = (enum Fault)fake_template_number(run, 0);
    const long long n = FAKE_PARAMETER(run, 0, long long);
    float *x = FAKE_PARAMETER(run, 2, float *);
    float *y = FAKE_PARAMETER(run, 3, float *);
    unsigned *state = FAKE_PARAMETER(run, 4, unsigned *);
    float *scratch = FAKE_PARAMETER(run, 5, float *);
    log_change(FAKE_PARAMETER(run, 1, float));
    if (fault == kills_host)
        raise(SIGKILL);
    if (fault == crashes)
        fake_touch(run, NULL, 1, sizeof *y);
    if (fault == traps)
        run->fault = CUDA_ERROR_LAUNCH_FAILED;
    if (n > 0 && fault == reads_after)
        fake_touch(run, x + n, 1, sizeof *x);
    report_to_sanitizer(run, fault);
    if (n > 0 && (fault == writes_before || fault == writes_after))
        fake_touch(run, fault == writes_before ? y - 1 : y + n, 1, sizeof *y);
    if (!fake_touch(run, state, state != NULL, sizeof *state) || (state && *state))
        return;
    run->micros += FAKE_PARAMETER(run, 1, float);
    run->hang_seconds = fault == hangs ? HANG_SECONDS : fault == hangs_if_small && n == 1;
    if (fake_touch(run, x, n, sizeof *x) && fake_touch(run, y, n, sizeof *y) &&
        fake_touch(run, scratch, scratch ? n : 0, sizeof *scratch))
        act(fault, run->function->calls, n, x, y, state, scratch);
}

static void scripted_sum(fake_run *run)
{
    const long long n = FAKE_PARAMETER(run, 1, long long);
    const float *x = FAKE_PARAMETER(run, 2, const float *);
    if (fake_touch(run, x, n, sizeof *x))
        add(FAKE_PARAMETER(run, 0, int), n, x, FAKE_PARAMETER(run, 3, float *),
            FAKE_PARAMETER(run, 4, float *));
}

/* saxpy<BLOCK, ITEMS>, which is at its best with 256 and 4. It covers only what its grid does. */
static void saxpy(fake_run *run)
{
    const long long block = fake_template_number(run, 0);
    const long long items = fake_template_number(run, 1);
    const long long wanted = FAKE_PARAMETER(run, 0, long long);
    const long long covered = (long long)run->grid[0] * run->block[0] * items;
    const long long n = wanted < covered ? wanted : covered;
    const float a = FAKE_PARAMETER(run, 1, float);
    const float *x = FAKE_PARAMETER(run, 2, const float *);
    float *y = FAKE_PARAMETER(run, 3, float *);
    if (!fake_touch(run, x, n, sizeof *x) || !fake_touch(run, y, n, sizeof *y))
        return;
    for (long long i = 0; i < n; i++)
        y[i] = a * x[i] + y[i];
    const int steps = abs(__builtin_ctzll(block) - 8) + abs(__builtin_ctzll(items) - 2);
    run->micros = (1 + run->micros) * (1 + 0.1 * steps);
}

const fake_kernel fake_scripted_kernels[] = {
    {"scripted", scripted}, {"scripted_sum", scripted_sum}, {"saxpy", saxpy}, {0}};
