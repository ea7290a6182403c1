#include "tuner/worker/worker.h"

#include <stdlib.h>

#include "tuner/process/child.h"
#include "tuner/process/wire.h"
#include "tuner/worker/executor.h"

static ktune_status hung_up(ktune_error *err)
{
    return kt_fail(err, KTUNE_ERROR_IO, "the worker lost its connection to the tuner");
}

static ktune_status send_message(int socket, int kind, const void *bytes, size_t size,
                                 ktune_error *err)
{
    kt_text message = {0};
    if (size > 0)
        kt_text_add(&message, bytes, size);
    return kt_send(socket, kind, &message) ? KTUNE_OK : hung_up(err);
}

static ktune_status ask_for_code(void *context, kt_code *out, const kt_program *program,
                                 kt_arena *arena, ktune_error *err)
{
    const int socket = *(const int *)context;
    kt_text request = {0};
    kt_message reply;
    kt_put_program(&request, program);
    if (!kt_send(socket, KT_MESSAGE_NEED_CODE, &request) || !kt_receive(&reply, socket, arena))
        return hung_up(err);
    if (reply.kind == KT_MESSAGE_NO_CODE) {
        KT_TAKE(&reply, *err);
        return reply.failed ? hung_up(err) : err->status;
    }
    *out = kt_take_code(&reply);
    return kt_message_check(&reply, err);
}

static ktune_status do_job(kt_executor *executor, int socket, kt_arena *arena, ktune_error *err)
{
    kt_message request;
    kt_job job;
    kt_measurement measurement;
    if (!kt_receive(&request, socket, arena))
        return hung_up(err);
    KT_TAKE(&request, job);
    kt_take_point(&request, &job.point);
    kt_take_point(&request, &job.baseline);
    KT_TRY(kt_message_check(&request, err));
    KT_TRY(kt_executor_set_up(executor, &job, &measurement, err));
    if (measurement.result.outcome == KT_OUTCOME_OK) {
        KT_TRY(send_message(socket, KT_MESSAGE_RUNNING, NULL, 0, err));
        KT_TRY(kt_executor_run(executor, &job, &measurement, err));
    }
    return send_message(socket, KT_MESSAGE_MEASUREMENT, &measurement, sizeof measurement, err);
}

static ktune_status open_executor(kt_executor **out, int *socket, kt_arena *arena, ktune_error *err)
{
    kt_message first;
    int device;
    kt_space *space;
    if (!kt_receive(&first, *socket, arena))
        return hung_up(err);
    KT_TAKE(&first, device);
    const char *cache_folder = kt_take_string(&first);
    KT_TRY(kt_take_space(&first, &space, err));
    KT_TRY(kt_executor_open(out, space, device, (kt_code_source){ask_for_code, socket},
                            cache_folder, err));
    return send_message(*socket, KT_MESSAGE_READY, NULL, 0, err);
}

int kt_worker_main(void)
{
    int socket = kt_child_init(KT_WORKER_ROLE);
    kt_arena arena = {0};
    kt_executor *executor = NULL;
    ktune_error err = {0};
    ktune_status status = open_executor(&executor, &socket, &arena, &err);
    while (status == KTUNE_OK) {
        kt_arena job_arena = {0};
        status = do_job(executor, socket, &job_arena, &err);
        kt_arena_free(&job_arena);
    }
    send_message(socket, KT_MESSAGE_FAILURE, &err, sizeof err, NULL);
    kt_executor_close(executor);
    kt_arena_free(&arena);
    return EXIT_SUCCESS; /* the tuner has been told, and a wrapper would only add to the noise */
}
