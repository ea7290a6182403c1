/* What the tests of merging and of shards share. */
#ifndef KT_TESTS_FLEET_FLEET_H
#define KT_TESTS_FLEET_FLEET_H

#include <stdlib.h>

#include "tests/support/tuning.h"

enum { FLEET_CONFIGS = 600 };

#define FLEET_REPLAY "tune --replay bowl.gpu.csv --problem n=1024 --json"
#define FLEET_EXHAUSTIVE FLEET_REPLAY " --strategy exhaustive"
#define FLEET_BEST "{\"a\":17,\"b\":4}"

/* A recording with one best config, and a failure in every seventh row. */
static inline void fleet_write_recording(void)
{
    kt_text text = {0};
    kt_text_puts(&text, "a,b,time_ms\n");
    for (int row = 0; row < FLEET_CONFIGS; row++) {
        const int a = row / 20;
        const int b = row % 20;
        kt_text_printf(&text, "%d,%d,%s\n", a, b,
                       row % 7 == 0 ? "" : test_format("%d", 1 + abs(a - 17) + abs(b - 4)));
    }
    test_write("bowl.gpu.csv", kt_text_finish(&text, &test_arena));
}

/* Run all the shards at once, each into NAME-I.db. All must succeed. */
static inline void fleet_run_shards(const char *command, int count, const char *name)
{
    test_expect(0, "seq 0 %d | xargs -P %d -I @ env %s --shard @/%d --db %s-@.db", count - 1, count,
                command, count, name);
}

#endif
