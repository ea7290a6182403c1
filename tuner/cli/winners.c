#include "tuner/cli/winners.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/util/hash.h"

void kt_winner_take_row(kt_winner *winner, const kt_winner_row *row)
{
    winner->origin = row->origin;
    winner->first_origin = row->first_origin;
    winner->time_us = row->time_us;
    winner->spread = row->spread;
    winner->default_us = row->default_us;
    winner->bytes = row->bytes;
    winner->flops = row->flops;
    winner->is_provisional = row->is_provisional;
    winner->bits_vary = row->bits_vary;
    winner->run_marks = row->run_marks;
}

json_t *kt_version_to_json(int version)
{
    return version ? json_string(kt_version_format(version).text) : json_null();
}

json_t *kt_strings_to_json(const kt_strings *strings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < strings->count; i++)
        json_array_append_new(list, json_string(strings->items[i]));
    return list;
}

json_t *kt_marks_to_json(unsigned marks)
{
    json_t *names = json_array();
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        if (marks & mark)
            json_array_append_new(names, json_string(kt_mark_name(mark)));
    return names;
}

static json_t *value_to_json(const kt_value *value)
{
    switch (value->kind) {
    case KT_INT:
        return json_integer(value->integer);
    case KT_FLOAT:
        return json_real(value->real);
    case KT_BOOL:
        return json_boolean(value->integer);
    default:
        return json_string(value->string);
    }
}

json_t *kt_problem_to_json(const kt_point *point, const kt_space *space)
{
    json_t *object = json_object();
    for (size_t i = 0; i < space->key_count; i++)
        json_object_set_new(object, space->keys[i].name,
                            value_to_json(&point->slots[KT_KEY_SLOTS + i]));
    return object;
}

json_t *kt_config_to_json(const kt_point *point, const kt_space *space)
{
    json_t *object = json_object();
    for (size_t i = 0; i < space->param_count; i++)
        json_object_set_new(object, space->params[i].name,
                            value_to_json(&point->slots[KT_PARAM_SLOTS + i]));
    return object;
}

static json_t *real_if_known(double real)
{
    return real > 0 ? json_real(real) : json_null();
}

/* Giga-units a second. */
static double rate(double work, double time_us)
{
    return time_us > 0 ? work / time_us / 1e3 : 0;
}

/* A recording brings no checks with it, nor do another tuner's results. */
static const char *checked_against(const kt_winner *winner)
{
    if (winner->origin == KT_REPLAYED || winner->first_origin == KT_IMPORTED ||
        winner->time_us == 0 || kt_space_is_bare(winner->space))
        return NULL;
    return winner->space->reference_kind != KT_REFERENCE_DEFAULT ? "reference" : "default";
}

json_t *kt_winner_to_json(const kt_winner *winner)
{
    const kt_space *space = winner->space;
    return json_pack("{ss ss ss so so ss so so so so so ss? ss sb so so}", "space", space->name,
                     "revision", kt_hash_format(space->revision).digits, "gpu", winner->gpu->name,
                     "problem", kt_problem_to_json(&winner->point, space), "config",
                     kt_config_to_json(&winner->point, space), "origin",
                     kt_origin_name(winner->origin), "time_us", real_if_known(winner->time_us),
                     "spread", winner->time_us > 0 ? json_real(winner->spread) : json_null(),
                     "default_us", real_if_known(winner->default_us), "gbps",
                     real_if_known(rate(winner->bytes, winner->time_us)), "gflops",
                     real_if_known(rate(winner->flops, winner->time_us)), "checked_against",
                     checked_against(winner), "cache", space->is_cache_warm ? "warm" : "cold",
                     "provisional", winner->is_provisional, "bits_vary",
                     checked_against(winner) ? json_boolean(winner->bits_vary) : json_null(),
                     "run_marks", kt_marks_to_json(winner->run_marks));
}

ktune_status kt_print_json(json_t *object, ktune_error *err)
{
    KT_TRY(KT_GOT(object, err));
    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(object);
    return KTUNE_OK;
}

enum { PROBLEM, CONFIG, TIME, SPREAD, GBPS, SHARE, GFLOPS, SPEEDUP, MARKS, COLUMNS };

typedef struct row {
    const char *cells[COLUMNS];
} row;

static const char *number_if_known(kt_arena *arena, double real, int decimals, const char *unit)
{
    return real > 0 ? kt_arena_printf(arena, "%.*f%s", decimals, real, unit) : "";
}

static void add_mark(kt_text *marks, bool holds, const char *words, const char *more)
{
    if (holds)
        kt_text_printf(marks, "%s%s%s", marks->size > 0 ? ", " : "", words, more ? more : "");
}

static const char *list_marks(const kt_winner *w, kt_arena *arena)
{
    kt_text marks = {0};
    add_mark(&marks, w->origin != KT_MEASURED, kt_origin_name(w->origin), "");
    add_mark(&marks, w->is_provisional, "provisional", "");
    add_mark(&marks, w->is_stale, "stale", "");
    add_mark(&marks, w->bits_vary, "bits vary", "");
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        add_mark(&marks, w->run_marks & mark, kt_mark_name(mark),
                 mark == KT_MARK_SANITIZED ? "" : " GPU");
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
    const double gbps = rate(w->bytes, w->time_us);
    return (row){{
        [PROBLEM] = kt_problem_label(&w->point, w->space, arena),
        [CONFIG] = kt_config_label(&w->point, w->space, arena),
        [TIME] = number_if_known(arena, w->time_us, 2, ""),
        [SPREAD] = number_if_known(arena, 100 * w->spread, 1, "%"),
        [GBPS] = number_if_known(arena, gbps, gbps < 100 ? 1 : 0, ""),
        [SHARE] = share_of_limit(w->gpu, gbps, arena),
        [GFLOPS] = number_if_known(arena, rate(w->flops, w->time_us), 1, ""),
        [SPEEDUP] = number_if_known(arena, w->time_us > 0 ? w->default_us / w->time_us : 0, 2, "x"),
        [MARKS] = list_marks(w, arena),
    }};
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
        const int slack = widths[column] - width_of(cell);
        const bool is_number = column >= TIME && column < MARKS;
        gap += 2 + (is_number ? slack : 0);
        if (cell[0] != '\0') {
            fprintf(out, "%*s%s", gap, "", cell);
            gap = 0;
        }
        gap += is_number ? 0 : slack;
    }
    fputc('\n', out);
}

static void print_title(FILE *out, const kt_winner *w)
{
    const char *check = checked_against(w);
    fprintf(out, "%s on %s%s%s%s\n", w->space->name, w->gpu->name,
            w->origin == KT_REPLAYED ? " (REPLAYED from a recording, not measured here)" : "",
            w->space->is_cache_warm ? " (warm cache)" : "",
            check && kt_streq(check, "default") ? " (checked against the default config only)"
                                                : "");
}

static bool overflows_terminal(FILE *out, const int widths[COLUMNS])
{
    struct winsize size;
    int total = 0;
    for (int column = 0; column < COLUMNS; column++)
        total += widths[column] > 0 ? 2 + widths[column] : 0;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && total > size.ws_col;
}

/* A column that is empty in every row is left out. */
static ktune_status print_table(FILE *out, const kt_winner *winners, size_t count, kt_arena *arena,
                                ktune_error *err)
{
    static const row heading = {
        {"problem", "config", "µs", "±", "GB/s", "of limit", "GFLOP/s", "speed-up", ""}};
    int widths[COLUMNS] = {0};
    row *rows;
    KT_TRY(KT_NEW(rows, count, arena, err));
    for (size_t i = 0; i < count; i++) {
        rows[i] = make_row(&winners[i], arena);
        for (int column = 0; column < COLUMNS; column++) {
            KT_TRY(KT_GOT(rows[i].cells[column], err));
            const int own = width_of(rows[i].cells[column]);
            const int least = width_of(heading.cells[column]);
            if (own > widths[column])
                widths[column] = own > least ? own : least;
        }
    }
    const bool has_configs_below = overflows_terminal(out, widths);
    if (has_configs_below)
        widths[CONFIG] = 0;
    print_title(out, winners);
    print_row(out, &heading, widths);
    for (size_t i = 0; i < count; i++) {
        print_row(out, &rows[i], widths);
        if (has_configs_below)
            fprintf(out, "      %s\n", rows[i].cells[CONFIG]);
    }
    return KTUNE_OK;
}

static bool share_a_table(const kt_winner *a, const kt_winner *b)
{
    return a->space == b->space &&
           memcmp(a->gpu->traits, b->gpu->traits, sizeof a->gpu->traits) == 0 &&
           kt_streq(a->gpu->name, b->gpu->name) &&
           (a->origin == KT_REPLAYED) == (b->origin == KT_REPLAYED);
}

ktune_status kt_winners_print(FILE *out, const kt_winner *winners, size_t count, ktune_error *err)
{
    kt_arena arena = {0};
    ktune_status status = KTUNE_OK;
    for (size_t first = 0, end = 0; first < count && status == KTUNE_OK; first = end) {
        while (end < count && share_a_table(&winners[first], &winners[end]))
            end++;
        if (first > 0)
            fputc('\n', out);
        status = print_table(out, winners + first, end - first, &arena, err);
    }
    kt_arena_free(&arena);
    return status;
}
