/* This uses libyaml's events, since its loader cannot be stopped on deep or exploding input. */
#include "tuner/space/yaml_parse.h"

#include <string.h>
#include <yaml.h>

#include "base/util/hash.h"
#include "base/util/map.h"
#include "tuner/io/input_file.h"

enum { MAX_NODES = 200000, MAX_BYTES = 4 << 20, MAX_SCALAR_BYTES = 16384 };

#define COMMA_HINT "write numbers as 0.5 or 1_024, a list in [brackets], and a string in quotes"
#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct builder {
    yaml_parser_t parser;
    yaml_event_t event; /* the one being looked at */
    const char *bytes;
    size_t byte_count;
    const char *path;
    const kt_node *root;
    kt_map anchors;        /* a kt_node for each name */
    size_t expanded_nodes; /* with each alias counted as what it stands for */
    size_t expanded_bytes;
    int flow_depth; /* of open brackets and braces */
    kt_arena *arena;
    ktune_error *err;
} builder;

static kt_place place_of(const builder *b, yaml_mark_t mark)
{
    return (kt_place){b->path, (int)mark.line + 1, (int)mark.column + 1};
}

/* The byte at a mark, or 0. That is the character there, unless its line has some outside ASCII. */
static char byte_at(const builder *b, yaml_mark_t mark)
{
    size_t at = 0;
    for (size_t line = 0; line < mark.line && at < b->byte_count; at++)
        line += b->bytes[at] == '\n';
    return (char)(at + mark.column < b->byte_count ? b->bytes[at + mark.column] : '\0');
}

static bool contains(const builder *b, const char *text)
{
    return memmem(b->bytes, b->byte_count, text, strlen(text)) != NULL;
}

static const char *hint(const builder *b)
{
    const yaml_parser_t *parser = &b->parser;
    const char found = byte_at(b, parser->problem_mark);
    const char token_start = byte_at(b, parser->context_mark);
    if (found == '\t')
        return "; indent with spaces, not tabs";
    if (found == '`')
        return "; remove the Markdown fence, or quote the value";
    if (contains(b, ":" NO_BREAK_SPACE) || contains(b, "\n" NO_BREAK_SPACE))
        return "; the file has no-break spaces, as pasted text may: replace them by plain ones";
    if (parser->error == YAML_PARSER_ERROR && b->flow_depth > 0)
        return "; close the bracket, and quote any value in it that has one of [ ] { } , in it";
    if (parser->error == YAML_PARSER_ERROR)
        return "; check the indentation, and put a value that starts with \" or { in 'single "
               "quotes'";
    if (found == ':' && !parser->context)
        return "; check the indentation, and quote any value that has ': ' in it";
    if (token_start == '!' || token_start == '&' || token_start == '*')
        return "; quote an expression that starts with ! & or *, or write 'not'";
    return "";
}

static ktune_status fail_to_parse(const builder *b)
{
    const yaml_parser_t *parser = &b->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return kt_no_memory(b->err);
    if (parser->error != YAML_READER_ERROR)
        return kt_fail_at(b->err, place_of(b, parser->problem_mark), "%s%s", parser->problem,
                          hint(b));
    /* A byte that cannot be decoded has no mark, only an offset. */
    const kt_place place =
        kt_place_after((kt_place){b->path, 1, 1}, b->bytes, parser->problem_offset);
    return kt_fail_at(b->err, place, "%s; " KT_SAVE_AS_UTF8 " text", parser->problem);
}

static ktune_status advance(builder *b)
{
    yaml_event_delete(&b->event);
    return yaml_parser_parse(&b->parser, &b->event) ? KTUNE_OK : fail_to_parse(b);
}

static ktune_status check_limits(builder *b, size_t nodes, size_t bytes, int depth, kt_place place)
{
    b->expanded_nodes += nodes;
    b->expanded_bytes += bytes;
    if (depth > KT_MAX_NODE_DEPTH)
        return kt_fail_at(b->err, place, "lists and maps nest over %d deep", KT_MAX_NODE_DEPTH);
    if (b->expanded_nodes > MAX_NODES)
        return kt_fail_at(b->err, place,
                          "the file has over %d values, with its aliases written out", MAX_NODES);
    if (b->expanded_bytes > MAX_BYTES)
        return kt_fail_at(b->err, place, "the file is over %d MiB, with its aliases written out",
                          MAX_BYTES >> 20);
    return KTUNE_OK;
}

/* Count `node` once more, for the alias at `place`. The limits bound this walk too. */
static ktune_status count_copy(builder *b, const kt_node *node, int depth, kt_place place)
{
    const size_t bytes =
        (node->key ? strlen(node->key) : 0) + (node->text ? strlen(node->text) : 0);
    KT_TRY(check_limits(b, node->key ? 2 : 1, bytes, depth, place));
    for (size_t i = 0; i < node->count; i++)
        KT_TRY(count_copy(b, &node->items[i], depth + 1, place));
    return KTUNE_OK;
}

static ktune_status read_alias(builder *b, kt_node *out, int depth)
{
    const char *name = (const char *)b->event.data.alias.anchor;
    const kt_node *target = kt_map_get(&b->anchors, kt_hash_string(0, name));
    if (!target)
        return kt_fail_at(b->err, out->place, "no anchor '&%s' is complete above this alias", name);
    KT_TRY(count_copy(b, target, depth, out->place));
    *out = *target;
    return KTUNE_OK;
}

/* As 0,5 and 1,024 and `64, 128` are. Each would pass for a string. */
static bool is_digits_with_comma(const char *text)
{
    text += *text == '-';
    return kt_is_digit(*text) && strchr(text, ',') && text[strspn(text, "0123456789., ")] == '\0';
}

static ktune_status read_scalar(builder *b, kt_node *out)
{
    const yaml_event_t *event = &b->event;
    const char *text = (const char *)event->data.scalar.value;
    const bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    size_t length = event->data.scalar.length;
    if (length > MAX_SCALAR_BYTES)
        return kt_fail_at(b->err, out->place, "this value is over %d bytes long", MAX_SCALAR_BYTES);
    KT_TRY(check_limits(b, 0, length, 0, out->place));
    if (strlen(text) != length)
        return kt_fail_at(b->err, out->place, "the text holds a NUL character");
    if (is_plain && event->start_mark.line != event->end_mark.line && strstr(text, " - "))
        return kt_fail_at(
            b->err, out->place,
            "YAML joins these lines into one value; line their dashes up, or quote it");
    if (is_plain && is_digits_with_comma(text))
        return kt_fail_at(b->err, out->place, "'%s' has a comma; " COMMA_HINT, text);
    if (is_plain && (length == 0 || kt_streq(text, "~") || kt_streq(text, "null")))
        return KTUNE_OK;
    while (length > 0 && text[length - 1] == '\n')
        length--;
    out->place.column += !is_plain; /* past the quote */
    return KT_GOT(out->text = kt_arena_copy(b->arena, text, length), b->err);
}

static ktune_status read_node(builder *b, kt_node *out, int depth);

static ktune_status read_item(builder *b, kt_node *parent, int depth)
{
    kt_node key = {0};
    kt_node item;
    if (parent->kind == KT_NODE_MAP) {
        KT_TRY(read_node(b, &key, depth));
        if (key.kind != KT_NODE_TEXT || !key.text)
            return kt_fail_at(b->err, key.place, "a key must be a name");
        KT_TRY(advance(b));
    }
    KT_TRY(read_node(b, &item, depth));
    item.key = key.text;
    item.key_place = key.place;
    return kt_node_append(parent, item, b->arena, b->err);
}

/* A value that is left out, as in `{a}` or `key:`. */
static bool is_missing(const kt_node *node)
{
    return node->kind == KT_NODE_TEXT && !node->text;
}

/* How many more parentheses `text` opens than it closes. In a kernel's name, <> count too. */
static int unclosed(const char *text, bool is_kernel)
{
    int depth = 0;
    for (; *text != '\0'; text++)
        depth += (*text == '(' || (is_kernel && *text == '<')) -
                 (*text == ')' || (is_kernel && *text == '>'));
    return depth;
}

/* The text of an item that may be the rest of the one before it, or NULL. */
static const char *fragment(const kt_node *item)
{
    if (item->key)
        return is_missing(item) ? item->key : NULL;
    return item->kind == KT_NODE_TEXT ? item->text : NULL;
}

/* Join to `*item` the fragments from `*next` on that close its parentheses. */
static ktune_status rejoin(builder *b, kt_node *item, const kt_node **next, const kt_node *end)
{
    const bool is_kernel = item->key && kt_streq(item->key, "kernel");
    int depth = unclosed(item->text, is_kernel);
    if (depth <= 0)
        return KTUNE_OK;
    kt_text joined = {0};
    kt_text_puts(&joined, item->text);
    for (; depth > 0 && *next < end && fragment(*next); ++*next) {
        depth += unclosed(fragment(*next), is_kernel);
        kt_text_printf(&joined, ", %s", fragment(*next));
    }
    return KT_GOT(item->text = kt_text_finish(&joined, b->arena), b->err);
}

/*
 * In brackets, YAML gives commas and braces a meaning that a space's author does not. This makes
 * `[min(a, b)]` one item again, `{n: min(a, b)}` one entry, and `{type}` that very text.
 */
static ktune_status restore_expressions(builder *b, kt_node *collection)
{
    if (collection->count == 0)
        return KTUNE_OK;
    const kt_node *next = collection->items;
    const kt_node *end = next + collection->count;
    if (collection->kind == KT_NODE_MAP && collection->count == 1 && is_missing(next) &&
        !strchr(next->key, ':')) {
        *collection = (kt_node){.kind = KT_NODE_TEXT, .place = collection->place};
        return KT_GOT(collection->text = kt_arena_printf(b->arena, "{%s}", next->key), b->err);
    }
    for (collection->count = 0; next < end;) {
        kt_node item = *next++;
        if (item.kind == KT_NODE_TEXT && item.text)
            KT_TRY(rejoin(b, &item, &next, end));
        collection->items[collection->count++] = item;
    }
    return KTUNE_OK;
}

/* `seen` maps each key to its entry. A merged entry yields to any that is there already. */
static ktune_status add_entry(builder *b, kt_node *map, kt_map *seen, kt_node *entry,
                              bool is_merged)
{
    const kt_node *earlier = kt_map_get(seen, kt_hash_string(0, entry->key));
    if (earlier && !is_merged)
        return kt_fail_at(b->err, entry->key_place, "duplicate key '%s': it is on line %d too",
                          entry->key, earlier->key_place.line);
    KT_TRY(kt_map_put(seen, kt_hash_string(0, entry->key), entry, b->err));
    if (earlier || kt_streq(entry->key, "<<"))
        return KTUNE_OK;
    if (!is_missing(entry))
        return kt_node_append(map, *entry, b->arena, b->err);
    if (map == b->root) /* a section may be empty */
        return KTUNE_OK;
    const char *fix = strchr(entry->key, ':')      ? "; put a space after the colon"
                      : kt_is_digit(entry->key[0]) ? "; " COMMA_HINT
                                                   : "";
    return kt_fail_at(b->err, entry->key_place, "'%s' has no value%s", entry->key, fix);
}

static ktune_status merge_entries(builder *b, kt_node *map)
{
    KT_SCOPED(kt_map) seen = {0};
    const kt_node written = *map;
    size_t merge_count;
    const kt_node *merges = kt_node_as_list(kt_node_find(&written, "<<"), &merge_count);
    *map = (kt_node){.kind = KT_NODE_MAP, .place = written.place};
    for (size_t i = 0; i < written.count; i++)
        KT_TRY(add_entry(b, map, &seen, &written.items[i], false));
    for (size_t m = 0; m < merge_count; m++) {
        if (merges[m].kind != KT_NODE_MAP)
            return kt_fail_at(b->err, merges[m].place, "'<<' merges only maps");
        KT_TRY(check_limits(b, merges[m].count, 0, 0, merges[m].place)); /* the copies */
        for (size_t i = 0; i < merges[m].count; i++)
            KT_TRY(add_entry(b, map, &seen, &merges[m].items[i], true));
    }
    return KTUNE_OK;
}

static ktune_status read_collection(builder *b, kt_node *out, int depth)
{
    const bool is_map = b->event.type == YAML_MAPPING_START_EVENT;
    const bool is_in_brackets =
        is_map ? b->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
               : b->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    const yaml_event_type_t end = is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    out->kind = is_map ? KT_NODE_MAP : KT_NODE_LIST;
    b->flow_depth += is_in_brackets;
    KT_TRY(advance(b));
    while (b->event.type != end) {
        KT_TRY(read_item(b, out, depth + 1));
        KT_TRY(advance(b));
    }
    b->flow_depth -= is_in_brackets;
    if (is_in_brackets)
        KT_TRY(restore_expressions(b, out));
    for (size_t i = 0; !is_map && i < out->count; i++)
        if (is_missing(&out->items[i]))
            return kt_fail_at(b->err, out->items[i].place, "this item of the list is empty");
    return out->kind == KT_NODE_MAP ? merge_entries(b, out) : KTUNE_OK;
}

/* The `anchor` or the `tag` of the node that starts at `event`; NULL if it has none. */
#define PROPERTY(event, name)                                                                      \
    ((const char *)((event).type == YAML_SCALAR_EVENT ? (event).data.scalar.name                   \
                    : (event).type == YAML_MAPPING_START_EVENT                                     \
                        ? (event).data.mapping_start.name                                          \
                        : (event).data.sequence_start.name))

/* Read the node that starts at the present event, and stop at its last event. */
static ktune_status read_node(builder *b, kt_node *out, int depth)
{
    *out = (kt_node){.place = place_of(b, b->event.start_mark)};
    if (b->event.type == YAML_ALIAS_EVENT)
        return read_alias(b, out, depth);

    const char *tag = PROPERTY(b->event, tag);
    if (tag && tag[0] == '!')
        return kt_fail_at(
            b->err, out->place,
            "YAML takes a leading '!' for a tag; write 'not', or quote the expression");

    const bool is_anchored = PROPERTY(b->event, anchor) != NULL;
    const uint64_t name = is_anchored ? kt_hash_string(0, PROPERTY(b->event, anchor)) : 0;
    KT_TRY(check_limits(b, 1, 0, depth, out->place));
    KT_TRY(b->event.type == YAML_SCALAR_EVENT ? read_scalar(b, out)
                                              : read_collection(b, out, depth));
    if (!is_anchored)
        return KTUNE_OK;
    kt_node *kept;
    KT_TRY(KT_NEW(kept, 1, b->arena, b->err));
    *kept = *out;
    return kt_map_put(&b->anchors, name, kept, b->err);
}

static ktune_status read_stream(builder *b, kt_node *out)
{
    KT_TRY(advance(b)); /* the start of the stream */
    KT_TRY(advance(b));
    if (b->event.type != YAML_DOCUMENT_START_EVENT)
        return kt_fail_at(b->err, ((kt_place){b->path, 1, 1}), "the file is empty");
    KT_TRY(advance(b));
    KT_TRY(read_node(b, out, 0));
    KT_TRY(advance(b)); /* the end of the document */
    KT_TRY(advance(b));
    if (b->event.type != YAML_STREAM_END_EVENT)
        return kt_fail_at(b->err, place_of(b, b->event.start_mark),
                          "a second document starts here; a file holds one space");
    return KTUNE_OK;
}

ktune_status kt_yaml_parse(kt_node *out, const char *bytes, size_t size, const char *path,
                           kt_arena *arena, ktune_error *err)
{
    builder b = {
        .bytes = bytes, .byte_count = size, .path = path, .root = out, .arena = arena, .err = err};
    if (!yaml_parser_initialize(&b.parser))
        return kt_no_memory(err);
    yaml_parser_set_input_string(&b.parser, (const unsigned char *)bytes, size);
    const ktune_status status = read_stream(&b, out);
    yaml_event_delete(&b.event);
    yaml_parser_delete(&b.parser);
    kt_map_free(&b.anchors);
    return status;
}
