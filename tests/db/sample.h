/* A small space, and a database that holds it, for the tests of the database and its commands. */
#ifndef KT_TESTS_DB_SAMPLE_H
#define KT_TESTS_DB_SAMPLE_H

#include <sqlite3.h>

#include "db/db.h"
#include "tests/support/support.h"

#define SAMPLE_YAML                                                                                \
    "name: scale\n"                                                                                \
    "source: kernel.cu\n"                                                                          \
    "problem: {type: [f32, f64], n: [1000, 1000000]}\n"                                            \
    "params: {block: [64, 128, 256], mode: [plain, fast]}\n"                                       \
    "macros: [mode]\n"                                                                             \
    "constraints: [block >= 64]\n"                                                                 \
    "default: {block: 128, mode: plain}\n"                                                         \
    "args:\n"                                                                                      \
    "  x: {type: '{type}', count: n, role: inout, fill: random}\n"                                 \
    "launch: {kernel: 'scale<{type}>', grid: 'ceil_div(n, block)', block: block, args: [x]}\n"

#define SAMPLE_SOURCE "template <typename T> __global__ void scale(T *x) { /* \"µ\" \\ */ }\n"

typedef struct sample {
    const char *path;
    kt_db *db;
    const kt_space *space;
    int64_t space_id;
    int64_t gpu_id;
} sample;

/* A database in the scratch folder, open for writing, with the space and a GPU named "sm_90". */
static inline sample sample_open(const char *name)
{
    const kt_gpu gpu = kt_gpu_typical(90);
    sample s = {.path = test_path(name), .space = test_space(SAMPLE_YAML, SAMPLE_SOURCE)};
    assert_ok(kt_db_open_to_write(&s.db, s.path, &test_err));
    assert_ok(kt_db_put_space(s.db, &s.space_id, s.space, test_path("space.yaml"), &test_err));
    assert_ok(kt_db_put_gpu(s.db, &s.gpu_id, &gpu, &test_err));
    return s;
}

static inline kt_winner_row sample_winner(const sample *s, const char *problem, const char *config)
{
    const kt_point point = test_point(s->space, problem, config);
    return (kt_winner_row){
        .space = s->space_id,
        .gpu = s->gpu_id,
        .strings = kt_problem_strings(&point, s->space, &test_arena),
        .problem = kt_problem_key(&point, s->space, &test_arena),
        .config = kt_config_key(&point, s->space, &test_arena),
        .time_us = 2.5,
        .verify_hash = s->space->verify_hash,
    };
}

static inline void sample_put(const sample *s, const char *problem, const char *config,
                              kt_origin origin)
{
    kt_winner_row winner = sample_winner(s, problem, config);
    winner.origin = winner.first_origin = origin;
    assert_ok(kt_db_put_winner(s->db, &winner, &test_err));
}

static inline ktune_status sample_note_winner(void *text, const kt_winner_row *winner)
{
    kt_text_printf(text, "%s: %s (%s)\n", winner->problem, winner->config,
                   kt_origin_name(winner->origin));
    return KTUNE_OK;
}

/* The winners, a line each: "n=1000 type=f32: block=64 mode=fast (measured)". */
static inline const char *sample_winners(kt_db *db, kt_winner_filter filter)
{
    kt_text text = {0};
    assert_ok(kt_db_each_winner(db, &filter, sample_note_winner, &text, &test_err));
    return kt_text_finish(&text, &test_arena);
}

static inline int sample_keep_cell(void *out, int count, char **cells, char **names)
{
    (void)count, (void)names;
    *(const char **)out = test_format("%s", cells[0] ? cells[0] : "NULL");
    return 0;
}

/* Run SQL as another program would, and give the first cell of its last row. */
static inline const char *sample_query(const char *path, const char *sql)
{
    sqlite3 *raw;
    const char *cell = "";
    assert_int_equal(sqlite3_open(path, &raw), SQLITE_OK);
    assert_int_equal(sqlite3_exec(raw, sql, sample_keep_cell, &cell, NULL), SQLITE_OK);
    sqlite3_close(raw);
    return cell;
}

#endif
