#include "tests/support/tuner.h"

#include <string.h>

#include "base/util/strings.h"

ktune_tuner *test_tuner(const char *space_path, const char *options)
{
    ktune_tuner *tuner;
    kt_strings words = {0};
    assert_ok(ktune_tuner_open(&tuner, &test_err));
    assert_ok(ktune_tuner_set(tuner, "space", space_path, &test_err));
    assert_ok(kt_strings_split(&words, options, " ", &test_arena, &test_err));
    for (size_t i = 0; i < words.count; i++) {
        const char *equals = strchr(words.items[i], '=');
        const char *name = test_format("%.*s", (int)strcspn(words.items[i], "="), words.items[i]);
        assert_ok(ktune_tuner_set(tuner, name, equals ? equals + 1 : NULL, &test_err));
    }
    return tuner;
}

const char *test_tuner_output(ktune_tuner *tuner, ktune_output output)
{
    const char *text;
    assert_ok(ktune_tuner_output(&text, tuner, output, &test_err));
    return text;
}

const char *test_tuner_json(ktune_tuner *tuner, ktune_output output, const char *path)
{
    return test_json((test_output){.out = test_tuner_output(tuner, output), .err = ""}, path);
}

ktune_status test_scaling_reference(void *context, const ktune_call *call, ktune_stream stream,
                                    ktune_error *err)
{
    test_reference *r = context;
    const int64_t n = ktune_call_size(call, "n");
    size_t count;
    const CUdeviceptr x = (CUdeviceptr)ktune_call_arg(call, "x", &count);
    const CUdeviceptr y = (CUdeviceptr)ktune_call_arg(call, "y", NULL);
    if (n < r->least_n)
        return kt_fail(err, KTUNE_ERROR_UNSUPPORTED, "too small");
    assert_int_equal(count, n);
    assert_string_equal(ktune_call_type(call, "x"), "f32");
    assert_null(ktune_call_arg(call, "spare", NULL));
    r->calls++;
    r->least_seen = n < r->least_seen ? n : r->least_seen;
    r->time = *(const float *)ktune_call_arg(call, "time", NULL);
    r->thread = pthread_self();
    assert_cuda(cuCtxGetCurrent, &r->context);
    if (n == 0)
        return KTUNE_OK;

    float *values = kt_arena_alloc(&test_arena, count, sizeof *values);
    assert_cuda(cuMemcpyDtoHAsync_v2, values, x, count * sizeof *values, stream);
    assert_cuda(cuStreamSynchronize, stream);
    if (n >= r->most_seen) {
        r->most_seen = n;
        r->last_x = values[n - 1];
    }
    for (size_t i = 0; i < count; i++)
        values[i] *= r->factor;
    return KT_CUDA(err, cuMemcpyHtoDAsync_v2, y, values, count * sizeof *values, stream);
}
