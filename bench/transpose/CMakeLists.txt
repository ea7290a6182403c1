ktune_program(ktune-bench-transpose main.c INTERNAL)
