/*
 * Messages between a session and its child processes. Both ends come from the same build, so plain
 * data travels as it lies in memory.
 */
#ifndef KT_TUNER_PROCESS_WIRE_H
#define KT_TUNER_PROCESS_WIRE_H

#include "base/code/code.h"
#include "base/space/program.h"

/* A message is built in a kt_text. */
#define KT_PUT(message, variable) kt_text_add(message, &(variable), sizeof(variable))
void kt_put_string(kt_text *message, const char *string); /* which may be NULL */
void kt_put_sources(kt_text *message, const kt_sources *sources);
void kt_put_program(kt_text *message, const kt_program *program); /* without its sources */
void kt_put_code(kt_text *message, const kt_code *code);          /* whose image may be NULL */
void kt_put_space(kt_text *message, const kt_space *space);
void kt_put_point(kt_text *message, const kt_point *point);

/* Send the message, and free it. False if memory ran out or the other end is gone. */
bool kt_send(int socket, int kind, kt_text *message);

/* What is taken from a message lives in its arena. */
typedef struct kt_message {
    int kind;
    const char *at;
    const char *end;
    bool failed; /* it ended early, or memory ran out. This sticks, and what is taken is zero. */
    kt_arena *arena;
} kt_message;

/* Wait for a whole message. False if memory ran out or the other end is gone. */
bool kt_receive(kt_message *out, int socket, kt_arena *arena);

#define KT_TAKE(message, variable) kt_take(message, &(variable), sizeof(variable))
void kt_take(kt_message *message, void *out, size_t size);
const char *kt_take_string(kt_message *message);
kt_sources kt_take_sources(kt_message *message);
kt_program kt_take_program(kt_message *message, const kt_sources *sources);
kt_code kt_take_code(kt_message *message);
ktune_status kt_take_space(kt_message *message, kt_space **out, ktune_error *err);
void kt_take_point(kt_message *message, kt_point *out);

/* The status of all that was taken. */
ktune_status kt_message_check(const kt_message *message, ktune_error *err);

#endif
