/* The order of a lookup's answers, and queries. */
#include <math.h>
#include <pthread.h>

#include "base/util/hash.h"
#include "runtime/table.h"
#include "tests/support/tuned.h"

#define PARAMS "params: {block: [32, 64, 96, 128, 160, 192, 224, 256]}\n"
#define SIZE_N "name: s\nproblem: {n: [1]}\ndefault: {block: 256}\n" PARAMS

#define STORE(space, ...)                                                                          \
    store(space, (const test_winner[]){__VA_ARGS__},                                               \
          sizeof((const test_winner[]){__VA_ARGS__}) / sizeof(test_winner))

static const char *store(const kt_space *space, const test_winner *winners, size_t count)
{
    static int databases;
    return test_store_winners(test_format("%d.db", databases++), space, winners, count);
}

static ktune_status try_table(ktune_table **out, const char *path, const char *gpu,
                              const char *query)
{
    ktune_db *db;
    assert_ok(ktune_open(&db, path, &test_err));
    const ktune_status status = ktune_table_open(out, db, "s", gpu, query, &test_err);
    ktune_close(db);
    return status;
}

/* "nearest 64": the kind of match, and the block. */
static const char *answer(const char *path, const char *gpu, const char *query, size_t count,
                          const int64_t *sizes)
{
    ktune_table *table;
    ktune_match match;
    assert_ok(try_table(&table, path, gpu, query));
    const int block = (int)ktune_config_int(ktune_lookup(table, sizes, count, &match), "block", 0);
    ktune_table_close(table);
    return test_format("%s %d", ktune_match_name(match), block);
}

/* The size may be supplied at the lookup or fixed in the query: the answer is the same. */
#define assert_answer(path, gpu, n, expected)                                                      \
    do {                                                                                           \
        assert_string_equal(answer(path, gpu, "n=?", 1, &(int64_t){n}), expected);                 \
        assert_string_equal(answer(path, gpu, test_format("n=%lld", (long long)(n)), 0, NULL),     \
                            expected);                                                             \
    } while (0)

static void nearness_is_by_ratio_and_a_tie_goes_to_the_larger_size(void **state)
{
    (void)state;
    const char *db = STORE(test_lookup_space(SIZE_N, "1"), {"sm_90", "n=100", "block=32", 0},
                           {"sm_90", "n=10000", "block=64", 0});
    assert_answer(db, "sm_90", 100, "exact 32");
    assert_answer(db, "sm_90", 0, "nearest 32");
    assert_answer(db, "sm_90", 999, "nearest 32");
    assert_answer(db, "sm_90", 1000, "nearest 64");
    assert_answer(db, "sm_90", INT64_MAX, "nearest 64");
}

static void the_distance_is_to_this_gpus_winner(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space("name: s\nproblem: {m: [1], n: [1]}\n" PARAMS, "1");
    const char *db = STORE(space, {"sm_90", "m=500 n=4000", "block=32", 0});
    ktune_table *own, *other;
    assert_ok(try_table(&own, db, "sm_90", "n=? m=1000"));
    assert_ok(try_table(&other, db, "sm_80", "n=? m=500"));
    assert_true(ktune_distance(own, &(int64_t){4000}, 1) == 2);
    assert_true(ktune_distance(own, &(int64_t){1000}, 1) == 8);
    assert_true(isinf(ktune_distance(other, &(int64_t){4000}, 1)));
    assert_true(isinf(ktune_distance(NULL, NULL, 0)));
    ktune_table_close(own);
    ktune_table_close(other);
}

static void each_size_counts_on_its_own(void **state)
{
    (void)state;
    const char *db =
        STORE(test_lookup_space("name: s\nproblem: {m: [1], n: [1]}\n" PARAMS, "1"),
              {"sm_90", "m=4096 n=16", "block=32", 0}, {"sm_90", "m=32 n=1024", "block=64", 0});
    assert_string_equal(answer(db, "sm_90", "m=? n=?", 2, (int64_t[]){16, 4096}), "nearest 64");
    assert_string_equal(answer(db, "sm_90", "n=? m=?", 2, (int64_t[]){16, 4096}), "exact 32");
    assert_string_equal(answer(db, "sm_90", "m=4095 n=?", 1, (int64_t[]){16}), "nearest 32");
}

static void a_winner_over_16_times_away_yields_to_a_nearer_one_of_a_similar_gpu(void **state)
{
    (void)state;
    const char *db =
        STORE(test_lookup_space(SIZE_N, "1"), {"sm_80", "n=1000", "block=32", 0},
              {"sm_86", "n=16000", "block=64", 0}, {"sm_100", "n=16001", "block=96", 0},
              {"sm_100", "n=1e9", "block=128", 0});
    assert_answer(db, "sm_80", 16000, "nearest 32");
    assert_answer(db, "sm_80", 16001, "similar-gpu 64");
    assert_answer(db, "sm_80", 500000000, "similar-gpu 128");
    assert_answer(db, "sm_80", 1, "nearest 32");
}

static void an_untuned_gpu_gets_the_most_similar_ones_winner(void **state)
{
    (void)state;
    const char *db = STORE(test_lookup_space(SIZE_N, "1"), {"sm_80", "n=1", "block=32", 0},
                           {"sm_86", "n=1", "block=64", 0}, {"sm_90", "n=1", "block=96", 0},
                           {"rtx3090", "n=1", "block=128", KT_REPLAYED});
    assert_answer(db, "sm_89", 1, "similar-gpu 64");
    assert_answer(db, "sm_100", 1, "similar-gpu 96");
    assert_answer(db, "NVIDIA GeForce RTX 3090", 1, "similar-gpu 128");
    assert_answer(db, "rtx3090", 1, "exact 128");
    assert_answer(db, "", 1, "similar-gpu 96");
}

static void measured_outranks_imported_which_outranks_replayed(void **state)
{
    (void)state;
    const char *db = STORE(
        test_lookup_space(SIZE_N, "1"), {"sm_90", "n=1", "block=32", KT_REPLAYED},
        {"sm_90", "n=1", "block=64", KT_MEASURED}, {"sm_90", "n=1", "block=96", KT_IMPORTED},
        {"sm_90", "n=4", "block=128", KT_IMPORTED}, {"sm_90", "n=4", "block=160", KT_REPLAYED});
    assert_answer(db, "sm_90", 1, "exact 64");
    assert_answer(db, "sm_90", 2, "nearest 64");
    assert_answer(db, "sm_90", 4, "exact 128");
}

static void keys_can_limit_which_sizes_a_winner_serves(void **state)
{
    static const struct {
        const char *match;
        const char *at_101;
        const char *at_99;
    } cases[] = {{"nearest", "nearest 32", "nearest 32"},
                 {"at_least", "nearest 64", "nearest 32"},
                 {"exact", "default 256", "default 256"}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *yaml = test_format(
            "name: s\nproblem: {n: {values: [1], match: %s}}\ndefault: {block: 256}\n" PARAMS,
            cases[i].match);
        const char *db = STORE(test_lookup_space(yaml, "1"), {"sm_90", "n=100", "block=32", 0},
                               {"sm_90", "n=9000", "block=64", 0});
        assert_answer(db, "sm_90", 100, "exact 32");
        assert_answer(db, "sm_90", 101, cases[i].at_101);
        assert_answer(db, "sm_90", 99, cases[i].at_99);
    }
}

static void an_answer_is_always_legal(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: s\nproblem: {n: [1]}\ndefault: [{block: 256}, {block: 96}]\n" PARAMS
        "constraints: [n % block == 0, block * 1024 <= gpu.max_shared or block == 256]",
        "n // block");
    const char *db =
        STORE(space, {"sm_90", "n=1024", "block=64", 0}, {"sm_90", "n=1600", "block=160", 0});
    assert_answer(db, "sm_90", 1536, "nearest 64");
    assert_answer(db, "sm_90", 1120, "nearest 160");
    assert_answer(db, "sm_86", 1120, "none 0");
    assert_answer(db, "sm_90", 96, "default 96");
    assert_answer(db, "sm_90", 64 * (int64_t)INT32_MAX, "nearest 64");
    assert_answer(db, "sm_90", 64 * ((int64_t)INT32_MAX + 1), "default 256");
}

static void a_params_when_does_not_make_a_winner_illegal(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: s\nproblem: {n: [1]}\nparams: {block: {values: [32, 64], when: n > 100}}", "1");
    assert_answer(STORE(space, {"sm_90", "n=200", "block=64", 0}), "sm_90", 50, "nearest 64");
}

static void with_no_default_the_first_legal_config_answers(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: s\nproblem: {n: [1]}\n" PARAMS "constraints: [block > 32, n <= block * 10]", "1");
    const char *db = store(space, NULL, 0);
    assert_answer(db, "sm_90", 640, "default 64");
    assert_answer(db, "sm_90", 641, "default 96");
    assert_answer(db, "sm_90", 2561, "none 0");
}

static void each_type_finds_its_own_winner_and_an_untuned_one_is_a_visible_miss(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: s\nproblem: {type: {values: [f32, f64], default: f32}, n: [1]}\n" PARAMS, "1");
    const char *db = STORE(space, {"sm_90", "type=f32 n=1000000", "block=64", 0},
                           {"sm_90", "n=1e6 type=f64", "block=96", 0});
    const int64_t n = 1000000;
    assert_string_equal(answer(db, "sm_90", "type=f32 n=?", 1, &n), "exact 64");
    assert_string_equal(answer(db, "sm_90", "n=?", 1, &n), "exact 64");
    assert_string_equal(answer(db, "sm_90", "n=1_000_000,type=f64", 0, NULL), "exact 96");
    assert_string_equal(answer(db, "sm_90", "type=f16 n=?", 1, &n), "default 32");
    assert_string_equal(answer(db, "sm_90", "type=f16 n=? ktune.match=exact", 1, &n), "none 0");
    assert_string_equal(answer(db, "sm_90", "n=999999 ktune.match=exact", 0, NULL), "none 0");
    assert_string_equal(answer(db, "sm_80", "n=? ktune.match=exact", 1, &n), "none 0");
    assert_string_equal(answer(db, "sm_90", "n=? ktune.match=exact", 1, &n), "exact 64");
}

static void a_table_holds_the_newest_revision_with_winners_unless_one_is_named(void **state)
{
    (void)state;
    const kt_space *first = test_lookup_space(SIZE_N, "1");
    test_store_winners("r.db", first, &(test_winner){"sm_90", "n=1", "block=32", 0}, 1);
    test_store_winners("r.db", test_lookup_space(SIZE_N, "2"),
                       &(test_winner){"sm_90", "n=1", "block=64", 0}, 1);
    const char *db = test_store_winners("r.db", test_lookup_space(SIZE_N, "3"), NULL, 0);
    const char *query =
        test_format("ktune.revision=%s n=1", kt_hash_format(first->revision).digits);
    assert_answer(db, "sm_90", 1, "exact 64");
    assert_string_equal(answer(db, "sm_90", query, 0, NULL), "exact 32");
}

static void a_bad_query_names_its_fault(void **state)
{
    static const struct {
        const char *query;
        ktune_status status;
        const char *words;
    } cases[] = {
        {NULL, KTUNE_ERROR_INVALID, "needs a value for 'type'"},
        {"type=f32", KTUNE_ERROR_INVALID, "needs a value for 'n'"},
        {"typo=f32 n=?", KTUNE_ERROR_INVALID, "'type'"},
        {"type=? n=1", KTUNE_ERROR_INVALID, "only a size can be '?'"},
        {"type=f32 n=? n=?", KTUNE_ERROR_INVALID, "given twice"},
        {"type=f32 n=-1", KTUNE_ERROR_INVALID, "'n' is a size"},
        {"type=f32 n", KTUNE_ERROR_INVALID, "expected name=value"},
        {"type=\"f32 n=?", KTUNE_ERROR_INVALID, "never closed"},
        {"type=f32 n=? ktune.mach=exact", KTUNE_ERROR_INVALID, "ktune.match"},
        {"type=f32 n=? ktune.match=close", KTUNE_ERROR_INVALID, "'exact' or 'nearest'"},
        {"type=f32 n=? ktune.revision=", KTUNE_ERROR_INVALID, "16 hexadecimal digits"},
        {"type=f32 n=? ktune.revision=abc", KTUNE_ERROR_INVALID, "16 hexadecimal digits"},
        {"ktune.revision=123456789012e999 n=?", KTUNE_ERROR_NOT_FOUND, "123456789012e999"},
        {"ktune.revision=\"0000000000000012\"", KTUNE_ERROR_NOT_FOUND, "0000000000000012"},
    };
    (void)state;
    const char *db =
        store(test_lookup_space("name: s\nproblem: {type: [f32], n: [1]}\n" PARAMS, "1"), NULL, 0);
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_table *table = (ktune_table *)&table;
        assert_fails(try_table(&table, db, "sm_90", cases[i].query), cases[i].status,
                     cases[i].words);
        assert_null(table);
    }
}

static void a_param_is_given_only_as_a_type_that_it_has(void **state)
{
    (void)state;
    ktune_table *table;
    const kt_space *space = test_lookup_space(
        "name: s\nparams: {block: [32], gain: [0.5], split: [true], mode: [fast]}", "1");
    assert_ok(try_table(&table, store(space, NULL, 0), "sm_90", NULL));
    const ktune_config *config = ktune_lookup(table, NULL, 0, NULL);
    assert_true(ktune_config_has(config, "gain") && !ktune_config_has(config, "gai"));
    assert_int_equal(ktune_config_int(config, "split", 7), 1);
    assert_int_equal(ktune_config_int(config, "gain", 7), 7);
    assert_int_equal(ktune_config_int(config, "mode", 7), 7);
    assert_true(ktune_config_real(config, "gain", 7) == 0.5);
    assert_true(ktune_config_real(config, "block", 7) == 32);
    assert_true(ktune_config_real(config, "mode", 7) == 7);
    assert_string_equal(ktune_config_word(config, "mode", NULL), "fast");
    assert_null(ktune_config_word(config, "block", NULL));
    assert_int_equal(ktune_config_int(config, NULL, 7), 7);
    const ktune_kind kinds[] = {KTUNE_KIND_INT, KTUNE_KIND_REAL, KTUNE_KIND_BOOL, KTUNE_KIND_WORD,
                                KTUNE_KIND_NONE};
    for (size_t i = 0; i < KT_COUNT(kinds); i++)
        assert_int_equal(ktune_config_kind(config, ktune_config_name(config, i)), kinds[i]);
    ktune_table_close(table);
}

static void misuse_and_null_give_no_answer(void **state)
{
    (void)state;
    ktune_table *table;
    ktune_match match = KTUNE_MATCH_EXACT;
    assert_null(ktune_lookup(NULL, NULL, 1, &match));
    assert_int_equal(match, KTUNE_MATCH_NONE);
    assert_ok(try_table(&table, store(test_lookup_space(SIZE_N, "1"), NULL, 0), "sm_90", "n=?"));
    assert_non_null(ktune_lookup(table, (int64_t[]){1}, 1, NULL));
    assert_null(ktune_lookup(table, NULL, 1, NULL));
    assert_null(ktune_lookup(table, (int64_t[]){1, 1}, 2, NULL));
    assert_null(ktune_lookup(table, (int64_t[]){-1}, 1, NULL));
    ktune_table_close(table);

    assert_false(ktune_config_has(NULL, "block"));
    assert_int_equal(ktune_config_int(NULL, "block", 7), 7);
    assert_true(ktune_config_real(NULL, NULL, 7) == 7);
    assert_string_equal(ktune_config_word(NULL, "block", "mine"), "mine");
    assert_string_equal(ktune_match_name((ktune_match)99), "none");
    assert_int_equal(ktune_open(NULL, NULL, NULL), KTUNE_ERROR_INVALID);
    assert_int_equal(ktune_table_open(NULL, NULL, "reduce", "", "n=?", NULL), KTUNE_ERROR_INVALID);
    assert_int_equal(ktune_table_open(&table, NULL, NULL, NULL, NULL, NULL), KTUNE_ERROR_INVALID);
    assert_null(table);
    ktune_table_close(NULL);
    ktune_close(NULL);
}

static void common_rules_leave_a_lookup_nothing_to_evaluate(void **state)
{
    static const struct {
        const char *rule;
        kt_span allowed;
    } cases[] = {
        {"block <= n < 1000 * block", {64, 63999, 1}},
        {"n / block >= 2.5 and ceil_div(n, 3) <= 2^30", {160, 3221225472, 1}},
        {"block == 32 or (n * 6) % 16 == 0 and n ** 2 <= 10^8", {0, 10000, 8}},
        {"n % 6 == 0 and not n % 4 or block == 32", {0, INT64_MAX, 12}},
        {"n % 4 == 0 or block == 64", {0, INT64_MAX, 1}},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        ktune_table *table;
        const kt_space *space =
            test_lookup_space(test_format(SIZE_N "constraints: ['%s']", cases[i].rule), "1");
        assert_ok(
            try_table(&table, STORE(space, {"sm_90", "n=960", "block=64", 0}), "sm_90", "n=?"));
        const kt_guard *guard = table->winners[0].row.guard;
        const kt_span *expected = &cases[i].allowed;
        if (guard->allowed->least != expected->least || guard->allowed->most != expected->most ||
            guard->allowed->step != expected->step || guard->proven->least > expected->least ||
            guard->proven->most < expected->most)
            fail_msg("'%s' is not proved", cases[i].rule);
        ktune_table_close(table);
    }
}

typedef struct shared {
    const ktune_db *db;
    const ktune_table *table;
} shared;

/* Gives NULL if all is right. */
static void *open_and_look_up(void *context)
{
    const shared *with = context;
    bool is_right = true;
    for (int round = 0; round < 20; round++) {
        ktune_table *own;
        ktune_table_open(&own, with->db, "s", "sm_90", "n=?", NULL);
        for (int64_t n = 0; n < 2000; n++)
            is_right &= ktune_config_int(ktune_lookup(n % 2 ? own : with->table, &n, 1, NULL),
                                         "block", 0) == (n < 1000 ? 32 : 64);
        ktune_table_close(own);
    }
    return is_right ? NULL : context;
}

static void threads_share_a_database_and_a_table(void **state)
{
    (void)state;
    const char *path = STORE(test_lookup_space(SIZE_N, "1"), {"sm_90", "n=100", "block=32", 0},
                             {"sm_90", "n=10000", "block=64", 0});
    ktune_db *db;
    ktune_table *table;
    pthread_t threads[8];
    assert_ok(ktune_open(&db, path, &test_err));
    assert_ok(ktune_table_open(&table, db, "s", "sm_90", "n=?", &test_err));
    shared with = {db, table};
    for (size_t i = 0; i < KT_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, open_and_look_up, &with), 0);
    for (size_t i = 0; i < KT_COUNT(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    ktune_table_close(table);
    ktune_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearness_is_by_ratio_and_a_tie_goes_to_the_larger_size),
        cmocka_unit_test(the_distance_is_to_this_gpus_winner),
        cmocka_unit_test(each_size_counts_on_its_own),
        cmocka_unit_test(a_winner_over_16_times_away_yields_to_a_nearer_one_of_a_similar_gpu),
        cmocka_unit_test(an_untuned_gpu_gets_the_most_similar_ones_winner),
        cmocka_unit_test(measured_outranks_imported_which_outranks_replayed),
        cmocka_unit_test(keys_can_limit_which_sizes_a_winner_serves),
        cmocka_unit_test(an_answer_is_always_legal),
        cmocka_unit_test(a_params_when_does_not_make_a_winner_illegal),
        cmocka_unit_test(with_no_default_the_first_legal_config_answers),
        cmocka_unit_test(each_type_finds_its_own_winner_and_an_untuned_one_is_a_visible_miss),
        cmocka_unit_test(a_table_holds_the_newest_revision_with_winners_unless_one_is_named),
        cmocka_unit_test(a_bad_query_names_its_fault),
        cmocka_unit_test(a_param_is_given_only_as_a_type_that_it_has),
        cmocka_unit_test(misuse_and_null_give_no_answer),
        cmocka_unit_test(common_rules_leave_a_lookup_nothing_to_evaluate),
        cmocka_unit_test(threads_share_a_database_and_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
