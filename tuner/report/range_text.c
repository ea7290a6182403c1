#include "tuner/report/range_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { COLUMNS = 64, MAP_ROWS = 16, MAX_LISTED_REGIONS = 48, TICK_INTERVAL = 16 };

typedef struct writer {
    kt_text *out;
    const kt_range_analysis *analysis;
    const kt_range_table *table;
    const kt_space *space;
    size_t axes[KT_MAX_KEYS]; /* the keys that have a range */
    size_t axis_count;
    kt_arena *arena;
} writer;

static char letter_of(size_t config)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+*?";
    const size_t last = sizeof letters - 2;
    return letters[config < last ? config : last];
}

/* NULL stands for memory that ran out. */
static const char *checked(const writer *w, const char *text)
{
    w->out->failed |= !text;
    return text ? text : "";
}

static const char *size_label(const writer *w, int64_t size)
{
    const kt_value value = kt_int(size);
    return checked(w, kt_arena_strdup(w->arena, kt_value_format_size(&value, &(kt_value_text){0})));
}

static const char *config_label(const writer *w, size_t config)
{
    return checked(w, kt_config_label(&w->analysis->configs[config], w->space, w->arena));
}

/* The table. */

static void add_heading(const writer *w)
{
    const kt_range_table_row *row = &w->table->row;
    const size_t count = kt_range_table_config_count(w->table);
    kt_text_printf(w->out, "%s on %s, %s%s: %zu config%s", w->space->name, w->table->gpu->name,
                   row->fills_gaps ? "between the winners in " : "",
                   checked(w, kt_range_label(&w->table->range, w->space, w->arena)), count,
                   count == 1 ? "" : "s");
    kt_text_printf(w->out, "%s%s%s", row->origin == KT_IMPORTED ? ", imported" : "",
                   row->is_provisional ? ", provisional" : "", w->table->is_stale ? ", stale" : "");
    if (row->call_pattern != KT_BACK_TO_BACK)
        kt_text_printf(w->out, ", call pattern %s", kt_call_pattern_names[row->call_pattern]);
    for (kt_mark mark = 1; mark < KT_MARK_END; mark *= 2)
        if (row->run_marks & mark)
            kt_text_printf(w->out, ", %s%s", kt_mark_name(mark),
                           kt_mark_is_disturbance(mark) ? " GPU" : "");
    if (row->loss.sizes > 0)
        kt_text_printf(w->out,
                       "\nLoss at %" PRId64 " held-out sizes: %.1f%% on average, %.1f%% at worst",
                       row->loss.sizes, 100 * row->loss.mean, 100 * row->loss.worst);
    kt_text_puts(w->out, "\n");
}

static void add_regions(const writer *w)
{
    const kt_regions *regions = &w->table->regions;
    int width = (int)strlen("fallback");
    for (size_t i = 0; i < regions->count; i++) {
        const int own =
            (int)strlen(checked(w, kt_box_label(&regions->items[i].box, w->space, w->arena)));
        width = own > width && !regions->items[i].is_fallback ? own : width;
    }
    for (size_t i = 0; i < regions->count; i++) {
        const kt_region *region = &regions->items[i];
        const bool is_next =
            i > 0 && memcmp(&region->box, &region[-1].box, sizeof region->box) == 0;
        const size_t config = w->analysis->config_of_region[i];
        kt_text_printf(w->out, "  %-*s  %c  %s\n", width,
                       region->is_fallback ? "fallback"
                       : is_next           ? "  or else"
                                 : checked(w, kt_box_label(&region->box, w->space, w->arena)),
                       letter_of(config), config_label(w, config));
    }
}

static void add_configs(const writer *w)
{
    const kt_regions *regions = &w->table->regions;
    for (size_t config = 0; config < w->analysis->config_count; config++) {
        size_t count = 0;
        for (size_t i = 0; i < regions->count; i++)
            count += w->analysis->config_of_region[i] == config && !regions->items[i].is_fallback;
        if (count == 0)
            kt_text_puts(w->out, "     fallback");
        else
            kt_text_printf(w->out, "  %3zu region%c", count, count == 1 ? ' ' : 's');
        kt_text_printf(w->out, "  %c  %s\n", letter_of(config), config_label(w, config));
    }
}

static void add_table(const writer *w)
{
    add_heading(w);
    (w->table->regions.count <= MAX_LISTED_REGIONS ? add_regions : add_configs)(w);
}

/* Drawings. An axis is cut into cells of equal ratio. */

static int64_t size_in_cell(const writer *w, size_t key, double cell, size_t cell_count)
{
    const kt_span span = w->table->range.box.spans[key];
    const double least = fmax(1, (double)span.least);
    const double size = least * pow((double)span.most / least, cell / (double)cell_count);
    return size < (double)span.most ? llround(size) : span.most;
}

/* The first region that has the sizes, whether or not it is legal there; else `count`. */
static size_t config_at(const writer *w, const kt_sizes *sizes)
{
    const kt_regions *regions = &w->table->regions;
    for (size_t i = 0; i < regions->count; i++)
        if (!regions->items[i].is_fallback && kt_box_has(&regions->items[i].box, sizes))
            return w->analysis->config_of_region[i];
    return w->analysis->config_count;
}

static const char *tick_label(const writer *w, int64_t size)
{
    return checked(w, size < 100000 ? kt_arena_printf(w->arena, "%" PRId64, size)
                                    : kt_arena_printf(w->arena, "2^%.3g", log2((double)size)));
}

static void add_scale(const writer *w, size_t key, int indent)
{
    kt_text_printf(w->out, "%*s", indent, "");
    for (size_t cell = 0; cell < COLUMNS; cell += TICK_INTERVAL)
        kt_text_printf(w->out, "|%-*s", TICK_INTERVAL - 1,
                       tick_label(w, size_in_cell(w, key, (double)cell, COLUMNS)));
    kt_text_printf(w->out, "| %s\n", w->space->keys[key].name);
}

/* The config's time over the best, at the nearest size where it was timed; 0 if that is far. */
static double ratio_near(const writer *w, size_t config, const kt_sizes *sizes)
{
    double least = fmax(0.5, kt_span_octaves(w->table->range.box.spans[w->axes[0]]) / COLUMNS);
    double ratio = 0;
    for (size_t i = 0; i < w->analysis->size_count; i++) {
        const kt_timed_size *timed = w->analysis->sizes[i];
        const double distance = kt_sizes_distance(&timed->sizes, sizes);
        if (timed->times_us[config] > 0 && distance < least) {
            least = distance;
            ratio = timed->times_us[config] / timed->best_us;
        }
    }
    return ratio;
}

static void add_curves(const writer *w)
{
    static const double limits[] = {1.02, 1.05, 1.1, 1.2, 1.5, HUGE_VAL};
    static const char *const bars[] = {"▁", "▂", "▃", "▅", "▆", "█"};
    kt_sizes sizes = kt_box_corner(&w->table->range.box, false);
    const size_t key = w->axes[0];
    kt_text_puts(w->out, "\nWhich config serves each size");
    kt_text_puts(w->out, w->analysis->size_count > 0
                             ? ", and how much slower than the fastest each config is\n"
                             : "\n");
    kt_text_puts(w->out, "     ");
    for (size_t cell = 0; cell < COLUMNS; cell++) {
        sizes.at[key] = size_in_cell(w, key, (double)cell + 0.5, COLUMNS);
        const size_t config = config_at(w, &sizes);
        kt_text_printf(w->out, "%c", config < w->analysis->config_count ? letter_of(config) : ' ');
    }
    kt_text_puts(w->out, "\n");
    for (size_t config = 0; config < w->analysis->config_count && w->analysis->size_count > 0;
         config++) {
        kt_text_printf(w->out, "  %c  ", letter_of(config));
        for (size_t cell = 0; cell < COLUMNS; cell++) {
            sizes.at[key] = size_in_cell(w, key, (double)cell + 0.5, COLUMNS);
            const double ratio = ratio_near(w, config, &sizes);
            size_t level = 0;
            while (ratio > limits[level])
                level++;
            kt_text_puts(w->out, ratio > 0 ? bars[level] : " ");
        }
        kt_text_puts(w->out, "|\n");
    }
    add_scale(w, key, 5);
    if (w->analysis->size_count > 0)
        kt_text_puts(
            w->out,
            "     up to ▁ 2%  ▂ 5%  ▃ 10%  ▅ 20%  ▆ 50%  █ more; blank where it was not timed\n");
}

/* The nearest size on one side of a boundary at which both configs were timed. */
static void add_side(const writer *w, int64_t boundary, bool is_above, size_t lower, size_t upper)
{
    const kt_range_analysis *a = w->analysis;
    for (size_t i = 0; i < a->size_count; i++) {
        const kt_timed_size *timed = a->sizes[is_above ? i : a->size_count - 1 - i];
        const int64_t size = timed->sizes.at[w->axes[0]];
        if ((size > boundary) != is_above || timed->times_us[lower] == 0 ||
            timed->times_us[upper] == 0)
            continue;
        kt_text_printf(w->out, "  at %-11s %8.2f %8.2f", size_label(w, size),
                       timed->times_us[lower], timed->times_us[upper]);
        return;
    }
    kt_text_printf(w->out, "  %-32s", "not both timed");
}

static void add_crossovers(const writer *w)
{
    const kt_regions *regions = &w->table->regions;
    for (size_t lower = 0, upper = 1; upper < regions->count && !regions->items[upper].is_fallback;
         upper++) {
        const int64_t boundary = regions->items[lower].box.spans[w->axes[0]].most;
        const size_t *configs = w->analysis->config_of_region;
        if (regions->items[upper].box.spans[w->axes[0]].most == boundary)
            continue;
        kt_text_puts(w->out, lower == 0
                                 ? "\nCrossovers: the two configs' times in µs, on either side\n"
                                 : "");
        kt_text_printf(w->out, "  %c %c", letter_of(configs[lower]), letter_of(configs[upper]));
        add_side(w, boundary, false, configs[lower], configs[upper]);
        add_side(w, boundary, true, configs[lower], configs[upper]);
        kt_text_puts(w->out, "\n");
        lower = upper;
    }
}

/* The axes that `asked` fixes go last, so that the map shows two of the others. */
static kt_sizes choose_slice(writer *w, const kt_settings *asked)
{
    const kt_point example = kt_range_example(&w->table->range, w->space);
    kt_sizes sizes = kt_sizes_of(&example, w->space);
    for (size_t i = w->axis_count, free_count = i; i-- > 0;) {
        const size_t key = w->axes[i];
        const kt_value *given = kt_settings_find(asked, w->space->keys[key].name);
        if (!given || given->kind != KT_INT)
            continue;
        sizes.at[key] = given->integer;
        if (free_count > 2) {
            memmove(&w->axes[i], &w->axes[i + 1], (--free_count - i) * sizeof *w->axes);
            w->axes[free_count] = key;
        }
    }
    return sizes;
}

static void add_map(writer *w, const kt_settings *asked)
{
    kt_sizes sizes = choose_slice(w, asked);
    const size_t down = w->axes[0];
    const size_t across = w->axes[1];
    kt_text_puts(w->out, "\nThe first choice at each size");
    for (size_t i = 2; i < w->axis_count; i++)
        kt_text_printf(w->out, "%s%s=%s", i == 2 ? ", with " : " ", w->space->keys[w->axes[i]].name,
                       size_label(w, sizes.at[w->axes[i]]));
    kt_text_printf(w->out, "\n%10s\n", w->space->keys[down].name);
    for (size_t row = MAP_ROWS; row-- > 0;) {
        sizes.at[down] = size_in_cell(w, down, (double)row + 0.5, MAP_ROWS);
        kt_text_printf(w->out, "%10s  ", tick_label(w, sizes.at[down]));
        for (size_t cell = 0; cell < COLUMNS; cell++) {
            sizes.at[across] = size_in_cell(w, across, (double)cell + 0.5, COLUMNS);
            const size_t config = config_at(w, &sizes);
            kt_text_printf(w->out, "%c",
                           config < w->analysis->config_count ? letter_of(config) : ' ');
        }
        kt_text_puts(w->out, "\n");
    }
    add_scale(w, across, 12);
}

static writer start(kt_text *out, const kt_range_analysis *analysis, kt_arena *arena)
{
    const kt_range_table *table = analysis->table;
    writer w = {out, analysis, table, table->space, .arena = arena};
    for (size_t key = 0; key < table->space->key_count; key++)
        if (table->range.box.spans[key].least < table->range.box.spans[key].most)
            w.axes[w.axis_count++] = key;
    return w;
}

ktune_status kt_range_table_to_text(kt_text *out, const kt_range_table *table, ktune_error *err)
{
    KT_SCOPED(kt_range_analysis) analysis = {0};
    KT_TRY(kt_range_analysis_make(&analysis, NULL, table, err));
    const writer w = start(out, &analysis, &analysis.arena);
    add_table(&w);
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}

ktune_status kt_range_analysis_to_text(kt_text *out, const kt_range_analysis *analysis,
                                       const kt_settings *asked, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    writer w = start(out, analysis, &arena);
    const bool has_regions = kt_range_table_config_count(w.table) > 0;
    add_table(&w);
    if (has_regions && w.axis_count == 1)
        add_curves(&w);
    if (has_regions && w.axis_count == 1 && analysis->size_count > 0)
        add_crossovers(&w);
    if (has_regions && w.axis_count > 1)
        add_map(&w, asked);
    return out->failed ? kt_no_memory(err) : KTUNE_OK;
}
