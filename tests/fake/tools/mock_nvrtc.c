/* An NVRTC that compiles nothing, and has the version that the builtins beside it are named for. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int nvrtcVersion(int *major, int *minor)
{
    Dl_info self;
    glob_t found;
    char folder[4096];
    char back[4096];
    dladdr((void *)nvrtcVersion, &self);
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
             self.dli_fname);
    if (!getcwd(back, sizeof back) || chdir(folder) != 0 ||
        glob("libnvrtc-builtins.so.*", 0, NULL, &found) != 0)
        abort();
    char *dot;
    *major = (int)strtol(found.gl_pathv[0] + strlen("libnvrtc-builtins.so."), &dot, 10);
    *minor = (int)strtol(dot + 1, NULL, 10);
    globfree(&found);
    return chdir(back);
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = 1;
    return 0;
}

int nvrtcGetSupportedArchs(int *architectures)
{
    architectures[0] = 90;
    return 0;
}

/* clang-format off */
#define UNUSED_CALL(name) void name(void) { abort(); }
UNUSED_CALL(nvrtcGetErrorString)
UNUSED_CALL(nvrtcCreateProgram)
UNUSED_CALL(nvrtcDestroyProgram)
UNUSED_CALL(nvrtcAddNameExpression)
UNUSED_CALL(nvrtcCompileProgram)
UNUSED_CALL(nvrtcGetLoweredName)
UNUSED_CALL(nvrtcGetProgramLogSize)
UNUSED_CALL(nvrtcGetProgramLog)
UNUSED_CALL(nvrtcGetCUBINSize)
UNUSED_CALL(nvrtcGetCUBIN)
UNUSED_CALL(nvrtcGetPTXSize)
UNUSED_CALL(nvrtcGetPTX)
