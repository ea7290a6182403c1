#include "tests/support/tuned.h"

#include <stdlib.h>

#include "db/db.h"

const char *const test_gpus[TEST_GPU_COUNT] = {"sm_80", "sm_86", "sm_100"};

static kt_gpu gpu_named(const char *name)
{
    return kt_starts_with(name, "sm_") ? kt_gpu_typical((int)strtol(name + 3, NULL, 10))
                                       : kt_gpu_named(name);
}

static void store_table(kt_db *db, int64_t space_id, const kt_space *space,
                        const test_range_table *table)
{
    const kt_gpu gpu = gpu_named(table->gpu);
    kt_range_table_row row = {.space = space_id,
                              .strings = "",
                              .problem = kt_range_key(&table->range, space, &test_arena),
                              .fills_gaps = table->fills_gaps,
                              .winner_count = INT32_MAX,
                              .regions = kt_regions_format(&table->regions, space, &test_arena)};
    assert_ok(kt_db_put_gpu(db, &row.gpu, &gpu, &test_err));
    assert_ok(kt_db_put_range_table(db, &row, &test_err));
}

static void store_winner(kt_db *db, int64_t space_id, const kt_space *space,
                         const test_winner *winner)
{
    const kt_gpu gpu = gpu_named(winner->gpu);
    const kt_point point = test_point(space, winner->problem, winner->config);
    kt_winner_row row = {
        .space = space_id,
        .strings = kt_problem_strings(&point, space, &test_arena),
        .problem = kt_problem_key(&point, space, &test_arena),
        .config = kt_config_key(&point, space, &test_arena),
        .origin = winner->origin,
        .first_origin = winner->origin,
        .time_us = 12.5,
        .verify_hash = space->verify_hash,
    };
    assert_ok(kt_db_put_gpu(db, &row.gpu, &gpu, &test_err));
    assert_ok(kt_db_put_winner(db, &row, &test_err));
}

const char *test_store_winners(const char *db_name, const kt_space *space,
                               const test_winner *winners, size_t count)
{
    return test_store_tuning(db_name,
                             &(test_tuning){space, (test_winner *)winners, .winner_count = count});
}

const char *test_store_tuning(const char *db_name, const test_tuning *tuning)
{
    const kt_space *space = tuning->space;
    const char *path = test_path(db_name);
    kt_db *db;
    int64_t id;
    assert_ok(kt_db_open_to_write(&db, path, &test_err));
    assert_ok(kt_db_begin(db, &test_err));
    assert_ok(kt_db_put_space(db, &id, space, test_path("space.yaml"), &test_err));
    for (size_t i = 0; i < tuning->winner_count; i++)
        store_winner(db, id, space, &tuning->winners[i]);
    for (size_t i = 0; i < tuning->table_count; i++)
        store_table(db, id, space, &tuning->tables[i]);
    assert_ok(kt_db_end(db, KTUNE_OK, &test_err));
    kt_db_close(db);
    return path;
}

const kt_space *test_lookup_space(const char *yaml, const char *grid)
{
    return test_space(test_format("%s\n"
                                  "source: kernel.cu\n"
                                  "args: {y: {type: f32, count: 1, role: out}}\n"
                                  "launch: {kernel: k, grid: '%s', block: block, args: [y]}\n",
                                  yaml, grid),
                      "__global__ void k(float *y) {}\n");
}

#define PICK(random, list) ((list)[kt_random_below(random, KT_COUNT(list))])

/* `@` stands for a size. Some of these can be proved for a range, some for a step, some not. */
static const char *const random_rules[] = {
    "block * items <= @",
    "block * items <= max(@, 256)",
    "@ <= block * 5000",
    "@ % items == 0",
    "items == 1 or @ % 4 == 0",
    "@ % (2 * items) == 0 or items < 3",
    "not (@ * 4) % (4 * items)",
    "@ % 7 != items",
    "ceil_div(@, block) * block - @ < 100",
    "@ / block < 1000.5 or items == 2",
    "@ ** 2 > block and @ < 2^40",
    "@ < 300 or @ > 100 * block",
    "(items if @ > 4096 else 1) * block <= 512",
    "@ * @ <= 2^31 * items",
    "@ + @ >= block",
    "block * items <= @ * @",
    "ceil_div(@, block) * ceil_div(@, items) >= 132",
    "@ * @ % (block * items) == 0",
    "4096 // @ < block",
    "(@ << items) >= 1024",
    "abs(@ - 1000) >= block",
    "mode == \"a\" or @ > 2000",
    "block * items <= 1024",
    "block * 500 <= gpu.max_shared",
};

static const char *const size_names[TEST_MAX_SIZES] = {"m", "n", "k"};

static void add_rule(kt_text *yaml, size_t size_count, kt_random *random)
{
    kt_text_puts(yaml, "\n  - '");
    for (const char *c = PICK(random, random_rules); *c != '\0'; c++)
        kt_text_add(yaml, *c == '@' ? size_names[kt_random_below(random, size_count)] : c, 1);
    kt_text_puts(yaml, "'");
}

static const kt_space *random_space(const char *name, kt_random *random)
{
    static const char *const matches[] = {"nearest", "nearest",  "nearest",
                                          "nearest", "at_least", "exact"};
    static const char *const defaults[] = {
        "", "default: {block: 256, items: 1}",
        "default: [{block: 128, items: 4}, {block: 32, items: 2, mode: b}]"};
    const size_t size_count = kt_random_below(random, 2) ? 1 : kt_random_below(random, 2) ? 3 : 2;
    kt_text yaml = {0};
    kt_text_printf(&yaml, "name: %s\n%s\nproblem:\n", name, PICK(random, defaults));
    for (size_t i = 0; i < size_count; i++)
        kt_text_printf(&yaml, "  %s: {values: [1], match: %s}\n", size_names[i],
                       PICK(random, matches));
    kt_text_puts(&yaml, "params: {block: [32, 128, 256], mode: [a, b], items: [4, 3, 2, 1]}\n"
                        "constraints:\n  - block > 0");
    for (size_t count = kt_random_below(random, 4); count > 0; count--)
        add_rule(&yaml, size_count, random);
    return test_lookup_space(kt_text_finish(&yaml, &test_arena), "ceil_div(m, block * items)");
}

static int64_t random_tuned_size(kt_random *random)
{
    const int64_t odd = 1 + 2 * (int64_t)kt_random_below(random, 3);
    return kt_random_below(random, 40) == 0 ? 0 : odd << kt_random_below(random, 26);
}

int64_t test_random_size(kt_random *random)
{
    static const int64_t limits[] = {1, 300, 1000, 2000, 3200, 160000, (int64_t)INT32_MAX * 128};
    const int64_t nudge = (int64_t)kt_random_below(random, 3) - 1;
    switch (kt_random_below(random, 6)) {
    case 0:
        return PICK(random, limits) + nudge;
    case 1:
        return (int64_t)(kt_random_bits(random) >> 1 >> kt_random_below(random, 63));
    case 2:
        return random_tuned_size(random) + 1;
    default:
        return random_tuned_size(random);
    }
}

static test_winner random_winner(const kt_space *space, kt_random *random)
{
    kt_text problem = {0};
    kt_text config = {0};
    for (size_t i = 0; i < space->key_count; i++) {
        const kt_value size = kt_int(random_tuned_size(random));
        kt_settings_add(&problem, space->keys[i].name, &size);
    }
    for (const kt_param *param = space->params; param < space->params + space->param_count; param++)
        kt_settings_add(&config, param->name,
                        &param->values.items[kt_random_below(random, param->values.count)]);
    test_winner winner = {PICK(random, test_gpus), kt_text_finish(&problem, &test_arena),
                          kt_text_finish(&config, &test_arena), KT_MEASURED};
    if (kt_random_below(random, 4) == 0)
        winner.origin = (kt_origin)kt_random_below(random, KT_ORIGIN_COUNT);
    return winner;
}

static bool has_winner(const test_tuning *tuning, const test_winner *winner)
{
    for (const test_winner *w = tuning->winners; w < tuning->winners + tuning->winner_count; w++)
        if (w->gpu == winner->gpu && w->origin == winner->origin &&
            kt_streq(w->problem, winner->problem))
            return true;
    return false;
}

static void add_region(test_range_table *table, const kt_space *space, kt_box box, bool is_fallback,
                       kt_random *random)
{
    kt_regions *regions = &table->regions;
    const kt_point point = test_point(space, random_winner(space, random).problem,
                                      random_winner(space, random).config);
    assert_ok(KT_GROW(regions->items, regions->count, &test_arena, &test_err));
    regions->items[regions->count++] =
        (kt_region){box, kt_config_key(&point, space, &test_arena), is_fallback};
}

static void divide(test_range_table *table, const kt_space *space, kt_box box, size_t tries,
                   kt_random *random)
{
    for (; tries > 0; tries--) {
        kt_box upper = box;
        const size_t key = kt_random_below(random, space->key_count);
        const int64_t cut = random_tuned_size(random);
        if (cut < box.spans[key].least || cut >= box.spans[key].most)
            continue;
        upper.spans[key].least = cut + 1;
        box.spans[key].most = cut;
        divide(table, space, upper, tries / 2, random);
    }
    add_region(table, space, box, false, random);
    if (kt_random_below(random, 30) == 0)
        add_region(table, space, box, false, random);
}

static test_range_table random_table(const kt_space *space, const char *gpu, bool fills_gaps,
                                     kt_random *random)
{
    const kt_point corner = test_point(space, random_winner(space, random).problem, NULL);
    test_range_table table = {gpu, fills_gaps, .range = kt_range_at(&corner, space)};
    for (size_t key = 0; key < space->key_count; key++) {
        kt_span *span = &table.range.box.spans[key];
        if (space->keys[key].match == KT_KEY_NEAREST)
            *span = (kt_span){span->least >> 12, 4 * span->most + 1, 1};
    }
    divide(&table, space, table.range.box, kt_random_below(random, 24), random);
    for (size_t count = kt_random_below(random, 3); count > 0; count--)
        add_region(&table, space, table.range.box, true, random);
    return table;
}

test_tuning test_random_tuning(const char *name, kt_random *random)
{
    static const size_t counts[] = {1, 4, 12, 40, 150, 600};
    test_tuning tuning = {.space = random_space(name, random)};
    const size_t count = PICK(random, counts);
    assert_ok(KT_NEW(tuning.winners, count, &test_arena, &test_err));
    for (size_t i = 0; i < count; i++) {
        const test_winner winner = random_winner(tuning.space, random);
        if (!has_winner(&tuning, &winner))
            tuning.winners[tuning.winner_count++] = winner;
    }
    for (size_t i = 0, most = kt_random_below(random, 2) * KT_COUNT(tuning.tables); i < most; i++)
        if (kt_random_below(random, 2))
            tuning.tables[tuning.table_count++] =
                random_table(tuning.space, test_gpus[i / 2], i % 2, random);
    return tuning;
}
