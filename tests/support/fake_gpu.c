#include "tests/support/fake_gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util/file.h"

#define FAKE_FOLDER BUILD_DIR "/fake"

fake_probe *test_use_fake_gpu(void)
{
    static fake_probe *probe;
    if (probe)
        return probe;
    /* The loader has read its path already, but it knows a loaded library by its SONAME. */
    void *library = dlopen(FAKE_FOLDER "/libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_msg("%s", dlerror());
    const char *path = kt_getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", path ? test_format(FAKE_FOLDER ":%s", path) : FAKE_FOLDER, 1);
    probe = dlsym(library, "fake_cuda_probe");
    return probe;
}

void test_fail_driver_call(const char *call, long nth, int code)
{
    fake_probe *probe = test_use_fake_gpu();
    snprintf(probe->failing_call, sizeof probe->failing_call, "%s", call);
    probe->calls_until_failure = nth;
    probe->failure = code;
}

const char *test_scripted_space(const char *changes)
{
    const char *changed = test_format("\n%s", changes);
    kt_text yaml = {0};
    bool is_kept = true;
    const char *line = test_read(test_source_path("tests/fake/scripted.yaml"), NULL);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        if (kt_name_length(line) > 0)
            is_kept = !strstr(changed, test_format("\n%.*s:", (int)kt_name_length(line), line));
        if (is_kept)
            kt_text_add(&yaml, line, (size_t)(end + 1 - line));
    }
    kt_text_puts(&yaml, changed);
    test_write("scripted.cu", test_read(test_source_path("tests/fake/scripted.cu"), NULL));
    return test_write("scripted.yaml", kt_text_finish(&yaml, &test_arena));
}
