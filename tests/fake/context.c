/* Starting the driver, entering its calls, and contexts. */
#include "tests/fake/fake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util/clock.h"

enum { MAX_CONTEXTS = 256, MAX_DEPTH = 16 };

fake_settings fake_gpu;
fake_probe fake_cuda_probe;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t initialised_in;                   /* a forked child may not use its parent's driver */
static struct CUctx_st contexts[MAX_CONTEXTS]; /* each device's primary one comes first */
static size_t context_count = FAKE_MAX_DEVICES;
static bool is_primary_active[FAKE_MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local size_t depth;

void *fake_new(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static const char *text_setting(const char *name, const char *fallback)
{
    const char *text = getenv(name);
    return text && text[0] != '\0' ? text : fallback;
}

static double number_setting(const char *name, double fallback)
{
    const char *text = getenv(name);
    return text && text[0] != '\0' ? strtod(text, NULL) : fallback;
}

static void read_failure_setting(void)
{
    const char *text = getenv("FAKE_CUDA_FAIL");
    const char *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return;
    char *rest;
    const long nth = strtol(colon + 1, &rest, 10);
    snprintf(fake_cuda_probe.failing_call, sizeof fake_cuda_probe.failing_call, "%.*s",
             (int)(colon - text), text);
    fake_cuda_probe.calls_until_failure = nth > 0 ? nth : -1;
    fake_cuda_probe.failure = *rest == ':' ? (int)strtol(rest + 1, NULL, 10) : CUDA_ERROR_UNKNOWN;
}

static int max_shared_for(int cc)
{
    if (cc < 80)
        return cc == 75 ? 64 * 1024 : cc >= 70 ? 96 * 1024 : FAKE_DEFAULT_SHARED;
    if (cc == 80 || cc == 87)
        return 163 * 1024;
    return cc >= 90 && cc < 120 ? 227 * 1024 : 99 * 1024;
}

static void describe(int device, const char *name, int cc)
{
    fake_device *d = &fake_gpu.devices[device];
    *d = (fake_device){.cc = cc, .max_shared = max_shared_for(cc)};
    snprintf(d->name, sizeof d->name, "%s", name);
}

static size_t read_numbers(long *out, const char *list)
{
    size_t count = 0;
    for (char *end; count < FAKE_MAX_DEVICES && *list != '\0'; list = end + (*end == ',')) {
        out[count] = strtol(list, &end, 10);
        if (end == list)
            break;
        count++;
    }
    return count;
}

/* As in the real driver, the first index that names no GPU ends the visible ones. */
static void read_models(void)
{
    long models[FAKE_MAX_DEVICES];
    long visible[FAKE_MAX_DEVICES];
    const char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    const size_t installed = read_numbers(models, text_setting("FAKE_CUDA_MODELS", ""));
    if (installed == 0)
        return;
    const size_t count = chosen ? read_numbers(visible, chosen) : installed;
    fake_gpu.count = 0;
    for (size_t i = 0; i < count; i++) {
        char name[32];
        const size_t index = chosen ? (size_t)visible[i] : i;
        if (index >= installed)
            break;
        snprintf(name, sizeof name, "Fake sm_%ld", models[index]);
        describe(fake_gpu.count++, name, (int)models[index]);
    }
}

static void forget_initialisation(void)
{
    initialised_in = 0;
}

static void initialise(void)
{
    const char *trace = text_setting("FAKE_CUDA_TRACE", NULL);
    fake_gpu = (fake_settings){
        .failing_device = (int)number_setting("FAKE_CUDA_FAIL_DEVICE", -1),
        .trace = trace ? strdup(trace) : NULL,
        .cc = (int)number_setting("FAKE_CUDA_CC", 90),
        .sms = (int)number_setting("FAKE_CUDA_SMS", 4),
        .count = (int)number_setting("FAKE_CUDA_COUNT", 1),
        .memory_bytes = (size_t)number_setting("FAKE_CUDA_MEMORY", 256 << 20),
        .l2_bytes = (size_t)number_setting("FAKE_CUDA_L2", 1 << 20),
        .noise = number_setting("FAKE_CUDA_NOISE", 0.01),
        .warmup_us = number_setting("FAKE_CUDA_WARMUP_US", 0),
        .kernel_us = number_setting("FAKE_CUDA_KERNEL_US", 0),
        .pdl_gain_us = number_setting("FAKE_CUDA_PDL_GAIN_US", 0),
        .pdl_cost_us = number_setting("FAKE_CUDA_PDL_COST_US", 0),
        .watchdog_us = number_setting("FAKE_CUDA_WATCHDOG_US", 0),
        .seed = (uint64_t)number_setting("FAKE_CUDA_SEED", 1),
        .is_integrated = number_setting("FAKE_CUDA_INTEGRATED", 0) != 0,
        .mps = (int)number_setting("FAKE_CUDA_MPS", 0),
    };
    fake_gpu.max_shared = max_shared_for(fake_gpu.cc);
    fake_gpu.count = fake_gpu.count < FAKE_MAX_DEVICES ? fake_gpu.count : FAKE_MAX_DEVICES;
    for (int i = 0; i < fake_gpu.count; i++)
        describe(i, text_setting("FAKE_CUDA_NAME", "Fake GPU"), fake_gpu.cc);
    read_models();
    read_failure_setting();
    for (int i = 0; i < FAKE_MAX_DEVICES; i++)
        contexts[i] = (struct CUctx_st){.id = (unsigned)i + 1, .device = i};
    initialised_in = fake_gpu.count > 0 ? getpid() : 0;
    pthread_atfork(NULL, NULL, forget_initialisation);
}

CUcontext fake_context(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

CUresult fake_enter(const char *call, fake_need need)
{
    fake_probe *probe = &fake_cuda_probe;
    pthread_mutex_lock(&lock);
    FAKE_REQUIRE(initialised_in != 0, CUDA_ERROR_NOT_INITIALIZED);
    const bool is_spared = fake_gpu.failing_device >= 0 &&
                           (!fake_context() || fake_context()->device != fake_gpu.failing_device);
    if (!is_spared && probe->calls_until_failure != 0 && strcmp(call, probe->failing_call) == 0 &&
        (probe->calls_until_failure < 0 || --probe->calls_until_failure == 0))
        return (CUresult)probe->failure;
    if (need == FAKE_NEEDS_INIT)
        return CUDA_SUCCESS;
    return fake_context() ? fake_context()->fault : CUDA_ERROR_INVALID_CONTEXT;
}

void fake_leave(const CUresult *entry)
{
    (void)entry;
    pthread_mutex_unlock(&lock);
}

CUresult fake_wait(void)
{
    while (kt_now() < fake_context()->busy_until) {
        pthread_mutex_unlock(&lock);
        usleep(1000);
        pthread_mutex_lock(&lock);
    }
    return fake_context()->fault;
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    FAKE_REQUIRE(fake_gpu.count > 0, CUDA_ERROR_NO_DEVICE);
    FAKE_ENTER(FAKE_NEEDS_INIT);
    return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(dev >= 0 && dev < fake_gpu.count, CUDA_ERROR_INVALID_DEVICE);
    *pctx = &contexts[dev];
    is_primary_active[dev] = true;
    fake_gpu.cc = fake_gpu.devices[dev].cc;
    fake_gpu.max_shared = fake_gpu.devices[dev].max_shared;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(dev >= 0 && dev < fake_gpu.count, CUDA_ERROR_INVALID_DEVICE);
    *flags = 0;
    *active = is_primary_active[dev];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    return dev >= 0 && dev < fake_gpu.count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult push(CUcontext context)
{
    FAKE_REQUIRE(context && context->id != 0 && depth < MAX_DEPTH, CUDA_ERROR_INVALID_CONTEXT);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    (void)flags;
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(dev >= 0 && dev < fake_gpu.count, CUDA_ERROR_INVALID_DEVICE);
    FAKE_REQUIRE(context_count < MAX_CONTEXTS, CUDA_ERROR_OUT_OF_MEMORY);
    *pctx = &contexts[context_count++];
    **pctx = (struct CUctx_st){.id = context_count, .device = dev};
    return push(*pctx);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(ctx && ctx->id != 0, CUDA_ERROR_INVALID_CONTEXT);
    *ctx = (struct CUctx_st){.fault = CUDA_ERROR_CONTEXT_IS_DESTROYED};
    depth -= ctx == fake_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = fake_context(); /* as in the real driver, this takes no lock */
    return initialised_in != 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    depth -= depth > 0;
    return ctx ? push(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    return push(ctx);
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    depth--;
    if (pctx)
        *pctx = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    FAKE_REQUIRE(fake_context(), CUDA_ERROR_INVALID_CONTEXT);
    *device = fake_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    FAKE_ENTER(FAKE_NEEDS_INIT);
    ctx = ctx ? ctx : fake_context();
    FAKE_REQUIRE(ctx, CUDA_ERROR_INVALID_CONTEXT);
    *ctxId = ctx->id;
    return ctx->id != 0 ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxSynchronize(void)
{
    FAKE_ENTER(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(fake_check_unsafe_call());
    return fake_wait();
}
