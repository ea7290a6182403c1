#include "tuner/backend/monitor.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/trial/trial.h"
#include "base/util/clock.h"
#include "base/util/scope.h"
#include "gpu/device.h"
#include "tuner/worker/nvml.h"

#define PERIOD_S 0.2

struct kt_monitor {
    pthread_t thread;
    int device;
    bool was_open; /* by the thread that started it, whose context need not be the primary one */
    atomic_uint marks;

    pthread_mutex_t mutex; /* over the rest */
    pthread_cond_t wake;
    bool is_stopping;
};

#if KT_HAS_NVML
#include <nvml.h>

typedef __typeof__(nvmlDeviceGetComputeRunningProcesses_v3) nvml_lister;

typedef struct nvml {
    __typeof__(nvmlDeviceGetMigMode) *mig_mode;
    nvmlReturn_t (*clock_reasons)(nvmlDevice_t, unsigned long long *); /* it has two names */
    nvml_lister *compute_processes;
    /* These may be NULL: */
    nvml_lister *mps_clients;
    nvml_lister *graphics_processes;
    __typeof__(nvmlDeviceGetProcessUtilization) *utilization;
} nvml;

enum { MAX_PROCESSES = 128, BUSY_GRAPHICS_PERCENT = 10 };

typedef struct process_list {
    nvmlProcessInfo_t items[MAX_PROCESSES];
    unsigned count;
    bool is_too_long; /* then it is empty */
} process_list;

static bool load(nvml *out, void *library)
{
    *(void **)&out->mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    *(void **)&out->compute_processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    *(void **)&out->mps_clients = dlsym(library, "nvmlDeviceGetMPSComputeRunningProcesses_v3");
    *(void **)&out->graphics_processes = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v3");
    *(void **)&out->utilization = dlsym(library, "nvmlDeviceGetProcessUtilization");
    *(void **)&out->clock_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons");
    if (!out->clock_reasons) /* before CUDA 12.2 */
        *(void **)&out->clock_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
    return out->mig_mode && out->compute_processes && out->clock_reasons;
}

static bool is_throttled(const nvml *calls, nvmlDevice_t device)
{
    const unsigned long long slowdowns =
        nvmlClocksThrottleReasonSwPowerCap | nvmlClocksThrottleReasonHwSlowdown |
        nvmlClocksThrottleReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown |
        nvmlClocksThrottleReasonHwPowerBrakeSlowdown;
    unsigned long long reasons = 0;
    return calls->clock_reasons(device, &reasons) == NVML_SUCCESS && (reasons & slowdowns) != 0;
}

static process_list list_processes(nvml_lister *lister, nvmlDevice_t device)
{
    process_list list = {.count = MAX_PROCESSES};
    const nvmlReturn_t result =
        lister ? lister(device, &list.count, list.items) : NVML_ERROR_NOT_FOUND;
    list.count = result == NVML_SUCCESS ? list.count : 0;
    list.is_too_long = result == NVML_ERROR_INSUFFICIENT_SIZE;
    return list;
}

static bool is_listed(const process_list *list, unsigned pid)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return true;
    return false;
}

/* Processes are counted, since in a container their ids may be the host's. */
static bool do_others_compute(const nvml *calls, nvmlDevice_t device, unsigned own)
{
    const process_list compute = list_processes(calls->compute_processes, device);
    const process_list clients = list_processes(calls->mps_clients, device);
    unsigned count = compute.count;
    for (unsigned i = 0; i < clients.count; i++)
        count += !is_listed(&compute, clients.items[i].pid);
    const unsigned servers = clients.count > 0; /* of MPS */
    return count > own + servers || clients.count > own || compute.is_too_long ||
           clients.is_too_long;
}

/* A desktop always has the GPU open, so graphics count unless NVML shows them to be near idle. */
static bool do_others_draw(const nvml *calls, nvmlDevice_t device)
{
    const process_list graphics = list_processes(calls->graphics_processes, device);
    if (graphics.count == 0)
        return graphics.is_too_long;
    nvmlProcessUtilizationSample_t loads[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    /* A load is sampled at least once a second. */
    const unsigned long long since_us = 1000000 * (unsigned long long)(time(NULL) - 1);
    const nvmlReturn_t result = calls->utilization
                                    ? calls->utilization(device, loads, &count, since_us)
                                    : NVML_ERROR_NOT_SUPPORTED;
    if (result != NVML_SUCCESS)
        return result != NVML_ERROR_NOT_FOUND; /* which says that nothing has run */
    for (unsigned i = 0; i < count; i++)
        if (loads[i].smUtil >= BUSY_GRAPHICS_PERCENT && is_listed(&graphics, loads[i].pid))
            return true;
    return false;
}

static bool is_under_mig(const nvml *calls, nvmlDevice_t device)
{
    unsigned is_enabled = 0;
    return calls->mig_mode(device, &is_enabled, &(unsigned){0}) == NVML_SUCCESS && is_enabled;
}

static bool is_shared(const kt_monitor *monitor, const nvml *calls, nvmlDevice_t device)
{
    const unsigned own = monitor->was_open || kt_device_is_open(monitor->device) ? 2 : 1;
    /* Under MIG the lists cover the other slices too, which do not slow this one. */
    if (is_under_mig(calls, device))
        return false;
    return do_others_compute(calls, device, own) || do_others_draw(calls, device);
}

static bool sleep_unless_stopped(kt_monitor *monitor)
{
    const struct timespec due = kt_deadline(PERIOD_S);
    pthread_mutex_lock(&monitor->mutex);
    for (int timed_out = 0; !timed_out && !monitor->is_stopping;)
        timed_out = pthread_cond_timedwait(&monitor->wake, &monitor->mutex, &due);
    const bool goes_on = !monitor->is_stopping;
    pthread_mutex_unlock(&monitor->mutex);
    return goes_on;
}

/* One sample may catch a change of clocks, or a worker on its way out: it takes two in a row. */
static void keep_sampling(kt_monitor *monitor, const nvml *calls, nvmlDevice_t device)
{
    for (unsigned last = 0; sleep_unless_stopped(monitor);) {
        const unsigned seen = (is_shared(monitor, calls, device) ? KT_MARK_BUSY : 0U) |
                              (is_throttled(calls, device) ? KT_MARK_THROTTLED : 0U);
        monitor->marks |= seen & last;
        last = seen;
    }
}

static void *watch(void *context)
{
    kt_monitor *monitor = context;
    KT_SCOPED(kt_nvml) opened = {0};
    nvml calls;
    if (kt_nvml_open(&opened, monitor->device) && load(&calls, opened.library))
        keep_sampling(monitor, &calls, opened.device);
    return NULL;
}

static const char *find_energy_obstacle(const kt_monitor *monitor)
{
    KT_SCOPED(kt_nvml) opened = {0};
    nvml calls;
    if (!kt_nvml_open(&opened, monitor->device) || !load(&calls, opened.library))
        return "NVML (libnvidia-ml.so.1) cannot be loaded, or does not list the GPU";
    if (is_under_mig(&calls, opened.device))
        return "the GPU is shared through MIG, and its counter covers the whole board";
    if (!kt_nvml_read_energy(&opened, &(unsigned long long){0}))
        return "NVML has no energy counter for this GPU";
    if (monitor->marks & KT_MARK_BUSY || is_shared(monitor, &calls, opened.device))
        return "the GPU is shared with another process, and its counter covers the whole board";
    return NULL;
}
#else
static void *watch(void *context)
{
    return context;
}

static const char *find_energy_obstacle(const kt_monitor *monitor)
{
    (void)monitor;
    return "ktune was built without nvml.h, so it cannot tell whether the GPU is shared";
}
#endif

static void free_monitor(kt_monitor *monitor)
{
    pthread_cond_destroy(&monitor->wake);
    pthread_mutex_destroy(&monitor->mutex);
    free(monitor);
}

kt_monitor *kt_monitor_start(int device)
{
    kt_monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor)
        return NULL;
    monitor->device = device;
    monitor->was_open = kt_device_is_open(device);
    pthread_mutex_init(&monitor->mutex, NULL);
    kt_cond_init_monotonic(&monitor->wake);
    if (pthread_create(&monitor->thread, NULL, watch, monitor) == 0)
        return monitor;
    free_monitor(monitor);
    return NULL;
}

void kt_monitor_stop(kt_monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->mutex);
    monitor->is_stopping = true;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->mutex);
    pthread_join(monitor->thread, NULL);
    free_monitor(monitor);
}

const char *kt_monitor_energy_obstacle(const kt_monitor *monitor)
{
    return monitor ? find_energy_obstacle(monitor)
                   : "the thread that watches the GPU did not start";
}

unsigned kt_monitor_marks(const kt_monitor *monitor)
{
    return monitor ? monitor->marks : 0;
}
