#include "tuner/worker/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static double bytes_of_role(const kt_recipe *recipe, kt_role role)
{
    double bytes = 0;
    for (size_t i = 0; i < recipe->used_arg_count; i++) {
        const kt_operand *operand = &recipe->operands[recipe->used_args[i]];
        bytes += operand->arg->role == role ? (double)operand->bytes : 0;
    }
    return bytes;
}

double kt_callers_bytes(const kt_recipe *recipe)
{
    return bytes_of_role(recipe, KT_ROLE_IN) + bytes_of_role(recipe, KT_ROLE_OUT) +
           bytes_of_role(recipe, KT_ROLE_INOUT);
}

/* An output also has its expected values, and an `inout` its original ones as well. */
double kt_bytes_needed(const kt_recipe *recipe)
{
    return bytes_of_role(recipe, KT_ROLE_IN) + 2 * bytes_of_role(recipe, KT_ROLE_OUT) +
           3 * bytes_of_role(recipe, KT_ROLE_INOUT) + bytes_of_role(recipe, KT_ROLE_SCRATCH) +
           bytes_of_role(recipe, KT_ROLE_STATE);
}

/* A steady load takes some seconds to settle, and at least a dozen calls however long those are. */
double kt_job_limit_s(const kt_job *job, double timeout_s)
{
    return job->kind == KT_JOB_SUSTAIN ? 30 + 16 * timeout_s : timeout_s;
}

void kt_measurement_fail(kt_measurement *measurement, kt_outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(measurement->detail, sizeof measurement->detail, format, arguments);
    va_end(arguments);
    measurement->result.outcome = outcome;
}

static double quantile(const double *sorted, size_t count, double share)
{
    const double at = share * (double)(count - 1);
    const size_t below = (size_t)at;
    const size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (at - (double)below) * (sorted[above] - sorted[below]);
}

void kt_result_summarise(kt_result *result, double *samples_us, size_t count)
{
    qsort(samples_us, count, sizeof *samples_us, kt_compare_doubles);
    /* Of two middle samples the lower counts, since a disturbance only ever adds time. */
    result->time_us = samples_us[(count - 1) / 2];
    const double range = quantile(samples_us, count, 0.75) - quantile(samples_us, count, 0.25);
    result->spread = result->time_us > 0 ? range / 2 / result->time_us : 0;
    result->samples = (int)count;
}

kt_result kt_measurement_result(const kt_measurement *measurement, kt_arena *arena)
{
    kt_measurement copy = *measurement;
    kt_result result = copy.result;
    if (result.outcome != KT_OUTCOME_OK)
        result.detail = copy.detail[0] != '\0' ? kt_arena_strdup(arena, copy.detail) : NULL;
    else if (copy.sample_count > 0)
        kt_result_summarise(&result, copy.samples_us, copy.sample_count);
    return result;
}
