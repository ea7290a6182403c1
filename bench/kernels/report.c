#include "bench/kernels/bench.h"

#include <math.h>

static const char *const contender_names[] = {"ktune", "ktune_no_pdl", "cub", "textbook"};

static bool is_reduction(const cell *c)
{
    return c->task->bins == 0;
}

static bool has_256_bins(const cell *c)
{
    return c->task->bins == 256;
}

static bool has_many_bins_from_4_mib(const cell *c)
{
    return c->task->bins > 256 && bytes_of(c) >= 4 << 20;
}

static const struct group {
    const char *name;
    bool (*holds)(const cell *c);
    contender who;
} groups[] = {
    {"reductions", is_reduction, KTUNE},
    {"reductions without dependent launch", is_reduction, KTUNE_NO_PDL},
    {"histograms of 256 bins", has_256_bins, KTUNE},
    {"histograms of 256 bins without dependent launch", has_256_bins, KTUNE_NO_PDL},
    {"4,096 and 65,536 bins from 4 MiB up", has_many_bins_from_4_mib, KTUNE},
};

enum { GROUPS = sizeof groups / sizeof *groups };

static double over_cub(const cell *c, contender who)
{
    return c->time_us[CUB] / c->time_us[who];
}

static double geometric_mean(const struct group *group, const cell *cells, size_t count)
{
    double logs = 0;
    int members = 0;
    for (const cell *c = cells; c < cells + count; c++) {
        logs += group->holds(c) ? log(over_cub(c, group->who)) : 0;
        members += group->holds(c);
    }
    return exp(logs / members);
}

/* 0 for an integrated GPU: the clock that it reports is not its memory's. */
static double peak_gbps(void)
{
    int is_integrated;
    int kilohertz;
    int bus_bits;
    require(cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, 0));
    if (is_integrated)
        return 0;
    require(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
    require(cudaDeviceGetAttribute(&bus_bits, cudaDevAttrGlobalMemoryBusWidth, 0));
    return 2e-6 * kilohertz * bus_bits / 8;
}

static double share_of_peak(const cell *c)
{
    return 1e-3 * (double)bytes_of(c) / c->time_us[KTUNE] / peak_gbps();
}

static const char *gpu_name(void)
{
    static struct cudaDeviceProp gpu;
    require(cudaGetDeviceProperties(&gpu, 0));
    return gpu.name;
}

void print_heading(void)
{
    if (peak_gbps() > 0)
        printf("%s, %.0f GB/s peak DRAM bandwidth. Times are in us.\n\n", gpu_name(), peak_gbps());
    else
        printf("%s, whose peak DRAM bandwidth is unknown. Times are in us.\n\n", gpu_name());
    printf("%-18s %10s %8s %8s %8s %8s %8s %7s %5s\n", "", "bytes", "ktune", "no PDL", "CUB",
           "textbook", "over CUB", "no PDL", "peak");
}

void print_cell(const cell *c)
{
    printf("%-18s %10zu", c->task->name, bytes_of(c));
    for (contender who = 0; who < CONTENDERS; who++) {
        if (c->time_us[who] > 0)
            printf(" %8.2f", c->time_us[who]);
        else
            printf(" %8s", "-");
    }
    printf(" %8.2f %7.2f", over_cub(c, KTUNE), over_cub(c, KTUNE_NO_PDL));
    if (peak_gbps() > 0)
        printf(" %4.1f%%\n", 100 * share_of_peak(c));
    else
        printf(" %5s\n", "-");
    fflush(stdout);
}

void print_summary(const cell *cells, size_t count)
{
    const cell *worst = cells;
    printf("\nSpeed over CUB, geometric mean:\n");
    for (const struct group *group = groups; group < groups + GROUPS; group++)
        printf("  %-48s %6.3f\n", group->name, geometric_mean(group, cells, count));
    for (const cell *c = cells; c < cells + count; c++)
        worst = over_cub(c, KTUNE) < over_cub(worst, KTUNE) ? c : worst;
    printf("The worst cell is %s of %zu bytes, at %.3f.\n", worst->task->name, bytes_of(worst),
           over_cub(worst, KTUNE));
}

void write_json(FILE *file, const cell *cells, size_t count)
{
    char peak[32] = "null";
    if (peak_gbps() > 0)
        snprintf(peak, sizeof peak, "%.0f", peak_gbps());
    fprintf(file, "{\"gpu\": \"%s\", \"pin_gbps\": %s, \"cells\": [", gpu_name(), peak);
    for (const cell *c = cells; c < cells + count; c++) {
        fprintf(file, "%s\n  {\"task\": \"%s\", \"n\": %d, \"bytes\": %zu", c > cells ? "," : "",
                c->task->name, c->count, bytes_of(c));
        for (contender who = 0; who < CONTENDERS; who++)
            if (c->time_us[who] > 0)
                fprintf(file, ", \"%s_us\": %.3f", contender_names[who], c->time_us[who]);
        fprintf(file, "}");
    }
    fprintf(file, "\n], \"geometric_means\": {");
    for (const struct group *group = groups; group < groups + GROUPS; group++)
        fprintf(file, "%s\n  \"%s\": %.3f", group > groups ? "," : "", group->name,
                geometric_mean(group, cells, count));
    fprintf(file, "\n}}\n");
}
