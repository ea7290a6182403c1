#include "tuner/worker/worker.h"

#include <stdlib.h>

#include "tuner/process/child.h"
#include "tuner/worker/executor.h"

void kt_wire_worker_setup(kt_message *message, kt_worker_setup *setup)
{
    KT_WIRE(message, setup->device);
    KT_WIRE(message, setup->call_pattern);
    kt_wire_string(message, &setup->cache_folder);
    kt_wire_node(message, &setup->document);
    kt_wire_sources(message, &setup->sources);
}

void kt_wire_job(kt_message *message, kt_job *job)
{
    KT_WIRE(message, *job);
    kt_wire_point(message, &job->point);
    kt_wire_point(message, &job->baseline);
}

static ktune_status receive(kt_message *out, int socket, kt_arena *arena, ktune_error *err)
{
    return kt_receive(out, socket, arena)
               ? KTUNE_OK
               : kt_fail(err, KTUNE_ERROR_IO, "the worker lost its connection to the tuner");
}

static ktune_status send_bytes(int socket, int kind, void *bytes, size_t size, ktune_error *err)
{
    kt_message message = {.kind = kind};
    if (size > 0)
        kt_wire_bytes(&message, bytes, size);
    return kt_send(socket, &message, err);
}

static ktune_status ask_for_code(void *context, kt_code *out, const kt_program *program,
                                 kt_arena *arena, ktune_error *err)
{
    const int socket = *(const int *)context;
    kt_message message = {.kind = KT_MESSAGE_NEED_CODE};
    kt_program wanted = *program;
    kt_wire_program(&message, &wanted);
    KT_TRY(kt_send(socket, &message, err));
    KT_TRY(receive(&message, socket, arena, err));
    if (message.kind == KT_MESSAGE_CODE)
        kt_wire_code(&message, out);
    else
        KT_WIRE(&message, *err);
    KT_TRY(kt_message_check(&message, err));
    return message.kind == KT_MESSAGE_CODE ? KTUNE_OK : err->status;
}

static ktune_status do_job(kt_executor *executor, int socket, ktune_error *err)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_message request;
    kt_job job;
    kt_measurement measurement;
    KT_TRY(receive(&request, socket, &arena, err));
    kt_wire_job(&request, &job);
    KT_TRY(kt_message_check(&request, err));
    KT_TRY(kt_executor_set_up(executor, &job, &measurement, err));
    if (measurement.result.outcome == KT_OUTCOME_OK) {
        KT_TRY(send_bytes(socket, KT_MESSAGE_RUNNING, NULL, 0, err));
        KT_TRY(kt_executor_run(executor, &job, &measurement, err));
    }
    return send_bytes(socket, KT_MESSAGE_MEASUREMENT, &measurement, sizeof measurement, err);
}

static ktune_status serve(kt_executor **executor, int *socket, kt_arena *arena, ktune_error *err)
{
    kt_message first;
    kt_worker_setup *setup;
    kt_space *space;
    KT_TRY(KT_NEW(setup, 1, arena, err));
    KT_TRY(receive(&first, *socket, arena, err));
    kt_wire_worker_setup(&first, setup);
    KT_TRY(kt_message_check(&first, err));
    KT_TRY(kt_space_read(&space, &setup->document, setup->sources, arena, err));
    space->call_pattern = setup->call_pattern;
    KT_TRY(kt_executor_open(executor, space, setup->device, (kt_code_source){ask_for_code, socket},
                            setup->cache_folder, err));
    KT_TRY(send_bytes(*socket, KT_MESSAGE_READY, NULL, 0, err));
    for (;;)
        KT_TRY(do_job(*executor, *socket, err));
}

int kt_worker_main(void)
{
    int socket = kt_child_init(KT_WORKER_ROLE);
    KT_SCOPED(kt_arena) arena = {0};
    kt_executor *executor = NULL;
    ktune_error err = {0};
    serve(&executor, &socket, &arena, &err);
    send_bytes(socket, KT_MESSAGE_FAILURE, &err, sizeof err, NULL);
    kt_executor_close(executor);
    return EXIT_SUCCESS; /* the tuner has been told, and a wrapper would only add to the noise */
}
