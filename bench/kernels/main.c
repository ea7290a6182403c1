/*
 * Times the built-in reductions and histograms against CUB, in three ways of calling and at random
 * sizes. `usage` below has the flags, and compare.c has the method.
 */
#include "bench/kernels/bench.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: ktune-bench-kernels [--seed N] [--json FILE]\n"
    "\n"
    "Time ktune's reductions and histograms against CUB's, and check every result. ktune uses\n"
    "the default database and the shipped winners. Each is called in three ways, interleaved:\n"
    "\n"
    "  after_kernel  in a CUDA graph, after an ordinary kernel whose time is subtracted\n"
    "  back_to_back  in a CUDA graph, after another call like it\n"
    "  alone         between two events, without the host's launch time\n"
    "\n"
    "The sizes are log-uniform from 12 KiB to 1 GiB, one from each of 16 equal strata.\n"
    "\n"
    "  --seed N      the seed of the sizes, a whole number from 0 up (default: 1)\n"
    "  --json FILE   also write the results to FILE. Each way's times and summary are under\n"
    "                \"ways\"; the times and means outside it are those of back_to_back.\n"
    "\n"
    "CUB is the CUDA toolkit's, unless CMake was given -DCCCL_DIR=PREFIX/lib/cmake/cccl.\n";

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

enum { TASKS = sizeof tasks / sizeof *tasks, SIZES = 16 };
enum { LEAST_BYTES = 12 << 10, MOST_BYTES = 1 << 30 };
enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

typedef struct options {
    uint64_t seed;
    const char *json_path;
} options;

/* Uniform in [0, 1), by SplitMix64, so that a seed gives the same sizes with any C library. */
static double random_fraction(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static size_t random_bytes(uint64_t seed, size_t stratum)
{
    const double position = ((double)stratum + random_fraction(seed, stratum)) / SIZES;
    return (size_t)(LEAST_BYTES * pow((double)MOST_BYTES / LEAST_BYTES, position));
}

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

static size_t time_all(cell *cells, uint64_t seed)
{
    const arena *a = arena_open();
    cell *c = cells;
    print_heading(seed);
    for (const task *t = tasks; t < tasks + TASKS; t++) {
        arena_fill(a, t);
        for (size_t i = 0; i < SIZES; i++, c++) {
            c->task = t;
            c->count = (int)(random_bytes(seed, i) / size_of(t->type));
            arena_time(a, c);
            print_cell(c);
        }
    }
    return (size_t)(c - cells);
}

static bool parse_seed(uint64_t *seed, const char *text)
{
    char *end;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0;
}

static bool parse_options(options *out, int argc, char **argv)
{
    *out = (options){.seed = 1};
    for (int i = 1; i + 1 < argc; i += 2) {
        if (strcmp(argv[i], "--json") == 0)
            out->json_path = argv[i + 1];
        else if (strcmp(argv[i], "--seed") != 0 || !parse_seed(&out->seed, argv[i + 1]))
            return false;
    }
    return argc % 2 == 1; /* or else the last flag has no value */
}

int main(int argc, char **argv)
{
    static cell cells[TASKS * SIZES];
    options chosen;
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        printf("%sThis program was built with CUB %s.\n", usage, cub_version());
        return EXIT_SUCCESS;
    }
    if (!parse_options(&chosen, argc, argv)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    require_native_cub();
    const size_t count = time_all(cells, chosen.seed);
    print_summary(cells, count);
    if (!chosen.json_path)
        return EXIT_SUCCESS;
    FILE *json = fopen(chosen.json_path, "w");
    if (json)
        write_json(json, chosen.seed, cells, count);
    if (!json || fclose(json) != 0) {
        perror(chosen.json_path);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
