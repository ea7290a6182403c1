ktune_program(ktune-test-cudart beside_cudart.c CUDART)
ktune_gpu_script(cudart run.sh ktune-test-cudart)
