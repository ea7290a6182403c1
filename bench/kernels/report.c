#include "bench/kernels/bench.h"

#include <inttypes.h>
#include <math.h>

/*
 * A cell meets the target if it has this share of CUB's speed, or is no further behind than this.
 */
#define TARGET_RATIO 0.98
#define TOLERANCE_US 0.1

const char *const contender_names[CONTENDERS] = {"ktune", "ktune_no_pdl", "cub", "textbook"};
const char *const way_names[WAYS] = {"after_kernel", "back_to_back", "alone"};

static const char *const way_titles[WAYS] = {"In a graph, after an ordinary kernel",
                                             "In a graph, back to back",
                                             "Alone, between two events"};

static bool is_reduction(const cell *c)
{
    return c->task->bins == 0;
}

static bool has_256_bins(const cell *c)
{
    return c->task->bins == 256;
}

static bool has_many_bins(const cell *c)
{
    return c->task->bins > 256;
}

static bool has_many_bins_from_4_mib(const cell *c)
{
    return has_many_bins(c) && bytes_of(c) >= 4 << 20;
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
    {"4,096 and 65,536 bins", has_many_bins, KTUNE},
    {"4,096 and 65,536 bins from 4 MiB up", has_many_bins_from_4_mib, KTUNE},
};

enum { GROUPS = sizeof groups / sizeof *groups };

static double over_cub(const cell *c, way how, contender who)
{
    return c->time_us[how][CUB] / c->time_us[how][who];
}

static double behind_us(const cell *c, way how)
{
    return c->time_us[how][KTUNE] - c->time_us[how][CUB];
}

static double geometric_mean(const struct group *group, way how, const cell *cells, size_t count)
{
    double logs = 0;
    int members = 0;
    for (const cell *c = cells; c < cells + count; c++) {
        logs += group->holds(c) ? log(over_cub(c, how, group->who)) : 0;
        members += group->holds(c);
    }
    return exp(logs / members);
}

/* The worst cell is the one with the lowest speed over CUB. */
typedef struct losses {
    const cell *worst;
    const cell *worst_beyond_tolerance; /* NULL if no cell is that far behind */
    int misses;                         /* of the target */
} losses;

static const cell *worse_of(const cell *so_far, const cell *c, way how)
{
    return !so_far || over_cub(c, how, KTUNE) < over_cub(so_far, how, KTUNE) ? c : so_far;
}

static losses find_losses(way how, const cell *cells, size_t count)
{
    losses found = {0};
    for (const cell *c = cells; c < cells + count; c++) {
        found.worst = worse_of(found.worst, c, how);
        if (behind_us(c, how) > TOLERANCE_US) {
            found.worst_beyond_tolerance = worse_of(found.worst_beyond_tolerance, c, how);
            found.misses += over_cub(c, how, KTUNE) < TARGET_RATIO;
        }
    }
    return found;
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

static double achieved_gbps(const cell *c, way how)
{
    return 1e-3 * (double)bytes_of(c) / c->time_us[how][KTUNE];
}

static const char *gpu_name(void)
{
    static struct cudaDeviceProp gpu;
    require(cudaGetDeviceProperties(&gpu, 0));
    return gpu.name;
}

void print_heading(uint64_t seed)
{
    if (peak_gbps() > 0)
        printf("%s, %.0f GB/s peak DRAM bandwidth.\n", gpu_name(), peak_gbps());
    else
        printf("%s, whose peak DRAM bandwidth is unknown.\n", gpu_name());
    printf("CUB %s, seed %" PRIu64 ". Times are in us.\n\n", cub_version(), seed);
    printf("%-18s %10s %-12s %8s %8s %8s %8s %8s %7s %5s\n", "", "bytes", "way", "ktune", "no PDL",
           "CUB", "textbook", "over CUB", "no PDL", "peak");
}

void print_cell(const cell *c)
{
    const double peak = peak_gbps();
    for (way how = 0; how < WAYS; how++) {
        printf("%-18s %10zu %-12s", c->task->name, bytes_of(c), way_names[how]);
        for (contender who = 0; who < CONTENDERS; who++) {
            if (c->time_us[how][who] > 0)
                printf(" %8.2f", c->time_us[how][who]);
            else
                printf(" %8s", "-");
        }
        printf(" %8.2f %7.2f", over_cub(c, how, KTUNE), over_cub(c, how, KTUNE_NO_PDL));
        if (peak > 0)
            printf(" %4.1f%%\n", 100 * achieved_gbps(c, how) / peak);
        else
            printf(" %5s\n", "-");
    }
    fflush(stdout);
}

static void print_loss(const cell *c, way how)
{
    if (c)
        printf("%s of %zu bytes, at %.3f (%+.3f us)\n", c->task->name, bytes_of(c),
               over_cub(c, how, KTUNE), behind_us(c, how));
    else
        printf("none\n");
}

void print_summary(const cell *cells, size_t count)
{
    for (way how = 0; how < WAYS; how++) {
        const losses found = find_losses(how, cells, count);
        printf("\n%s. Speed over CUB %s, geometric mean:\n", way_titles[how], cub_version());
        for (const struct group *group = groups; group < groups + GROUPS; group++)
            printf("  %-48s %6.3f\n", group->name, geometric_mean(group, how, cells, count));
        printf("  The worst cell: ");
        print_loss(found.worst, how);
        printf("  The worst that is more than %g us behind: ", TOLERANCE_US);
        print_loss(found.worst_beyond_tolerance, how);
        printf("  Cells below %g and more than %g us behind: %d of %zu\n", TARGET_RATIO,
               TOLERANCE_US, found.misses, count);
    }
}

static void write_identity(FILE *file, const cell *c)
{
    fprintf(file, "\"task\": \"%s\", \"n\": %d, \"bytes\": %zu", c->task->name, c->count,
            bytes_of(c));
}

static void write_times(FILE *file, const cell *c, way how)
{
    for (contender who = 0; who < CONTENDERS; who++)
        if (c->time_us[how][who] > 0)
            fprintf(file, "%s\"%s_us\": %.3f", who > 0 ? ", " : "", contender_names[who],
                    c->time_us[how][who]);
}

static void write_cell(FILE *file, const cell *c)
{
    fprintf(file, "\n  {");
    write_identity(file, c);
    fprintf(file, ", ");
    write_times(file, c, BACK_TO_BACK);
    fprintf(file, ", \"ways\": {");
    for (way how = 0; how < WAYS; how++) {
        fprintf(file, "%s\n    \"%s\": {", how > 0 ? "," : "", way_names[how]);
        write_times(file, c, how);
        fprintf(file, "}");
    }
    fprintf(file, "}}");
}

static void write_means(FILE *file, way how, const cell *cells, size_t count)
{
    fprintf(file, "\"geometric_means\": {");
    for (const struct group *group = groups; group < groups + GROUPS; group++)
        fprintf(file, "%s\n  \"%s\": %.3f", group > groups ? "," : "", group->name,
                geometric_mean(group, how, cells, count));
    fprintf(file, "\n}");
}

static void write_loss(FILE *file, const char *key, const cell *c, way how)
{
    fprintf(file, ",\n\"%s\": %s", key, c ? "{" : "null");
    if (!c)
        return;
    write_identity(file, c);
    fprintf(file, ", \"over_cub\": %.3f, \"behind_us\": %.3f}", over_cub(c, how, KTUNE),
            behind_us(c, how));
}

static void write_summary(FILE *file, way how, const cell *cells, size_t count)
{
    const losses found = find_losses(how, cells, count);
    fprintf(file, "\n\"%s\": {", way_names[how]);
    write_means(file, how, cells, count);
    write_loss(file, "worst", found.worst, how);
    write_loss(file, "worst_beyond_tolerance", found.worst_beyond_tolerance, how);
    fprintf(file, ",\n\"target_misses\": %d}", found.misses);
}

void write_json(FILE *file, uint64_t seed, const cell *cells, size_t count)
{
    char peak[32] = "null";
    if (peak_gbps() > 0)
        snprintf(peak, sizeof peak, "%.0f", peak_gbps());
    fprintf(file, "{\"gpu\": \"%s\", \"pin_gbps\": %s, ", gpu_name(), peak);
    fprintf(file, "\"cub_version\": \"%s\", \"seed\": %" PRIu64 ", \"cells\": [", cub_version(),
            seed);
    for (const cell *c = cells; c < cells + count; c++) {
        fputs(c > cells ? "," : "", file);
        write_cell(file, c);
    }
    fprintf(file, "\n], ");
    write_means(file, BACK_TO_BACK, cells, count);
    fprintf(file, ", \"ways\": {");
    for (way how = 0; how < WAYS; how++) {
        fputs(how > 0 ? "," : "", file);
        write_summary(file, how, cells, count);
    }
    fprintf(file, "\n}}\n");
}
