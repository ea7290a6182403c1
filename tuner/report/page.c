/*
 * The page's data is one JSON array of analyses, of problems and of ranges, deflated and then in
 * base64. That keeps thousands of problems small, and no text of a user's ever meets the HTML
 * parser.
 */
#include "tuner/report/page.h"

#include <assert.h>
#include <stdlib.h>
#include <zlib.h>

#include "tuner/report/analysis.h"
#include "tuner/report/range_analysis.h"

extern const unsigned char kt_page_html_image[], kt_page_css_image[], kt_page_basics_js_image[],
    kt_page_charts_js_image[], kt_page_problem_js_image[], kt_page_overview_js_image[],
    kt_page_range_js_image[], kt_page_main_js_image[];

/* An analysis as JSON text, in full and without its details. */
typedef struct entry {
    const char *full;
    const char *brief;
    size_t problem; /* the same for one problem's entries on several GPUs, which stay together */
} entry;

static ktune_status dump(const char **out, const json_t *object, kt_arena *arena, ktune_error *err)
{
    char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));
    *out = text ? kt_arena_strdup(arena, text) : NULL;
    free(text);
    return KT_GOT(*out, err);
}

/* Five digits are all that a chart can use. A user's own values stay as they are. */
static void round_figures(json_t *json)
{
    const char *name;
    json_t *member;
    if (json_is_real(json)) {
        char digits[32];
        snprintf(digits, sizeof digits, "%.5g", json_real_value(json));
        json_real_set(json, strtod(digits, NULL));
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        round_figures(json_array_get(json, i));
    json_object_foreach(json, name, member)
    {
        if (!kt_streq(name, "problem") && !kt_streq(name, "config") && !kt_streq(name, "common") &&
            !kt_streq(name, "timed_configs"))
            round_figures(member);
    }
}

static void strip_details(json_t *object)
{
    json_t *hardware = json_object_get(object, "hardware");
    json_t *search = json_object_get(object, "search");
    json_object_del(object, "default");
    json_object_del(object, "effects");
    json_object_del(object, "failures");
    json_object_del(object, "energy");
    json_object_del(hardware, "launch");
    json_object_del(hardware, "model");
    json_object_del(search, "times");
}

static ktune_status make_entry(entry *out, kt_db *db, const kt_subject *subject,
                               const kt_subjects *all, kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_analysis) analysis = {0};
    KT_TRY(kt_analysis_make(&analysis, db, subject, all, err));
    json_auto_t *object = kt_analysis_to_json(&analysis);
    KT_TRY(KT_GOT(object, err));
    round_figures(object);
    KT_TRY(dump(&out->full, object, arena, err));
    strip_details(object);
    return dump(&out->brief, object, arena, err);
}

/* Times are drawn only along one axis. */
static ktune_status make_range_entry(entry *out, kt_db *db, const kt_range_table *table,
                                     kt_arena *arena, ktune_error *err)
{
    KT_SCOPED(kt_range_analysis) analysis = {0};
    KT_TRY(kt_range_analysis_make(&analysis, kt_box_axis_count(&table->range.box) == 1 ? db : NULL,
                                  table, err));
    json_auto_t *object = kt_range_analysis_to_json(&analysis);
    KT_TRY(KT_GOT(object, err));
    round_figures(object);
    KT_TRY(dump(&out->full, object, arena, err));
    json_object_del(object, "timed_sizes");
    return dump(&out->brief, object, arena, err);
}

static void add_base64(kt_text *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        const size_t count = size - at < 3 ? size - at : 3;
        char group[] = "====";
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[(bits >> (18 - 6 * i)) & 63];
        kt_text_puts(out, group);
    }
}

static void add_packed(kt_text *out, const kt_text *json)
{
    uLongf size = compressBound(json->size);
    Bytef *packed = json->failed ? NULL : malloc(size);
    if (packed && compress(packed, &size, (const Bytef *)json->data, json->size) == Z_OK)
        add_base64(out, packed, size);
    else
        out->failed = true;
    free(packed);
}

/* Every `stride`th problem keeps its details. Gives the number of analyses that lost theirs. */
static size_t add_data(kt_text *out, const entry *entries, size_t count, size_t stride)
{
    KT_SCOPED(kt_text) json = {0};
    size_t brief_count = 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_full = entries[i].problem % stride == 0;
        kt_text_puts(&json, i == 0 ? "[" : ",");
        kt_text_puts(&json, is_full ? entries[i].full : entries[i].brief);
        brief_count += !is_full;
    }
    kt_text_puts(&json, "]");
    add_packed(out, &json);
    return brief_count;
}

/* Copy the template up to a marker, and move past that. */
static void copy_until(kt_text *out, const char **html, const char *marker)
{
    const char *end = strstr(*html, marker);
    assert(end);
    kt_text_add(out, *html, (size_t)(end - *html));
    *html = end + strlen(marker);
}

static size_t fill_template(kt_text *out, const entry *entries, size_t count, size_t stride)
{
    static const unsigned char *const scripts[] = {
        kt_page_basics_js_image,   kt_page_charts_js_image, kt_page_problem_js_image,
        kt_page_overview_js_image, kt_page_range_js_image,  kt_page_main_js_image};
    const char *html = (const char *)kt_page_html_image;
    copy_until(out, &html, "@STYLE@");
    kt_text_puts(out, (const char *)kt_page_css_image);
    copy_until(out, &html, "@VERSION@");
    kt_text_puts(out, KTUNE_VERSION);
    copy_until(out, &html, "@DATA@");
    const size_t brief_count = add_data(out, entries, count, stride);
    copy_until(out, &html, "@SCRIPT@");
    for (size_t i = 0; i < KT_COUNT(scripts); i++)
        kt_text_puts(out, (const char *)scripts[i]);
    kt_text_puts(out, html);
    return brief_count;
}

ktune_status kt_page_write(kt_text *out, size_t *brief_count, kt_db *db,
                           const kt_subjects *subjects, const kt_snapshot *ranges, size_t limit,
                           ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    entry *entries;
    kt_subject *items = subjects->items;
    const size_t count = subjects->count + ranges->table_count;
    KT_TRY(KT_NEW(entries, count, &arena, err));
    for (size_t i = 0; i < ranges->table_count; i++) {
        entries[subjects->count + i].problem = i;
        KT_TRY(
            make_range_entry(&entries[subjects->count + i], db, &ranges->tables[i], &arena, err));
    }
    for (size_t first = 0, end = 0, problem = 0; first < subjects->count; first = end, problem++) {
        while (end < subjects->count && kt_subjects_share_problem(&items[first], &items[end]))
            end++;
        const kt_subjects alike = {items + first, end - first};
        for (size_t i = first; i < end; i++) {
            entries[i].problem = problem;
            KT_TRY(make_entry(&entries[i], db, &items[i], &alike, &arena, err));
        }
    }

    for (size_t stride = 1;; stride *= 2) {
        kt_text_free(out);
        *brief_count = fill_template(out, entries, count, stride);
        if (out->size < limit || out->failed || stride >= count)
            return out->failed ? kt_no_memory(err) : KTUNE_OK;
    }
}

ktune_status kt_page_read(kt_subjects *subjects, kt_snapshot *ranges, kt_db *db, const char *space,
                          const char *gpu, kt_arena *arena, ktune_error *err)
{
    ktune_status status = kt_subjects_read(subjects, db, space, arena, err);
    ktune_error cause;
    if (status == KTUNE_OK)
        status = kt_subjects_keep_gpu(subjects, gpu, err);
    if (status != KTUNE_OK && status != KTUNE_ERROR_NOT_FOUND)
        return status;
    subjects->count = status == KTUNE_OK ? subjects->count : 0;
    const ktune_status of_ranges = kt_range_tables_read(ranges, db, space, gpu, arena, &cause);
    if (of_ranges != KTUNE_OK)
        return status != KTUNE_OK ? status : kt_fail(err, of_ranges, "%s", cause.message);
    return ranges->table_count > 0 ? KTUNE_OK : status;
}
