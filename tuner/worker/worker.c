#include "tuner/worker/worker.h"

#include <stdlib.h>

#include "gpu/device.h"
#include "tuner/process/child.h"
#include "tuner/worker/executor.h"

typedef struct worker_setup {
    int device;
    const char *cache_folder;
    kt_node document; /* these two make the space */
    kt_sources sources;
    kt_call_pattern call_pattern; /* which a flag may have changed */
    bool has_callback;
    bool has_input[KT_MAX_ARGS]; /* the memory of each of these follows the message */
    bool has_expected[KT_MAX_ARGS];
} worker_setup;

static void wire_setup(kt_message *message, worker_setup *setup)
{
    KT_WIRE(message, setup->device);
    KT_WIRE(message, setup->call_pattern);
    KT_WIRE(message, setup->has_callback);
    KT_WIRE(message, setup->has_input);
    KT_WIRE(message, setup->has_expected);
    kt_wire_string(message, &setup->cache_folder);
    kt_wire_node(message, &setup->document);
    kt_wire_sources(message, &setup->sources);
}

ktune_status kt_worker_send_setup(int socket, const kt_space *space, int device,
                                  const char *cache_folder, ktune_error *err)
{
    const kt_caller_data *data = space->caller_data;
    kt_message message = {.kind = KT_MESSAGE_SETUP};
    worker_setup setup = {
        device,         cache_folder,        *space->document,
        space->sources, space->call_pattern, .has_callback = data && data->reference.run};
    for (size_t i = 0; data && i < space->arg_count; i++) {
        setup.has_input[i] = data->inputs[i].bytes != NULL;
        setup.has_expected[i] = data->expected[i].bytes != NULL;
    }
    wire_setup(&message, &setup);
    KT_TRY(kt_send(socket, &message, err));
    for (size_t i = 0; data && i < space->arg_count; i++) {
        if (setup.has_input[i])
            KT_TRY(kt_shared_memory_send(socket, &data->inputs[i], err));
        if (setup.has_expected[i])
            KT_TRY(kt_shared_memory_send(socket, &data->expected[i], err));
    }
    return KTUNE_OK;
}

void kt_wire_reference_call(kt_message *message, kt_reference_call *call)
{
    kt_wire_point(message, &call->point);
    KT_WIRE(message, call->args);
}

void kt_wire_job(kt_message *message, kt_job *job)
{
    KT_WIRE(message, *job);
    kt_wire_point(message, &job->point);
    kt_wire_point(message, &job->reference);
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

static ktune_status ask_for_outputs(void *context, const kt_reference_call *call, ktune_error *err)
{
    const int socket = *(const int *)context;
    KT_SCOPED(kt_arena) arena = {0};
    kt_message message = {.kind = KT_MESSAGE_NEED_OUTPUTS};
    kt_reference_call wanted = *call;
    kt_wire_reference_call(&message, &wanted);
    KT_TRY(kt_send(socket, &message, err));
    KT_TRY(kt_shared_memory_send(socket, &call->memory, err));
    KT_TRY(receive(&message, socket, &arena, err));
    KT_WIRE(&message, *err);
    KT_TRY(kt_message_check(&message, err));
    return err->status;
}

/* It is mapped read-only, so that no config can change it for the workers that follow. */
static ktune_status receive_caller_data(kt_space *space, const worker_setup *setup, int socket,
                                        kt_callback reference, kt_arena *arena, ktune_error *err)
{
    kt_caller_data *data;
    KT_TRY(KT_NEW(data, 1, arena, err));
    for (size_t i = 0; i < space->arg_count; i++) {
        if (setup->has_input[i])
            KT_TRY(kt_shared_memory_receive(&data->inputs[i], socket, false, err));
        if (setup->has_expected[i])
            KT_TRY(kt_shared_memory_receive(&data->expected[i], socket, false, err));
    }
    if (setup->has_callback)
        data->reference = reference;
    kt_space_use_caller_data(space, data);
    return KTUNE_OK;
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
    worker_setup *setup;
    kt_space *space;
    KT_TRY(KT_NEW(setup, 1, arena, err));
    KT_TRY(receive(&first, *socket, arena, err));
    wire_setup(&first, setup);
    KT_TRY(kt_message_check(&first, err));
    KT_TRY(kt_space_read(&space, &setup->document, setup->sources, arena, err));
    space->call_pattern = setup->call_pattern;
    KT_TRY(receive_caller_data(space, setup, *socket, (kt_callback){ask_for_outputs, socket}, arena,
                               err));
    KT_TRY(kt_device_activate(setup->device, err));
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
