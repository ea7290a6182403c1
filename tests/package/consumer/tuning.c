/* Valid as C and as C++. It tunes the space that it is given, and so must find the helper. */
#include <stdio.h>
#include <stdlib.h>

#include <ktune/tune.h>

int main(int argc, char **argv)
{
    ktune_error err;
    ktune_tuner *tuner;
    const bool has_tuned = ktune_tuner_open(&tuner, &err) == KTUNE_OK &&
                           ktune_tuner_set(tuner, "space", argv[argc - 1], &err) == KTUNE_OK &&
                           ktune_tuner_set(tuner, "retune", NULL, &err) == KTUNE_OK &&
                           ktune_tuner_run(tuner, &err) == KTUNE_OK;
    if (has_tuned)
        printf("block=%d\n", (int)ktune_config_int(ktune_tuner_winner(tuner, 0), "block", 0));
    else
        fprintf(stderr, "%s\n", err.message);
    ktune_tuner_close(tuner);
    return has_tuned ? EXIT_SUCCESS : EXIT_FAILURE;
}
