/* One call of a function that the caller of a ktune_tuner gave: its reference, or a baseline. */
#ifndef KT_TUNER_WORKER_CALL_H
#define KT_TUNER_WORKER_CALL_H

#include <ktune/tune.h>

#include "base/space/point.h"

typedef struct kt_passed_arg {
    bool is_passed;
    kt_type type;
    size_t count;
    uintptr_t address; /* a buffer's on the device, or a scalar's on the host */
} kt_passed_arg;

struct ktune_call {
    const kt_space *space;
    const kt_point *point;
    bool is_timed;
    kt_passed_arg args[KT_MAX_ARGS];
};

typedef struct kt_function {
    ktune_reference run;
    void *context;
} kt_function;

/* The function need not end its message, or write one. */
static inline ktune_status kt_function_call(const kt_function *function, const ktune_call *call,
                                            ktune_stream stream, ktune_error *err)
{
    ktune_error cause = {.message = "it gave no reason"};
    const ktune_status status = function->run(function->context, call, stream, &cause);
    return status == KTUNE_OK
               ? KTUNE_OK
               : kt_fail(err, status, "%.*s", (int)sizeof cause.message - 1, cause.message);
}

#endif
