#include "tuner/compile/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "gpu/cache.h"
#include "tuner/compile/compile.h"
#include "tuner/process/child.h"

void kt_wire_compile_request(kt_message *message, kt_compile_request *request)
{
    KT_WIRE(message, request->gpu);
    KT_WIRE(message, request->has_family_compiled);
    kt_wire_string(message, &request->pch_folder);
    kt_wire_sources(message, &request->sources);
    KT_WIRE(message, request->count);
    for (size_t i = 0; i < request->count; i++) {
        request->programs[i].sources = &request->sources;
        kt_wire_program(message, &request->programs[i]);
    }
}

void kt_wire_compile_reply(kt_message *message, kt_compile_reply *reply, size_t count)
{
    KT_WIRE(message, reply->error);
    KT_WIRE(message, reply->is_familys_fault);
    kt_wire_string(message, &reply->log);
    for (size_t i = 0; i < count && reply->error.status == KTUNE_OK; i++)
        kt_wire_code(message, &reply->codes[i]);
}

/* If the source fails with no kernel asked for, no instance of it can compile. */
static bool fails_without_kernels(const kt_batch *batch, kt_arena *arena)
{
    kt_program bare = batch->programs[0];
    kt_code code;
    const char *log;
    bare.kernels = (kt_strings){0};
    return kt_compile(&code, &log, &(kt_batch){&bare, 1, batch->gpu, batch->pch_folder}, arena,
                      NULL) == KTUNE_ERROR_COMPILE;
}

static void compile(kt_compile_reply *out, const kt_compile_request *request, kt_arena *arena)
{
    const kt_batch batch = {request->programs, request->count, request->gpu, request->pch_folder};
    const char *log;
    out->error.status = kt_compile(out->codes, &log, &batch, arena, &out->error);
    if (out->error.status == KTUNE_OK) {
        kt_cache_put(&batch, out->codes);
        for (size_t i = 1; i < batch.count; i++)
            out->codes[i].image = NULL;
        return;
    }
    out->is_familys_fault = out->error.status == KTUNE_ERROR_COMPILE && batch.count > 1 &&
                            !request->has_family_compiled && fails_without_kernels(&batch, arena);
    out->log = kt_log_abridge(log, arena);
    kt_make_printable(out->error.message, strlen(out->error.message));
}

static bool serve(int socket)
{
    KT_SCOPED(kt_arena) arena = {0};
    kt_message message;
    kt_compile_request request;
    kt_compile_reply reply = {0};
    if (!kt_receive(&message, socket, &arena))
        return false;
    kt_wire_compile_request(&message, &request);
    if (message.failed)
        return false;
    compile(&reply, &request, &arena);
    message = (kt_message){0};
    kt_wire_compile_reply(&message, &reply, request.count);
    return kt_send(socket, &message, NULL) == KTUNE_OK;
}

int kt_compiler_main(void)
{
    const int socket = kt_child_init(KT_COMPILER_ROLE);
    /* Every core compiles, yet the process that feeds the GPU must never wait for one. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    while (serve(socket))
        continue;
    return EXIT_SUCCESS;
}
