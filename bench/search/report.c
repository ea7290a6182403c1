#include "bench/search/report.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

enum { LABEL_WIDTH = 42 };

void tally_add(tally *sum, const replay_result *result)
{
    const double loss = 1 / result->settled_score - 1;
    sum->runs++;
    for (size_t i = 0; i < BUDGET_COUNT; i++)
        sum->scores[i] += result->scores[i];
    sum->trials += (double)result->trials;
    sum->seconds += result->seconds;
    sum->settled_trials += (double)result->settled_trials;
    sum->settled_loss += loss;
    sum->worst_loss = fmax(sum->worst_loss, loss);
}

static double ms_a_proposal(const tally *sum)
{
    return 1000 * sum->seconds / sum->trials;
}

void report_begin(report *r)
{
    const replay_rules *rules = r->rules;
    if (r->is_json) {
        printf("{\"tables\": %zu, \"seeds\": %zu, \"trials\": %zu, \"open\": %zu, \"noise\": %g, "
               "\"rows\": [",
               r->tables, r->seeds, rules->trials, rules->open, rules->noise);
        return;
    }
    printf("Mean of (best possible time / best found): %zu tables, %zu seeds, %zu open at once, "
           "%g%% noise\n\n%-*s",
           r->tables, r->seeds, rules->open, 100 * rules->noise, LABEL_WIDTH, "trials");
    for (size_t i = 0; i < BUDGET_COUNT; i++)
        printf("%7zu", budgets[i]);
    printf("  ms/proposal%s\n", rules->until_settled ? "  settled at  mean loss  worst loss" : "");
}

static void print_json_row(const report *r, const char *scenario, const char *table_name,
                           const tally *sum)
{
    json_t *scores = json_object();
    for (size_t i = 0; i < BUDGET_COUNT; i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", budgets[i]);
        json_object_set_new(scores, key, json_real(sum->scores[i] / sum->runs));
    }
    json_t *settled =
        !r->rules->until_settled
            ? NULL
            : json_pack("{s:f, s:f, s:f}", "trials", sum->settled_trials / sum->runs, "mean_loss",
                        sum->settled_loss / sum->runs, "worst_loss", sum->worst_loss);
    json_t *row = json_pack("{s:s, s:o?, s:o, s:f, s:o*}", "scenario", scenario, "table",
                            table_name ? json_string(table_name) : NULL, "scores", scores,
                            "ms_per_proposal", ms_a_proposal(sum), "settled", settled);
    printf("%s\n  ", r->rows > 0 ? "," : "");
    json_dumpf(row, stdout, JSON_REAL_PRECISION(5));
    json_decref(row);
}

static void print_text_row(const report *r, const char *label, const char *table_name,
                           const tally *sum)
{
    if (table_name)
        printf("  %-*s", LABEL_WIDTH - 2, table_name);
    else
        printf("%-*s", LABEL_WIDTH, label);
    for (size_t i = 0; i < BUDGET_COUNT; i++)
        printf("%7.3f", sum->scores[i] / sum->runs);
    printf("%13.3f", ms_a_proposal(sum));
    if (r->rules->until_settled)
        printf("%12.0f%10.2f%%%11.1f%%", sum->settled_trials / sum->runs,
               100 * sum->settled_loss / sum->runs, 100 * sum->worst_loss);
    printf("\n");
}

void report_row(report *r, const char *scenario, const char *label, const char *table_name,
                const tally *sum)
{
    if (sum->runs == 0)
        return;
    if (r->is_json)
        print_json_row(r, scenario, table_name, sum);
    else
        print_text_row(r, label, table_name, sum);
    r->rows++;
    fflush(stdout);
}

void report_end(const report *r)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const long peak_mib = usage.ru_maxrss / 1024;
    if (r->is_json)
        printf("\n], \"peak_mib\": %ld}\n", peak_mib);
    else
        printf("\nPeak memory, with the tables: %ld MiB\n", peak_mib);
}
