ktune_program(ktune-bench-lookup main.c lookups.c opening.c tuning.c INTERNAL)
