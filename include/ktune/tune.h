/*
 * ktune: tune a kernel from within an application, on the application's own data.
 *
 *     ktune_tuner *tuner;
 *     ktune_tuner_open(&tuner, &err);
 *     ktune_tuner_set(tuner, "space", "saxpy.yaml", &err);
 *     ktune_tuner_set(tuner, "problem", "n=1048576", &err);
 *     ktune_tuner_set_input(tuner, "x", x, n * sizeof(float), stream, &err);
 *     ktune_tuner_run(tuner, &err);
 *
 *     int64_t block = ktune_config_int(ktune_tuner_winner(tuner, 0), "block", 256);
 *     ktune_tuner_close(tuner);
 *
 * These calls are in libktune_tuning. That library has all of libktune's calls too, so link it
 * instead of libktune, and not beside it.
 *
 * Kernels are compiled and run in child processes, on copies of the data. A config that crashes,
 * hangs or writes out of bounds therefore harms neither the caller's buffers nor its CUDA context.
 * The library does not exit, print, handle signals or wait for children other than its own.
 *
 * A tuner serves one thread at a time, except in ktune_tuner_cancel(), and it runs once. Several
 * tuners may run at once. No call keeps a pointer to its arguments, other than a callback and its
 * context. A call that returns a status gives INVALID for a NULL tuner, and may give NO_MEMORY.
 */
#ifndef KTUNE_TUNE_H
#define KTUNE_TUNE_H

#include <ktune/launch.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ktune_tuner ktune_tuner; /* one run of `tune`: its options, data and results */
typedef struct ktune_event ktune_event; /* something that a tuner reports */
typedef struct ktune_call ktune_call;   /* the arguments of one call of a reference or a baseline */

/** Make a tuner with no option set. On failure `*out` is NULL. */
KTUNE_API ktune_status ktune_tuner_open(ktune_tuner **out, ktune_error *err);

/** Release `tuner` and its results. It must not be running. */
KTUNE_API void ktune_tuner_close(ktune_tuner *tuner);

/* The space and the options. */

/**
 * Set an option. `name` is a flag of `tune` without its dashes, such as "space", "db", "problem",
 * "budget", "strategy", "seed", "timeout", "device" or "jobs", and `value` is spelled as it is
 * there. A switch, such as "retune" or "once", takes NULL. "problem" and "prior" add to a list, and
 * any other option replaces its earlier value.
 *
 * "device" defaults to the GPU of the CUDA context of the thread that runs the tuner, else the
 * first one. Two options are no flags of `tune`:
 *   helper    the path of `ktune-helper` or `tune`, from the same build as this library. The
 *             default is the helper of the installation that the library's own file lies in.
 *   columns   the width of KTUNE_OUTPUT_TABLE; by default it has no limit
 *
 * With an "objective" of "energy" or "edp", the tuner's winners are those of that objective, and a
 * run fails with UNSUPPORTED if the GPU has no energy counter or is shared. The winners for time
 * are stored too; the switch "sustained" ranks those under a steady load. Neither tunes a range.
 *
 * With "once", a problem or range is tuned only if this model of GPU has no winner or table for it,
 * on whatever data. Of the processes that ask for the same at the same time, one tunes it and the
 * others wait for its result.
 *
 * @return KTUNE_OK; or INVALID, with nothing changed, for an unknown name, a bad value, or a tuner
 * that is already loaded.
 */
KTUNE_API ktune_status ktune_tuner_set(ktune_tuner *tuner, const char *name, const char *value,
                                       ktune_error *err);

/**
 * Have the tuner read `text` in place of the file at `path`, which need not exist. The file may be
 * the space (YAML or JSON), its `source` or a header. `path` must be spelled as the tuner comes to
 * it: the space "a/k.yaml" with `source: k.cu` reads "a/k.cu".
 *
 * nvcc reads only real files, so a space with a source in memory is compiled by NVRTC.
 *
 * @return KTUNE_OK; or INVALID for a NULL argument, or a tuner that is already loaded.
 */
KTUNE_API ktune_status ktune_tuner_set_file(ktune_tuner *tuner, const char *path, const char *text,
                                            ktune_error *err);

/**
 * Read the space and its problems. Options and files cannot change afterwards. The calls that need
 * the space make this one themselves, and a second call gives the status of the first.
 *
 * It opens no database, GPU or compiler. It starts no process either, unless the source includes
 * files that only nvcc can list.
 *
 * @return KTUNE_OK; INVALID for a bad space, or options that conflict; NOT_FOUND; or IO.
 */
KTUNE_API ktune_status ktune_tuner_load(ktune_tuner *tuner, ktune_error *err);

/*
 * The caller's data.
 *
 * It is no part of the space's revision, so lookups find the winners without it. Stored trials are
 * reused only by a run with the same data and the same reference.
 */

/**
 * Tune on this data, instead of what the space's `fill` or `value` gives. `name` is an `in` or
 * `inout` buffer, or a scalar with a constant `value` or the role `in`.
 *
 * For a buffer, `data` is in device or host memory. It is read after the work that `stream` has
 * queued, and the call returns once it is copied to the host. For a scalar, `data` points at a
 * value of the arg's type in host memory, and `stream` is not used.
 *
 * ktune_tuner_run() checks that a buffer is long enough for each problem that is listed. At the
 * other sizes of a range, and in the audit, its contents are cut or repeated. Since integers may be
 * indexes, the audit of integer data only lowers a size, and only to a value above all of them. The
 * audit also replaces data that could hide a fault: `inout` buffers, equal floats and a factor of
 * 0.
 *
 * @return KTUNE_OK; INVALID, with nothing changed, for another `name`, a stream that is capturing,
 * or a tuner that has run; NO_GPU; CUDA; IO; or an error of ktune_tuner_load().
 */
KTUNE_API ktune_status ktune_tuner_set_input(ktune_tuner *tuner, const char *name, const void *data,
                                             size_t bytes, ktune_stream stream, ktune_error *err);

/**
 * Give the right contents of the output `name` after a call, in place of the space's own reference.
 * `data` is copied as for ktune_tuner_set_input(), with the same errors.
 *
 * Every output, and every `scale` of a tolerance, then needs its contents. They hold for one
 * problem, so the tuner must have just one, and the audit tries no other size.
 */
KTUNE_API ktune_status ktune_tuner_set_expected(ktune_tuner *tuner, const char *name,
                                                const void *data, size_t bytes, ktune_stream stream,
                                                ktune_error *err);

/**
 * Computes the right outputs of `call`, as the kernel would: it writes each `out` buffer and
 * updates each `inout` one. It is called a few times for each problem, and at the audit's sizes,
 * which include 0 and 1.
 *
 * It runs on the thread that called ktune_tuner_run(), in that thread's CUDA context. If there is
 * none, the GPU's primary context is made current. The inputs are ready when it is called. Work
 * that it queues on `stream` need not have finished when it returns, but any other must have.
 *
 * @return KTUNE_OK; UNSUPPORTED for sizes that it is not defined at, which the audit then skips;
 * NO_MEMORY, which counts as a GPU too small for the problem; or any other status, which ends the
 * run with the message that it wrote to `err`.
 */
typedef ktune_status (*ktune_reference)(void *context, const ktune_call *call, ktune_stream stream,
                                        ktune_error *err);

/**
 * Have `reference` give the expected outputs, in place of the space's own. The space's tolerances
 * and cases still apply.
 *
 * A function cannot be compared with that of an earlier run, so `version` stands for it: change it
 * whenever the results change. With NULL, no stored trial is reused.
 *
 * @return KTUNE_OK; or INVALID for a NULL `reference`, or a tuner that has run.
 */
KTUNE_API ktune_status ktune_tuner_set_reference(ktune_tuner *tuner, ktune_reference reference,
                                                 void *context, const char *version,
                                                 ktune_error *err);

/**
 * Another implementation of the kernel, such as a library's. It is called as a reference is, but
 * many times in each round of a playoff, and any failure is only its own outcome.
 *
 * `stream` is the thread's per-thread default stream, and is mostly being captured, so that calls
 * are timed in a graph. If the function fails then, or leaves work out of the capture, its plain
 * calls are timed between two events instead.
 */
typedef ktune_reference ktune_baseline;

/**
 * Verify and time `baseline` beside the finalists of each problem, as one of the space's own
 * `baselines` is. The run then has a playoff even if a winner is stored, unless "once" is set.
 *
 * The baseline runs in the caller's process and context, with no time limit. So do the space's
 * fills and reference, once they have worked in a child process.
 *
 * @return KTUNE_OK; INVALID for a bad or repeated name, a ninth baseline, a tuner that has run, or
 * one that has only ranges, a replay or all GPUs; or an error of ktune_tuner_load().
 */
KTUNE_API ktune_status ktune_tuner_add_baseline(ktune_tuner *tuner, const char *name,
                                                ktune_baseline baseline, void *context,
                                                ktune_error *err);

/**
 * Whether this call of a baseline is being timed. Its outputs are not checked then, so a baseline
 * that makes its results elsewhere can leave out the copy.
 */
KTUNE_API bool ktune_call_is_timed(const ktune_call *call);

/**
 * An arg of the space: a buffer's device pointer, or the address of a scalar's value in host
 * memory. Both belong to the library, and are valid until the callback returns. NULL for a name
 * that is no scalar, input or output, or for a buffer whose `when` is false.
 *
 * @param count  if not NULL, receives the number of elements: 1 for a scalar, and 0 with NULL.
 */
KTUNE_API void *ktune_call_arg(const ktune_call *call, const char *name, size_t *count);

/** That arg's element type, as a space spells it: "f32". NULL for the same names. */
KTUNE_API const char *ktune_call_type(const ktune_call *call, const char *name);

/** The value of a problem key that is a size; -1 if there is no such key. */
KTUNE_API int64_t ktune_call_size(const ktune_call *call, const char *key);

/* Running. */

typedef enum ktune_event_kind {
    KTUNE_EVENT_DIAGNOSTIC = 0, /* a message about an input file, which starts with its name */
    KTUNE_EVENT_NOTE = 1,       /* a message about how the run is set up */
    KTUNE_EVENT_START = 2,      /* the GPUs are open, and tuning begins */
    KTUNE_EVENT_PROGRESS = 3,   /* ten times a second or more in a search; else before each job */
    KTUNE_EVENT_TASK_END = 4,   /* a task, which is a problem or range on a GPU model, has ended */
    KTUNE_EVENT_WARNING = 5     /* a message about the results, such as that the GPU is busy */
} ktune_event_kind;

/** What an event tells. The first three are texts, and the others numbers. */
typedef enum ktune_event_field {
    KTUNE_FIELD_MESSAGE = 0,
    KTUNE_FIELD_TASK = 1,       /* its label, such as "n=2^20" */
    KTUNE_FIELD_STAGE = 2,      /* "search", "audit", "playoff", "sanitizer" or "gaps" */
    KTUNE_FIELD_DEVICE = 3,     /* the GPU, as CUDA numbers it */
    KTUNE_FIELD_GPU_COUNT = 4,  /* of the run */
    KTUNE_FIELD_TASK_COUNT = 5, /* likewise, from the first progress on */
    KTUNE_FIELD_SHARE = 6,      /* of the task that is done, from 0 to 1: an estimate */
    KTUNE_FIELD_TRIED = 7,      /* configs; in a search's progress, with those that were reused */
    KTUNE_FIELD_REUSED = 8,     /* stored trials, at a task's end */
    KTUNE_FIELD_BEST_US = 9     /* the least time of a search so far */
} ktune_event_field;

/**
 * Gets each event, which is valid until it returns. It runs on the thread that loads or runs the
 * tuner; with "device" set to "all", on the library's threads, one at a time. Of the tuner's calls,
 * it may make only ktune_tuner_cancel(). It must ignore kinds that it does not know.
 */
typedef void (*ktune_listener)(void *context, const ktune_event *event);

/** Send the events to `listener`, or with NULL to nobody. */
KTUNE_API void ktune_tuner_set_listener(ktune_tuner *tuner, ktune_listener listener, void *context);

KTUNE_API ktune_event_kind ktune_event_get_kind(const ktune_event *event);

/** These give "" and 0 for a field that the event does not have. */
KTUNE_API const char *ktune_event_text(const ktune_event *event, ktune_event_field field);
KTUNE_API double ktune_event_number(const ktune_event *event, ktune_event_field field);

/**
 * Tune each problem and range, and store the trials and winners in the database. When it returns,
 * the child processes have ended, and their GPU memory and the copies of the data are free. What
 * was measured is stored, and can be read with the calls below, whatever the status.
 *
 * The caller should leave the GPU idle meanwhile: its own work there would disturb the times.
 *
 * @return KTUNE_OK; NO_CONFIG if a problem is left without a winner; CANCELLED; INVALID for data
 * that does not go with the problems or the reference, or for a second run; NO_GPU; NO_COMPILER;
 * CUDA; the status of a reference that failed; or an error of ktune_tuner_load() or ktune_open().
 */
KTUNE_API ktune_status ktune_tuner_run(ktune_tuner *tuner, ktune_error *err);

/**
 * Make the run store what it has and return, or not begin. That takes under a second, unless a
 * callback is running or the database is locked. Any thread may call this, and so may a signal
 * handler.
 */
KTUNE_API void ktune_tuner_cancel(ktune_tuner *tuner);

/* The results. They live as long as the tuner. */

/**
 * The winner of a problem. They are numbered from 0 in the order in which they are listed, GPU
 * model by GPU model. NULL if there is no such problem, or it has no winner. For a range, open a
 * table: see ktune_table_open().
 */
KTUNE_API const ktune_config *ktune_tuner_winner(const ktune_tuner *tuner, size_t problem);

/**
 * As ktune_table_open(), for the tuner's space and database as they are now. Neither a run nor a
 * database is needed: without winners, the table has the space's defaults.
 *
 * The table, and any plan of it, must not be used once the tuner is closed. Once the tuner is
 * loaded, several threads may make this call at the same time.
 *
 * @return KTUNE_OK; INVALID for a bad query; or an error of ktune_tuner_load() or ktune_open(). On
 * failure `*out` is NULL.
 */
KTUNE_API ktune_status ktune_tuner_open_table(ktune_table **out, ktune_tuner *tuner,
                                              const char *gpu, const char *query, ktune_error *err);

typedef enum ktune_output {
    KTUNE_OUTPUT_SPACE = 0,   /* JSON: the name, revision, keys, params and args; needs no run */
    KTUNE_OUTPUT_TABLE = 1,   /* the winners and range tables, as `tune` prints them */
    KTUNE_OUTPUT_DETAILS = 2, /* what it prints after them: failures, and where the time went */
    KTUNE_OUTPUT_JSON = 3,    /* what `tune --json` prints */
    KTUNE_OUTPUT_TRIALS_JSON = 4, /* a list with an object for each trial, reused ones included */
    KTUNE_OUTPUT_TRIALS_CSV = 5,  /* the same, with a column for each key and each param */
    KTUNE_OUTPUT_REPORT = 6       /* the HTML page that `tune report` makes for the space */
} ktune_output;

/**
 * Set `*out` to one of those texts.
 *
 * @return KTUNE_OK; NOT_FOUND if the tuner has not run, or failed before it had any result;
 * INVALID; or an error of ktune_tuner_load() or ktune_open(). On failure `*out` is NULL.
 */
KTUNE_API ktune_status ktune_tuner_output(const char **out, ktune_tuner *tuner, ktune_output output,
                                          ktune_error *err);

#ifdef __cplusplus
}
#endif

#endif
