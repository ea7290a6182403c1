/* The benchmark's databases. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/space/point.h"
#include "base/space/range.h"
#include "base/util/file.h"
#include "bench/lookup/bench.h"
#include "db/db.h"
#include "tuner/space/load.h"

static const char *const size_names[BENCH_MAX_SIZES] = {"n", "m", "k"};

/* The powers of two between which sizes lie. */
enum { LEAST_BITS = 6, MOST_BITS_OF_ONE = 30, MOST_BITS_OF_MANY = 16 };

typedef struct writer {
    const bench_tuning *tuning;
    kt_db *db;
    kt_space *space;
    kt_winner_row winner;
    kt_trial_row trial;
    kt_random random;
    ktune_error *err;
} writer;

const char *bench_query(size_t size_count)
{
    return size_count == 1 ? "type=t0 n=?" : "type=t0 n=? m=? k=?";
}

int64_t bench_random_size(size_t size_count, kt_random *random)
{
    const int most = size_count == 1 ? MOST_BITS_OF_ONE : MOST_BITS_OF_MANY;
    return (int64_t)exp2(LEAST_BITS + (most - LEAST_BITS) * kt_random_unit(random));
}

static ktune_status make_space(writer *w, const char *path, kt_arena *arena)
{
    static const char kernel[] = "__global__ void k(float *y) {}\n";
    const bool is_one = w->tuning->size_count == 1;
    const char *space_path = kt_path_beside(arena, path, "bench.yaml");
    const char *kernel_path = kt_path_beside(arena, path, "bench.cu");
    const char *yaml = kt_arena_printf(
        arena,
        "name: " BENCH_SPACE "\n"
        "source: bench.cu\n"
        "problem: {type: [t0], n: [1]%s}\n"
        "params:\n"
        "  block: [32, 64, 128, 256, 512, 1024]\n"
        "  items: [1, 2, 4, 8]\n"
        "  unroll: [1, 2, 4, 8]\n"
        "  stages: [1, 2, 3, 4]\n"
        "  finish: [shuffle, warp_tail, shared]\n"
        "constraints: ['%s']\n"
        "default: {block: 32, items: 1}\n"
        "args: {y: {type: f32, count: n, role: out}}\n"
        "launch: {kernel: k, grid: ['ceil_div(n, block * items)'%s], block: block, args: [y]}\n",
        is_one ? "" : ", m: [1], k: [1]", w->tuning->constraint,
        is_one ? "" : ", 'ceil_div(m, unroll)'");
    if (!space_path || !kernel_path || !yaml)
        return kt_no_memory(w->err);
    KT_TRY(kt_file_write(kernel_path, kernel, strlen(kernel), w->err));
    KT_TRY(kt_file_write(space_path, yaml, strlen(yaml), w->err));
    return kt_space_load(&w->space, space_path, arena, w->err);
}

static ktune_status choose_problem(kt_point *point, writer *w, size_t table, size_t row,
                                   kt_arena *arena)
{
    const size_t size_count = w->tuning->size_count;
    const double place = (double)row / (double)(w->tuning->rows_per_table - 1);
    const double bits = LEAST_BITS + (MOST_BITS_OF_ONE - LEAST_BITS) * place;
    kt_setting items[1 + BENCH_MAX_SIZES] = {
        {"type", kt_string(kt_arena_printf(arena, "t%zu", table))}};
    KT_TRY(KT_GOT(items[0].value.string, w->err));
    for (size_t i = 0; i < size_count; i++) {
        /* A lone size is a multiple of 8, so that any `items` may win there. */
        const int64_t size = size_count == 1 ? (int64_t)exp2(bits) / 8 * 8
                                             : bench_random_size(size_count, &w->random);
        items[1 + i] = (kt_setting){size_names[i], kt_int(size)};
    }
    return kt_point_set_problem(point, w->space, &(kt_settings){items, 1 + size_count}, w->err);
}

static ktune_status choose_config(const char **out, kt_point *point, writer *w, kt_arena *arena)
{
    do {
        for (size_t i = 0; i < w->space->param_count; i++) {
            const kt_values *values = &w->space->params[i].values;
            point->slots[KT_PARAM_SLOTS + i] =
                values->items[kt_random_below(&w->random, values->count)];
        }
    } while (kt_point_broken_rule(point, w->space));
    return KT_GOT(*out = kt_config_key(point, w->space, arena), w->err);
}

static ktune_status write_row(writer *w, kt_point *point, size_t table, size_t row, kt_arena *arena)
{
    KT_TRY(choose_problem(point, w, table, row, arena));
    KT_TRY(KT_GOT(w->winner.strings = kt_problem_strings(point, w->space, arena), w->err));
    KT_TRY(KT_GOT(w->winner.problem = kt_problem_key(point, w->space, arena), w->err));
    KT_TRY(choose_config(&w->winner.config, point, w, arena));
    KT_TRY(kt_db_put_winner(w->db, &w->winner, w->err));
    w->trial.problem = w->winner.problem;
    for (size_t i = 0; i < w->tuning->trials_per_row; i++, w->trial.sequence++) {
        KT_TRY(choose_config(&w->trial.config, point, w, arena));
        KT_TRY(kt_db_put_trial(w->db, &w->trial, w->err));
    }
    return KTUNE_OK;
}

/* Cut the box into `count` regions, along each axis in turn. */
static ktune_status divide(kt_regions *out, writer *w, kt_point *point, kt_box box, size_t count,
                           size_t depth, kt_arena *arena)
{
    if (count == 1) {
        KT_TRY(KT_GROW(out->items, out->count, arena, w->err));
        out->items[out->count].box = box;
        return choose_config(&out->items[out->count++].config, point, w, arena);
    }
    kt_box upper = box;
    assert(w->tuning->size_count > 0);
    const size_t key = 1 + depth % w->tuning->size_count;
    const double ratio = (double)box.spans[key].most / (double)box.spans[key].least;
    box.spans[key].most = (int64_t)((double)box.spans[key].least *
                                    pow(ratio, 0.3 + 0.4 * kt_random_unit(&w->random)));
    upper.spans[key].least = box.spans[key].most + 1;
    KT_TRY(divide(out, w, point, box, count / 2, depth + 1, arena));
    return divide(out, w, point, upper, count - count / 2, depth + 1, arena);
}

static ktune_status write_range_table(writer *w, kt_point *point)
{
    KT_SCOPED(kt_arena) arena = {0};
    const int most_bits = w->tuning->size_count == 1 ? MOST_BITS_OF_ONE : MOST_BITS_OF_MANY;
    kt_regions regions = {0};
    KT_TRY(choose_problem(point, w, 0, 0, &arena));
    kt_range range = kt_range_at(point, w->space);
    for (size_t key = 1; key <= w->tuning->size_count; key++)
        range.box.spans[key] = (kt_span){1 << LEAST_BITS, (int64_t)1 << most_bits, 1};
    KT_TRY(divide(&regions, w, point, range.box, w->tuning->region_count, 0, &arena));
    const kt_range_table_row row = {.space = w->winner.space,
                                    .gpu = w->winner.gpu,
                                    .strings = kt_problem_strings(point, w->space, &arena),
                                    .problem = kt_range_key(&range, w->space, &arena),
                                    .regions = kt_regions_format(&regions, w->space, &arena)};
    return row.strings && row.problem && row.regions ? kt_db_put_range_table(w->db, &row, w->err)
                                                     : kt_no_memory(w->err);
}

static ktune_status write_rows(writer *w)
{
    const kt_gpu gpu = kt_gpu_typical(KT_DEFAULT_CC);
    kt_point point = {0};
    kt_point_set_gpu(&point, &gpu);
    KT_TRY(kt_db_put_gpu(w->db, &w->winner.gpu, &gpu, w->err));
    KT_TRY(kt_db_put_space(w->db, &w->winner.space, w->space, NULL, w->err));
    const kt_run_row run = {.space = w->winner.space, .gpu = w->winner.gpu, .settings = ""};
    KT_TRY(kt_db_put_run(w->db, &w->trial.run, &run, w->err));
    const size_t rows = w->tuning->rows_per_table;
    for (size_t i = 0; i < w->tuning->table_count * rows; i++) {
        kt_arena arena = {0};
        const ktune_status status = write_row(w, &point, i / rows, i % rows, &arena);
        kt_arena_free(&arena);
        KT_TRY(status);
    }
    return w->tuning->region_count > 0 ? write_range_table(w, &point) : KTUNE_OK;
}

static ktune_status write_database(writer *w, const char *path, kt_arena *arena)
{
    KT_TRY(make_space(w, path, arena));
    KT_TRY(kt_db_open_to_write(&w->db, path, w->err));
    KT_TRY(kt_db_begin(w->db, w->err));
    return kt_db_end(w->db, write_rows(w), w->err);
}

ktune_status bench_write_tuning(const char *path, const bench_tuning *tuning, ktune_error *err)
{
    kt_arena arena = {0};
    writer w = {
        .tuning = tuning,
        .winner = {.time_us = 1},
        .trial = {.result = {.time_us = 1, .samples = 1}},
        .err = err,
    };
    const ktune_status status = write_database(&w, path, &arena);
    kt_db_close(w.db);
    kt_arena_free(&arena);
    return status;
}
