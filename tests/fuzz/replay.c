/* Drives a fuzz target without libFuzzer: each file as it is, then with seeded changes. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>

#include "base/util/file.h"
#include "tuner/domain/random.h"

enum { MUTANTS_OF_EACH = 2000, MOST_CHANGES = 3, LONGEST_SPAN = 12 };

/* Replace a few bytes by a stray one, or by others from the same file. */
static void mutate(kt_text *input, kt_random *random)
{
    const size_t at = kt_random_below(random, input->size + 1);
    const size_t from = kt_random_below(random, input->size + 1);
    const size_t cut = strnlen(input->data + at, kt_random_below(random, LONGEST_SPAN));
    const size_t pasted = strnlen(input->data + from, kt_random_below(random, LONGEST_SPAN));
    const uint8_t stray = (uint8_t)kt_random_bits(random);
    kt_text changed = {0};
    kt_text_add(&changed, input->data, at);
    if (kt_random_below(random, 4) == 0)
        kt_text_add(&changed, &stray, 1);
    else
        kt_text_add(&changed, input->data + from, pasted);
    kt_text_add(&changed, input->data + at + cut, input->size - at - cut);
    FUZZ_REQUIRE(!changed.failed);
    kt_text_free(input);
    *input = changed;
}

static void replay(const char *path, size_t changes, kt_random *random)
{
    kt_text input = {0};
    FUZZ_REQUIRE(kt_file_read(&input, path, SIZE_MAX, NULL) == KTUNE_OK && input.size > 0);
    while (changes-- > 0)
        mutate(&input, random);
    LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.size);
    kt_text_free(&input);
}

int main(int argc, char **argv)
{
    FUZZ_REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        kt_random random = {0};
        fprintf(stderr, "%s\n", argv[i]);
        replay(argv[i], 0, &random);
        for (size_t round = 0; round < MUTANTS_OF_EACH; round++)
            replay(argv[i], 1 + round % MOST_CHANGES, &random);
    }
    return 0;
}
