/* When plans make tensor maps and textures, and where lookups and the audit use them. */
#include "tests/support/device.h"

#include "tests/support/fake_gpu.h"

enum { BYTES = 8192 };

static fake_probe *probe;

static ktune_plan *open_example(const char *name, const char *query, const char *signature,
                                test_winner winner)
{
    const kt_space *space =
        test_load_space(test_source_path(test_format("examples/%s/%s.yaml", name, name)));
    winner.gpu = test_gpu()->name;
    const char *db = test_store_winners(test_format("%s.db", name), space, &winner, 1);
    ktune_table *table = test_open_table(db, name, query);
    ktune_plan *plan;
    assert_ok(ktune_plan_open(&plan, table, signature, NULL, space->key_count, KTUNE_PLAN_LAZY,
                              &test_err));
    ktune_table_close(table);
    return plan;
}

static ktune_status multiply(ktune_plan *plan, int64_t m, int64_t k, const char *a, const char *b,
                             void *c)
{
    return ktune_plan_launch(plan, (int64_t[]){m, 4, k}, 3, (const void *[]){&a, &b, &c}, 3, NULL,
                             &test_err);
}

static void a_map_is_encoded_only_when_its_address_or_sizes_change(void **state)
{
    ktune_plan *plan = open_example(
        "tma_gemm", "m=? n=? k=?", "const bf16 *a, const bf16 *b, bf16 *c",
        (test_winner){.problem = "m=4 n=4 k=8", "bm=128 bn=256 stages=4 swizzle=128 band=8"});
    char *a = test_device_filled(0, BYTES);
    char *b = test_device_filled(0, BYTES);
    char *c = test_device_filled(0, BYTES);
    const struct {
        int64_t m, k;
        char *a, *c;
        size_t encoded;
    } calls[] = {{4, 8, a, c, 2},        {4, 8, a, c, 0},      {4, 8, a, c + 4, 0},
                 {4, 8, a + 16, c, 1},   {5, 8, a + 16, c, 1}, {5, 16, a + 16, c, 2},
                 {0, 16, NULL, NULL, 0}, {5, 16, a + 16, c, 0}};
    (void)state;
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        const size_t before = probe->tensor_maps;
        assert_ok(multiply(plan, calls[i].m, calls[i].k, calls[i].a, b, calls[i].c));
        assert_cuda(cuStreamSynchronize, NULL);
        assert_int_equal(probe->tensor_maps - before, calls[i].encoded);
    }
    assert_fails(multiply(plan, 4, 8, a + 8, b, c), KTUNE_ERROR_INVALID, "a multiple of 16 bytes");
    assert_fails(multiply(plan, 4, 12, a, b, c), KTUNE_ERROR_NO_CONFIG,
                 "in a_map, a stride is a multiple of 16 bytes (k)");
    test_fail_driver_call("cuTensorMapEncodeTiled", 1, CUDA_ERROR_INVALID_VALUE);
    assert_fails(multiply(plan, 4, 8, a, b, c), KTUNE_ERROR_CUDA, "cannot make 'a_map'");
    assert_ok(multiply(plan, 4, 8, a, b, c));
    assert_cuda(cuStreamSynchronize, NULL);
    ktune_plan_close(plan);
}

static const test_winner by_texture = {.problem = "height=4 width=16",
                                       "fetch=texture block_x=32 block_y=2 rows=1"};

static void a_texture_is_made_once_and_lasts_as_long_as_its_plan(void **state)
{
    ktune_plan *plan =
        open_example("blur", "height=? width=?", "const float *image, float *out", by_texture);
    char *images = test_device_filled(0, BYTES);
    char *out = test_device_filled(0, BYTES);
    (void)state;
    for (size_t i = 0; i < 6; i++) {
        const char *image = images + i % 2 * 512;
        assert_ok(ktune_plan_launch(plan, (int64_t[]){4, 16}, 2, (const void *[]){&image, &out}, 2,
                                    NULL, &test_err));
    }
    assert_true(probe->textures == 2 && probe->live_textures == 2);
    ktune_plan_close(plan);
    assert_int_equal(probe->live_textures, 0);
}

static void an_exported_lookup_obeys_the_limits(void **state)
{
    (void)state;
    ktune_plan_close(
        open_example("blur", "height=? width=?", "const float *image, float *out", by_texture));
    test_write("main.c",
               "#include \"blur.h\"\n#include <stdio.h>\n"
               "int main(void) {\n"
               "    for (int width = 15; width <= 17; width++)\n"
               "        puts(ktune_blur_lookup(ktune_blur_find(NULL), 4, width, NULL)->fetch);\n"
               "}\n");
    const test_output run = test_shell(
        "tune export blur --db blur.db --format c -o blur.h >&2 && cc main.c && ./a.out");
    assert_string_equal(run.out, "loads\ntexture\nloads\n");
}

/* The audit's 1009 is no legal width for the texture, which is made wrong at the next that is. */
static void the_audit_moves_to_sizes_that_a_descriptor_allows(void **state)
{
    (void)state;
    const test_output run = test_shell(
        "cp '%s'/blur.* . && sed -i 's/address: clamp/address: mode/; "
        "s/^let:/&\\n  mode: (\"border\" if width == 1016 else \"clamp\")/' blur.yaml && "
        "tune run --space blur.yaml --problem height=2,width=16 --config fetch=texture --audit "
        "2>&1",
        test_source_path("examples/blur"));
    assert_contains(run.out, "in the audit at height=2 width=1016");
}

int main(void)
{
    probe = test_use_fake_gpu();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_is_encoded_only_when_its_address_or_sizes_change),
        cmocka_unit_test(a_texture_is_made_once_and_lasts_as_long_as_its_plan),
        cmocka_unit_test(an_exported_lookup_obeys_the_limits),
        cmocka_unit_test(the_audit_moves_to_sizes_that_a_descriptor_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
