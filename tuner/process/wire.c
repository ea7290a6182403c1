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

ktune_status kt_send(int socket, kt_message *message, ktune_error *err)
{
    KT_SCOPED(kt_text) body = message->written;
    const header head = {message->kind, body.size};
    if (body.failed)
        return kt_no_memory(err);
    if (send_all(socket, &head, sizeof head))
        send_all(socket, body.data, body.size);
    return KTUNE_OK;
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

void kt_wire_bytes(kt_message *message, void *bytes, size_t size)
{
    if (!message->arena) {
        kt_text_add(&message->written, bytes, size);
        return;
    }
    message->failed |= size > (size_t)(message->end - message->at);
    if (message->failed) {
        memset(bytes, 0, size);
        return;
    }
    memcpy(bytes, message->at, size);
    message->at += size;
}

/*
 * The items that a pointer leads to, once the pointer and `*count` have themselves been written or
 * read. A NULL pointer has none. The pointers within the items are left to the caller.
 */
static void wire_items(kt_message *message, void *pointer, size_t *count, size_t size)
{
    void *items;
    memcpy(&items, pointer, sizeof items);
    if (message->arena && items) {
        items = kt_arena_alloc(message->arena, *count + 1, size);
        message->failed |= !items;
        memcpy(pointer, &items, sizeof items);
    }
    if (items)
        kt_wire_bytes(message, items, *count * size);
    else if (message->arena)
        *count = 0;
}

#define WIRE_ITEMS(message, items, count) wire_items(message, &(items), &(count), sizeof *(items))

void kt_wire_string(kt_message *message, const char **string)
{
    size_t length = !message->arena && *string ? strlen(*string) : 0;
    KT_WIRE(message, length);
    KT_WIRE(message, *string);
    WIRE_ITEMS(message, *string, length);
}

static void wire_strings(kt_message *message, kt_strings *list)
{
    WIRE_ITEMS(message, list->items, list->count);
    for (size_t i = 0; i < list->count; i++)
        kt_wire_string(message, &list->items[i]);
}

static void wire_tree(kt_message *message, kt_source_tree *tree)
{
    kt_wire_string(message, &tree->main_path);
    kt_wire_string(message, &tree->appendix);
    kt_wire_string(message, &tree->reason);
    wire_strings(message, &tree->folders);
    WIRE_ITEMS(message, tree->files, tree->file_count);
    for (size_t i = 0; i < tree->file_count; i++) {
        kt_wire_string(message, &tree->files[i].name);
        kt_wire_string(message, &tree->files[i].path);
    }
    WIRE_ITEMS(message, tree->toolchain_includes, tree->toolchain_include_count);
    for (size_t i = 0; i < tree->toolchain_include_count; i++) {
        kt_wire_string(message, &tree->toolchain_includes[i].place.file);
        kt_wire_string(message, &tree->toolchain_includes[i].name);
    }
}

void kt_wire_sources(kt_message *message, kt_sources *sources)
{
    KT_WIRE(message, *sources);
    WIRE_ITEMS(message, sources->tree, (size_t){1});
    if (sources->tree)
        wire_tree(message, sources->tree);
    kt_wire_string(message, &sources->folders);
    WIRE_ITEMS(message, sources->files, sources->count);
    for (size_t i = 0; i < sources->count; i++) {
        kt_wire_string(message, &sources->files[i].name);
        kt_wire_string(message, &sources->files[i].text);
    }
}

void kt_wire_program(kt_message *message, kt_program *program)
{
    const kt_sources *sources = program->sources;
    KT_WIRE(message, *program);
    program->sources = sources;
    wire_strings(message, &program->options);
    wire_strings(message, &program->macros);
    wire_strings(message, &program->kernels);
}

void kt_wire_code(kt_message *message, kt_code *code)
{
    KT_WIRE(message, *code);
    kt_wire_string(message, &code->symbols);
    wire_items(message, &code->image, &(size_t){code->size}, 1);
}

static void wire_node_contents(kt_message *message, kt_node *node)
{
    kt_wire_string(message, &node->place.file);
    kt_wire_string(message, &node->key_place.file);
    kt_wire_string(message, &node->key);
    kt_wire_string(message, &node->text);
    WIRE_ITEMS(message, node->items, node->count);
    for (size_t i = 0; i < node->count; i++)
        wire_node_contents(message, &node->items[i]);
}

void kt_wire_node(kt_message *message, kt_node *node)
{
    KT_WIRE(message, *node);
    wire_node_contents(message, node);
}

void kt_wire_point(kt_message *message, kt_point *point)
{
    KT_WIRE(message, *point);
    for (size_t slot = 0; slot < KT_SLOT_COUNT; slot++)
        if (point->slots[slot].kind == KT_STRING)
            kt_wire_string(message, &point->slots[slot].string);
}
