/* The monitor asks NVML, from a thread of its own, whether a GPU's times can be trusted. */
#ifndef KT_TUNER_BACKEND_MONITOR_H
#define KT_TUNER_BACKEND_MONITOR_H

typedef struct kt_monitor kt_monitor;

/*
 * Watch the GPU with this CUDA ordinal, on which the tuner has a worker, and perhaps a context of
 * this process, which is taken to be idle. Tuning can do without a monitor, so there is no error:
 * one that cannot watch, or is NULL, reports nothing.
 */
kt_monitor *kt_monitor_start(int device);
void kt_monitor_stop(kt_monitor *monitor);

/* KT_MARK_BUSY and KT_MARK_THROTTLED, once each has held for a while. */
unsigned kt_monitor_marks(const kt_monitor *monitor);

/* Why the GPU's energy counter does not stand for the worker's kernels just now; NULL if it does.
 */
const char *kt_monitor_energy_obstacle(const kt_monitor *monitor);

#endif
