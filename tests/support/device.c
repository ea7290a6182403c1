#include "tests/support/device.h"

#include <dlfcn.h>

#include "base/space/recipe.h"
#include "db/db.h"
#include "gpu/compile.h"
#include "gpu/device.h"
#include "tests/support/fake_gpu.h"
#include "tuner/space/load.h"

const kt_gpu *test_gpu(void)
{
    static kt_gpu gpu;
    assert_ok(kt_device_activate(0, &test_err));
    assert_ok(kt_device_describe(&gpu, 0, &test_err));
    return &gpu;
}

/* For calls that the product never makes. */
static void *driver_call(const char *symbol)
{
    assert_ok(kt_driver_load(&test_err));
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), symbol);
    assert_non_null(address);
    return address;
}

CUcontext test_push_new_context(void)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = driver_call("cuCtxCreate_v2");
    CUcontext context;
    assert_int_equal(create(&context, 0, 0), CUDA_SUCCESS);
    return context;
}

void test_destroy_context(CUcontext context)
{
    CUresult (*destroy)(CUcontext) = driver_call("cuCtxDestroy_v2");
    assert_int_equal(destroy(context), CUDA_SUCCESS);
}

CUstream test_new_stream(void)
{
    CUstream stream;
    assert_cuda(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    return stream;
}

void test_replay_capture(CUstream stream, int times)
{
    CUgraph graph;
    CUgraphExec exec;
    assert_cuda(cuStreamEndCapture, stream, &graph);
    assert_cuda(cuGraphInstantiateWithFlags, &exec, graph, 0);
    for (int i = 0; i < times; i++)
        assert_cuda(cuGraphLaunch, exec, stream);
    assert_cuda(cuStreamSynchronize, stream);
    assert_cuda(cuGraphExecDestroy, exec);
    assert_cuda(cuGraphDestroy, graph);
}

void *test_device_filled(unsigned char byte, size_t size)
{
    CUdeviceptr address;
    assert_cuda(cuMemAlloc_v2, &address, size > 0 ? size : 1);
    assert_cuda(cuMemsetD8Async, address, byte, size, NULL);
    assert_cuda(cuStreamSynchronize, NULL);
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

void *test_device_copy(const void *bytes, size_t size)
{
    void *memory = test_device_filled(0, size);
    test_device_write(memory, bytes, size);
    return memory;
}

void test_device_write(void *to, const void *from, size_t size)
{
    assert_cuda(cuMemcpyHtoDAsync_v2, (CUdeviceptr)to, from, size, NULL);
    assert_cuda(cuStreamSynchronize, NULL);
}

void test_device_read(void *to, const void *from, size_t size)
{
    assert_cuda(cuMemcpyDtoHAsync_v2, to, (CUdeviceptr)from, size, NULL);
    assert_cuda(cuStreamSynchronize, NULL);
}

void test_device_free(void *memory)
{
    assert_cuda(cuMemFree_v2, (CUdeviceptr)memory);
}

void test_skip_without_memory(size_t bytes)
{
    size_t free_bytes;
    size_t total_bytes;
    assert_cuda(cuMemGetInfo_v2, &free_bytes, &total_bytes);
    if (free_bytes < bytes + (64 << 20))
        skip();
}

const kt_space *test_load_space(const char *path)
{
    kt_space *space = NULL;
    assert_ok(kt_space_load(&space, path, &test_arena, &test_err));
    return space;
}

void test_store_code(const char *db_path, const kt_space *space, const test_winner *winner)
{
    const kt_gpu *gpu = test_gpu();
    const int cc = (int)gpu->traits[KT_GPU_CC];
    kt_point point = test_point(space, winner->problem, winner->config);
    kt_recipe recipe;
    kt_code code;
    const char *log;
    kt_db *db;
    int64_t id;
    kt_point_set_gpu(&point, gpu);
    assert_ok(kt_recipe_prepare(&recipe, space, &space->launch, &point, &test_arena, &test_err));
    const kt_batch batch = {.programs = &recipe.program, .count = 1, .gpu.cc = cc};
    assert_ok(kt_nvrtc_compile(&code, &log, &batch, &test_arena, &test_err));
    assert_ok(kt_db_open_to_write(&db, db_path, &test_err));
    assert_ok(kt_db_put_space(db, &id, space, NULL, &test_err));
    assert_ok(kt_db_put_code(db, id, recipe.program.key, cc, &code, &test_err));
    kt_db_close(db);
}

ktune_table *test_open_table(const char *db_path, const char *space, const char *query)
{
    ktune_db *db;
    ktune_table *table;
    assert_ok(ktune_open(&db, db_path, &test_err));
    assert_ok(ktune_table_open(&table, db, space, NULL, query, &test_err));
    ktune_close(db);
    return table;
}

ktune_table *test_scripted_table(const char *changes, const test_winner *winners, size_t count)
{
    static int serial;
    const kt_space *space = test_load_space(test_scripted_space(changes));
    const char *name = test_format("scripted-%d.db", serial++);
    return test_open_table(test_store_winners(name, space, winners, count), space->name, "n=?");
}

test_vectors test_make_vectors(int64_t n)
{
    const size_t size = (size_t)n * sizeof(float);
    float *x = kt_arena_alloc(&test_arena, (size_t)n + 1, sizeof *x);
    for (int64_t i = 0; i < n; i++)
        x[i] = (float)(i + 1);
    return (test_vectors){n, test_device_copy(x, size), test_device_filled(0xFF, size)};
}

ktune_status test_launch_on(ktune_plan *plan, const test_vectors *v, CUstream stream,
                            ktune_error *err)
{
    return ktune_plan_launch(plan, &v->n, 1, (const void *[]){&v->x, &v->y}, 2, stream, err);
}

void test_check_vectors(test_vectors *v, float factor)
{
    float *y = kt_arena_alloc(&test_arena, (size_t)v->n + 1, sizeof *y);
    test_device_read(y, v->y, (size_t)v->n * sizeof *y);
    for (int64_t i = 0; i < v->n; i++)
        if (y[i] != factor * (float)(i + 1))
            fail_msg("y[%lld] of %lld is %g", (long long)i, (long long)v->n, (double)y[i]);
    test_device_free(v->x);
    test_device_free(v->y);
}
