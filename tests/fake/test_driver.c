/* Other tests trust the fake driver to be as strict as a real one. */
#include "tests/support/fake_gpu.h"

#include <stdlib.h>

#include "gpu/cache.h"
#include "gpu/device.h"
#include "gpu/launch.h"
#include "tests/support/device.h"

enum { COUNT, TIME, X, Y, TICKET, SPARE, ARG_COUNT };
enum { N = 16384, BYTES = N * sizeof(float) };

typedef struct rig {
    kt_recipe recipe;
    kt_kernel kernel;
    kt_bits values[ARG_COUNT];
    CUstream stream;
} rig;

static CUdeviceptr zeros(size_t bytes, CUstream stream)
{
    CUdeviceptr address;
    assert_cuda(cuMemAlloc_v2, &address, bytes);
    assert_cuda(cuMemsetD8Async, address, 0, bytes, stream);
    return address;
}

/* Each has a GPU of its own, since faults stick. */
static rig make_rig(const char *fault, int shared_bytes)
{
    static int ordinal;
    rig r = {0};
    kt_gpu gpu;
    kt_code code;
    CUmodule module;
    const char *path = test_scripted_space(
        test_format("let: {fault: '\"%s\"', micros: 10, shared: %d}\n", fault, shared_bytes));
    const kt_space *space = test_load_space(path);
    const kt_point point = test_point(space, test_format("n=%d", N), "block=64");
    assert_ok(kt_device_describe(&gpu, ordinal, &test_err));
    assert_ok(kt_device_activate(ordinal++, &test_err));
    assert_ok(kt_recipe_make(&r.recipe, space, &space->launch, &point, &test_arena, &test_err));
    assert_ok(kt_cache_compile(&code, &r.recipe.program, 90, &test_arena, &test_err));
    assert_cuda(cuModuleLoadData, &module, code.image);
    assert_ok(kt_kernels_find(&r.kernel, module, &code, &r.recipe, &gpu, &test_err));
    assert_cuda(cuStreamCreate, &r.stream, CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; i < ARG_COUNT; i++)
        r.values[i] = i < X ? r.recipe.operands[i].scalar : zeros(BYTES, r.stream);
    return r;
}

static ktune_status launch(const rig *r)
{
    return kt_recipe_launch(&r->recipe, &r->kernel, r->values, r->stream, &test_err);
}

static double micros_in_a_graph(const rig *r)
{
    CUgraph graph;
    CUgraphExec exec;
    CUevent start;
    CUevent end;
    float millis;
    assert_cuda(cuStreamBeginCapture_v2, r->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_ok(launch(r));
    assert_cuda(cuStreamEndCapture, r->stream, &graph);
    assert_cuda(cuGraphInstantiateWithFlags, &exec, graph, 0);
    assert_cuda(cuEventCreate, &start, 0);
    assert_cuda(cuEventCreate, &end, 0);
    assert_cuda(cuEventRecord, start, r->stream);
    assert_cuda(cuGraphLaunch, exec, r->stream);
    assert_cuda(cuEventRecord, end, r->stream);
    assert_cuda(cuEventElapsedTime, &millis, start, end);
    assert_cuda(cuEventDestroy_v2, start);
    assert_cuda(cuEventDestroy_v2, end);
    assert_cuda(cuGraphExecDestroy, exec);
    assert_cuda(cuGraphDestroy, graph);
    return 1000 * millis;
}

static void a_kernel_runs_as_the_callback_of_its_name(void **state)
{
    (void)state;
    const rig r = make_rig("writes_half", 0);
    float *x = (float *)r.values[X];
    x[0] = x[N - 1] = 3;
    assert_ok(launch(&r));
    assert_string_equal(test_use_fake_gpu()->last_kernel, "scripted<(Fault)1, 0>");
    assert_float_equal(((float *)r.values[Y])[0], 6, 0);
    assert_float_equal(((float *)r.values[Y])[N - 1], 0, 0);
}

static void data_is_quick_until_a_cache_of_other_data_has_passed(void **state)
{
    (void)state;
    const rig r = make_rig("right", 0);
    assert_float_equal(micros_in_a_graph(&r), 10 + 3 * BYTES / 400e3, 0.12);
    zeros(1 << 20, r.stream);
    assert_float_equal(micros_in_a_graph(&r), 10 + 3 * BYTES / 100e3, 0.12);
}

static void a_fault_shows_at_the_next_call_and_sticks(void **state)
{
    (void)state;
    const char *const faults[] = {"crashes", "writes_after"};
    for (size_t i = 0; i < KT_COUNT(faults); i++) {
        const rig r = make_rig(faults[i], 0);
        assert_ok(launch(&r));
        assert_int_equal(kt_cuda.cuStreamSynchronize(r.stream), CUDA_ERROR_ILLEGAL_ADDRESS);
        assert_fails(launch(&r), KTUNE_ERROR_CUDA, "CUDA_ERROR_ILLEGAL_ADDRESS");
    }
}

static void static_shared_memory_counts_towards_the_opt_in(void **state)
{
    (void)state;
    const rig r = make_rig("right", 49152);
    assert_int_equal(r.kernel.static_shared_bytes, 16);
    assert_ok(launch(&r));
    assert_cuda(cuFuncSetAttribute, r.kernel.function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49152 - 16);
    assert_fails(launch(&r), KTUNE_ERROR_CUDA, "CUDA_ERROR_INVALID_VALUE");
}

static void allocating_spoils_a_capture(void **state)
{
    (void)state;
    const rig r = make_rig("right", 0);
    CUdeviceptr address;
    CUgraph graph;
    assert_cuda(cuStreamBeginCapture_v2, r.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_int_equal(kt_cuda.cuMemAlloc_v2(&address, 8), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(kt_cuda.cuStreamEndCapture(r.stream, &graph),
                     CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void a_kernel_belongs_to_its_context(void **state)
{
    (void)state;
    const rig r = make_rig("right", 0);
    assert_ok(kt_device_activate(15, &test_err));
    assert_fails(launch(&r), KTUNE_ERROR_CUDA, "CUDA_ERROR_INVALID_HANDLE");
}

int main(void)
{
    setenv("FAKE_CUDA_COUNT", "16", 1);
    test_use_fake_gpu();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_runs_as_the_callback_of_its_name),
        cmocka_unit_test(data_is_quick_until_a_cache_of_other_data_has_passed),
        cmocka_unit_test(a_fault_shows_at_the_next_call_and_sticks),
        cmocka_unit_test(static_shared_memory_counts_towards_the_opt_in),
        cmocka_unit_test(allocating_spoils_a_capture),
        cmocka_unit_test(a_kernel_belongs_to_its_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
