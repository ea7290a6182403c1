ktune_program(ktune-example-ops ops.c CUDART)
ktune_gpu_script(example_ops run.sh ktune-example-ops)
