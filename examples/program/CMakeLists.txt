ktune_program(ktune-example-program rmsnorm.cu)
ktune_gpu_script(example_program run.sh ktune-example-program)
