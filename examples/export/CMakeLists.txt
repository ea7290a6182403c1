# The program needs a header of winners, so its script builds it once they have been found.
ktune_gpu_script(example_export run.sh)
