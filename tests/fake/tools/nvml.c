/* The few calls of NVML that the tuner makes. ../README.md has their settings. */
#include <stdlib.h>
#include <string.h>

#include "tests/fake/power.h"

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };

/* The first id of each kind of process. The tuner's worker is the first that computes. */
enum { COMPUTE_PID = 1000, MPS_CLIENT_PID = 2000, GRAPHICS_PID = 3000 };

typedef struct process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
} process;

typedef struct load {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm, memory, encoder, decoder;
} load;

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

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
    static unsigned reads;
    const unsigned period = setting("FAKE_NVML_BAD_READS", 0);
    (void)device;
    *millijoules = fake_power_counter_mj();
    if (period > 0 && ++reads % period == 0) {
        *millijoules /= 2;
        return reads / period % 2 ? NOT_FOUND : SUCCESS;
    }
    return (int)setting("FAKE_NVML_ENERGY", SUCCESS);
}

static int list(process *processes, unsigned *count, unsigned first_pid, unsigned present)
{
    const unsigned room = *count;
    *count = present;
    if (present > room)
        return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < present; i++)
        processes[i] = (process){.pid = first_pid + i};
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, process *processes)
{
    (void)device;
    return list(processes, count, COMPUTE_PID, setting("FAKE_NVML_PROCESSES", 1));
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(void *device, unsigned *count, process *processes)
{
    const unsigned first_pid = setting("FAKE_NVML_MPS_IN_BOTH", 0) ? COMPUTE_PID : MPS_CLIENT_PID;
    (void)device;
    return list(processes, count, first_pid, setting("FAKE_NVML_MPS_CLIENTS", 0));
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(void *device, unsigned *count, process *processes)
{
    (void)device;
    return list(processes, count, GRAPHICS_PID, setting("FAKE_NVML_GRAPHICS", 0));
}

int nvmlDeviceGetProcessUtilization(void *device, load *loads, unsigned *count,
                                    unsigned long long since_us)
{
    (void)device;
    if (!getenv("FAKE_NVML_GRAPHICS_LOAD"))
        return NOT_SUPPORTED;
    const unsigned percent = setting("FAKE_NVML_GRAPHICS_LOAD", 0);
    if (percent == 0)
        return NOT_FOUND;
    loads[0] = (load){.pid = COMPUTE_PID, .time_us = since_us + 1, .sm = 100 - percent};
    loads[1] = (load){.pid = GRAPHICS_PID, .time_us = since_us + 1, .sm = percent};
    *count = 2;
    return SUCCESS;
}
