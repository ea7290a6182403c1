ktune_program(ktune-example-tune main.cu TUNING)
ktune_gpu_script(example_tune run.sh ktune-example-tune)
