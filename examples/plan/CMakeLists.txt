ktune_program(ktune-example-plan main.cu)
ktune_gpu_script(example_plan run.sh ktune-example-plan)
