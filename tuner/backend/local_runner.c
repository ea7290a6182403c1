#include "tuner/backend/local_runner.h"

static ktune_status obtain(void *pool, kt_code *out, const kt_program *program, kt_arena *arena,
                           ktune_error *err)
{
    (void)arena;
    return kt_pool_obtain(pool, out, program, err);
}

ktune_status kt_local_runner_run(kt_local_runner *runner, const kt_worker_client *client,
                                 const kt_job *job, kt_measurement *measurement, ktune_error *err)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    kt_job limited = *job;
    limited.limit_s = kt_job_limit_s(job, client->timeout_s);
    KT_TRY(kt_control_check(client->control, err));
    if (!runner->executor)
        KT_TRY(kt_context_current(&runner->context, client->device, err));
    KT_TRY(kt_context_enter(&scope, &runner->context, err));
    if (!runner->executor)
        KT_TRY(kt_executor_open(&runner->executor, client->space, client->device,
                                (kt_code_source){obtain, client->pool},
                                kt_pool_folder(client->pool), err));
    KT_TRY(kt_executor_set_up(runner->executor, &limited, measurement, err));
    return measurement->result.outcome == KT_OUTCOME_OK
               ? kt_executor_run(runner->executor, &limited, measurement, err)
               : KTUNE_OK;
}

void kt_local_runner_free(kt_local_runner *runner)
{
    KT_SCOPED(kt_context_scope) scope = {0};
    if (runner->executor)
        kt_context_enter(&scope, &runner->context, NULL);
    kt_executor_close(runner->executor);
    runner->executor = NULL;
}
