/* Compiling with the real NVRTC. None of it needs a GPU. */
#include "tests/support/support.h"

#include <unistd.h>

#include "base/space/recipe.h"
#include "gpu/compile.h"
#include "gpu/nvrtc.h"

static const char *compiler_log;

/* `more` is added to a space that has only its kernel. */
static const kt_space *space_of(const char *kernel, const char *more, const char *source)
{
    return test_space(test_format("name: s\nsource: kernel.cu\n%s\n"
                                  "args: {y: {type: f32, count: 1, role: out}}\n"
                                  "launch: {kernel: '%s', grid: 1, block: 32, args: [y]}\n",
                                  more, kernel),
                      source);
}

static kt_program program_of(const kt_space *space, const char *config)
{
    const kt_point point = test_point(space, "", config);
    kt_recipe recipe;
    assert_ok(kt_recipe_make(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    return recipe.program;
}

static ktune_status compile_with_pch(kt_code *out, const kt_space *space, const char *config,
                                     const char *folder)
{
    const kt_program program = program_of(space, config);
    return kt_nvrtc_compile(out, &compiler_log, &(kt_batch){&program, 1, {.cc = 90}, folder},
                            &test_arena, &test_err);
}

static ktune_status compile(const kt_space *space, const char *config)
{
    return compile_with_pch(&(kt_code){0}, space, config, NULL);
}

static const kt_nvrtc *nvrtc(void)
{
    const kt_nvrtc *loaded;
    assert_ok(kt_nvrtc_load(&loaded, &test_err));
    return loaded;
}

static void a_template_in_a_namespace_is_built_for_half(void **state)
{
    const kt_space *space =
        space_of("my::ops::twice<{type}>", "params: {type: [f16, __half, bf16, uint8_t]}",
                 "#include <cuda_fp16.h>\n#include \"cuda_bf16.h\"\n"
                 "namespace my::ops { template <class T> __global__ void twice(T *y) "
                 "{ *y = *y + *y; } }\n");
    static const char *const cases[][2] = {
        {"type=f16", "_ZN2my3ops5twiceI6__halfEEvPT_\n"},
        {"type=__half", "_ZN2my3ops5twiceI6__halfEEvPT_\n"},
        {"type=bf16", "_ZN2my3ops5twiceI13__nv_bfloat16EEvPT_\n"},
        {"type=uint8_t", "_ZN2my3ops5twiceIhEEvPT_\n"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_code code;
        assert_ok(compile_with_pch(&code, space, cases[i][0], NULL));
        assert_string_equal(code.symbols, cases[i][1]);
        assert_memory_equal(code.image, "\177ELF", 4);
        assert_int_equal(code.target.cc, 90);
    }
}

static void c_headers_work_before_and_after_the_toolkits(void **state)
{
    static const char c_headers[] =
        "#include <stdint.h>\n#include <cstdint>\n#include <float.h>\n#include <climits>\n"
        "#include <cmath>\n#include <stdio.h>\n#include <cassert>\n#include <stdlib.h>\n";
    static const char toolkit[] =
        "#include <cuda_runtime.h>\n#include <cooperative_groups.h>\n#include <mma.h>\n#include "
        "<cuda/std/cstdint>\n"
        "#include <cuda/std/climits>\n#include <cuda/std/cfloat>\n#include <cuda/std/cmath>\n";
    static const char body[] =
        "static_assert(sizeof(std::uint64_t) == 8 && INT_MAX == 2147483647 && INT64_MIN < 0, \"\");"
        "static_assert(FLT_MAX == 0x1.fffffep127f && DBL_EPSILON == 0x1p-52, \"\");\n"
        "__global__ void k(float *y) { assert(y); *y = fminf(INFINITY, (uint32_t)M_PI); }\n";
    (void)state;
    assert_ok(compile(space_of("k", "", test_format("%s%s", c_headers, body)), ""));
    assert_ok(compile(space_of("k", "", test_format("%s%s%s", c_headers, toolkit, body)), ""));
    assert_ok(compile(space_of("k", "", test_format("%s%s%s", toolkit, c_headers, body)), ""));
}

static void own_headers_are_found_beside_their_includer_and_through_options(void **state)
{
    (void)state;
    test_write("detail/a.cuh", "#include \"same.cuh\"\n#include <far.cuh>\n");
    test_write("detail/same.cuh", "constexpr int inner = 1;\n");
    test_write("same.cuh", "constexpr int outer = 2;\n");
    test_write("my include/far.cuh", "constexpr int far = 4;\n");
    assert_ok(compile(space_of("k", "options: -I my include",
                               "#include \"detail/a.cuh\"\n#include \"same.cuh\"\n"
                               "static_assert(inner + outer + far == 7, \"\");\n"
                               "__global__ void k(float *) {}\n"),
                      ""));
}

static void a_missing_header_lists_where_it_was_sought(void **state)
{
    (void)state;
    assert_fails(compile(space_of("k", "options: -I. -Itypo", "\n#include \"gone.cuh\"\n"), ""),
                 KTUNE_ERROR_COMPILE, "kernel.cu(2)");
    assert_contains(test_err.message, "gone.cuh");
    assert_contains(test_err.message,
                    test_format("the including file's folder, %s, %s (which does not exist), ",
                                test_path("."), test_path("typo")));
    assert_contains(test_err.message, nvrtc()->info.include_folders.items[0]);
}

static void no_header_comes_from_the_current_folder(void **state)
{
    static const char *const sources[] = {"#include \"stray.cuh\"\n", "#include \"own.cuh\"\n",
                                          "#define NAME \"stray.cuh\"\n#include NAME\n"};
    (void)state;
    test_write("own.cuh", sources[0]);
    test_write("elsewhere/stray.cuh", "__global__ void k(float *) {}\n");
    assert_int_equal(chdir(test_path("elsewhere")), 0);
    for (size_t i = 0; i < KT_COUNT(sources); i++)
        assert_fails(compile(space_of("k", "", sources[i]), ""), KTUNE_ERROR_COMPILE,
                     "open source file \"stray.cuh\"");
}

static void macros_with_common_names_leave_cub_alone(void **state)
{
    static const char params[] = "params: {T: f32, x: 3, N: 5, BLOCK_THREADS: 64, size: 7}\n"
                                 "macros: all";
    static const char config[] = "T=f32 x=3 N=5 BLOCK_THREADS=64 size=7";
    static const char include[] = "#include <cub/block/block_reduce.cuh>\n";
    static const char body[] =
        "static_assert(sizeof(T) == 4 && x + N + size == 15, \"\");\n"
        "__global__ void k(T *y) { *y = cub::BlockReduce<T, BLOCK_THREADS>().Sum(*y); }\n";
    (void)state;
    assert_ok(compile(space_of("k", params, test_format("%s%s", include, body)), config));
    test_write("own.cuh", test_format("#if N == 5\n%s#endif\n", include));
    assert_ok(
        compile(space_of("k", params, test_format("#include \"own.cuh\"\n%s", body)), config));
}

static void the_source_may_give_a_macro_a_fallback_but_not_override_it(void **state)
{
    static const char params[] = "params: {B: [4, 8]}\nmacros: B";
    static const char body[] = "static_assert(B == 8, \"\");\n__global__ void k(float *) {}\n";
    (void)state;
    assert_ok(
        compile(space_of("k", params,
                         test_format("#ifndef B\n#define B 4\n#endif\n#define BB 1\n%s", body)),
                "B=8"));
    test_write("own.cuh", "#pragma once\n# define B 4\n");
    assert_fails(
        compile(space_of("k", params, test_format("#include \"own.cuh\"\n%s", body)), "B=8"),
        KTUNE_ERROR_COMPILE, "the space sets B, so put this #define in an #ifndef");
    assert_contains(test_err.message, "own.cuh(2)");
}

static void an_error_names_its_own_line(void **state)
{
    static const char *const openings[] = {
        "\n\n\n\n",
        "// A comment.\n#include <cuda_fp16.h>\n\n\n",
        "struct one;\n#include <cuda_fp16.h> /* two\nlines */\n\n",
        "#if B == 0\n#include <cuda_fp16.h>\n#endif\n\n",
        "#ifndef B\n#define B \\\n 4\n#endif\n",
        "__device__ void f()\n{\n    int error;\n}\n", /* a warning comes first */
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(openings); i++) {
        const char *source =
            test_format("%s__global__ void k(float *y) { *y = z; }\n", openings[i]);
        assert_fails(compile(space_of("k", "params: {B: 1}\nmacros: B", source), "B=1"),
                     KTUNE_ERROR_COMPILE, "kernel.cu(5): error: identifier \"z\" is undefined");
    }
}

static void options_are_read_as_on_a_command_line(void **state)
{
    static const char *const cases[] = {
        "options: -DONE=1  --use_fast_math ",
        "options: [-D ONE=1, --maxrregcount 32, '']",
        "options: [-DONE=1, -Xptxas -v]",
        "options: ['-DONE={1}  -arch=sm_90a']",
    };
    static const char source[] = "static_assert(ONE == 1, \"\");\n__global__ void k(float *) {}\n";
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_ok(compile(space_of("k", cases[i], source), ""));
    assert_fails(compile(space_of("k", "options: --fast", source), ""), KTUNE_ERROR_COMPILE,
                 "--fast");
    assert_fails(compile(space_of("kk", cases[0], source), ""), KTUNE_ERROR_COMPILE, "\"kk\"");
}

static void a_precompiled_header_serves_every_value_of_a_macro(void **state)
{
    const kt_space *space =
        space_of("k", "params: {N: [64, 128]}\nmacros: N",
                 "#include <cub/block/block_reduce.cuh>\n"
                 "__global__ void k(float *y) { *y = cub::BlockReduce<float, N>().Sum(*y); }\n");
    static const char list[] = "stat -c '%n %i %s %y' pch/*.pch";
    kt_code first;
    kt_code second;
    kt_code plain;
    (void)state;
    if (nvrtc()->info.version < 12080)
        skip();
    assert_int_equal(test_shell("mkdir pch").status, 0);
    assert_ok(compile_with_pch(&first, space, "N=64", test_path("pch")));
    const test_output made = test_shell("%s", list);
    assert_int_equal(made.status, 0);
    /* NVRTC writes the file again whenever it cannot use it. */
    assert_ok(compile_with_pch(&second, space, "N=128", test_path("pch")));
    assert_string_equal(test_shell("%s", list).out, made.out);
    assert_ok(compile_with_pch(&plain, space, "N=128", NULL));
    assert_int_equal(second.hash, plain.hash);
    assert_int_not_equal(second.hash, first.hash);
}

static void a_batch_shares_one_image(void **state)
{
    const kt_space *space = space_of("k<{n}>", "params: {n: [1, 2]}",
                                     "template <int N> __global__ void k(float *y) { *y = N; }\n");
    const kt_program programs[] = {program_of(space, "n=1"), program_of(space, "n=2")};
    kt_code codes[2];
    (void)state;
    assert_ok(kt_nvrtc_compile(codes, &compiler_log, &(kt_batch){programs, 2, {.cc = 90}, NULL},
                               &test_arena, &test_err));
    assert_ptr_equal(codes[0].image, codes[1].image);
    assert_string_equal(codes[0].symbols, "_Z1kILi1EEvPf\n");
    assert_string_equal(codes[1].symbols, "_Z1kILi2EEvPf\n");
}

static void the_cpp_headers_have_their_std_names(void **state)
{
    (void)state;
    assert_ok(compile(
        space_of(
            "k", "",
            "#include <cstddef>\n#include <cmath>\n"
            "static_assert(sizeof(std::size_t) == 8 && std::ptrdiff_t(-1) < 0, \"\");\n"
            "static_assert(sizeof(std::sqrt(1.0f)) == 4 && sizeof(std::abs(1.0)) == 8, \"\");\n"
            "__global__ void k(float *y) { *y = std::isnan(*y) ? 0 : std::exp(*y); }\n"),
        ""));
}

static void dot_products_of_bytes_need_no_header(void **state)
{
    (void)state;
    assert_ok(compile(
        space_of(
            "k", "",
            "__global__ void k(int *y)\n"
            "{ *y = __dp4a(*y, 1, 2) + __dp4a(unsigned(*y), 1U, 2U) + __dp2a_lo(*y, 1, 2); }\n"),
        ""));
}

static void a_header_that_is_tested_for_or_pre_included_counts(void **state)
{
    static const char *const cases[][2] = {
        {"", "#if __has_include(\"sub/../seen.h\")\n#define SEEN 1\n#endif\n"},
        {"options: -I.", "#if 0 || __has_include ( <seen.h> )\n#define SEEN 1\n#endif\n"},
        {"", "# /* a */ include \\\n \"seen.h\"\n"},
        {"options: --pre-include=seen.h", ""},
        {"options: [-include, sub/../seen.h]", ""},
        {"options: -isystem .", "#include <seen.h>\n"},
    };
    (void)state;
    test_write("sub/other.h", "");
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *source = test_format(
            "%sstatic_assert(SEEN == 1, \"\");\n__global__ void k(float *) {}\n", cases[i][1]);
        test_write("seen.h", "#define SEEN 1\n");
        const kt_space *space = space_of("k", cases[i][0], source);
        assert_ok(compile(space, ""));
        test_write("seen.h", "#define SEEN 2\n");
        assert_int_not_equal(space_of("k", cases[i][0], source)->revision, space->revision);
    }
}

static void a_source_keeps_bytes_that_are_not_utf_8(void **state)
{
    (void)state;
    assert_ok(compile(
        space_of("k", "", "// \223\372\226\173\201\102 \n__global__ void k(float *) {}\n"), ""));
    assert_contains(space_of("k", "", "const char text[] = \"\351\";\n")->sources.files->text,
                    "\"\351\"");
}

static void compiled_means_machine_code_for_the_gpu(void **state)
{
    static const char *const options[] = {"-arch=compute_90", "-arch=sm_80", "-dlto", "-rdc=true",
                                          "-gencode arch=compute_80,code=compute_80"};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(options); i++) {
        const char *line = test_format("options: '%s'", options[i]);
        kt_code code;
        assert_ok(compile_with_pch(&code, space_of("k", line, "__global__ void k(float *) {}\n"),
                                   "", NULL));
        assert_memory_equal(code.image, "\177ELF", 4);
        assert_string_equal(kt_target_format(code.target).text, "sm_90");
        assert_fails(
            compile(space_of("k", line, "__global__ void k(float *) { asm(\"none;\"); }\n"), ""),
            KTUNE_ERROR_COMPILE, "none");
    }
}

static void specific_instructions_get_the_specific_target(void **state)
{
    static const char *const cases[][2] = {
        {"__global__ void k(float *) { asm volatile(\"wgmma.fence.sync.aligned;\"); }", "sm_90a"},
        {"#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error\n#endif\n__global__ void k(float *) {}",
         "sm_90a"},
        {"/* No wgmma. */ __global__ void k(float *) {}", "sm_90"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        kt_code code;
        assert_ok(compile_with_pch(&code, space_of("k", "", cases[i][0]), "", NULL));
        assert_string_equal(kt_target_format(code.target).text, cases[i][1]);
    }
}

static void the_log_speaks_only_of_the_users_lines(void **state)
{
    static const char *const openings[] = {"#include <stdio.h>\n#include <cuda_fp16.h>\n",
                                           "#include <cuda_fp16.h>\n#include <stdio.h>\n"};
    (void)state;
    assert_int_equal(test_shell("mkdir noise").status, 0);
    for (size_t i = 0; i < KT_COUNT(openings); i++) {
        const char *source = test_format("%s__global__ void k(float *) {}\n", openings[i]);
        assert_ok(
            compile_with_pch(&(kt_code){0}, space_of("k", "", source), "", test_path("noise")));
        assert_string_equal(compiler_log, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_in_a_namespace_is_built_for_half),
        cmocka_unit_test(c_headers_work_before_and_after_the_toolkits),
        cmocka_unit_test(own_headers_are_found_beside_their_includer_and_through_options),
        cmocka_unit_test(a_missing_header_lists_where_it_was_sought),
        cmocka_unit_test(no_header_comes_from_the_current_folder),
        cmocka_unit_test(macros_with_common_names_leave_cub_alone),
        cmocka_unit_test(the_source_may_give_a_macro_a_fallback_but_not_override_it),
        cmocka_unit_test(an_error_names_its_own_line),
        cmocka_unit_test(options_are_read_as_on_a_command_line),
        cmocka_unit_test(a_precompiled_header_serves_every_value_of_a_macro),
        cmocka_unit_test(a_batch_shares_one_image),
        cmocka_unit_test(the_cpp_headers_have_their_std_names),
        cmocka_unit_test(dot_products_of_bytes_need_no_header),
        cmocka_unit_test(a_header_that_is_tested_for_or_pre_included_counts),
        cmocka_unit_test(a_source_keeps_bytes_that_are_not_utf_8),
        cmocka_unit_test(compiled_means_machine_code_for_the_gpu),
        cmocka_unit_test(specific_instructions_get_the_specific_target),
        cmocka_unit_test(the_log_speaks_only_of_the_users_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
