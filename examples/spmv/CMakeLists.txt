ktune_gpu_script(example_spmv run.sh)
