/* ktune-bench-kernels [--json FILE]. It uses the default database, and the shipped winners. */
#include "bench/kernels/bench.h"

#include <stdlib.h>
#include <string.h>

static const task tasks[] = {
    {"sum f32", KTUNE_F32, KTUNE_F32, .reduction = KTUNE_SUM},
    {"sum f64", KTUNE_F64, KTUNE_F64, .reduction = KTUNE_SUM},
    {"sum u8", KTUNE_U8, KTUNE_U64, .reduction = KTUNE_SUM},
    {"max f16", KTUNE_F16, KTUNE_F16, .reduction = KTUNE_MAX},
    {"max i32", KTUNE_I32, KTUNE_I32, .reduction = KTUNE_MAX},
    {"argmax f32", KTUNE_F32, KTUNE_I64, .reduction = KTUNE_ARGMAX},
    {"u8 256 uniform", KTUNE_U8, KTUNE_U32, .bins = 256, .data = UNIFORM},
    {"u8 256 skewed", KTUNE_U8, KTUNE_U32, .bins = 256, .data = SKEWED},
    {"u8 256 constant", KTUNE_U8, KTUNE_U32, .bins = 256, .data = CONSTANT},
    {"f32 256", KTUNE_F32, KTUNE_U32, .bins = 256},
    {"f32 4096", KTUNE_F32, KTUNE_U32, .bins = 4096},
    {"f32 65536", KTUNE_F32, KTUNE_U32, .bins = 65536},
};

/* No winner is tuned for the last three. */
static const struct {
    size_t bytes;
    int elements;
} sizes[] = {{.bytes = 4 << 10},     {.bytes = 256 << 10},       {.bytes = 4 << 20},
             {.bytes = 64 << 20},    {.bytes = 1 << 30},         {.elements = 1000003},
             {.elements = 50000017}, {.bytes = (100 << 20) + 16}};

enum { TASKS = sizeof tasks / sizeof *tasks, SIZES = sizeof sizes / sizeof *sizes };

enum { EXIT_SKIPPED = 77 };

/* With another architecture's code, CUB would also have that architecture's tuning. */
static void require_native_cub(void)
{
    int major;
    int minor;
    require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    require(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
    require(cudaSetDevice(0)); /* so that a GPU that cannot be used is reported as that */
    const int cc = 10 * major + minor;
    if (peers_architecture() == cc)
        return;
    fprintf(stderr,
            "ktune-bench-kernels: CUB was not compiled for this GPU (sm_%d), so the comparison "
            "would not be fair. Build with -DKTUNE_BENCH_ARCHITECTURES=%d.\n",
            cc, cc);
    exit(EXIT_SKIPPED);
}

static size_t time_all(cell *cells)
{
    const arena *a = arena_open();
    cell *c = cells;
    print_heading();
    for (const task *t = tasks; t < tasks + TASKS; t++) {
        arena_fill(a, t);
        for (size_t i = 0; i < SIZES; i++, c++) {
            c->task = t;
            c->count = sizes[i].elements + (int)(sizes[i].bytes / size_of(t->type));
            arena_time(a, c);
            print_cell(c);
        }
    }
    return (size_t)(c - cells);
}

int main(int argc, char **argv)
{
    static cell cells[TASKS * SIZES];
    if (argc != 1 && (argc != 3 || strcmp(argv[1], "--json") != 0)) {
        fprintf(stderr, "usage: ktune-bench-kernels [--json FILE]\n");
        return 2;
    }
    require_native_cub();
    const size_t count = time_all(cells);
    print_summary(cells, count);
    if (argc == 1)
        return EXIT_SUCCESS;
    FILE *json = fopen(argv[2], "w");
    if (json)
        write_json(json, cells, count);
    if (!json || fclose(json) != 0) {
        perror(argv[2]);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
