/* fp8, bool, complex and vector types, and textures, from the tuner to a plan. */
#include "tests/support/device.h"

#include "tuner/io/npy.h"

/* The config with `wrong=true` gets `error` as its last argument. */
static const char *write_space(const char *args, const char *kernel, const char *error)
{
    test_write("arguments.cu", test_read(test_source_path("tests/fake/arguments.cu"), NULL));
    return test_write("space.yaml", test_format("name: types\nsource: arguments.cu\n"
                                                "params: {wrong: [false, true]}\n"
                                                "let: {amount: %s if wrong else 0}\n"
                                                "args:\n%s\n"
                                                "launch: {grid: 1, block: 32, %s}\n",
                                                error, args, kernel));
}

/* `failure` is NULL if the wrong config must pass. */
static void check_verdict(const char *failure)
{
    const test_output run =
        test_shell("tune run --space space.yaml --config wrong=true --dump . 2>&1");
    if (failure)
        assert_contains(run.out, failure);
    else if (run.status != 0)
        fail_msg("%s", run.out);
}

/* The error is added to the last byte. */
static void each_type_has_a_fitting_tolerance(void **state)
{
    static const char *const cases[][4] = {
        {"f8e4m3", "1", "1", NULL},
        {"f8e4m3", "1", "2", "y[2]: expected 1, found 1.25"},
        {"f8e4m3", "0", "1", NULL},
        {"f8e5m2", "1", "1", NULL},
        {"f8e5m2", "0", "2", "y[2]: expected 0, found 3.05"},
        {"bool", "random", "0", NULL},
        {"bool", "true", "-1", "y[2]: expected 1, found 0"},
        {"float4", "1", "1", "y[2].w: expected 1, found 4; 1 of 12 wrong"},
        {"uchar3", "iota", "1", "y[2].z: expected 8, found 9"},
        {"half2", "1", "1", "y[2].y: expected 1, found 1.25"},
        {"c64", "1", "63", "y[2].imag: expected 0, found 0.5"},
    };
    (void)state;
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        const char *type = cases[i][0];
        write_space(test_format("  bytes: {type: i32, value: 3 * sizeof(%s)}\n"
                                "  x: {type: %s, count: 3, role: in, fill: %s}\n"
                                "  y: {type: %s, count: 3, role: out}\n"
                                "  error: {type: i32, value: amount}",
                                type, type, cases[i][1], type),
                    "kernel: copy_bytes, args: [bytes, x, y, error]", cases[i][2]);
        check_verdict(cases[i][3]);
    }
}

static const char *write_rotation(const char *error)
{
    return write_space("  n: {type: i32, value: 2 + 0 * gpu.cc}\n"
                       "  by: {type: c128, value: 3}\n"
                       "  mask: {type: bool, count: 2, role: in, fill: iota}\n"
                       "  x: {type: c128, count: 2, role: in, fill: 1000}\n"
                       "  y: {type: c128, count: 2, role: out}\n"
                       "  error: {type: f64, value: amount}",
                       "kernel: rotate, args: [n, by, mask, x, y, error]", error);
}

static void a_complex_part_is_judged_by_the_modulus(void **state)
{
    static const double expected[] = {1000, 1e-10, 3000, 1e-10};
    kt_npy y;
    (void)state;
    write_rotation("1e-10");
    check_verdict(NULL);
    assert_contains(test_read(test_path("y.npy"), NULL) + 10, "'<c16'");
    assert_ok(kt_npy_read(&y, test_path("y.npy"), KT_C128, &test_arena, &test_err));
    assert_memory_equal(y.elements, expected, sizeof expected);
    write_rotation("2e-9");
    check_verdict("y[0].imag: expected 0, found 2");
}

static ktune_table *table_of(const char *path, const char *query, test_winner winner)
{
    const kt_space *space = test_load_space(path);
    winner.gpu = test_gpu()->name;
    return test_open_table(test_store_winners(test_format("%s.db", space->name), space, &winner, 1),
                           space->name, query);
}

static void a_plan_passes_a_scalar_of_16_bytes(void **state)
{
    static const double by[] = {0, 1};
    static const double expected[] = {1, 2, -4, 3};
    ktune_table *table =
        table_of(write_rotation("1"), "", (test_winner){.problem = "", "wrong=false"});
    void *mask = test_device_copy((bool[]){false, true}, 2);
    void *x = test_device_copy((double[]){1, 2, 3, 4}, sizeof expected);
    void *y = test_device_filled(0, sizeof expected);
    double found[4];
    ktune_plan *plan;
    (void)state;
    assert_ok(ktune_plan_open(&plan, table,
                              "cuDoubleComplex by, const bool *mask, const double2 *x, c128 *y",
                              NULL, 0, 0, &test_err));
    assert_ok(
        ktune_plan_launch(plan, NULL, 0, (const void *[]){by, &mask, &x, &y}, 4, NULL, &test_err));
    test_device_read(found, y, sizeof found);
    assert_memory_equal(found, expected, sizeof expected);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

enum { HEIGHT = 3, WIDTH = 16, PIXELS = HEIGHT * WIDTH };

/* Black, but for the second pixel of the second row. */
static void *make_image(int64_t width, float brightness)
{
    float pixels[PIXELS] = {0};
    pixels[width + 1] = brightness;
    return test_device_copy(pixels, sizeof pixels);
}

static void *blur(ktune_plan *plan, int64_t width, float brightness, CUstream stream)
{
    void *image = make_image(width, brightness);
    void *out = test_device_filled(0, sizeof(float[PIXELS]));
    if (stream)
        assert_cuda(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(ktune_plan_launch(plan, (int64_t[]){HEIGHT, width}, 2, (const void *[]){&image, &out},
                                2, stream, &test_err));
    return out;
}

static void check_blur(const void *out, int64_t width, float brightness)
{
    float pixels[PIXELS];
    test_device_read(pixels, out, sizeof pixels);
    assert_float_equal(pixels[0], brightness / 16, 0.01F);
    assert_float_equal(pixels[width + 1], brightness / 4, 0.01F);
    assert_float_equal(pixels[width + 2], brightness / 8, 0.01F);
}

static void a_texture_serves_where_it_can_and_outlives_later_launches(void **state)
{
    ktune_table *table = table_of(
        test_source_path("examples/blur/blur.yaml"), "height=? width=?",
        (test_winner){.problem = "height=3 width=16", "fetch=texture block_x=32 block_y=2 rows=4"});
    CUstream stream = test_new_stream();
    CUgraph graph;
    CUgraphExec replay;
    ktune_plan *plan;
    (void)state;
    assert_ok(ktune_plan_open(&plan, table, "const float *image, float *out",
                              (int64_t[]){HEIGHT, WIDTH}, 2, 0, &test_err));
    check_blur(blur(plan, WIDTH - 1, 16, NULL), WIDTH - 1, 16);
    assert_string_equal(ktune_config_word(ktune_plan_config(plan, NULL), "fetch", ""), "loads");

    const void *captured = blur(plan, WIDTH, 32, stream);
    assert_cuda(cuStreamEndCapture, stream, &graph);
    assert_string_equal(ktune_config_word(ktune_plan_config(plan, NULL), "fetch", ""), "texture");
    check_blur(blur(plan, WIDTH, 48, NULL), WIDTH, 48);
    assert_cuda(cuGraphInstantiateWithFlags, &replay, graph, 0);
    assert_cuda(cuGraphLaunch, replay, stream);
    assert_cuda(cuStreamSynchronize, stream);
    check_blur(captured, WIDTH, 32);
    assert_cuda(cuGraphExecDestroy, replay);
    assert_cuda(cuGraphDestroy, graph);
    ktune_plan_close(plan);
    ktune_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_has_a_fitting_tolerance),
        cmocka_unit_test(a_complex_part_is_judged_by_the_modulus),
        cmocka_unit_test(a_plan_passes_a_scalar_of_16_bytes),
        cmocka_unit_test(a_texture_serves_where_it_can_and_outlives_later_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
