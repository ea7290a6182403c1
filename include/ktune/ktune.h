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
 * A failed open gives NULL and every call accepts NULL, so the lines above work with no database
 * and no CUDA. The library never exits, forks or prints. Enums only grow.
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
    KTUNE_ERROR_COMPILE = 10,    /* NVRTC rejected the kernel */
    KTUNE_ERROR_CUDA = 11,       /* a driver call failed */
    KTUNE_ERROR_NO_CONFIG = 12,  /* no known config is legal for the problem */
    KTUNE_ERROR_UNSUPPORTED = 13 /* a valid request that this version cannot serve */
} ktune_status;

/** Owned by the caller, written only on failure, never freed. Pass NULL to get the status alone. */
typedef struct ktune_error {
    ktune_status status;
    char message[1024]; /* NUL-terminated; names what failed and why */
} ktune_error;

/** How good an answer is. The values say nothing about rank. */
typedef enum ktune_match {
    KTUNE_MATCH_NONE = 0,        /* nothing is legal for the problem: the config is NULL */
    KTUNE_MATCH_EXACT = 1,       /* tuned on this GPU for this very problem */
    KTUNE_MATCH_NEAREST = 2,     /* tuned on this GPU for the nearest sizes */
    KTUNE_MATCH_SIMILAR_GPU = 3, /* tuned on another GPU */
    KTUNE_MATCH_DEFAULT = 4      /* the space's default */
} ktune_match;

typedef struct ktune_db ktune_db;         /* a tuning database */
typedef struct ktune_table ktune_table;   /* one space's winners for one GPU, in memory */
typedef struct ktune_config ktune_config; /* a value for each param of a space */

/** The version of the library that is running, which may be later than KTUNE_VERSION. */
KTUNE_API const char *ktune_version(void);

/**
 * Open the tuning database at `path`. NULL means $KTUNE_DB, else $XDG_DATA_HOME/ktune/tuned.db.
 * Keeps no pointer to `path`, and holds the file only while a call reads it. Threads may share
 * `*out`; release it with ktune_close().
 *
 * A locked file is waited for: 3 s if it does not change, and up to 60 s while writers take turns.
 *
 * @return KTUNE_OK, or why the file cannot be read: NOT_FOUND, BUSY, CORRUPT, TOO_NEW or IO. On
 * failure `*out` is NULL, which stands for the shipped tables alone.
 */
KTUNE_API ktune_status ktune_open(ktune_db **out, const char *path, ktune_error *err);

/** Release `db`. Its tables stay valid. */
KTUNE_API void ktune_close(ktune_db *db);

/**
 * Load the winners of `space` from `db` and from the tables shipped in the library.
 *
 * `gpu` names the GPU to answer for. NULL means that of the current CUDA context, else the first
 * one; on a machine with none, every winner counts as that of a similar GPU.
 *
 * `query` gives each problem key a value, as in "type=f32 op=sum n=?". A size may be `?`, to be
 * supplied at each lookup. A key with a `default` may be left out. Two options ride along:
 *   ktune.match=exact     answer with exact winners or not at all
 *   ktune.revision=HASH   hold that revision of the space, instead of the newest with winners
 *
 * Keeps no pointer to its arguments. Threads may share `*out`; release it with ktune_table_close().
 *
 * @return KTUNE_OK; NOT_FOUND for an unknown space or revision; INVALID for a bad query; or, if
 * `db` has become unreadable, one of ktune_open()'s. On failure `*out` is NULL, with one exception:
 * if only `db` is at fault and the space is a built-in one, `*out` holds its shipped winners.
 */
KTUNE_API ktune_status ktune_table_open(ktune_table **out, const ktune_db *db, const char *space,
                                        const char *gpu, const char *query, ktune_error *err);

/** Release `table` and its configs. */
KTUNE_API void ktune_table_close(ktune_table *table);

/**
 * The best known config for a problem: one size for each `?` of the table's query, in their order.
 * Takes no lock, allocates nothing and does no I/O.
 *
 * The order is: this GPU's winner for these sizes; its winner for the nearest sizes; that of the
 * most similar GPU; the space's default. The distance between two problems is the product of their
 * sizes' ratios, each taken as at least 1. A winner over 16 times away yields to a nearer one from
 * a similar GPU. Only configs that meet the space's constraints for these sizes are considered.
 * An architecture-specific kernel, such as one for sm_90a, gets none on a GPU that cannot run it.
 *
 * @param match  if not NULL, receives the kind of answer.
 * @return a config that lives as long as `table`. NULL, with KTUNE_MATCH_NONE, if none is legal,
 * `table` is NULL, `count` is not the number of `?`, or a size is negative.
 */
KTUNE_API const ktune_config *ktune_lookup(const ktune_table *table, const int64_t *sizes,
                                           size_t count, ktune_match *match);

/** "exact", "nearest", "similar-gpu", "default" or "none". */
KTUNE_API const char *ktune_match_name(ktune_match match);

/** Whether `config` has a param of this name. False if either is NULL. */
KTUNE_API bool ktune_config_has(const ktune_config *config, const char *name);

/** A whole-number param, or a boolean one as 0 or 1. `fallback` if there is no such param. */
KTUNE_API int64_t ktune_config_int(const ktune_config *config, const char *name, int64_t fallback);

/** A numeric param. `fallback` if there is no such param. */
KTUNE_API double ktune_config_real(const ktune_config *config, const char *name, double fallback);

/** A word param, which lives as long as the table. `fallback` if there is no such param. */
KTUNE_API const char *ktune_config_word(const ktune_config *config, const char *name,
                                        const char *fallback);

#ifdef __cplusplus
}
#endif

#endif
