/* What it costs, in CPU time, to count, sample and search a space that is too large to list. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "tuner/search/search.h"
#include "tuner/space/load.h"

enum { DRAWS = 100000 };

static double cpu_ms(void)
{
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

/* A bowl with a rough floor, for the model to work on. */
static double invent_time(const kt_choice *config, size_t width)
{
    double time = 1 + (double)(kt_choices_hash(config, width) % 100) / 1000;
    for (size_t i = 0; i < width; i++)
        time += 0.05 * pow(config[i] - (double)(i % 4), 2);
    return time;
}

static ktune_status time_proposals(kt_search *search, const char *strategy, size_t width,
                                   ktune_error *err)
{
    static const size_t marks[] = {30, 200, 1000, 10000};
    const double start = cpu_ms();
    double slowest = 0;
    for (size_t trials = 1, mark = 0; mark < KT_COUNT(marks); trials++) {
        kt_choice config[KT_MAX_PARAMS];
        bool found;
        const double before = cpu_ms();
        KT_TRY(kt_search_propose(search, config, &found, err));
        if (!found)
            break;
        KT_TRY(kt_search_observe(search, config, invent_time(config, width), err));
        slowest = fmax(slowest, cpu_ms() - before);
        if (trials == marks[mark]) {
            struct rusage usage;
            getrusage(RUSAGE_SELF, &usage);
            printf("%5zu trials, %s: %.3f ms a proposal, %.0f ms at most, %ld MiB\n", marks[mark++],
                   strategy, (cpu_ms() - start) / (double)trials, slowest, usage.ru_maxrss / 1024);
        }
    }
    return KTUNE_OK;
}

static ktune_status time_search(const kt_space *space, const kt_domain *domain, ktune_error *err)
{
    kt_random random = {0};
    kt_choice config[KT_MAX_PARAMS];
    const double start = cpu_ms();
    for (size_t i = 0; i < DRAWS; i++)
        kt_domain_draw(domain, config, &random);
    printf("a random config: %.2f us\n", 1000 * (cpu_ms() - start) / DRAWS);

    static const char *const names[] = {[KT_STRATEGY_EXHAUSTIVE] = "exhaustive",
                                        [KT_STRATEGY_RANDOM] = "random",
                                        [KT_STRATEGY_MODEL] = "model"};
    for (size_t i = 0; i < KT_COUNT(names); i++) {
        const kt_search_setup setup = {
            .strategy = (kt_strategy)i, .space = space, .domain = domain};
        KT_SCOPED_HANDLE(kt_search) search = NULL;
        KT_TRY(kt_search_open(&search, &setup, err));
        KT_TRY(time_proposals(search, names[i], space->param_count, err));
    }
    return KTUNE_OK;
}

static ktune_status time_space(const char *path, kt_arena *arena, ktune_error *err)
{
    const kt_gpu gpu = kt_gpu_typical(90);
    kt_space *space;
    kt_point point = {0};
    kt_domain *domain;
    KT_TRY(kt_space_load(&space, path, arena, err));
    kt_point_set_gpu(&point, &gpu);
    KT_TRY(kt_point_set_problem(&point, space, &(kt_settings){0}, err));

    const double start = cpu_ms();
    KT_TRY(kt_domain_open(&domain, space, &point, err));
    const kt_domain_size size = kt_domain_count(domain);
    printf("%s%.0f configs, %s in %.0f ms\n", size.is_unknown ? "at most " : "", size.configs,
           size.is_exact ? "counted" : "sampled", cpu_ms() - start);
    const ktune_status status = time_search(space, domain, err);
    kt_domain_close(domain);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: ktune-bench-large SPACE.yaml\n", stderr);
        return 2;
    }
    kt_arena arena = {0};
    ktune_error err;
    const ktune_status status = time_space(argv[1], &arena, &err);
    if (status != KTUNE_OK)
        fprintf(stderr, "ktune-bench-large: %s\n", err.message);
    kt_arena_free(&arena);
    return status == KTUNE_OK ? 0 : 1;
}
