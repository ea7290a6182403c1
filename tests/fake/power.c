#include "tests/fake/power.h"

#include <math.h>
#include <stdlib.h>

#define IDLE_WATTS 120.0
#define WATTS_PER_THREAD 0.5
#define THROTTLE_AFTER_US 1e5
#define FAST_HEATING_US 1e6 /* of the chip */
#define SLOW_HEATING_US 3e7 /* of its heat sink */
#define HEAT_SHARE 0.04     /* of the power, that each of those adds in the end */
#define SENSOR_NOISE 0.01

static struct {
    double limit_watts;
    double period_us;
    double now_us;
    double load_us; /* since the last rest */
    double updates;
    double uncounted_uj;
    double counted_uj;
} board;

__attribute__((constructor)) static void read_settings(void)
{
    const char *limit = getenv("FAKE_CUDA_POWER_LIMIT");
    const char *period = getenv("FAKE_NVML_PERIOD_US");
    board.limit_watts = limit ? strtod(limit, NULL) : HUGE_VAL;
    board.period_us = period ? strtod(period, NULL) : 1e5;
    board.counted_uj = 1e12;
}

static void draw(double watts, double micros)
{
    const double end_us = board.now_us + micros;
    while ((board.updates + 1) * board.period_us <= end_us) {
        const double update_us = ++board.updates * board.period_us;
        const double error = SENSOR_NOISE * sin(board.updates * board.updates);
        board.counted_uj += (board.uncounted_uj + watts * (update_us - board.now_us)) * (1 + error);
        board.uncounted_uj = 0;
        board.now_us = update_us;
    }
    board.uncounted_uj += watts * (end_us - board.now_us);
    board.now_us = end_us;
}

double fake_power_run(double micros, unsigned threads)
{
    const double heat =
        2 - exp(-board.now_us / FAST_HEATING_US) - exp(-board.now_us / SLOW_HEATING_US);
    double watts = (IDLE_WATTS + WATTS_PER_THREAD * threads) * (1 + HEAT_SHARE * heat);
    if (board.load_us > THROTTLE_AFTER_US && watts > board.limit_watts) {
        micros *= watts / board.limit_watts;
        watts = board.limit_watts;
    }
    board.load_us += micros;
    draw(watts, fmin(micros, 1e8)); /* a longer time is only ever a test of a limit */
    return micros;
}

void fake_power_rest(void)
{
    board.load_us = 0;
}

unsigned long long fake_power_counter_mj(void)
{
    return (unsigned long long)(board.counted_uj / 1e3);
}
