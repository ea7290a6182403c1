ktune_gpu_script(example_cutlass run.sh)
