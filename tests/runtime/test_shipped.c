/* The user's winners and the shipped ones together. */
#include <string.h>

#include "runtime/table.h"
#include "tests/support/tuned.h"

/* These take the place of the build's, whose winners change with every release. */
_Alignas(8) unsigned char kt_shipped_image[1 << 20];
size_t kt_shipped_size;

#define SPACE "name: s\nproblem: {n: [1]}\nparams: {block: [32, 64, 96, 128, 160, 192]}\n"

static int ship(void **state)
{
    static const test_winner winners[] = {
        {"sm_90", "n=10", "block=64", KT_IMPORTED},
        {"sm_90", "n=1000", "block=96", KT_IMPORTED},
        {"sm_90", "n=100000", "block=128", KT_IMPORTED},
    };
    (void)state;
    const char *path =
        test_store_winners("shipped.db", test_lookup_space(SPACE, "1"), winners, KT_COUNT(winners));
    const char *bytes = test_read(path, &kt_shipped_size);
    assert_true(kt_shipped_size <= sizeof kt_shipped_image);
    memcpy(kt_shipped_image, bytes, kt_shipped_size);
    return 0;
}

static const char *answer(const char *path, const char *gpu, int64_t n)
{
    ktune_table *table;
    ktune_match match;
    assert_ok(kt_table_open(&table, path, "s", gpu, "n=?", &test_err));
    const int block = (int)ktune_config_int(ktune_lookup(table, &n, 1, &match), "block", 0);
    ktune_table_close(table);
    return test_format("%s %d", ktune_match_name(match), block);
}

static void with_no_database_the_shipped_winners_answer(void **state)
{
    (void)state;
    assert_string_equal(answer(NULL, "sm_90", 10), "exact 64");
    assert_string_equal(answer(NULL, "sm_80", 900), "similar-gpu 96");
}

static void the_rows_of_one_gpu_count_together(void **state)
{
    static const test_winner winners[] = {
        {"sm_90", "n=10", "block=160", KT_IMPORTED},
        {"sm_90", "n=500", "block=192", KT_MEASURED},
        {"sm_90", "n=100000", "block=160", KT_REPLAYED},
        {"sm_80", "n=10", "block=32", KT_MEASURED},
    };
    (void)state;
    const char *db = test_store_winners("both.db", test_lookup_space(SPACE, "1"), winners, 4);
    assert_string_equal(answer(db, "sm_90", 10), "exact 160");
    assert_string_equal(answer(db, "sm_90", 600), "nearest 192");
    assert_string_equal(answer(db, "sm_90", 900), "nearest 96");
    assert_string_equal(answer(db, "sm_90", 100000), "exact 128");
    assert_string_equal(answer(db, "sm_80", 160), "nearest 32");
    assert_string_equal(answer(db, "sm_80", 100000), "similar-gpu 128");
}

static void the_users_revision_hides_the_shipped_one_once_it_has_a_real_winner(void **state)
{
    (void)state;
    const kt_space *edited = test_lookup_space(SPACE, "2");
    const char *db = test_store_winners("edited.db", edited, NULL, 0);
    assert_string_equal(answer(db, "sm_90", 1000), "exact 96");
    test_store_winners("edited.db", edited,
                       &(test_winner){"sm_90", "n=1", "block=160", KT_REPLAYED}, 1);
    assert_string_equal(answer(db, "sm_90", 1000), "exact 96");
    test_store_winners("edited.db", edited,
                       &(test_winner){"sm_90", "n=2", "block=192", KT_MEASURED}, 1);
    assert_string_equal(answer(db, "sm_90", 1000), "nearest 192");
}

static void the_users_constraints_bind_shipped_winners(void **state)
{
    (void)state;
    const kt_space *space = test_lookup_space(SPACE "constraints: [block != 96]", "1");
    assert_string_equal(answer(test_store_winners("bound.db", space, NULL, 0), "sm_90", 999),
                        "nearest 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_database_the_shipped_winners_answer),
        cmocka_unit_test(the_rows_of_one_gpu_count_together),
        cmocka_unit_test(the_users_revision_hides_the_shipped_one_once_it_has_a_real_winner),
        cmocka_unit_test(the_users_constraints_bind_shipped_winners),
    };
    return cmocka_run_group_tests(tests, ship, NULL);
}
