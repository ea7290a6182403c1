ktune_program(ktune-example-lookup main.cu)
ktune_gpu_script(example_lookup run.sh ktune-example-lookup)
