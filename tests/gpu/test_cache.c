#include "tests/support/support.h"

#include <stdlib.h>
#include <time.h>

#include "gpu/cache.h"

enum { IMAGE_BYTES = 10000 };

static int use_empty_cache(void **state)
{
    (void)state;
    unsetenv("KTUNE_CACHE_SIZE");
    return setenv("KTUNE_CACHE", test_path("cache"), 1) || test_shell("rm -rf cache").status;
}

static kt_program real_program(const char *kernel)
{
    static kt_file file = {"k.cu", "template <int N> __global__ void k(int *y) { *y = N; }\n"};
    static const kt_sources sources = {.files = &file, .count = 1, .hash = 1};
    kt_program program = {.sources = &sources};
    assert_ok(kt_strings_add(&program.kernels, kernel, &test_arena, &test_err));
    kt_program_finish(&program);
    return program;
}

static bool is_cached(uint64_t key)
{
    return kt_cache_read(&(kt_code){0}, key, 90, &test_arena) == KTUNE_OK;
}

/* Files are stamped by a clock that may tick only every 10 ms. */
static void let_time_pass(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

/* One file for the made-up programs `key` to `key + 2`. */
static void put_batch(uint64_t key)
{
    static const char image[IMAGE_BYTES] = "image";
    const kt_program programs[] = {{.key = key}, {.key = key + 1}, {.key = key + 2}};
    const kt_code codes[] = {
        {.image = image, .size = sizeof image, .symbols = "a\n", .target.cc = 90},
        {.symbols = "b\nc\n"},
        {.symbols = "d\n"}};
    kt_cache_put(&(kt_batch){programs, KT_COUNT(programs), {.cc = 90}, NULL}, codes);
    let_time_pass();
}

static void each_program_of_a_batch_finds_its_own_symbols(void **state)
{
    kt_code code;
    (void)state;
    put_batch(10);
    assert_true(kt_cache_read(&code, 11, 90, &test_arena) == KTUNE_OK);
    assert_string_equal(code.symbols, "b\nc\n");
    assert_string_equal(code.image, "image");
    assert_int_equal(code.size, IMAGE_BYTES);
    assert_false(kt_cache_read(&code, 11, 80, &test_arena) == KTUNE_OK);
    assert_false(is_cached(13));
}

static void a_damaged_file_is_built_again_and_replaced(void **state)
{
    static const char *const harms[] = {
        "truncate -s 0 $f",
        "truncate -s $(($(stat -c %s $f) / 2)) $f",
        "printf x | dd of=$f bs=1 seek=33 conv=notrunc",
    };
    const kt_program program = real_program("k<1>");
    kt_code first;
    kt_code again;
    (void)state;
    assert_ok(kt_cache_compile(&first, &program, 90, &test_arena, &test_err));
    for (size_t i = 0; i < KT_COUNT(harms); i++) {
        assert_int_equal(test_shell("f=$(ls cache/*) && %s", harms[i]).status, 0);
        assert_false(is_cached(program.key));
        assert_ok(kt_cache_compile(&again, &program, 90, &test_arena, &test_err));
        assert_true(kt_cache_read(&again, program.key, 90, &test_arena) == KTUNE_OK);
        assert_int_equal(again.hash, first.hash);
        assert_string_equal(again.symbols, first.symbols);
    }
}

static void trimming_drops_whole_batches_that_were_used_longest_ago(void **state)
{
    (void)state;
    for (uint64_t key = 10; key <= 40; key += 10)
        put_batch(key);
    test_write("cache/notes.txt", "not ktune's");
    assert_true(is_cached(11));
    setenv("KTUNE_CACHE_SIZE", "28Ki", 1);
    kt_cache_trim();
    for (uint64_t i = 0; i < 3; i++)
        assert_true(is_cached(10 + i) && !is_cached(20 + i) && !is_cached(30 + i) &&
                    is_cached(40 + i));
    assert_string_equal(test_read(test_path("cache/notes.txt"), NULL), "not ktune's");
}

static void an_application_keeps_the_cache_within_its_limit(void **state)
{
    const kt_program program = real_program("k<2>");
    (void)state;
    put_batch(10);
    setenv("KTUNE_CACHE_SIZE", "10Ki", 1);
    assert_ok(kt_cache_compile(&(kt_code){0}, &program, 90, &test_arena, &test_err));
    assert_true(is_cached(program.key));
    assert_false(is_cached(10));
}

static void a_cache_that_is_off_or_cannot_be_written_costs_only_time(void **state)
{
    const char *const folders[] = {"off", test_format("%s/cache", test_write("plain-file", ""))};
    const kt_program program = real_program("k<3>");
    (void)state;
    for (size_t i = 0; i < KT_COUNT(folders); i++) {
        setenv("KTUNE_CACHE", folders[i], 1);
        assert_ok(kt_cache_compile(&(kt_code){0}, &program, 90, &test_arena, &test_err));
        assert_false(is_cached(program.key));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_program_of_a_batch_finds_its_own_symbols, use_empty_cache),
        cmocka_unit_test_setup(a_damaged_file_is_built_again_and_replaced, use_empty_cache),
        cmocka_unit_test_setup(trimming_drops_whole_batches_that_were_used_longest_ago,
                               use_empty_cache),
        cmocka_unit_test_setup(an_application_keeps_the_cache_within_its_limit, use_empty_cache),
        cmocka_unit_test(a_cache_that_is_off_or_cannot_be_written_costs_only_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
