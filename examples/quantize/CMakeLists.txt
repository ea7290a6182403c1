ktune_gpu_script(example_quantize run.sh)
