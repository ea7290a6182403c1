/* The real NVRTC, but for two faults of scripted.cu. The other calls are found in the real one. */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int nvrtcAddNameExpression(void *program, const char *name)
{
    int (*real)(void *, const char *);
    *(void **)&real = dlsym(RTLD_NEXT, "nvrtcAddNameExpression");
    if (strstr(name, "crashes_compiler"))
        raise(SIGABRT);
    if (strstr(name, "stalls_compiler"))
        sleep(20);
    return real(program, name);
}
