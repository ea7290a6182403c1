#include "tuner/compile/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "gpu/cache.h"
#include "tuner/compile/compile.h"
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

static bool send_rejection(int socket, ktune_error *cause, const char *log, bool is_familys_fault,
                           kt_arena *arena)
{
    kt_text reply = {0};
    const char *abridged = kt_log_abridge(log, arena);
    kt_make_printable(cause->message, strlen(cause->message));
    KT_PUT(&reply, *cause);
    kt_put_string(&reply, abridged ? abridged : "");
    KT_PUT(&reply, is_familys_fault);
    return kt_send(socket, KT_MESSAGE_REJECTED, &reply);
}

static bool serve(int socket, kt_arena *arena)
{
    kt_message request;
    kt_program programs[KT_MAX_BATCH];
    kt_batch batch = {.programs = programs};
    bool has_family_compiled;
    if (!kt_receive(&request, socket, arena))
        return false;
    KT_TAKE(&request, batch.gpu);
    KT_TAKE(&request, has_family_compiled);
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
    const bool is_familys_fault = err.status == KTUNE_ERROR_COMPILE && batch.count > 1 &&
                                  !has_family_compiled && fails_without_kernels(&batch, arena);
    return send_rejection(socket, &err, log, is_familys_fault, arena);
}

int kt_compiler_main(void)
{
    const int socket = kt_child_init(KT_COMPILER_ROLE);
    /* Every core compiles, yet the process that feeds the GPU must never wait for one. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    for (bool goes_on = true; goes_on;) {
        kt_arena arena = {0};
        goes_on = serve(socket, &arena);
        kt_arena_free(&arena);
    }
    return EXIT_SUCCESS;
}
