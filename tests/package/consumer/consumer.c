/* Valid as C and as C++. It succeeds only if the tables shipped in the library give an answer. */
#include <stdio.h>
#include <stdlib.h>

#include <ktune/ktune.h>
#include <ktune/launch.h>
#include <ktune/ops.h>

int main(void)
{
    ktune_error err;
    ktune_table *table;
    if (ktune_table_open(&table, NULL, "reduce", "sm_90", "type=f32 op=sum n=?", &err) !=
        KTUNE_OK) {
        fprintf(stderr, "%s\n", err.message);
        return EXIT_FAILURE;
    }
    const int64_t sizes[] = {1000003};
    const int64_t block = ktune_config_int(ktune_lookup(table, sizes, 1, NULL), "block", 0);
    ktune_table_close(table);
    printf("ktune %s: block=%d\n", ktune_version(), (int)block);
    return block > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
