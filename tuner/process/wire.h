/*
 * Messages between a session and its child processes. Both ends come from the same build, so plain
 * data travels as it lies in memory.
 */
#ifndef KT_TUNER_PROCESS_WIRE_H
#define KT_TUNER_PROCESS_WIRE_H

#include "base/code/code.h"
#include "base/space/program.h"

/* A zeroed message is ready to be written. One that was received is read from its start. */
typedef struct kt_message {
    int kind;
    kt_text written;
    const char *at;
    const char *end;
    kt_arena *arena; /* of a received message, and of all that is read from it; else NULL */
    bool failed;     /* it ended early, or memory ran out. This sticks, and reads give zeros. */
} kt_message;

/*
 * Each of these writes its operand to a new message, or fills it in from a received one, so that
 * one function describes a layout for both ends. Writing does not change the operand.
 */
#define KT_WIRE(message, variable) kt_wire_bytes(message, &(variable), sizeof(variable))
void kt_wire_bytes(kt_message *message, void *bytes, size_t size);
void kt_wire_string(kt_message *message, const char **string); /* which may be NULL */
void kt_wire_sources(kt_message *message, kt_sources *sources);
void kt_wire_program(kt_message *message, kt_program *program); /* without its sources */
void kt_wire_code(kt_message *message, kt_code *code);          /* whose image may be NULL */
void kt_wire_node(kt_message *message, kt_node *node);
void kt_wire_point(kt_message *message, kt_point *point);

/* The status of all that was read. */
ktune_status kt_message_check(const kt_message *message, ktune_error *err);

/* Send the message, and free it. If the other end is gone, the next kt_receive() says so. */
ktune_status kt_send(int socket, kt_message *message, ktune_error *err);

/* Wait for a whole message. False if memory ran out or the other end is gone. */
bool kt_receive(kt_message *out, int socket, kt_arena *arena);

#endif
