ktune_program(ktune-example-tma-gemm main.cu)
ktune_gpu_script(example_tma_gemm run.sh ktune-example-tma-gemm)
