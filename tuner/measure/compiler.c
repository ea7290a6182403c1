#include "tuner/measure/compiler.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "gpu/cache.h"
#include "tuner/process/child.h"
#include "tuner/process/wire.h"

static bool send_codes(int socket, kt_code *codes, size_t count)
{
    kt_text reply = {0};
    for (size_t i = 0; i < count; i++) {
        codes[i].image = i == 0 ? codes[i].image : NULL;
        kt_put_code(&reply, &codes[i]);
    }
    return kt_send(socket, KT_MESSAGE_COMPILED, &reply);
}

static bool serve(int socket, kt_arena *arena)
{
    kt_message request;
    kt_program programs[KT_MAX_BATCH];
    kt_batch batch = {.programs = programs};
    if (!kt_receive(&request, socket, arena))
        return false;
    KT_TAKE(&request, batch.cc);
    batch.pch_folder = kt_take_string(&request);
    const kt_sources sources = kt_take_sources(&request);
    KT_TAKE(&request, batch.count);
    for (size_t i = 0; i < batch.count && i < KT_MAX_BATCH; i++)
        programs[i] = kt_take_program(&request, &sources);
    if (request.failed || batch.count == 0 || batch.count > KT_MAX_BATCH)
        return false;

    kt_code codes[KT_MAX_BATCH];
    const char *log;
    ktune_error err = {0};
    if (kt_compile(codes, &log, &batch, arena, &err) == KTUNE_OK) {
        kt_cache_put(&batch, codes);
        return send_codes(socket, codes, batch.count);
    }
    kt_text reply = {0};
    KT_PUT(&reply, err);
    kt_put_string(&reply, log);
    return kt_send(socket, KT_MESSAGE_REJECTED, &reply);
}

int kt_compiler_main(void)
{
    const int socket = kt_child_settle_in(KT_COMPILER_ROLE);
    /* Every core compiles, yet the process that feeds the GPU must never wait for one. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    for (bool goes_on = true; goes_on;) {
        kt_arena arena = {0};
        goes_on = serve(socket, &arena);
        kt_arena_free(&arena);
    }
    return EXIT_SUCCESS;
}
