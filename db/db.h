/*
 * The tuning database. Every SQL statement of ktune is behind this header; docs/database.md gives
 * the format.
 *
 * A connection serves one thread at a time. Rows that a call returns live in the caller's arena;
 * rows that it passes to a visitor live until the visitor returns. A visitor's failure ends the
 * walk and becomes the call's status.
 */
#ifndef KT_DB_DB_H
#define KT_DB_DB_H

#include "base/code/code.h"
#include "base/space/space.h"
#include "base/trial/shard.h"
#include "base/trial/trial.h"
#include "base/util/suggest.h"

typedef struct kt_db kt_db;

/* $KTUNE_DB, else $XDG_DATA_HOME/ktune/tuned.db. Fails if there is no home folder either. */
ktune_status kt_db_default_path(const char **out, kt_arena *arena, ktune_error *err);

/*
 * Reading never creates a file; it rolls back a killed writer's journal if it may. Writing creates
 * the file and its folders, and migrates an older format. A file that is damaged, newer or another
 * program's is refused untouched. On failure `*out` is NULL.
 */
ktune_status kt_db_open_to_read(kt_db **out, const char *path, ktune_error *err);
ktune_status kt_db_open_to_write(kt_db **out, const char *path, ktune_error *err);

/* Read a database that is in memory and outlives the connection. */
ktune_status kt_db_open_image(kt_db **out, const void *bytes, size_t size, ktune_error *err);

/* A writer on a copy of `from` in SQLite's temporary folder, which is gone once it is closed. */
ktune_status kt_db_open_copy(kt_db **out, kt_db *from, ktune_error *err);

/* Rolls back what was not committed. Accepts NULL. */
void kt_db_close(kt_db *db);
KT_DECLARE_SCOPED_HANDLE(kt_db)

/* The version of the SQLite that is in use, such as "3.40.1". */
const char *kt_db_engine_version(void);

/* For messages: the path as it was given. */
const char *kt_db_name(const kt_db *db);

/* A transaction: a consistent snapshot for a reader, and the write lock for a writer. */
ktune_status kt_db_begin(kt_db *db, ktune_error *err);

/* A consistent snapshot, for a writer that will only read. */
ktune_status kt_db_begin_reading(kt_db *db, ktune_error *err);

/* Commit if `status` is KTUNE_OK, else roll back and pass it on. */
ktune_status kt_db_end(kt_db *db, ktune_status status, ktune_error *err);

/* GPUs. */

typedef struct kt_gpu_row {
    int64_t id;
    kt_gpu gpu;
} kt_gpu_row;

/* Add the model, or bring its traits up to date. */
ktune_status kt_db_put_gpu(kt_db *db, int64_t *id, const kt_gpu *gpu, ktune_error *err);

/* Turn a GPU's listed name into its stored one. They differ if that is not printable. */
ktune_status kt_db_stored_gpu_name(kt_db *db, const char **name, kt_arena *arena, ktune_error *err);

ktune_status kt_db_list_gpus(kt_db *db, kt_gpu_row **out, size_t *count, kt_arena *arena,
                             ktune_error *err);

/* NOT_FOUND, with a suggestion, unless `name` is NULL or that of a GPU. */
ktune_status kt_db_require_gpu(kt_db *db, const char *name, kt_arena *arena, ktune_error *err);

/* Those that have a winner or a range table of the space revision. */
ktune_status kt_db_list_tuned_gpus(kt_db *db, kt_gpu_row **out, size_t *count, int64_t space,
                                   kt_arena *arena, ktune_error *err);

/* NULL if the id is not among them, which only a damaged file can cause. */
const kt_gpu_row *kt_gpu_row_find(const kt_gpu_row *rows, size_t count, int64_t id);

/* Spaces: one row for each revision of each name. */

typedef struct kt_space_row {
    int64_t id;
    const char *name;
    uint64_t revision;
    uint64_t verify_hash;
    uint64_t timed_code;   /* of its fingerprint; 0 until a writer has worked that out */
    const char *path;      /* of the file that it was last tuned from, or NULL */
    bool has_winners;      /* or range tables, of any origin */
    bool is_replayed_only; /* it has winners, and all are replayed */
} kt_space_row;

/*
 * Add the revision or replace its document, and make it the newest. `path` may be NULL. It inherits
 * the winners and cubins of the revisions with the same timed code. Where their reference code
 * differs, an inherited winner's `verify_hash` matches no checks, so it must be verified again.
 */
ktune_status kt_db_put_space(kt_db *db, int64_t *id, const kt_space *space, const char *path,
                             ktune_error *err);

/*
 * The revisions of `name`, or of all spaces if it is NULL, by name and then in the order in which
 * lookups prefer them: those with winners that are not all replayed, those with any winners, the
 * rest; and the newest first within each.
 */
ktune_status kt_db_list_spaces(kt_db *db, kt_space_row **out, size_t *count, const char *name,
                               kt_arena *arena, ktune_error *err);
ktune_status kt_db_load_space(kt_db *db, kt_space **out, int64_t id, kt_arena *arena,
                              ktune_error *err);

/* Add the names of the spaces to a suggestion. */
ktune_status kt_db_suggest_spaces(kt_db *db, kt_suggestion *names, kt_arena *arena,
                                  ktune_error *err);

/* NOT_FOUND, with a suggestion, unless `name` is NULL or that of a space. */
ktune_status kt_db_require_space(kt_db *db, const char *name, kt_arena *arena, ktune_error *err);

/* The first revision in that order that has winners and the timed code of `space`; or NULL. */
ktune_status kt_db_find_same_code(kt_db *db, const kt_space_row **out, const kt_space *space,
                                  kt_arena *arena, ktune_error *err);

/* Runs and their trials. Problems and configs are the keys of base/space/point.h. */

typedef struct kt_run_row {
    int64_t space;
    int64_t gpu;
    kt_origin origin;
    uint64_t verify_hash; /* of the space's checks and any data of a caller's; or of a recording */
    int driver_version;   /* 0 where unknown */
    int compiler_version;
    kt_compiler_kind compiler;
    bool is_exhaustive;   /* its strategy was to try every config */
    const char *settings; /* for people, and never parsed: such as "seed=0 strategy=model" */
    kt_shard shard;
    uint64_t sweep_hash; /* of the work that the shards share out; 0 unless it is a shard */
    kt_call_pattern call_pattern;
    bool has_samples; /* its trials are at sizes that the tuner chose, for range tables */
} kt_run_row;

/* Add a run, with a fresh UUID. It starts now, but after all runs whose trials it may overrule. */
ktune_status kt_db_put_run(kt_db *db, int64_t *id, const kt_run_row *run, ktune_error *err);

/* Add a mark that the run does not have yet. */
ktune_status kt_db_mark_run(kt_db *db, int64_t id, kt_mark mark, ktune_error *err);

/* Note that a run of one problem has tried every config. */
ktune_status kt_db_set_run_exhaustive(kt_db *db, int64_t id, ktune_error *err);

/* Note that a shard has done all of its share. */
ktune_status kt_db_finish_run(kt_db *db, int64_t id, ktune_error *err);

/*
 * A run that spans transactions. Between two of them its rows may be pruned, and their ids given to
 * others, so each transaction begins with one of the calls below, which bring the ids up to date.
 */
typedef struct kt_live_run {
    kt_run_row row;
    const kt_space *space;
    const char *space_path; /* may be NULL */
    const kt_gpu *gpu;
    unsigned marks; /* those that have been stored */

    /* Set by the calls: */
    int64_t id;
    int64_t recency;
    char uuid[40];
} kt_live_run;

/* For the first transaction: store the GPU and the space. */
ktune_status kt_db_announce_run(kt_db *db, kt_live_run *run, ktune_error *err);

/* Before reading. A GPU or space that is gone gets an id that matches nothing. */
ktune_status kt_db_find_run(kt_db *db, kt_live_run *run, ktune_error *err);

/* Before writing. Adds whichever of the GPU, the space and the run is not there. */
ktune_status kt_db_resume_run(kt_db *db, kt_live_run *run, ktune_error *err);

typedef struct kt_trial_row {
    int64_t run;
    int64_t sequence; /* within the run */
    const char *problem;
    const char *config;
    kt_result result;

    /* Of its run. Set by reading; writing ignores them. */
    unsigned run_marks;
    int driver_version;
    int compiler_version;
    kt_compiler_kind compiler;
} kt_trial_row;

ktune_status kt_db_put_trial(kt_db *db, const kt_trial_row *trial, ktune_error *err);

/* The trials of one problem on one GPU under one revision, of one origin and `verify_hash`. */
typedef struct kt_series {
    int64_t space;
    int64_t gpu;
    kt_origin origin;
    uint64_t verify_hash;
    const char *problem;
    size_t trial_count; /* set by listing; reading ignores it */
    const char *runs;   /* ids, with commas between. Reading looks only in these; in all if NULL. */
    bool is_sample;     /* it is of the runs that have samples, and not of the others */
    kt_call_pattern call_pattern; /* of its times. Failures count whatever their pattern. */
} kt_series;

/* Every series of every revision of a space's name, the latest first. */
ktune_status kt_db_list_series(kt_db *db, kt_series **out, size_t *count, const char *space_name,
                               kt_arena *arena, ktune_error *err);

/* The same for samples, which that call leaves out. */
ktune_status kt_db_list_samples(kt_db *db, kt_series **out, size_t *count, const char *space_name,
                                kt_arena *arena, ktune_error *err);

typedef ktune_status (*kt_trial_visitor)(void *context, const kt_trial_row *trial);

/*
 * Oldest first, so that a later trial of a config overrules an earlier one. The trials of other
 * revisions with the same timed code count too, but for failures that other reference code may have
 * caused. A reader gets zeros for the `failure` and `compiler` of rows that an older ktune wrote.
 */
ktune_status kt_db_each_trial(kt_db *db, const kt_series *series, kt_trial_visitor visit,
                              void *context, ktune_error *err);

/* Winners: at most one for each objective, space revision, GPU, problem and origin. */

typedef struct kt_winner_row {
    int64_t space;
    int64_t gpu;
    const char *strings; /* kt_problem_strings() */
    const char *problem;
    const char *config;
    kt_origin origin;
    kt_origin first_origin; /* before any import; exports show this one, so they round-trip */
    int64_t run;            /* 0 for none */
    double time_us;
    double spread;
    double default_us; /* 0 where unknown, as are the next two */
    double bytes;
    double flops;
    uint64_t verify_hash;  /* of the checks that it passed */
    int64_t trial_count;   /* the configs that had been tried when it won */
    uint64_t settled_hash; /* the domain in which the search ran to its own end; else 0 */
    bool bits_vary;        /* its outputs differ from call to call, within the tolerance */
    bool is_provisional;   /* it is a shard's, and has not met the other shards' leaders */
    kt_call_pattern call_pattern;
    kt_objective objective;
    bool is_sustained;     /* it was ranked under a steady load, and its times are of that */
    double energy_uj;      /* of one call; 0 where unknown */
    const char *baselines; /* see tuner/stored/baselines.h; NULL if it had none */

    /* Of its run, or 0. Set by reading; writing ignores them. */
    unsigned run_marks;
    int driver_version;
    int compiler_version;
    bool is_exhaustive;
    uint64_t series_hash; /* the `verify_hash` of its trials; its own if it has no run */
    const char *started;  /* in UTC, as ISO 8601 has it */
} kt_winner_row;

/* Add the winner, or replace the one with its key. */
ktune_status kt_db_put_winner(kt_db *db, const kt_winner_row *winner, ktune_error *err);

/* Remove the winner with this one's key, if it still has this one's config. */
ktune_status kt_db_drop_winner(kt_db *db, const kt_winner_row *winner, ktune_error *err);

#define KT_ANY_OBJECTIVE KT_OBJECTIVE_COUNT

/* 0 and NULL select all, but for the objective, which is time unless it is given. */
typedef struct kt_winner_filter {
    int64_t space;
    int64_t gpu;
    const char *strings;
    const char *problem;
    bool is_brief; /* fill in only gpu, problem, config, origin, is_provisional and objective */
    kt_objective objective;
} kt_winner_filter;

typedef ktune_status (*kt_winner_visitor)(void *context, const kt_winner_row *winner);

/* In order of space, strings, GPU and problem; and for each of those, the best origin first. */
ktune_status kt_db_each_winner(kt_db *db, const kt_winner_filter *filter, kt_winner_visitor visit,
                               void *context, ktune_error *err);
ktune_status kt_db_list_winners(kt_db *db, kt_winner_row **out, size_t *count,
                                const kt_winner_filter *filter, kt_arena *arena, ktune_error *err);

/* Range tables: at most one of each kind for each space revision, GPU, range and origin. */

/* How much slower a table's configs are than the fastest known, as fractions. */
typedef struct kt_loss {
    int64_t sizes; /* the held-out ones that it was measured at; 0 if it is unknown */
    double mean;
    double worst;
} kt_loss;

typedef struct kt_range_table_row {
    int64_t space;
    int64_t gpu;
    const char *strings; /* kt_problem_strings() */
    const char *problem; /* kt_range_key() */
    bool fills_gaps;     /* it shares out the sizes between winners, and no range was tuned */
    kt_origin origin;
    const char *regions; /* kt_regions_format(); empty if the gaps needed none */
    int64_t run;         /* 0 for none */
    uint64_t verify_hash;
    int64_t trial_count;   /* that it rests on, at all sizes together */
    uint64_t settled_hash; /* of the domain and the winners that it was made for; or 0 */
    bool is_provisional;
    kt_loss loss;
    int64_t winner_count; /* the winners whose gaps it fills */
    kt_call_pattern call_pattern;
    unsigned run_marks; /* set by reading; writing ignores it */
} kt_range_table_row;

/* Add the table, or replace the one with its key; or remove that one. */
ktune_status kt_db_put_range_table(kt_db *db, const kt_range_table_row *table, ktune_error *err);
ktune_status kt_db_drop_range_table(kt_db *db, const kt_range_table_row *table, ktune_error *err);

/* In the order of kt_db_each_winner(). Only the filter's `space`, `gpu` and `strings` count. */
ktune_status kt_db_list_range_tables(kt_db *db, kt_range_table_row **out, size_t *count,
                                     const kt_winner_filter *filter, kt_arena *arena,
                                     ktune_error *err);

/* Code, under its program's key and the capability of the GPU that it was compiled for. */

ktune_status kt_db_put_code(kt_db *db, int64_t space, uint64_t key, int cc, const kt_code *code,
                            ktune_error *err);

/* NOT_FOUND if there is none, and CORRUPT if it fails its hash. */
ktune_status kt_db_get_code(kt_db *db, kt_code *out, uint64_t key, int cc, kt_arena *arena,
                            ktune_error *err);

/* Merging. */

/*
 * Add all that `from` has, within a transaction that the caller has begun on `into`. The result is
 * the same in any order, and however often a file is added. `*new_trials` is added to.
 */
ktune_status kt_db_merge(kt_db *into, kt_db *from, size_t *new_trials, ktune_error *err);

/* Remove winners and range tables with a config that compute-sanitizer has rejected. */
ktune_status kt_db_drop_unsafe_winners(kt_db *db, ktune_error *err);

typedef enum kt_shard_state { KT_SHARD_MISSING, KT_SHARD_BEGUN, KT_SHARD_FINISHED } kt_shard_state;

/* The shards that share out one piece of work, on one model of GPU. */
typedef struct kt_sweep {
    uint64_t hash;
    const char *space;
    const char *gpu;
    kt_shard_state *shards;
    size_t shard_count;
} kt_sweep;

ktune_status kt_db_list_sweeps(kt_db *db, kt_sweep **out, size_t *count, kt_arena *arena,
                               ktune_error *err);

/* Pruning. */

typedef struct kt_prune_request {
    const char *space; /* only this space, and only this GPU, are touched; NULL stands for any */
    const char *gpu;
    bool takes_all; /* of the space or GPU, one of which must then be named */
    bool takes_superseded_trials;

    /* The ids of revisions to remove. Their trials stay if a revision with the same timed code
     * does, and compute-sanitizer's rejections stay in any case. */
    int64_t *revisions;
    size_t revision_count;
} kt_prune_request;

/* What was removed of one revision. */
typedef struct kt_pruned {
    const char *space;
    uint64_t revision;
    bool is_whole;
    int64_t winners; /* with the range tables */
    int64_t trials;
    int64_t runs;
    int64_t cubins;
} kt_pruned;

/* Within a transaction that the caller has begun. `*out` lists the revisions that lost anything. */
ktune_status kt_db_prune(kt_db *db, kt_pruned **out, size_t *count, const kt_prune_request *request,
                         kt_arena *arena, ktune_error *err);

/*
 * Keep this writer's scratch data beside the database instead of in memory, for work that needs
 * much of it. SQLite has one such folder for a process, so no other thread may be using SQLite.
 */
ktune_status kt_db_use_own_disk(kt_db *db, ktune_error *err);

/* The size of the file, and how much of that is unused pages. */
ktune_status kt_db_size(kt_db *db, int64_t *bytes, int64_t *free_bytes, ktune_error *err);

/* Rewrite the file without its unused space, atomically. Not within a transaction. */
ktune_status kt_db_compact(kt_db *db, ktune_error *err);

#endif
