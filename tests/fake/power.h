/* The fake board's power, heat and energy counter. README.md describes the model. */
#ifndef KT_TESTS_FAKE_POWER_H
#define KT_TESTS_FAKE_POWER_H

/* Run a kernel of `threads` a block that takes `micros` at full clocks. Gives the time it took. */
double fake_power_run(double micros, unsigned threads);

/* The host has waited for all work, so the GPU is idle for a moment and its clocks recover. */
void fake_power_rest(void);

/* What NVML reads. */
unsigned long long fake_power_counter_mj(void);

#endif
