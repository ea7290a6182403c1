#include "tuner/summary/winners.h"

#include <string.h>

#include "base/util/hash.h"

ktune_status kt_json_print(FILE *out, json_t *object, ktune_error *err)
{
    KT_TRY(KT_GOT(object, err));
    json_dumpf(object, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(object);
    return KTUNE_OK;
}

enum { PROBLEM, CONFIG, TIME, ENERGY, POWER, SPREAD, GBPS, SHARE, GFLOPS, SPEEDUP, MARKS, COLUMNS };

typedef struct row {
    const char *cells[COLUMNS];
} row;

static const char *number_if_known(kt_arena *arena, double number, int decimals, const char *unit)
{
    return number > 0 ? kt_arena_printf(arena, "%.*f%s", decimals, number, unit) : "";
}

static void add_mark(kt_text *marks, bool holds, const char *label, const char *more)
{
    if (holds)
        kt_text_printf(marks, "%s%s%s", marks->size > 0 ? ", " : "", label, more ? more : "");
}

static const char *list_marks(const kt_winner *w, kt_arena *arena)
{
    kt_text marks = {0};
    add_mark(&marks, w->row.objective != KT_TIME, "least ", kt_objective_names[w->row.objective]);
    add_mark(&marks, w->row.is_sustained, "sustained", "");
    add_mark(&marks, w->row.origin != KT_MEASURED, kt_origin_name(w->row.origin), "");
    add_mark(&marks, w->row.is_provisional, "provisional", "");
    add_mark(&marks, w->is_stale, "stale", "");
    add_mark(&marks, w->row.call_pattern != KT_BACK_TO_BACK, "call pattern ",
             kt_call_pattern_names[w->row.call_pattern]);
    add_mark(&marks, w->row.bits_vary, "bits vary", "");
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        add_mark(&marks, w->row.run_marks & mark, kt_mark_name(mark),
                 kt_mark_is_disturbance(mark) ? " GPU" : "");
    add_mark(&marks, w->other_driver, "tuned with driver ",
             kt_version_format(w->other_driver).text);
    add_mark(&marks, w->other_compiler,
             w->space->sources.compiler == KT_NVCC ? "tuned with nvcc " : "tuned with NVRTC ",
             kt_version_format(w->other_compiler).text);
    return kt_text_finish(&marks, arena);
}

static const char *share_of_limit(const kt_gpu *gpu, double gbps, kt_arena *arena)
{
    const double limit = (double)gpu->traits[KT_GPU_BANDWIDTH] / 1e9;
    if (limit > 0)
        return number_if_known(arena, 100 * gbps / limit, 1, "%");
    return gbps > 0 && kt_gpu_has_traits(gpu) ? "unknown" : "";
}

static row make_row(const kt_winner *w, kt_arena *arena)
{
    const kt_point point = kt_winner_point(w);
    const double gbps = kt_giga_rate(w->row.bytes, w->row.time_us);
    return (row){{
        [PROBLEM] = kt_problem_label(&point, w->space, arena),
        [CONFIG] = kt_config_label(&point, w->space, arena),
        [TIME] = number_if_known(arena, w->row.time_us, 2, ""),
        [ENERGY] = number_if_known(arena, w->row.energy_uj / 1e3, 3, ""),
        [POWER] = number_if_known(arena, kt_watts(w->row.energy_uj, w->row.time_us), 0, ""),
        [SPREAD] = number_if_known(arena, 100 * w->row.spread, 1, "%"),
        [GBPS] = number_if_known(arena, gbps, gbps < 100 ? 1 : 0, ""),
        [SHARE] = share_of_limit(w->gpu, gbps, arena),
        [GFLOPS] = number_if_known(arena, kt_giga_rate(w->row.flops, w->row.time_us), 1, ""),
        [SPEEDUP] = number_if_known(
            arena, w->row.time_us > 0 ? w->row.default_us / w->row.time_us : 0, 2, "x"),
        [MARKS] = list_marks(w, arena),
    }};
}

/* It stands below its winner's. */
static row make_baseline_row(kt_winner w, const kt_baseline_result *baseline, kt_arena *arena)
{
    const char *verdict = kt_baseline_verdict(baseline, w.row.time_us, arena);
    w.row.time_us = baseline->time_us;
    w.row.spread = baseline->spread;
    w.row.energy_uj = baseline->energy_uj;
    row r = make_row(&w, arena);
    r.cells[PROBLEM] = "";
    r.cells[CONFIG] = kt_arena_printf(arena, "baseline %s", baseline->name);
    r.cells[MARKS] = verdict;
    return r;
}

static ktune_status make_rows(row **rows, size_t *row_count, const kt_winner *winners, size_t count,
                              kt_arena *arena, ktune_error *err)
{
    for (const kt_winner *w = winners; w < winners + count; w++) {
        const kt_baseline_results baselines = kt_baselines_parse(w->row.baselines);
        for (size_t i = 0; i <= baselines.count; i++) {
            KT_TRY(KT_GROW(*rows, *row_count, arena, err));
            (*rows)[(*row_count)++] =
                i == 0 ? make_row(w, arena) : make_baseline_row(*w, &baselines.items[i - 1], arena);
        }
    }
    return KTUNE_OK;
}

/* In characters, which in UTF-8 are the bytes that do not continue another. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text != '\0'; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

static void print_row(FILE *out, const row *r, const int widths[COLUMNS])
{
    int gap = 0; /* spaces that are owed only if something follows */
    for (int column = 0; column < COLUMNS; column++) {
        if (widths[column] == 0)
            continue;
        const char *cell = r->cells[column];
        const int padding = widths[column] - width_of(cell);
        const bool is_number = column >= TIME && column < MARKS;
        gap += 2 + (is_number ? padding : 0);
        if (cell[0] != '\0') {
            fprintf(out, "%*s%s", gap, "", cell);
            gap = 0;
        }
        gap += is_number ? 0 : padding;
    }
    fputc('\n', out);
}

/* Break at spaces, and go on with a deeper indent. */
static void print_wrapped(FILE *out, const char *text, int indent, int limit)
{
    int used = 0;
    for (const char *word = text; *word != '\0'; word += strspn(word, " ")) {
        const int bytes = (int)strcspn(word, " ");
        const int width = width_of(word) - width_of(word + bytes);
        int gap = used == 0 ? indent : 1;
        if (used > 0 && used + gap + width > limit) {
            fputc('\n', out);
            used = 0;
            gap = indent + 2;
        }
        fprintf(out, "%*s%.*s", gap, "", bytes, word);
        used += gap + width;
        word += bytes;
    }
    if (used > 0)
        fputc('\n', out);
}

static bool is_same_gpu(const kt_gpu *a, const kt_gpu *b)
{
    return kt_streq(a->name, b->name) && memcmp(a->traits, b->traits, sizeof a->traits) == 0;
}

static const char *check_note(const kt_winner *w)
{
    const char *check = kt_winner_checked_against(w);
    return !check || kt_streq(check, "reference") ? ""
           : kt_streq(check, "default")           ? " (checked against the default config only)"
                                                  : " (checked against another config only)";
}

/* It names the revision, or the GPU's model, if another of `all` would have the same title. */
static const char *make_title(const kt_winner *w, const kt_winner *all, size_t count,
                              kt_arena *arena)
{
    bool has_other_revision = false;
    bool has_other_model = false;
    for (const kt_winner *other = all; other < all + count; other++) {
        if (!kt_streq(other->space->name, w->space->name))
            continue;
        has_other_revision |= other->space->revision != w->space->revision;
        has_other_model |=
            kt_streq(other->gpu->name, w->gpu->name) && !is_same_gpu(other->gpu, w->gpu);
    }
    kt_text title = {0};
    kt_text_printf(&title, "%s on %s", w->space->name, w->gpu->name);
    if (has_other_model && kt_gpu_has_traits(w->gpu))
        kt_text_printf(&title, " (sm_%d, %d SMs)", (int)w->gpu->traits[KT_GPU_CC],
                       (int)w->gpu->traits[KT_GPU_SMS]);
    kt_text_printf(&title, "%s%s%s",
                   w->row.origin == KT_REPLAYED ? " (REPLAYED from a recording, not measured here)"
                                                : "",
                   w->space->is_cache_warm ? " (warm cache)" : "", check_note(w));
    if (has_other_revision)
        kt_text_printf(&title, ", revision %s", kt_hash_format(w->space->revision).digits);
    return kt_text_finish(&title, arena);
}

/* Take columns out until the rest fits. Those of text then get lines of their own. */
static void fit_columns(int widths[COLUMNS], int limit)
{
    static const int order[] = {CONFIG, MARKS,  PROBLEM, GFLOPS, SHARE,
                                POWER,  SPREAD, GBPS,    SPEEDUP};
    int total = 0;
    for (int column = 0; column < COLUMNS; column++)
        total += widths[column] > 0 ? 2 + widths[column] : 0;
    for (size_t i = 0; i < KT_COUNT(order) && total > limit; i++) {
        total -= widths[order[i]] > 0 ? 2 + widths[order[i]] : 0;
        widths[order[i]] = 0;
    }
}

static void print_winner(FILE *out, const row *r, const int widths[COLUMNS], int limit)
{
    if (widths[PROBLEM] == 0)
        print_wrapped(out, r->cells[PROBLEM], 2, limit);
    print_row(out, r, widths);
    if (widths[CONFIG] == 0)
        print_wrapped(out, r->cells[CONFIG], 6, limit);
    if (widths[MARKS] == 0)
        print_wrapped(out, r->cells[MARKS], 6, limit);
}

/* A column that is empty in every row is left out. */
static ktune_status print_table(FILE *out, const kt_winner *winners, size_t count, int limit,
                                kt_arena *arena, ktune_error *err)
{
    static const row heading = {
        {"problem", "config", "µs", "mJ", "W", "±", "GB/s", "of limit", "GFLOP/s", "speed-up", ""}};
    int widths[COLUMNS] = {0};
    row *rows = NULL;
    size_t row_count = 0;
    KT_TRY(make_rows(&rows, &row_count, winners, count, arena, err));
    for (size_t i = 0; i < row_count; i++) {
        for (int column = 0; column < COLUMNS; column++) {
            KT_TRY(KT_GOT(rows[i].cells[column], err));
            const int own = width_of(rows[i].cells[column]);
            const int least = width_of(heading.cells[column]);
            if (own > widths[column])
                widths[column] = own > least ? own : least;
        }
    }
    fit_columns(widths, limit);
    print_row(out, &heading, widths);
    for (size_t i = 0; i < row_count; i++)
        print_winner(out, &rows[i], widths, limit);
    return KTUNE_OK;
}

static bool share_a_table(const kt_winner *a, const kt_winner *b)
{
    return a->space == b->space && kt_streq(check_note(a), check_note(b)) &&
           is_same_gpu(a->gpu, b->gpu) &&
           (a->row.origin == KT_REPLAYED) == (b->row.origin == KT_REPLAYED);
}

ktune_status kt_winners_print(FILE *out, const kt_winner *winners, size_t count, int columns,
                              ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_a_table(&winners[first], &winners[end]))
            end++;
        if (first > 0)
            fputc('\n', out);
        const char *title = make_title(&winners[first], winners, count, &arena);
        KT_TRY(KT_GOT(title, err));
        print_wrapped(out, title, 0, columns);
        KT_TRY(print_table(out, winners + first, end - first, columns, &arena, err));
    }
    return KTUNE_OK;
}
