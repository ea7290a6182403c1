/*
 * An application of an earlier release, for scripts/test-release: application DATABASE SPACE QUERY
 * It prints the kind of match and the winner's `block`, or else the error.
 */
#include <ktune/ktune.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    ktune_db *db;
    ktune_table *table = NULL;
    ktune_error err;
    if (argc != 4)
        return EXIT_FAILURE;
    if (ktune_open(&db, argv[1], &err) != KTUNE_OK ||
        ktune_table_open(&table, db, argv[2], "Fake GPU", argv[3], &err) != KTUNE_OK) {
        puts(err.message);
    } else {
        ktune_match match;
        const long block = (long)ktune_config_int(ktune_lookup(table, NULL, 0, &match), "block", 0);
        printf("%s %ld\n", ktune_match_name(match), block);
    }
    ktune_table_close(table);
    ktune_close(db);
    return EXIT_SUCCESS;
}
