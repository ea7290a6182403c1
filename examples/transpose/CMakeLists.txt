ktune_program(ktune-example-transpose main.cu)
ktune_gpu_script(example_transpose run.sh ktune-example-transpose ktune-bench-transpose)
