ktune_gpu_script(example_pytorch run.sh)
