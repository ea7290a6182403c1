/*
 * ktune: look up the best config of a tuned CUDA kernel.
 *
 *     ktune_error err;
 *     ktune_db *db;
 *     ktune_table *table;
 *     ktune_open(&db, NULL, &err);
 *     ktune_table_open(&table, db, "reduce", NULL, "type=f32 op=sum n=?", &err);
 *     ktune_close(db);
 *
 *     int64_t sizes[] = {n};
 *     const ktune_config *config = ktune_lookup(table, sizes, 1, NULL);
 *     int64_t block = ktune_config_int(config, "block", 256);
 *
 *     ktune_table_close(table);
 *
 * A "space" is a kernel with its tunable params, a "config" is a value for each param, and a
 * "problem" is what the caller decides, such as the type and size of the input. A "winner" is the
 * best config that `tune` found for one problem on one GPU. The library has "shipped" winners
 * compiled in for the built-in spaces, `reduce` and `histogram`.
 *
 * A failed open gives NULL and every call accepts NULL, so the lines above work with no database
 * and no CUDA. The library never exits, forks or prints. Later versions may add values to enums.
 * In these comments, INVALID is short for KTUNE_ERROR_INVALID, and so on.
 *
 * Do not fork() while another thread is in a call that opens, closes or launches, unless the child
 * only calls exec: it inherits that thread's locks, and may hang in its own next such call.
 * ktune_lookup() and ktune_config_*() take no lock, so a child may always use an open table.
 */
#ifndef KTUNE_KTUNE_H
#define KTUNE_KTUNE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KTUNE_VERSION "0.1.0"
#define KTUNE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ktune_status {
    KTUNE_OK = 0,
    KTUNE_ERROR_INVALID = 1,   /* a bad argument, query or space */
    KTUNE_ERROR_NO_MEMORY = 2, /* on the host or on the GPU */
    KTUNE_ERROR_NOT_FOUND = 3, /* no such database, space or revision */
    KTUNE_ERROR_BUSY = 4,      /* another process keeps the database locked */
    KTUNE_ERROR_CORRUPT = 5,   /* the file is damaged, or is not a ktune database */
    KTUNE_ERROR_TOO_NEW = 6,   /* the file was written by a later ktune */
    KTUNE_ERROR_IO = 7,        /* the system refused a read or a write */
    KTUNE_ERROR_NO_GPU = 8,    /* no driver, or no device that can be used */
    /* Code must be compiled, but NVRTC cannot be loaded or does not suit the GPU or the driver; or
     * the space needs nvcc, which the library never runs. */
    KTUNE_ERROR_NO_COMPILER = 9,
    KTUNE_ERROR_COMPILE = 10,     /* NVRTC rejected the kernel */
    KTUNE_ERROR_CUDA = 11,        /* a driver call failed */
    KTUNE_ERROR_NO_CONFIG = 12,   /* no known config is legal for the problem */
    KTUNE_ERROR_UNSUPPORTED = 13, /* a valid request that this version cannot serve */
    KTUNE_ERROR_CANCELLED = 14    /* by ktune_tuner_cancel() */
} ktune_status;

/** Owned by the caller, written only on failure, never freed. Pass NULL to get the status alone. */
typedef struct ktune_error {
    ktune_status status;
    char message[1024]; /* NUL-terminated; names what failed and why */
} ktune_error;

/** Where a lookup's config comes from. The numeric values are not a ranking. */
typedef enum ktune_match {
    KTUNE_MATCH_NONE = 0,        /* nothing is legal for the problem: the config is NULL */
    KTUNE_MATCH_EXACT = 1,       /* tuned on this GPU for exactly this problem */
    KTUNE_MATCH_NEAREST = 2,     /* tuned on this GPU for a range, or for the nearest sizes */
    KTUNE_MATCH_SIMILAR_GPU = 3, /* tuned on another GPU */
    KTUNE_MATCH_DEFAULT = 4      /* the space's default */
} ktune_match;

/** What a param's value is, and so which call reads it without conversion. */
typedef enum ktune_kind {
    KTUNE_KIND_NONE = 0, /* there is no such param */
    KTUNE_KIND_INT = 1,
    KTUNE_KIND_BOOL = 2, /* read by ktune_config_int() */
    KTUNE_KIND_REAL = 3,
    KTUNE_KIND_WORD = 4
} ktune_kind;

typedef struct ktune_db ktune_db;         /* a tuning database */
typedef struct ktune_table ktune_table;   /* one space's winners for one GPU, in memory */
typedef struct ktune_config ktune_config; /* a value for each param of a space */

/** The version of the library that is running, which may be later than KTUNE_VERSION. */
KTUNE_API const char *ktune_version(void);

/**
 * Open the tuning database at `path`. NULL means $KTUNE_DB, else $XDG_DATA_HOME/ktune/tuned.db.
 * Keeps no pointer to `path`. The file is open only during the calls that read it. Threads may
 * share `*out`; release it with ktune_close().
 *
 * If the file is locked, this waits up to 60 s, but gives up once it has not changed for 3 s.
 *
 * @return KTUNE_OK, NOT_FOUND, BUSY, CORRUPT, TOO_NEW, IO or NO_MEMORY. On failure `*out` is NULL.
 * Other calls accept a NULL database, and then use only the shipped winners.
 */
KTUNE_API ktune_status ktune_open(ktune_db **out, const char *path, ktune_error *err);

/** Release `db`. Its tables stay valid. */
KTUNE_API void ktune_close(ktune_db *db);

/**
 * Load the winners of `space` into memory, from `db` and from those shipped in the library.
 *
 * `gpu` is the GPU that lookups are for: a model's name, or an architecture such as "sm_86". NULL
 * means the GPU of the current CUDA context, else the first one. On a machine with no GPU, every
 * winner is then a KTUNE_MATCH_SIMILAR_GPU.
 *
 * `query` gives each problem key a value, as in "type=f32 op=sum n=?". A size may be `?`, to be
 * supplied at each lookup. A key with a `default` may be left out. There are three options:
 *   ktune.match=exact     lookups return an exact winner or NULL
 *   ktune.revision=HASH   use that revision of the space, not the newest that has winners
 *   ktune.objective=NAME  use the winners for `energy` or `edp`, not for `time`. A problem that has
 *                         only a winner for time keeps that one, unless the match must be exact
 *
 * Keeps no pointer to its arguments. Threads may share `*out`; release it with ktune_table_close().
 *
 * @return KTUNE_OK; NOT_FOUND for an unknown space or revision; INVALID for a bad query; NO_MEMORY;
 * or an error of ktune_open() if `db` has become unreadable. In that last case, a built-in space
 * still gets a table of its shipped winners in `*out`. After any other failure `*out` is NULL.
 */
KTUNE_API ktune_status ktune_table_open(ktune_table **out, const ktune_db *db, const char *space,
                                        const char *gpu, const char *query, ktune_error *err);

/** Release `table` and its configs. */
KTUNE_API void ktune_table_close(ktune_table *table);

/**
 * Return the best known config for a problem. `sizes` has one size for each `?` of the table's
 * query, in the same order. Takes no lock, allocates nothing and does no I/O.
 *
 * In order of preference, the result is this GPU's winner for these sizes, the config of its range
 * table for them, its winner for the nearest sizes, the same of the most similar GPU, another
 * config that passed in tuning, or the space's default config.
 * The distance between two problems is the product, over their sizes, of the larger divided by the
 * smaller. If this GPU's nearest winner is at a distance of over 16, a similar GPU's nearer one is
 * preferred.
 *
 * Only configs that meet the space's constraints for these sizes are considered. A kernel for a
 * specific architecture, such as sm_90a, has no config on a GPU that cannot run it.
 *
 * @param match  if not NULL, receives the kind of answer.
 * @return a config that lives as long as `table`. NULL, with KTUNE_MATCH_NONE, if none is legal,
 * `table` is NULL, `count` is not the number of `?`, or a size is negative.
 */
KTUNE_API const ktune_config *ktune_lookup(const ktune_table *table, const int64_t *sizes,
                                           size_t count, ktune_match *match);

/**
 * How far a problem is from the one that its ktune_lookup() answer was tuned for on this GPU, by
 * the distance defined there. It is 1 for an exact winner and inside a range table. An application
 * can use it to decide whether the problem is worth tuning. It has the guarantees of a lookup.
 *
 * @return 1 or more; infinity if the answer is another GPU's, a default or NULL, was tuned
 * for another objective than the table's, or is a config that passed in tuning but won nowhere.
 */
KTUNE_API double ktune_distance(const ktune_table *table, const int64_t *sizes, size_t count);

/** "exact", "nearest", "similar-gpu", "default" or "none". */
KTUNE_API const char *ktune_match_name(ktune_match match);

/** The name of a param, by its place in the space. NULL past the last, or for a NULL config. */
KTUNE_API const char *ktune_config_name(const ktune_config *config, size_t index);

/** The kind of a param's value in `config`. KTUNE_KIND_NONE if it is missing, or either is NULL. */
KTUNE_API ktune_kind ktune_config_kind(const ktune_config *config, const char *name);

/** Whether `config` has a param of this name. False if either is NULL. */
KTUNE_API bool ktune_config_has(const ktune_config *config, const char *name);

/** An integer param, or a boolean as 0 or 1. `fallback` if it is missing or not an integer. */
KTUNE_API int64_t ktune_config_int(const ktune_config *config, const char *name, int64_t fallback);

/** A float, integer or boolean param as a double. `fallback` if it is missing or a string. */
KTUNE_API double ktune_config_real(const ktune_config *config, const char *name, double fallback);

/** A string param, valid as long as the table. `fallback` if it is missing or not a string. */
KTUNE_API const char *ktune_config_word(const ktune_config *config, const char *name,
                                        const char *fallback);

#ifdef __cplusplus
}
#endif

#endif
