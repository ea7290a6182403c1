/* Lookups in random tables, against a scan that follows the documented order word for word. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/table.h"
#include "tests/support/tuned.h"

enum { TABLES = 400, LOOKUPS = 200 };

typedef struct scanned {
    size_t gpu;
    kt_origin origin;
    kt_point point;
    bool is_outranked;
    const kt_region *region; /* NULL for a winner. Of a region, `point` has the largest sizes. */
} scanned;

typedef struct scan {
    const kt_space *space;
    scanned *rows;
    size_t count;
    bool is_exact_only;
    kt_point asked;
} scan;

static int64_t size_of(const kt_point *point, size_t key)
{
    return point->slots[KT_KEY_SLOTS + key].integer;
}

/* Positive if `a` has the larger size at the first key where they differ. */
static int compare_sizes(const scan *s, const kt_point *a, const kt_point *b)
{
    for (size_t key = 0; key < s->space->key_count; key++)
        if (size_of(a, key) != size_of(b, key))
            return size_of(a, key) > size_of(b, key) ? 1 : -1;
    return 0;
}

static bool is_legal(scan *s, const kt_value *config)
{
    kt_point_set_params(&s->asked, s->space, config);
    return kt_point_broken_rule(&s->asked, s->space) == NULL;
}

static double distance(const scan *s, const scanned *row)
{
    double larger = 1;
    double smaller = 1;
    for (size_t key = 0; key < s->space->key_count; key++) {
        const int64_t tuned = size_of(&row->point, key);
        const int64_t asked = size_of(&s->asked, key);
        const kt_key_match match = s->is_exact_only ? KT_KEY_EXACT : s->space->keys[key].match;
        if ((match == KT_KEY_EXACT && asked != tuned) ||
            (match == KT_KEY_AT_LEAST && asked > tuned))
            return INFINITY;
        const int64_t least = row->region ? row->region->box.spans[key].least : tuned;
        larger *= fmax(0.5, fmax((double)least, (double)asked));
        smaller *= fmax(0.5, fmin((double)tuned, (double)asked));
    }
    return larger / smaller;
}

static bool wins_tie(const scan *s, const scanned *a, const scanned *b)
{
    if (a->gpu != b->gpu)
        return a->gpu < b->gpu;
    if (a->region || b->region)
        return a < b;
    return a->origin != b->origin ? a->origin < b->origin
                                  : compare_sizes(s, &a->point, &b->point) > 0;
}

static const scanned *nearest_row(scan *s, bool of_fallbacks)
{
    const scanned *best = NULL;
    double least = INFINITY;
    for (size_t gpu = 0; gpu < (s->is_exact_only ? 1 : TEST_GPU_COUNT) && least > 16; gpu++) {
        for (const scanned *row = s->rows; row < s->rows + s->count; row++) {
            const bool counts = row->region
                                    ? !s->is_exact_only && row->region->is_fallback == of_fallbacks
                                    : !of_fallbacks && !row->is_outranked;
            const double far = row->gpu == gpu && counts ? distance(s, row) : INFINITY;
            if ((far < least || (best && far == least && wins_tie(s, row, best))) &&
                is_legal(s, &row->point.slots[KT_PARAM_SLOTS])) {
                best = row;
                least = far;
            }
        }
    }
    return best;
}

static bool find_default(scan *s)
{
    const kt_space *space = s->space;
    for (size_t i = 0; i < space->default_count; i++)
        if (is_legal(s, space->defaults[i].items))
            return true;
    for (size_t number = 0; space->default_count == 0; number++) {
        kt_value config[KT_MAX_PARAMS];
        size_t rest = number;
        for (size_t i = space->param_count; i-- > 0; rest /= space->params[i].values.count)
            config[i] = space->params[i].values.items[rest % space->params[i].values.count];
        if (rest > 0)
            break;
        if (is_legal(s, config))
            return true;
    }
    return false;
}

/* Leaves the config in `s->asked`. */
static ktune_match expected_answer(scan *s)
{
    const scanned *best = nearest_row(s, false);
    best = best ? best : nearest_row(s, true);
    if (!best)
        return !s->is_exact_only && find_default(s) ? KTUNE_MATCH_DEFAULT : KTUNE_MATCH_NONE;
    kt_point_set_params(&s->asked, s->space, &best->point.slots[KT_PARAM_SLOTS]);
    if (best->gpu > 0)
        return KTUNE_MATCH_SIMILAR_GPU;
    return !best->region && compare_sizes(s, &best->point, &s->asked) == 0 ? KTUNE_MATCH_EXACT
                                                                           : KTUNE_MATCH_NEAREST;
}

static void add_regions(scan *s, const test_range_table *table)
{
    for (const kt_region *r = table->regions.items; r < table->regions.items + table->regions.count;
         r++) {
        scanned *row = &s->rows[s->count++];
        row->region = r;
        assert_ok(
            kt_point_set_stored(&row->point, s->space, NULL, r->config, &test_arena, &test_err));
        for (size_t key = 0; key < s->space->key_count; key++)
            row->point.slots[KT_KEY_SLOTS + key] = kt_int(r->box.spans[key].most);
        while (table->gpu != test_gpus[row->gpu])
            row->gpu++;
    }
}

static scan start_scan(const test_tuning *tuning, kt_arena *arena)
{
    scan s = {.space = tuning->space, .count = tuning->winner_count};
    const kt_gpu gpu = kt_gpu_typical(80);
    kt_point_set_gpu(&s.asked, &gpu);
    size_t row_count = s.count;
    for (size_t i = 0; i < tuning->table_count; i++)
        row_count += tuning->tables[i].regions.count;
    assert_ok(KT_NEW(s.rows, row_count, arena, &test_err));
    for (size_t i = 0; i < s.count; i++) {
        const test_winner *winner = &tuning->winners[i];
        s.rows[i].origin = winner->origin;
        s.rows[i].point = test_point(s.space, winner->problem, winner->config);
        while (winner->gpu != test_gpus[s.rows[i].gpu])
            s.rows[i].gpu++;
        for (const test_winner *w = tuning->winners; w < tuning->winners + s.count; w++)
            s.rows[i].is_outranked |= w->gpu == winner->gpu && w->origin < winner->origin &&
                                      kt_streq(w->problem, winner->problem);
    }
    for (size_t i = 0; i < tuning->table_count; i++)
        add_regions(&s, &tuning->tables[i]);
    return s;
}

/* The sizes come in reverse, and some are fixed. */
static const char *random_query(scan *s, kt_random *random)
{
    kt_text query = {0};
    s->is_exact_only = kt_random_below(random, 10) == 0;
    kt_text_puts(&query, s->is_exact_only ? "ktune.match=exact" : "");
    for (size_t key = s->space->key_count; key-- > 0;) {
        const kt_value open = kt_string("?");
        kt_value *size = &s->asked.slots[KT_KEY_SLOTS + key];
        *size = kt_int(test_random_size(random));
        kt_settings_add(&query, s->space->keys[key].name,
                        kt_random_below(random, 5) ? &open : size);
    }
    return kt_text_finish(&query, &test_arena);
}

static ktune_match check_lookup(scan *s, const ktune_table *table, kt_random *random)
{
    int64_t sizes[TEST_MAX_SIZES];
    const kt_point *tuned = &s->rows[kt_random_below(random, s->count)].point;
    for (size_t i = 0; i < table->open_count; i++) {
        const size_t key = table->open_keys[i];
        sizes[i] = kt_random_below(random, 3) ? test_random_size(random) : size_of(tuned, key);
        s->asked.slots[KT_KEY_SLOTS + key] = kt_int(sizes[i]);
    }
    ktune_match match;
    const ktune_config *config = ktune_lookup(table, sizes, table->open_count, &match);
    const ktune_match expected = expected_answer(s);
    bool agrees = match == expected && (config == NULL) == (match == KTUNE_MATCH_NONE);
    for (size_t i = 0; agrees && config && i < s->space->param_count; i++)
        agrees = kt_value_equal(&config->values[i], &s->asked.slots[KT_PARAM_SLOTS + i]);
    if (!agrees)
        fail_msg("%s, %s: expected %s (%s), found %s\n%s", s->space->name,
                 kt_problem_key(&s->asked, s->space, &test_arena), ktune_match_name(expected),
                 kt_config_key(&s->asked, s->space, &test_arena), ktune_match_name(match),
                 test_read(test_path("space.yaml"), NULL));

    bool is_needed[1024] = {0};
    kt_table_mark_needed(table, sizes, is_needed);
    assert_true(!config || is_needed[config->index]);
    return match;
}

static void lookups_agree_with_a_plain_scan(void **state)
{
    size_t seen[KTUNE_MATCH_DEFAULT + 1] = {0};
    (void)state;
    for (uint64_t seed = 0; seed < TABLES; seed++) {
        kt_random random = {seed};
        kt_arena arena = {0};
        const char *name = test_format("seed%" PRIu64, seed);
        const test_tuning tuning = test_random_tuning(name, &random);
        const char *path = test_store_tuning(name, &tuning);
        scan s = start_scan(&tuning, &arena);
        ktune_table *table;
        assert_ok(
            kt_table_open(&table, path, name, test_gpus[0], random_query(&s, &random), &test_err));
        for (int i = 0; i < LOOKUPS; i++)
            seen[check_lookup(&s, table, &random)]++;
        ktune_table_close(table);
        kt_arena_free(&arena);
    }
    for (size_t match = 0; match < KT_COUNT(seen); match++)
        assert_true(seen[match] > TABLES);
}

static void more_filters_than_have_numbers_give_the_same_answers(void **state)
{
    enum { WINNERS = 400 };
    test_winner winners[WINNERS];
    kt_random random = {1};
    (void)state;
    const kt_space *space =
        test_lookup_space("name: tied\nproblem: {m: [1], n: [1]}\n"
                          "params: {block: {from: 1, to: 400}}\nconstraints: [block ** 3 <= m * n]",
                          "1");
    for (size_t i = 0; i < WINNERS; i++)
        winners[i] =
            (test_winner){test_gpus[0], test_format("m=%zu n=%zu", 7 * (i + 1), 1 + i * 37 % 1000),
                          test_format("block=%zu", 1 + i * 171 % WINNERS), KT_MEASURED};
    const test_tuning tuning = {.space = space, .winners = winners, .winner_count = WINNERS};
    scan s = start_scan(&tuning, &test_arena);
    ktune_table *table;
    assert_ok(kt_table_open(&table, test_store_winners("tied", space, winners, WINNERS), "tied",
                            test_gpus[0], "m=? n=?", &test_err));
    assert_int_equal(table->matcher.groups[0].filter_words, KT_MAX_FILTER_WORDS);
    for (int i = 0; i < 10 * LOOKUPS; i++)
        check_lookup(&s, table, &random);
    ktune_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_agree_with_a_plain_scan),
        cmocka_unit_test(more_filters_than_have_numbers_give_the_same_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
