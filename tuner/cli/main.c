#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db/db.h"
#include "tuner/cli/output.h"
#include "tuner/cli/usage.h"
#include "tuner/worker/helper.h"

enum { EXIT_BAD_INPUT = 2 };

/* Editors jump to a message that starts with `file:line:`. */
static bool names_a_place(const char *message)
{
    const char *colon = strchr(message, ':');
    return colon && kt_is_digit(colon[1]) && colon[1 + strspn(colon + 1, "0123456789")] == ':';
}

static ktune_status run(int argc, char **argv, kt_arena *arena, ktune_error *err)
{
    kt_invocation call;
    KT_TRY(kt_invocation_parse(&call, argc, argv, arena, err));
    if (call.wants_version)
        printf("ktune %s\n", ktune_version());
    else if (call.wants_help)
        kt_print_help(call.command);
    if (call.wants_version || call.wants_help)
        return KTUNE_OK;
    if (!call.flags.db && call.command->needs_db)
        KT_TRY(kt_db_default_path(&call.flags.db, arena, err));
    return call.command->run(&call.flags, arena, err);
}

int main(int argc, char **argv)
{
    const int helper_status = kt_helper_main(argc, argv);
    if (helper_status >= 0)
        return helper_status;

    signal(SIGXFSZ, SIG_IGN); /* a limit on a file's size is then an error, as a full disk is */
    KT_SCOPED(kt_arena) arena = {0};
    ktune_error err = {0};
    ktune_status status = run(argc, argv, &arena, &err);
    const ktune_status flushed = kt_output_flush(status == KTUNE_OK ? &err : NULL);
    status = status == KTUNE_OK ? flushed : status;
    if (status != KTUNE_OK)
        kt_message_print(names_a_place(err.message) ? "" : "tune: ", err.message);
    return status == KTUNE_OK              ? EXIT_SUCCESS
           : status == KTUNE_ERROR_INVALID ? EXIT_BAD_INPUT
                                           : EXIT_FAILURE;
}
