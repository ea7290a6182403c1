/* The few calls of NVML that the tuner makes. ../README.md has their settings. */
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, PROCESS_BYTES = 24 };

static unsigned setting(const char *name, unsigned otherwise)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 0) : otherwise;
}

int nvmlInit_v2(void)
{
    return (int)setting("FAKE_NVML_INIT", SUCCESS);
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

/* The fake driver puts GPU N on bus N + 10. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, void **device)
{
    *device = NULL;
    return strcmp(bus_id, "00000000:0A:00.0") == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetMigMode(void *device, unsigned *current, unsigned *pending)
{
    (void)device;
    *current = *pending = setting("FAKE_NVML_MIG", 0);
    return *current ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksEventReasons(void *device, unsigned long long *reasons)
{
    static unsigned calls;
    (void)device;
    *reasons = calls++ % setting("FAKE_NVML_EVERY", 1) == 0 ? setting("FAKE_NVML_REASONS", 0) : 0;
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *processes)
{
    const unsigned room = *count;
    (void)device;
    *count = setting("FAKE_NVML_PROCESSES", 1);
    if (*count > room)
        return INSUFFICIENT_SIZE;
    memset(processes, 1, (size_t)*count * PROCESS_BYTES);
    return SUCCESS;
}
