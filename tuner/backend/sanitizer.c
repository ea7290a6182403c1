#include "tuner/backend/sanitizer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util/file.h"
#include "gpu/toolchain.h"

enum { LOG_BYTES = 1 << 16, REPORT_BYTES = 4096, SLOWDOWN = 30 };

#define PREFIX "========= "

static const struct {
    const char *name;
    const char *options[4];
    const char *finding; /* words that only the report of a fault has */
    kt_outcome outcome;
} tools[KT_TOOL_COUNT] = {
    /* ktune counts a kernel's parameters by a call that fails. Padding separates buffers. */
    [KT_MEMCHECK] = {"memcheck",
                     {"--report-api-errors", "no", "--padding", "4096"},
                     PREFIX "Invalid ",
                     KT_OUTCOME_BAD_ACCESS},
    /* A race within a warp is only a warning to it, and leaves its exit status alone. */
    [KT_RACECHECK] = {"racecheck",
                      {"--racecheck-report", "analysis", "--print-level", "warn"},
                      "Race reported",
                      KT_OUTCOME_RACE},
};

static bool is_program(const char *path)
{
    return path && kt_is_file(path) && access(path, X_OK) == 0;
}

static const char *search_folders(const char *folders, kt_arena *arena)
{
    for (size_t length; folders && *folders != '\0'; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        const char *path = kt_arena_printf(arena, "%.*s/compute-sanitizer", (int)length, folders);
        if (is_program(path))
            return path;
    }
    return NULL;
}

ktune_status kt_sanitizer_find(const char **out, kt_arena *arena, ktune_error *err)
{
    const kt_toolchain *toolchain;
    *out = kt_getenv("KTUNE_SANITIZER");
    if (*out)
        return is_program(*out) ? KTUNE_OK
                                : kt_fail(err, KTUNE_ERROR_NOT_FOUND,
                                          "$KTUNE_SANITIZER is %s, which is no program", *out);
    KT_TRY(kt_toolchain_find(&toolchain, err));
    *out = search_folders(kt_getenv("PATH"), arena);
    for (size_t i = 0; !*out && i < toolchain->count; i++)
        if (toolchain->installations[i].toolkit.root)
            *out = search_folders(
                kt_arena_printf(arena, "%s/bin", toolchain->installations[i].toolkit.root), arena);
    if (*out)
        return KTUNE_OK;
    return kt_fail(
        err, KTUNE_ERROR_NOT_FOUND,
        "--sanitize needs compute-sanitizer, which is neither on the PATH nor in the CUDA "
        "toolkit: install it, or set KTUNE_SANITIZER to it");
}

/* The first line that has `words`, from past its prefix to the end of the log; or NULL. */
static const char *report_with(const char *log, const char *words)
{
    const char *line = strstr(log, words);
    while (line && line > log && line[-1] != '\n')
        line--;
    return line && kt_starts_with(line, PREFIX) ? line + strlen(PREFIX) : line;
}

static const char *log_of(int file, kt_arena *arena)
{
    char *log = kt_arena_alloc(arena, LOG_BYTES + 1, 1);
    if (!log)
        return NULL;
    /* A kernel's printf may fill it, but the reports and the summary come last. */
    const off_t size = lseek(file, 0, SEEK_END);
    const ssize_t got = pread(file, log, LOG_BYTES, size > LOG_BYTES ? size - LOG_BYTES : 0);
    log[got > 0 ? got : 0] = '\0';
    return log;
}

/* Silence is no pass: only the tool's own count of nothing is. */
static ktune_status read_log(kt_result *out, kt_sanitizer_tool tool, const char *log,
                             const kt_measurement *last, kt_arena *arena, ktune_error *err)
{
    const char *finding = report_with(log, tools[tool].finding);
    if (finding || (tool == KT_MEMCHECK && last->result.outcome == KT_OUTCOME_CRASHED)) {
        out->outcome = tools[tool].outcome;
        out->failure.stage = KT_STAGE_SANITIZER;
        out->detail = kt_arena_printf(arena, "%s: %.*s", tools[tool].name, REPORT_BYTES,
                                      finding ? finding : last->detail);
        return KT_GOT(out->detail, err);
    }
    if (last->result.outcome != KT_OUTCOME_OK)
        return kt_fail(err, KTUNE_ERROR_CUDA, "%s%s", last->detail,
                       last->result.outcome == KT_OUTCOME_TIMED_OUT && !last->is_context_lost
                           ? "; raise --timeout"
                           : "");
    if (!strstr(log, " SUMMARY: 0 ") || strstr(log, PREFIX "Error"))
        return kt_fail(err, KTUNE_ERROR_CUDA, "it gave no verdict");
    return KTUNE_OK;
}

static ktune_status run_jobs(kt_worker_client *client, const kt_sanitizer_run *run,
                             kt_measurement *last, ktune_error *err)
{
    for (size_t i = 0; i < run->count && last->result.outcome == KT_OUTCOME_OK; i++)
        KT_TRY(kt_worker_client_run(client, &run->jobs[i], last, err));
    return KTUNE_OK;
}

ktune_status kt_sanitizer_check(kt_result *out, const kt_sanitizer_run *run,
                                const kt_worker_client *model, kt_arena *arena, ktune_error *err)
{
    const char *name = tools[run->tool].name;
    const char *const *options = tools[run->tool].options;
    const kt_wrapper wrapper = {.command = {run->program, "--tool", name, "--show-backtrace",
                                            "device", "--print-limit", "10", options[0], options[1],
                                            options[2], options[3]},
                                .output = memfd_create(name, MFD_CLOEXEC)};
    if (wrapper.output < 0)
        return kt_fail(err, KTUNE_ERROR_IO, "cannot keep the log of %s: %s", name, strerror(errno));
    kt_worker_client client = {.space = model->space,
                               .device = model->device,
                               .timeout_s = SLOWDOWN * model->timeout_s,
                               .control = model->control,
                               .pool = model->pool,
                               .wrapper = &wrapper};
    kt_measurement last = {0};
    ktune_status status = run_jobs(&client, run, &last, err);
    kt_worker_client_stop(&client);
    const char *log = log_of(wrapper.output, arena);
    close(wrapper.output);
    KT_TRY(KT_GOT(log, err));

    *out = (kt_result){0};
    if (status == KTUNE_OK)
        status = read_log(out, run->tool, log, &last, arena, err);
    if (status != KTUNE_OK) {
        kt_error_prefix(err, "compute-sanitizer's %s failed: ", name);
        kt_error_append(err, "%s%s", log[0] != '\0' ? "\n" : "", log);
    }
    return status;
}
