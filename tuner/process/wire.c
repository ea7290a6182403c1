#include "tuner/process/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "tuner/source/source_tree.h"

typedef struct header {
    int64_t kind;
    size_t size;
} header;

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        const ssize_t sent = send(socket, at, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        at += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    for (char *at = bytes; size > 0;) {
        const ssize_t got = recv(socket, at, size, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        at += got > 0 ? got : 0;
        size -= got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool kt_send(int socket, int kind, kt_text *message)
{
    const header head = {kind, message->size};
    const bool is_sent = !message->failed && send_all(socket, &head, sizeof head) &&
                         send_all(socket, message->data, message->size);
    kt_text_free(message);
    return is_sent;
}

bool kt_receive(kt_message *out, int socket, kt_arena *arena)
{
    header head;
    if (!receive_all(socket, &head, sizeof head))
        return false;
    char *body = kt_arena_alloc(arena, head.size + 1, 1);
    if (!body)
        return false;
    *out =
        (kt_message){.kind = (int)head.kind, .at = body, .end = body + head.size, .arena = arena};
    return receive_all(socket, body, head.size);
}

ktune_status kt_message_check(const kt_message *message, ktune_error *err)
{
    if (message->failed)
        return kt_fail(err, KTUNE_ERROR_IO,
                       "a message between ktune's processes could not be read");
    return KTUNE_OK;
}

static const char *skip(kt_message *message, size_t size)
{
    message->failed |= size > (size_t)(message->end - message->at);
    if (message->failed)
        return NULL;
    message->at += size;
    return message->at - size;
}

void kt_take(kt_message *message, void *out, size_t size)
{
    const char *bytes = skip(message, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

/* Take a count, and make room for that many items. */
static void *take_array(kt_message *message, size_t *count, size_t item_size)
{
    KT_TAKE(message, *count);
    void *items = kt_arena_alloc(message->arena, *count + 1, item_size);
    message->failed |= !items;
    *count = items ? *count : 0;
    return items;
}

void kt_put_string(kt_text *message, const char *string)
{
    const size_t size = string ? strlen(string) + 1 : 0;
    KT_PUT(message, size);
    if (string)
        kt_text_add(message, string, size);
}

const char *kt_take_string(kt_message *message)
{
    size_t size;
    KT_TAKE(message, size);
    return size > 0 ? skip(message, size) : NULL;
}

static void put_strings(kt_text *message, const kt_strings *list)
{
    KT_PUT(message, list->count);
    for (size_t i = 0; i < list->count; i++)
        kt_put_string(message, list->items[i]);
}

static kt_strings take_strings(kt_message *message)
{
    kt_strings list;
    list.items = take_array(message, &list.count, sizeof *list.items);
    for (size_t i = 0; i < list.count; i++)
        list.items[i] = kt_take_string(message);
    return list;
}

static void put_tree(kt_text *message, const kt_source_tree *tree)
{
    KT_PUT(message, tree->request);
    kt_put_string(message, tree->main_path);
    kt_put_string(message, tree->appendix);
    put_strings(message, &tree->folders);
    KT_PUT(message, tree->file_count);
    for (size_t i = 0; i < tree->file_count; i++) {
        KT_PUT(message, tree->files[i].hash);
        kt_put_string(message, tree->files[i].name);
        kt_put_string(message, tree->files[i].path);
    }
    KT_PUT(message, tree->toolchain_include_count);
    for (size_t i = 0; i < tree->toolchain_include_count; i++) {
        KT_PUT(message, tree->toolchain_includes[i].place.line);
        kt_put_string(message, tree->toolchain_includes[i].place.file);
        kt_put_string(message, tree->toolchain_includes[i].name);
    }
}

static kt_source_tree *take_tree(kt_message *message)
{
    kt_source_tree *tree = kt_arena_alloc(message->arena, 1, sizeof *tree);
    message->failed |= !tree;
    if (!tree)
        return NULL;
    KT_TAKE(message, tree->request);
    tree->main_path = kt_take_string(message);
    tree->appendix = kt_take_string(message);
    tree->folders = take_strings(message);
    tree->files = take_array(message, &tree->file_count, sizeof *tree->files);
    for (size_t i = 0; i < tree->file_count; i++) {
        KT_TAKE(message, tree->files[i].hash);
        tree->files[i].name = kt_take_string(message);
        tree->files[i].path = kt_take_string(message);
    }
    tree->toolchain_includes =
        take_array(message, &tree->toolchain_include_count, sizeof *tree->toolchain_includes);
    for (size_t i = 0; i < tree->toolchain_include_count; i++) {
        KT_TAKE(message, tree->toolchain_includes[i].place.line);
        tree->toolchain_includes[i].place.file = kt_take_string(message);
        tree->toolchain_includes[i].name = kt_take_string(message);
    }
    return tree;
}

void kt_put_sources(kt_text *message, const kt_sources *sources)
{
    KT_PUT(message, *sources);
    if (sources->tree)
        put_tree(message, sources->tree);
    kt_put_string(message, sources->folders);
    KT_PUT(message, sources->count);
    for (size_t i = 0; i < sources->count; i++) {
        kt_put_string(message, sources->files[i].name);
        kt_put_string(message, sources->files[i].text);
    }
}

kt_sources kt_take_sources(kt_message *message)
{
    kt_sources sources;
    KT_TAKE(message, sources);
    if (sources.tree)
        sources.tree = take_tree(message);
    sources.folders = kt_take_string(message);
    sources.files = take_array(message, &sources.count, sizeof *sources.files);
    for (size_t i = 0; i < sources.count; i++) {
        sources.files[i].name = kt_take_string(message);
        sources.files[i].text = kt_take_string(message);
    }
    return sources;
}

void kt_put_program(kt_text *message, const kt_program *program)
{
    KT_PUT(message, program->family);
    KT_PUT(message, program->key);
    put_strings(message, &program->options);
    put_strings(message, &program->macros);
    put_strings(message, &program->kernels);
}

kt_program kt_take_program(kt_message *message, const kt_sources *sources)
{
    kt_program program = {.sources = sources};
    KT_TAKE(message, program.family);
    KT_TAKE(message, program.key);
    program.options = take_strings(message);
    program.macros = take_strings(message);
    program.kernels = take_strings(message);
    return program;
}

void kt_put_code(kt_text *message, const kt_code *code)
{
    KT_PUT(message, *code);
    kt_put_string(message, code->symbols);
    if (code->image)
        kt_text_add(message, code->image, code->size);
}

kt_code kt_take_code(kt_message *message)
{
    kt_code code;
    KT_TAKE(message, code);
    code.symbols = kt_take_string(message);
    if (code.image) { /* copied, since the driver needs it aligned */
        const char *image = skip(message, code.size);
        code.image = image ? kt_arena_copy(message->arena, image, code.size) : NULL;
        message->failed |= !code.image;
    }
    return code;
}

static void put_node(kt_text *message, const kt_node *node)
{
    KT_PUT(message, *node);
    kt_put_string(message, node->place.file);
    kt_put_string(message, node->key_place.file);
    kt_put_string(message, node->key);
    kt_put_string(message, node->text);
    KT_PUT(message, node->count);
    for (size_t i = 0; i < node->count; i++)
        put_node(message, &node->items[i]);
}

static void take_node(kt_message *message, kt_node *node)
{
    KT_TAKE(message, *node);
    node->place.file = kt_take_string(message);
    node->key_place.file = kt_take_string(message);
    node->key = kt_take_string(message);
    node->text = kt_take_string(message);
    node->items = take_array(message, &node->count, sizeof *node->items);
    for (size_t i = 0; i < node->count; i++)
        take_node(message, &node->items[i]);
}

void kt_put_space(kt_text *message, const kt_space *space)
{
    put_node(message, space->document);
    kt_put_sources(message, &space->sources);
}

ktune_status kt_take_space(kt_message *message, kt_space **out, ktune_error *err)
{
    kt_node *document;
    KT_TRY(KT_NEW(document, 1, message->arena, err));
    take_node(message, document);
    const kt_sources sources = kt_take_sources(message);
    KT_TRY(kt_message_check(message, err));
    return kt_space_read(out, document, sources, message->arena, err);
}

void kt_put_point(kt_text *message, const kt_point *point)
{
    KT_PUT(message, *point);
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++)
        if (point->slots[slot].kind == KT_STRING)
            kt_put_string(message, point->slots[slot].string);
}

void kt_take_point(kt_message *message, kt_point *out)
{
    KT_TAKE(message, *out);
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++)
        if (out->slots[slot].kind == KT_STRING)
            out->slots[slot].string = kt_take_string(message);
}
