/* Exported C headers, compiled and run. */
#include <inttypes.h>
#include <string.h>

#include "runtime/table.h"
#include "tests/support/tuned.h"
#include "tuner/export/export.h"
#include "tuner/space/load.h"

#define STRICT "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror"

static const char *const compilers[] = {"gcc -std=c11", "g++ -std=c++17 -x c++", "clang -std=c11",
                                        "clang++ -std=c++17 -x c++"};

static ktune_status try_export(const char *file, const char *db, const char *space, const char *gpu)
{
    kt_text header = {0};
    const ktune_status status = kt_export_c(&header, db, space, gpu, &test_arena, &test_err);
    test_write(file, kt_text_string(&header));
    kt_text_free(&header);
    return status;
}

static const char *export(const char *file, const char *db, const char *space, const char *gpu)
{
    assert_ok(try_export(file, db, space, gpu));
    return test_read(test_path(file), NULL);
}

/* The program must print `expected`, whichever of the machine's compilers builds it. */
static void assert_prints(const char *program, const char *expected)
{
    size_t used = 0;
    test_write("main.c", program);
    for (size_t i = 0; i < KT_COUNT(compilers); i++) {
        if (test_shell("command -v %.*s", (int)strcspn(compilers[i], " "), compilers[i]).status !=
            0)
            continue;
        const test_output run =
            test_shell("%s -O%zu " STRICT " main.c -o main && ./main", compilers[i], 2 - i % 2 * 2);
        if (run.status != 0)
            fail_msg("%s: %s", compilers[i], run.err);
        size_t same = 0;
        while (run.out[same] != '\0' && run.out[same] == expected[same])
            same++;
        if (run.out[same] != expected[same])
            fail_msg("%s: at byte %zu, expected '%.200s', found '%.200s'", compilers[i], same,
                     expected + same, run.out + same);
        used++;
    }
    assert_true(used > 0);
}

/* Add lookups in one table to the program, and the library's answers to `expected`. */
static void add_lookups(kt_text *program, kt_text *expected, const char *db, const kt_space *space,
                        const char *gpu, kt_random *random)
{
    enum { LOOKUPS = 100 };
    static const char *const queries[] = {"m=?", "m=? n=?", "m=? n=? k=?"};
    static const char *const arguments[] = {"s[0]", "s[0], s[1]", "s[0], s[1], s[2]"};
    const size_t count = space->key_count;
    ktune_table *table;
    assert_ok(kt_table_open(&table, db, space->name, gpu, queries[count - 1], &test_err));
    kt_text_puts(program, "{ static const int64_t sizes[] = {");
    for (int i = 0; i < LOOKUPS; i++) {
        int64_t sizes[TEST_MAX_SIZES];
        const size_t winner = kt_random_below(random, 3 * table->winner_count + 1);
        for (size_t axis = 0; axis < count; axis++) {
            sizes[axis] = winner < table->winner_count ? table->winners[winner].sizes[axis]
                                                       : test_random_size(random);
            kt_text_printf(program, "%" PRId64 ",", sizes[axis]);
        }
        ktune_match match;
        const ktune_config *config = ktune_lookup(table, sizes, count, &match);
        kt_text_printf(expected, "%s %d", space->name, match);
        if (config)
            kt_text_printf(
                expected, " %" PRId64 " %s %" PRId64, ktune_config_int(config, "block", 0),
                ktune_config_word(config, "mode", ""), ktune_config_int(config, "items", 0));
        kt_text_puts(expected, "\n");
    }
    kt_text_printf(program,
                   "};\nfor (const int64_t *s = sizes; s < sizes + %zu; s += %zu)\n"
                   "  SHOW(%s, ktune_%s_lookup(ktune_%s_find(\"%s\"), %s, &match)) }\n",
                   LOOKUPS * count, count, space->name, space->name, space->name, gpu,
                   arguments[count - 1]);
    ktune_table_close(table);
}

static void random_headers_in_one_file_answer_as_the_library_does(void **state)
{
    enum { SPACES = 16 };
    kt_text program = {0};
    kt_text expected = {0};
    (void)state;
    for (int i = 0; i < SPACES; i++)
        kt_text_printf(&program, "#include \"seed%d.h\"\n", i);
    kt_text_puts(
        &program,
        "#include \"seed0.h\"\n#include <stdio.h>\n"
        "#define SHOW(name, call) { kt_match match; const ktune_##name##_config *c = call;\\\n"
        "  printf(#name \" %d\", (int)match);\\\n"
        "  if (c) printf(\" %d %s %d\", (int)c->block, c->mode, (int)c->items);\\\n"
        "  puts(\"\"); }\n"
        "int main(void) {\n");
    for (uint64_t seed = 0; seed < SPACES; seed++) {
        kt_random random = {seed};
        const char *name = test_format("seed%" PRIu64, seed);
        const test_tuning tuning = test_random_tuning(name, &random);
        const char *db = test_store_tuning(name, &tuning);
        const char *only_gpu = seed % 2 ? "sm_89" : NULL;
        export(test_format("%s.h", name), db, name, only_gpu);
        add_lookups(&program, &expected, db, tuning.space,
                    only_gpu ? only_gpu : tuning.winners[0].gpu, &random);
        if (!only_gpu)
            add_lookups(&program, &expected, db, tuning.space, "", &random);
    }
    kt_text_puts(&program, "return 0; }\n");
    assert_prints(kt_text_finish(&program, &test_arena), kt_text_finish(&expected, &test_arena));
}

#define TEMPLATES                                                                                  \
    "name: scale\n"                                                                                \
    "source: kernel.cu\n"                                                                          \
    "problem: {type: [f32, f64], bins: {values: [8], match: exact}, fast: [true], n: [1]}\n"       \
    "params: {block: [64, 128, 256], waves: [1, 2], split: [false, true], gain: [1, 0.5]}\n"       \
    "default: {block: 64}\n"                                                                       \
    "args: {y: {type: '{type}', count: n, role: out}}\n"                                           \
    "launch:\n"                                                                                    \
    "  - {zero: y}\n"                                                                              \
    "  - {kernel: 'first<{type}, {block}, {bins}>', grid: waves, block: block, args: [y]}\n"       \
    "  - {kernel: 'second<{type}>', when: split, grid: 1, block: 32, args: [y]}\n"

static void only_the_winning_kernels_are_listed_and_each_once(void **state)
{
    static const test_winner winners[] = {
        {"sm_90", "type=f32 bins=8 fast=true n=10", "block=128 waves=1 split=false gain=1", 0},
        {"sm_90", "type=f32 bins=8 fast=true n=99", "block=128 waves=2 split=true gain=0.5", 0},
        {"sm_90", "type=f64 bins=4 fast=true n=10", "block=256 waves=1 split=false gain=1", 0},
        {"sm_80", "type=f64 bins=4 fast=true n=10", "block=64 waves=1 split=true gain=1", 0},
    };
    (void)state;
    const char *db =
        test_store_winners("kernels.db", test_space(TEMPLATES, ""), winners, KT_COUNT(winners));
    export("scale.h", db, "scale", "sm_90");
    assert_prints(
        "#include <stdio.h>\n#include \"scale.h\"\n"
        "#define NAME(...) #__VA_ARGS__,\n"
        "#define CONFIG(i, block, waves, split, gain) printf(\"%d:%d,%g \", i, block, gain);\n"
        "static const char *const names[] = {KTUNE_SCALE_KERNELS(NAME)};\n"
        "int main(void) {\n"
        "  const ktune_scale_config *c =\n"
        "      ktune_scale_lookup(ktune_scale_find(NULL, \"f32\", 8, true), 100, NULL);\n"
        "  printf(\"%d %s %s %zu \", c->kernels[0], names[c->kernels[1]], names[c->kernels[2]],\n"
        "         sizeof names / sizeof *names);\n"
        "  c = ktune_scale_lookup(ktune_scale_find(\"sm_90\", \"f64\", 4, true), 0, NULL);\n"
        "  printf(\"%d %s %d \", c->index, names[c->kernels[1]], c->kernels[2]);\n"
        "  KTUNE_SCALE_CONFIGS(CONFIG)\n"
        "  return ktune_scale_find(\"sm_80\", \"f64\", 4, true) || ktune_scale_find(NULL, NULL, 8, "
        "true)\n"
        "      || ktune_scale_find(NULL, \"f64\", 8, true) || ktune_scale_lookup(NULL, 1, NULL)\n"
        "      || KTUNE_SCALE_HAS_REPLAYED;\n"
        "}\n",
        "-1 first<float, 128, 8> second<float> 3 2 first<double, 256, 4> -1 "
        "0:128,0.5 1:128,1 2:256,1 ");
}

static void configs_that_differ_in_macros_list_no_kernels(void **state)
{
    static const test_winner winners[] = {{"sm_90", "n=1", "block=32", 0},
                                          {"sm_90", "n=9", "block=64", 0}};
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: m\nproblem: {n: [1]}\nparams: {block: [32, 64]}\nmacros: all", "1");
    const char *header = export("m.h", test_store_winners("m.db", space, winners, 2), "m", NULL);
    assert_contains(header, "differ in their macros");
    assert_null(strstr(header, "#define KTUNE_M_KERNELS"));
}

static void hostile_names_and_words_stay_text(void **state)
{
    static const char word[] = "*/ \"); ?\?/\n#error é \\";
    static const test_winner winners[] = {
        {"\"*/ GPU \\", "table=\"/*\" int=1",
         "block=32 class=1 class_=2 kt_found=3 mode=\"*/ \\\"); ?\?/\\n#error é \\\\\"",
         KT_REPLAYED},
    };
    (void)state;
    const kt_space *space = test_space(
        "name: \"a */ b #error\"\nsource: kernel.cu\nproblem: {table: ['/*'], int: [1]}\n"
        "params: {block: [32], class: [1], class_: [2], kt_found: [3], mode: [plain]}\n"
        "constraints: ['(\"?\?/\" if int % 5 else \"*/\") != mode']\n"
        "args: {y: {type: f32, count: 1, role: out}}\n"
        "launch: {kernel: 'k<{mode}>', grid: 1, block: block, args: [y]}\n",
        "");
    const char *db = test_store_winners("hostile.db", space, winners, KT_COUNT(winners));
    const char *header = export("hostile.h", db, NULL, NULL);
    assert_contains(header, "REPLAYED");
    assert_contains(header, "not safe in a macro");
    assert_prints(
        "#include <stdio.h>\n#include \"hostile.h\"\n"
        "int main(void) {\n"
        "  const ktune_a____b__error_table *t = ktune_a____b__error_find(NULL, \"/*\");\n"
        "  const ktune_a____b__error_config *c = ktune_a____b__error_lookup(t, 1, NULL);\n"
        "  printf(\"%s|%s|%d%d%d|%d\", t->gpu, c->mode, (int)c->class_, (int)c->class__,\n"
        "         (int)c->p_kt_found, KTUNE_A____B__ERROR_HAS_REPLAYED);\n"
        "  return 0;\n"
        "}\n",
        test_format("%s|%s|123|1", winners[0].gpu, word));
}

static void one_header_holds_every_space_and_sits_beside_the_library(void **state)
{
    static const char *const names[] = {"a-b", "a_b", "A_B"};
    const char *db = NULL;
    (void)state;
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        const char *yaml = test_format("name: %s\nparams: {block: [32, 64, 96]}", names[i]);
        const test_winner winner = {"sm_90", "", test_format("block=%zu", 32 * (i + 1)), 0};
        db = test_store_winners("all.db", test_lookup_space(yaml, "1"), &winner, 1);
    }
    const char *header = export("all.h", db, NULL, NULL);
    assert_string_equal(header, export("again.h", db, NULL, NULL));
    assert_prints("#include <stdio.h>\n#include \"all.h\"\n"
                  "#include \"" SOURCE_DIR "/include/ktune/ktune.h\"\n"
                  "#define BLOCK(name) (int)name##_lookup(name##_find(\"sm_90\"), &match)->block\n"
                  "int main(void) {\n"
                  "  kt_match match;\n"
                  "  printf(\"%d \", BLOCK(ktune_A_B));\n"
                  "  printf(\"%d \", BLOCK(ktune_a_b_2));\n"
                  "  printf(\"%d\", BLOCK(ktune_a_b_3));\n"
                  "  return (int)match != (int)KTUNE_MATCH_EXACT;\n"
                  "}\n",
                  "96 32 64");
}

static void nvcc_compiles_just_the_winners_of_the_example(void **state)
{
    static const test_winner winners[] = {{"sm_90", "n=2^16", "block=128 items=2", 0},
                                          {"sm_90", "n=2^24", "block=256 items=4", 0}};
    kt_space *space;
    (void)state;
    if (test_shell("command -v nvcc").status != 0)
        skip();
    assert_ok(
        kt_space_load(&space, SOURCE_DIR "/examples/saxpy/saxpy.yaml", &test_arena, &test_err));
    export("saxpy_tuned.h", test_store_winners("saxpy.db", space, winners, 2), "saxpy", NULL);
    const test_output run = test_shell(
        "nvcc -std=c++17 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -Xptxas -v -c -I. "
        "-I" SOURCE_DIR "/include " SOURCE_DIR
        "/examples/export/main.cu 2>log || { cat log; exit; }\n"
        "sed -n 's/.*entry function ._Z5saxpyILi\\([0-9]*\\)ELi\\([0-9]*\\).*/\\1x\\2/p' log | "
        "sort");
    assert_string_equal(run.out, "128x2\n256x4\n");
}

static void what_cannot_be_exported_is_refused(void **state)
{
    static const test_winner winner = {"sm_90", "n=4096", "block=32", 0};
    (void)state;
    const kt_space *space = test_lookup_space(
        "name: r\nproblem: {n: [1]}\nparams: {block: [32]}\nconstraints: [block <= n ** 0.5]", "1");
    const char *db = test_store_winners("root.db", space, NULL, 0);
    assert_fails(try_export("r.h", db, "r", NULL), KTUNE_ERROR_NOT_FOUND, "no winners");
    assert_fails(try_export("r.h", db, NULL, NULL), KTUNE_ERROR_NOT_FOUND, "no winners");
    assert_fails(try_export("r.h", db, "s", NULL), KTUNE_ERROR_NOT_FOUND, "no space 's'");
    assert_fails(try_export("r.h", test_path("no.db"), "reduce", NULL), KTUNE_ERROR_NOT_FOUND,
                 "no such database");
    test_store_winners("root.db", space, &winner, 1);
    assert_fails(try_export("r.h", db, "r", NULL), KTUNE_ERROR_UNSUPPORTED, "takes a root");
}

static void a_header_compiles_where_the_tuned_macros_are_defined(void **state)
{
    static const test_winner winner = {"sm_90", "n=8", "block=64 UNROLL=4 size=2 table=3", 0};
    (void)state;
    /* The header's own code has variables called size, table, step and rows. */
    const kt_space *space = test_lookup_space(
        "name: u\nproblem: {n: [1]}\nparams: {block: [64], UNROLL: [1, 4], size: [2], table: [3]}\n"
        "let: {step: 2 * size}\nmacros: [all, step]\noptions: ['-Drows={size}']",
        "1");
    export("u.h", test_store_winners("u.db", space, &winner, 1), "u", NULL);
    assert_prints("#include <stdio.h>\n"
                  "#define UNROLL 1\n#define size 5\n#define table 6\n#define step 7\n#define rows "
                  "8\n#define n 9\n"
                  "#include \"u.h\"\n"
                  "int main(void) {\n"
                  "  const ktune_u_config *c = ktune_u_lookup(ktune_u_find(NULL), n, NULL);\n"
                  "  printf(\"%d %d %d \", (int)c->block, (int)c->p_UNROLL, (int)c->p_table);\n"
                  "  printf(\"%d%d%d%d%d\", UNROLL, size, table, step, rows);\n"
                  "  return 0;\n"
                  "}\n",
                  "64 4 3 15678");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_headers_in_one_file_answer_as_the_library_does),
        cmocka_unit_test(only_the_winning_kernels_are_listed_and_each_once),
        cmocka_unit_test(configs_that_differ_in_macros_list_no_kernels),
        cmocka_unit_test(hostile_names_and_words_stay_text),
        cmocka_unit_test(one_header_holds_every_space_and_sits_beside_the_library),
        cmocka_unit_test(nvcc_compiles_just_the_winners_of_the_example),
        cmocka_unit_test(what_cannot_be_exported_is_refused),
        cmocka_unit_test(a_header_compiles_where_the_tuned_macros_are_defined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
