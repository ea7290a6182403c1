/* A recording or another tuner's results, and the space that it makes of itself. */
#include "tests/fuzz/fuzz.h"

#include "tuner/recording/recording.h"

void fuzz_one(const uint8_t *bytes, size_t size, kt_arena *arena, ktune_error *err)
{
    const char *path = fuzz_file(bytes, size);
    kt_recording recording;
    kt_space *space;
    kt_prior rows;
    if (!fuzz_accepted(kt_recording_read(&recording, path, arena, err), err, path) ||
        !fuzz_accepted(kt_recording_space(&space, &recording, NULL, arena, err), err, path))
        return;
    FUZZ_REQUIRE(kt_recording_configs(&rows, NULL, &recording, space, arena, err) == KTUNE_OK);
    FUZZ_REQUIRE(rows.count == recording.row_count);
    for (size_t i = 0; i < rows.count; i++)
        FUZZ_REQUIRE(rows.times[i] > 0);
}
