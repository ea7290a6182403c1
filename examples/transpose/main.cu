// Transpose a matrix whose shape was never tuned. docs/tutorial.md walks through this example.
#include <ktune/launch.h>

#include <cstdio>

static ktune_plan *open_transpose(ktune_error *err)
{
    const int64_t largest[] = {1 << 16, 1 << 16};
    ktune_db *db;
    ktune_table *table = nullptr;
    ktune_plan *plan = nullptr;
    if (ktune_open(&db, nullptr, err) == KTUNE_OK &&
        ktune_table_open(&table, db, "transpose", nullptr, "rows=? columns=?", err) == KTUNE_OK)
        ktune_plan_open(&plan, table, "const float *in, float *out", largest, 2, 0, err);
    ktune_table_close(table);
    ktune_close(db);
    return plan;
}

static ktune_status transpose(ktune_plan *plan, int64_t rows, int64_t columns, const float *in,
                              float *out, cudaStream_t stream, ktune_error *err)
{
    const int64_t sizes[] = {rows, columns};
    const void *args[] = {&in, &out};
    return ktune_plan_launch(plan, sizes, 2, args, 2, stream, err);
}

static int fail(const char *message)
{
    std::fprintf(stderr, "%s\n", message);
    return 1;
}

int main()
{
    constexpr int rows = 1500, columns = 777;
    float *in;
    if (cudaMallocManaged(&in, 2 * rows * columns * sizeof *in) != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));
    float *out = in + rows * columns;
    for (int i = 0; i < rows * columns; i++)
        in[i] = i;

    ktune_error err;
    ktune_plan *plan = open_transpose(&err);
    if (!plan || transpose(plan, rows, columns, in, out, nullptr, &err) != KTUNE_OK)
        return fail(err.message);
    if (cudaDeviceSynchronize() != cudaSuccess)
        return fail(cudaGetErrorString(cudaGetLastError()));
    for (int i = 0; i < rows * columns; i++)
        if (out[i % columns * rows + i / columns] != in[i])
            return fail("the result is wrong");

    ktune_match match;
    const ktune_config *config = ktune_plan_config(plan, &match);
    std::printf("%d x %d is right, with pad=%d (%s)\n", rows, columns,
                (int)ktune_config_int(config, "pad", 0), ktune_match_name(match));
    ktune_plan_close(plan);
    cudaFree(in);
}
