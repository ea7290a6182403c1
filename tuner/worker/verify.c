#include "tuner/worker/verify.h"

#include <stdio.h>

#include "base/expr/type.h"
#include "tuner/worker/fill.h"

typedef struct checker {
    kt_buffers *buffers;
    kt_verification check;
    kt_findings findings[KT_MAX_ARGS];
    kt_measurement *measurement;
    ktune_error *err;
} checker;

/* Room for sums taken in another order, and for little more. In fp8, that is the next value. */
static const struct {
    double rtol;
    double atol;
} usual_tolerances[KT_EXTRA_COMPONENT] = {
    [KT_F64] = {1e-12, 1e-13}, [KT_F32] = {1e-5, 1e-6},        [KT_F16] = {2e-3, 2e-4},
    [KT_BF16] = {2e-2, 2e-3},  [KT_F8E4M3] = {0x1p-3, 0x1p-9}, [KT_F8E5M2] = {0x1p-2, 0x1p-16},
};

static bool is_given(const kt_tolerance *tolerance)
{
    return tolerance->rtol.tree || tolerance->atol.tree;
}

static ktune_status set_scale(const checker *c, kt_compare_job *job, const kt_buffer *output)
{
    const kt_arg *arg = output->operand.arg->tolerance.scale;
    const kt_device_array *scale = &c->buffers->items[arg - c->buffers->space->args].array;
    if (scale->count != 1 && scale->count != output->operand.count &&
        scale->count != output->array.count)
        return kt_fail_at(c->err, arg->place,
                          "the scale '%s' needs one element, or as many as '%s'", arg->name,
                          output->operand.arg->name);
    job->scale = c->buffers->items[arg - c->buffers->space->args].expected.address;
    job->scale_span = scale->count > 0 ? output->array.count / scale->count : 1;
    job->scale_type = scale->type;
    return KTUNE_OK;
}

static kt_bits poison_of(kt_type type)
{
    return kt_fill_job_poison(type).first >> (64 - 8 * kt_type_size(type));
}

static bool has_reference(const checker *c)
{
    return c->buffers->space->reference_kind != KT_REFERENCE_DEFAULT;
}

/*
 * A config that stands in for a reference may owe its NaN to a stray read, unless it had no data.
 */
static ktune_status make_comparison(const checker *c, kt_compare_job *out, const kt_buffer *output)
{
    const kt_case *test = kt_buffers_case(c->buffers);
    const kt_tolerance *own = &output->operand.arg->tolerance;
    const kt_tolerance *tolerance = test && is_given(&test->tolerance) ? &test->tolerance : own;
    const double rtol = is_given(tolerance) ? 0 : usual_tolerances[output->array.type].rtol;
    const double atol = is_given(tolerance) ? 0 : usual_tolerances[output->array.type].atol;
    *out = (kt_compare_job){.expected = output->expected.address,
                            .poison = poison_of(output->array.type),
                            .excuses_unwritten = c->buffers->inputs.is_tiny,
                            .excuses_nan = c->buffers->inputs.is_tiny || has_reference(c),
                            .is_complex = kt_type_is_complex(output->operand.type)};
    KT_TRY(kt_formula_float(&out->rtol, &tolerance->rtol, c->check.point->slots, rtol, c->err));
    KT_TRY(kt_formula_float(&out->atol, &tolerance->atol, c->check.point->slots,
                            own->scale ? 0 : atol, c->err));
    return own->scale ? set_scale(c, out, output) : KTUNE_OK;
}

static ktune_status queue_checks(const checker *c, const kt_buffer *buffer, CUdeviceptr findings)
{
    const kt_support *support = &c->buffers->support;
    const kt_device_array array = kt_device_array_first(buffer->array, c->check.copies);
    const kt_arg *arg = buffer->operand.arg;
    kt_compare_job job = {0};
    KT_TRY(kt_support_check_guards(support, array, findings, c->err));
    if (arg->role == KT_ROLE_IN)
        return kt_support_checksum(support, array, findings, c->err);
    if (kt_arg_is_output(arg) && c->check.compares_outputs)
        KT_TRY(make_comparison(c, &job, buffer));
    else if (arg->role != KT_ROLE_STATE)
        return KTUNE_OK;
    return kt_support_compare(support, array, job, findings, c->err);
}

static ktune_status read_element(const checker *c, kt_bits *out, CUdeviceptr array, kt_type type,
                                 kt_bits index)
{
    *out = 0;
    return kt_support_read(&c->buffers->support, out, array + index * kt_type_size(type),
                           kt_type_size(type), c->err);
}

static const char *problem_label(const checker *c)
{
    const kt_space *space = c->buffers->space;
    const char *label = kt_problem_label(c->check.point, space, &c->buffers->arena);
    return label && space->key_count > 0 ? label : "the one problem";
}

static ktune_status report_nans(const checker *c, const kt_buffer *buffer,
                                const kt_findings *findings)
{
    const kt_arg *arg = buffer->operand.arg;
    const kt_bits nans =
        findings->excused_nans / kt_device_array_first(buffer->array, c->check.copies).copies;
    if (nans == buffer->array.count && c->check.needs_numbers)
        return kt_fail_at(c->err, arg->place,
                          "the reference gives NaN for all of '%s' at %s, so no config can be "
                          "checked. Give the inputs a 'fill' for which the result is a number",
                          arg->name, problem_label(c));
    c->measurement->has_nan_reference = true;
    snprintf(
        c->measurement->detail, sizeof c->measurement->detail,
        "the reference itself gives NaN for %llu of the %llu elements of '%s' at %s, so those "
        "are not checked. If callers never ask for that, rule it out with a constraint, such as "
        "`n > 0`, or change the inputs' 'fill'.",
        nans, buffer->array.count, arg->name, problem_label(c));
    return KTUNE_OK;
}

/* As in "[3]", "[3].w" or "[3].imag", from the index of a component. */
static const char *subscript(const kt_buffer *buffer, kt_bits index, kt_value_text *out)
{
    static const char *const of_vector[] = {".x", ".y", ".z", ".w"};
    static const char *const of_complex[] = {".real", ".imag"};
    const unsigned width = kt_type_width(buffer->operand.type);
    const char *const *names = kt_type_is_complex(buffer->operand.type) ? of_complex : of_vector;
    snprintf(out->text, sizeof out->text, "[%llu]%s", index / width,
             width > 1 ? names[index % width] : "");
    return out->text;
}

static ktune_status report_mismatch(const checker *c, const kt_buffer *buffer,
                                    const kt_findings *findings)
{
    const kt_device_array *array = &buffer->array;
    const kt_arg *arg = buffer->operand.arg;
    const kt_bits index = ~findings->first_mismatch / 256;
    const kt_bits copy = ~findings->first_mismatch % 256;
    const char *where = subscript(buffer, index, &(kt_value_text){0});
    kt_bits found;
    kt_bits expected;
    KT_TRY(read_element(c, &found, array->address + copy * array->stride, array->type, index));
    const char *found_text = kt_element_format(array->type, found, &(kt_value_text){0});
    if (arg->role == KT_ROLE_STATE) {
        kt_measurement_fail(c->measurement, KT_OUTCOME_DIRTY_STATE, "%s%s was left at %s, not zero",
                            arg->name, where, found_text);
        return KTUNE_OK;
    }
    KT_TRY(read_element(c, &expected, buffer->expected.address, array->type, index));
    const bool is_unwritten = expected == poison_of(array->type);
    if (is_unwritten && has_reference(c))
        return kt_fail_at(
            c->err, arg->place,
            "the reference never wrote %s%s at %s. If the kernel leaves elements "
            "alone, make the buffer 'inout'; if no caller asks for that size, rule it "
            "out with a constraint",
            arg->name, where, problem_label(c));
    const char *hint = is_unwritten
                           ? " (the reference never wrote it either: make the buffer 'inout')"
                       : found == poison_of(array->type) ? " (it was never written)"
                                                         : "";
    kt_measurement_fail(c->measurement, KT_OUTCOME_WRONG_RESULT,
                        "%s%s: expected %s, found %s%s; %llu of %llu wrong", arg->name, where,
                        kt_element_format(array->type, expected, &(kt_value_text){0}), found_text,
                        hint, findings->mismatches,
                        array->count * kt_device_array_first(*array, c->check.copies).copies);
    return KTUNE_OK;
}

static void report_stray_writes(const checker *c, const kt_buffer *buffer,
                                const kt_findings *findings)
{
    const kt_arg *arg = buffer->operand.arg;
    const unsigned copies = kt_device_array_first(buffer->array, c->check.copies).copies;
    if (findings->damage_after > 0)
        kt_measurement_fail(c->measurement, KT_OUTCOME_OUT_OF_BOUNDS,
                            "it wrote past the end of '%s'", arg->name);
    else if (findings->damage_before > 0)
        kt_measurement_fail(c->measurement, KT_OUTCOME_OUT_OF_BOUNDS,
                            "it wrote before the start of '%s'", arg->name);
    else if (arg->role == KT_ROLE_IN && findings->checksum != buffer->checksum * copies)
        kt_measurement_fail(c->measurement, KT_OUTCOME_CHANGED_INPUT,
                            "it changed '%s', whose role is 'in'", arg->name);
}

/* Stray writes come first, since they explain any mismatch. */
static ktune_status report_findings(const checker *c)
{
    const kt_buffer *buffers = c->buffers->items;
    const size_t count = c->buffers->space->arg_count;
    for (size_t i = 0; i < count && c->measurement->result.outcome == KT_OUTCOME_OK; i++)
        if (buffers[i].is_used)
            report_stray_writes(c, &buffers[i], &c->findings[i]);
    for (size_t i = 0; i < count && c->measurement->result.outcome == KT_OUTCOME_OK; i++)
        if (c->findings[i].mismatches > 0)
            KT_TRY(report_mismatch(c, &buffers[i], &c->findings[i]));
    for (size_t i = 0; i < count && c->measurement->result.outcome == KT_OUTCOME_OK; i++)
        if (c->findings[i].excused_nans > 0)
            KT_TRY(report_nans(c, &buffers[i], &c->findings[i]));
    return KTUNE_OK;
}

ktune_status kt_verify_buffers(kt_buffers *buffers, kt_verification check,
                               kt_measurement *measurement, ktune_error *err)
{
    checker c = {.buffers = buffers, .check = check, .measurement = measurement, .err = err};
    const size_t count = buffers->space->arg_count;
    const size_t bytes = (count > 0 ? count : 1) * sizeof(kt_findings);
    KT_TRY(KT_CUDA(err, cuMemsetD8Async, buffers->findings, 0, bytes, buffers->support.stream));
    for (size_t i = 0; i < count; i++)
        if (buffers->items[i].is_used)
            KT_TRY(
                queue_checks(&c, &buffers->items[i], buffers->findings + i * sizeof(kt_findings)));
    KT_TRY(kt_support_read(&buffers->support, c.findings, buffers->findings, bytes, err));
    return report_findings(&c);
}
