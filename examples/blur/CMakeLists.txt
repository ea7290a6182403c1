ktune_gpu_script(example_blur run.sh)
