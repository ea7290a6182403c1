# Finds CUDA by running the search that ktune makes at run time, in gpu/toolchain.c. It sets:
#   ktune_cuda_includes   the folders of cuda.h, nvrtc.h and nvml.h, which are all that the product needs
#   ktune_nvrtc_file      the library, for the tests
#   ktune_nvcc_file       for the examples and benchmarks
# A cross build cannot run the search, and gives the headers' folder as KTUNE_CUDA_INCLUDE_DIR.

function(ktune_search_for_cuda out)
  set(sources cmake/find_cuda.c gpu/toolchain.c gpu/toolkit.c
    base/util/arena.c base/util/error.c base/util/file.c base/util/strings.c base/util/text.c)
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  set(program "${PROJECT_BINARY_DIR}/CMakeFiles/find_cuda")
  try_compile(ktune_search_is_built "${program}.dir" SOURCES ${sources}
    CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/include"
    COMPILE_DEFINITIONS -D_GNU_SOURCE LINK_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS}
    C_STANDARD 11 COPY_FILE "${program}" OUTPUT_VARIABLE log)
  if(NOT ktune_search_is_built)
    message(FATAL_ERROR "The search for CUDA does not compile:\n${log}")
  endif()
  if(CUDAToolkit_ROOT)
    set(choice "CUDA_HOME=${CUDAToolkit_ROOT}")
  endif()
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env ${choice} "${program}"
    OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  ktune_search_for_cuda(ktune_cuda_folders)
  list(POP_FRONT ktune_cuda_folders ktune_nvcc_file ktune_nvrtc_file)
endif()

# pip's CUDA 12 keeps the two headers apart.
find_path(KTUNE_CUDA_INCLUDE_DIR cuda.h PATHS ${ktune_cuda_folders} NO_DEFAULT_PATH)
find_path(KTUNE_NVRTC_INCLUDE_DIR nvrtc.h
  PATHS "${KTUNE_CUDA_INCLUDE_DIR}" ${ktune_cuda_folders} NO_DEFAULT_PATH)
if(NOT KTUNE_CUDA_INCLUDE_DIR OR NOT KTUNE_NVRTC_INCLUDE_DIR)
  message(FATAL_ERROR
    "CUDA's cuda.h and nvrtc.h were not found. Install CUDA 12 or 13 in one of these ways:\n"
    "  NVIDIA's toolkit\n"
    "  conda install -c conda-forge cuda-nvcc cuda-nvrtc-dev cuda-nvml-dev\n"
    "  pip install nvidia-cuda-nvcc nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-nvml-dev\n"
    "If it is installed, activate its environment or set CUDA_HOME to its folder.")
endif()
set(ktune_cuda_includes "${KTUNE_CUDA_INCLUDE_DIR}" "${KTUNE_NVRTC_INCLUDE_DIR}")

# pip and conda ship nvml.h in a package of its own, and small toolkits leave it out.
find_path(KTUNE_NVML_INCLUDE_DIR nvml.h HINTS "${KTUNE_CUDA_INCLUDE_DIR}" ${ktune_cuda_folders}
  "${KTUNE_CUDA_INCLUDE_DIR}/../../nvml_dev/include")
if(KTUNE_NVML_INCLUDE_DIR)
  list(APPEND ktune_cuda_includes "${KTUNE_NVML_INCLUDE_DIR}")
else()
  message(WARNING "nvml.h was not found, so `tune` will not notice a busy or throttled GPU. "
    "Install pip's nvidia-nvml-dev or conda's cuda-nvml-dev, or set KTUNE_NVML_INCLUDE_DIR.")
endif()
