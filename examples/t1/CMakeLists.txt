ktune_gpu_script(example_t1 run.sh)
