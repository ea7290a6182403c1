#include "base/space/range.h"

#include <inttypes.h>
#include <string.h>

#include "base/util/printable.h"

#define FALLBACK "fallback"

static bool is_size(const kt_space *space, size_t key)
{
    return space->keys[key].match != KT_KEY_STRING;
}

/* Spans. */

ktune_status kt_span_accept(kt_span *span, const kt_key *key, kt_place place, ktune_error *err)
{
    const kt_span given = *span;
    if (key->match != KT_KEY_NEAREST)
        return kt_fail_at(err, place, "'%s' cannot have a range, since %s", key->name,
                          key->match == KT_KEY_STRING ? "it is a string"
                                                      : "its 'match' is not 'nearest'");
    if (given.least < 0 || given.step < 1)
        return kt_fail_at(err, place, "the range of '%s' %s", key->name,
                          given.least < 0 ? "starts below 0" : "needs a multiple of at least 1");
    if (given.least > given.most)
        return kt_fail_at(err, place, "the range of '%s' is empty: %" PRId64 " is above %" PRId64,
                          key->name, given.least, given.most);
    span->most -= given.most % given.step;
    if (span->most < given.least)
        return kt_fail_at(err, place, "the range of '%s' has no multiple of %" PRId64, key->name,
                          given.step);
    span->least += (given.step - given.least % given.step) % given.step;
    span->step = span->least < span->most ? span->step : 1;
    return KTUNE_OK;
}

ktune_status kt_span_evaluate(kt_span *out, const kt_key_range *range, const kt_key *key,
                              const kt_point *point, ktune_error *err)
{
    out->step = range->step;
    KT_TRY(kt_formula_int(&out->least, &range->least, point->slots, 0, err));
    KT_TRY(kt_formula_int(&out->most, &range->most, point->slots, 0, err));
    return kt_span_accept(out, key, range->least.place, err);
}

bool kt_value_is_span(const kt_value *value)
{
    return value->kind == KT_STRING && strstr(value->string, "..");
}

static ktune_status parse_size(int64_t *out, const char *text, size_t length, const kt_key *key,
                               ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    const char *copy = kt_arena_copy(&scratch, text, length);
    kt_value size;
    KT_TRY(KT_GOT(copy, err));
    if (length == 0)
        return kt_fail_at(err, KT_NOWHERE, "write the range of '%s' as 1..2^30 or 64..8192:64",
                          key->name);
    KT_TRY(kt_value_parse(&size, copy, KT_NOWHERE, err));
    KT_TRY(kt_key_accept(key, &size, KT_NOWHERE, err));
    *out = size.integer;
    return KTUNE_OK;
}

ktune_status kt_span_parse(kt_span *out, const kt_value *value, int64_t step, const kt_key *key,
                           ktune_error *err)
{
    if (!kt_value_is_span(value)) {
        kt_value size = *value;
        KT_TRY(kt_key_accept(key, &size, KT_NOWHERE, err));
        *out = (kt_span){size.integer, size.integer, 1};
        return KTUNE_OK;
    }
    const char *least = value->string;
    const char *most = strstr(least, "..") + 2;
    const char *colon = most + strcspn(most, ":");
    *out = (kt_span){.step = step};
    KT_TRY(parse_size(&out->least, least, (size_t)(most - 2 - least), key, err));
    KT_TRY(parse_size(&out->most, most, (size_t)(colon - most), key, err));
    if (*colon != '\0')
        KT_TRY(parse_size(&out->step, colon + 1, strlen(colon + 1), key, err));
    return kt_span_accept(out, key, KT_NOWHERE, err);
}

static void add_size(kt_text *text, const char *before, int64_t size, bool is_short)
{
    const kt_value value = kt_int(size);
    kt_text_puts(text, before);
    kt_text_puts(text,
                 (is_short ? kt_value_format_size : kt_value_format)(&value, &(kt_value_text){0}));
}

static void add_span(kt_text *text, const char *name, kt_span span, bool is_short)
{
    kt_text_printf(text, "%s%s", text->size > 0 ? " " : "", name);
    add_size(text, "=", span.least, is_short);
    if (span.most > span.least)
        add_size(text, "..", span.most, is_short);
    if (span.step > 1)
        add_size(text, ":", span.step, is_short);
}

/* Boxes. */

bool kt_box_contains(const kt_box *outer, const kt_box *inner)
{
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        if (inner->spans[key].least < outer->spans[key].least ||
            inner->spans[key].most > outer->spans[key].most)
            return false;
    return true;
}

void kt_box_extend(kt_box *box, const kt_box *other)
{
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        kt_span *span = &box->spans[key];
        span->least = other->spans[key].least < span->least ? other->spans[key].least : span->least;
        span->most = other->spans[key].most > span->most ? other->spans[key].most : span->most;
    }
}

static char *format_box(const kt_box *box, const kt_space *space, bool is_short, kt_arena *arena)
{
    kt_text text = {0};
    for (size_t key = 0; key < space->key_count; key++)
        if (is_size(space, key))
            add_span(&text, space->keys[key].name, box->spans[key], is_short);
    return kt_text_finish(&text, arena);
}

char *kt_box_label(const kt_box *box, const kt_space *space, kt_arena *arena)
{
    return format_box(box, space, true, arena);
}

/* Ranges. */

kt_range kt_range_at(const kt_point *point, const kt_space *space)
{
    kt_range range = {0};
    for (size_t key = 0; key < KT_MAX_KEYS; key++) {
        const kt_value *value = &point->slots[KT_KEY_SLOTS + key];
        const int64_t size = key < space->key_count && is_size(space, key) ? value->integer : 0;
        range.box.spans[key] = (kt_span){size, size, 1};
        if (key < space->key_count && !is_size(space, key))
            range.strings[key] = *value;
    }
    return range;
}

void kt_range_to_point(kt_point *point, const kt_range *range, const kt_space *space,
                       const int64_t *sizes)
{
    for (size_t key = 0; key < space->key_count; key++)
        point->slots[KT_KEY_SLOTS + key] =
            is_size(space, key) ? kt_int(sizes[key]) : range->strings[key];
}

kt_point kt_range_first(const kt_range *range, const kt_space *space)
{
    int64_t sizes[KT_MAX_KEYS];
    kt_point point = {0};
    for (size_t key = 0; key < KT_MAX_KEYS; key++)
        sizes[key] = range->box.spans[key].least;
    kt_range_to_point(&point, range, space, sizes);
    return point;
}

bool kt_range_has(const kt_range *range, const kt_point *point, const kt_space *space)
{
    for (size_t key = 0; key < space->key_count; key++) {
        const kt_value *value = &point->slots[KT_KEY_SLOTS + key];
        if (is_size(space, key) ? !kt_span_has(&range->box.spans[key], value->integer)
                                : !kt_value_equal(value, &range->strings[key]))
            return false;
    }
    return true;
}

static void add_key(kt_text *text, const kt_range *range, const kt_space *space, size_t key,
                    bool is_short)
{
    if (is_size(space, key))
        add_span(text, space->keys[key].name, range->box.spans[key], is_short);
    else
        kt_settings_add(text, space->keys[key].name, &range->strings[key]);
}

/* A revision does not fix the order of its keys, so they are sorted by name. */
char *kt_range_key(const kt_range *range, const kt_space *space, kt_arena *arena)
{
    kt_text text = {0};
    size_t sorted[KT_MAX_KEYS] = {0};
    for (size_t key = 0; key < space->key_count; key++) {
        size_t place = 0;
        for (size_t other = 0; other < space->key_count; other++)
            place += strcmp(space->keys[other].name, space->keys[key].name) < 0;
        sorted[place] = key;
    }
    for (size_t i = 0; i < space->key_count; i++)
        add_key(&text, range, space, sorted[i], false);
    return kt_text_finish(&text, arena);
}

char *kt_range_label(const kt_range *range, const kt_space *space, kt_arena *arena)
{
    kt_text text = {0};
    for (size_t key = 0; key < space->key_count; key++)
        add_key(&text, range, space, key, true);
    return (char *)kt_printable(kt_text_finish(&text, arena), arena);
}

/* Set the spans that `settings` give, and replace each by its least size. */
static ktune_status take_spans(kt_box *box, kt_settings *settings, const kt_space *space,
                               ktune_error *err)
{
    for (size_t i = 0, key; i < settings->count; i++) {
        kt_value *value = &settings->items[i].value;
        KT_TRY(kt_space_find_key(&key, space, settings->items[i].name, KT_NOWHERE, err));
        if (!is_size(space, key))
            continue;
        KT_TRY(kt_span_parse(&box->spans[key], value, 1, &space->keys[key], err));
        *value = kt_int(box->spans[key].least);
    }
    return KTUNE_OK;
}

ktune_status kt_range_parse(kt_range *out, const kt_space *space, const char *text, kt_arena *arena,
                            ktune_error *err)
{
    kt_settings settings;
    kt_box given = {0};
    kt_point first;
    KT_TRY(kt_settings_parse(&settings, text, arena, err));
    KT_TRY(take_spans(&given, &settings, space, err));
    KT_TRY(kt_point_set_problem(&first, space, &settings, err));
    *out = kt_range_at(&first, space);
    for (size_t key = 0; key < space->key_count; key++)
        if (given.spans[key].step > 0)
            out->box.spans[key] = given.spans[key];
    return KTUNE_OK;
}

/* Regions. */

char *kt_regions_format(const kt_regions *regions, const kt_space *space, kt_arena *arena)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_text text = {0};
    for (const kt_region *r = regions->items; r < regions->items + regions->count; r++) {
        const char *where = r->is_fallback ? FALLBACK : format_box(&r->box, space, false, &scratch);
        text.failed |= !where;
        kt_text_printf(&text, "%s: %s\n", where ? where : "", r->config);
    }
    return kt_text_finish(&text, arena);
}

static ktune_status parse_region(kt_region *out, char *line, const kt_range *range,
                                 const kt_space *space, ktune_error *err)
{
    KT_SCOPED(kt_arena) scratch = {0};
    kt_settings sizes;
    char *colon = strstr(line, ": ");
    if (!colon)
        return kt_fail_at(err, KT_NOWHERE, "a region has no config");
    *colon = '\0';
    *out = (kt_region){range->box, colon + 2, kt_streq(line, FALLBACK)};
    if (out->is_fallback)
        return KTUNE_OK;
    KT_TRY(kt_settings_parse(&sizes, line, &scratch, err));
    KT_TRY(take_spans(&out->box, &sizes, space, err));
    return kt_box_contains(&range->box, &out->box)
               ? KTUNE_OK
               : kt_fail_at(err, KT_NOWHERE, "a region lies outside its range");
}

ktune_status kt_regions_parse(kt_regions *out, const char *text, const kt_range *range,
                              const kt_space *space, kt_arena *arena, ktune_error *err)
{
    char *rest = kt_arena_strdup(arena, text);
    *out = (kt_regions){0};
    KT_TRY(KT_GOT(rest, err));
    while (rest && *rest != '\0') {
        KT_TRY(KT_GROW(out->items, out->count, arena, err));
        KT_TRY(parse_region(&out->items[out->count++], strsep(&rest, "\n"), range, space, err));
    }
    return KTUNE_OK;
}

size_t kt_regions_first_alike(const kt_regions *regions, size_t index)
{
    size_t first = 0;
    while (!kt_streq(regions->items[first].config, regions->items[index].config))
        first++;
    return first;
}
