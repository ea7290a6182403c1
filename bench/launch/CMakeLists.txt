ktune_program(ktune-bench-launch main.c common.c first_call.c host_time.c INTERNAL)
ktune_gpu_script(bench_launch run.sh ktune-bench-launch)
