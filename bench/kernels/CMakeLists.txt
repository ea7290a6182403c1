ktune_program(ktune-bench-kernels main.c compare.c report.c peers.cu data.cu CUDART)
ktune_gpu_script(bench_kernels run.sh ktune-bench-kernels)
if(NOT TARGET ktune-bench-kernels)
  return()
endif()
target_include_directories(ktune-bench-kernels PRIVATE "${PROJECT_SOURCE_DIR}")

# nvcc finds its toolkit's CUB by itself. For another, set CCCL_DIR to the folder that holds
# cccl-config.cmake, or CCCL_ROOT to a prefix. A wrong path must not fall back on the toolkit's.
if(NOT "${CCCL_DIR}${CCCL_ROOT}" STREQUAL "")
  find_package(CCCL CONFIG REQUIRED COMPONENTS CUB PATHS ${CCCL_ROOT} NO_DEFAULT_PATH)
  target_link_libraries(ktune-bench-kernels PRIVATE CUB::CUB)
endif()

# The compute capabilities of this machine's GPUs, as far as nvcc can compile for them.
function(ktune_find_local_architectures out)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities ERROR_QUIET)
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-code OUTPUT_VARIABLE supported)
  string(REGEX MATCHALL "[0-9]+" supported "${supported}")
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[^\n]+" capabilities "${capabilities}")
  list(JOIN supported "|" supported)
  list(FILTER capabilities INCLUDE REGEX "^(${supported})$")
  list(REMOVE_DUPLICATES capabilities)
  set(${out} "${capabilities}" PARENT_SCOPE)
endfunction()

# CUB chooses its tuning by the architecture that it is compiled for, so only the GPU's own is fair
# to it. Each one takes long to compile, so there is no list of them all, and no PTX to fall back on.
set(KTUNE_BENCH_ARCHITECTURES "" CACHE STRING
  "The GPUs that ktune-bench-kernels is for, such as 80;89. Empty for this machine's, or else 90")
set(architectures ${KTUNE_BENCH_ARCHITECTURES})
if(NOT architectures)
  ktune_find_local_architectures(architectures)
endif()
if(NOT architectures)
  set(architectures 90)
endif()
list(TRANSFORM architectures APPEND -real REGEX "[0-9]$")
set_target_properties(ktune-bench-kernels PROPERTIES CUDA_ARCHITECTURES "${architectures}")

add_test(NAME bench.architectures COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/test_architectures.sh"
  "${PROJECT_SOURCE_DIR}" "-DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}"
  "-DKTUNE_CUDA_INCLUDE_DIR=${KTUNE_CUDA_INCLUDE_DIR}" -G "${CMAKE_GENERATOR}")
