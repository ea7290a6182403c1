ktune_gpu_script(example_convolution run.sh)
