# Of CUDA only the headers are needed: the driver and NVRTC are opened at run time.
find_program(KTUNE_NVCC_FILE nvcc)
get_filename_component(nvcc_file "${KTUNE_NVCC_FILE}" REALPATH)
get_filename_component(nvcc_folder "${nvcc_file}" DIRECTORY)
find_path(KTUNE_CUDA_INCLUDE_DIR nvrtc.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH "${nvcc_folder}/.."
  PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include)
if(NOT KTUNE_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR
    "The CUDA toolkit's nvrtc.h was not found. Install CUDA 12 or 13, or set CUDA_HOME to its folder.")
endif()

find_path(KTUNE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Threads REQUIRED)

function(ktune_find_dependency target header library)
  if(KTUNE_STATIC_DEPS)
    set(library lib${library}.a)
  endif()
  find_path(KTUNE_${header}_DIR ${header} REQUIRED)
  find_library(KTUNE_${library}_FILE ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${KTUNE_${library}_FILE}"
    INTERFACE_INCLUDE_DIRECTORIES "${KTUNE_${header}_DIR}")
endfunction()

ktune_find_dependency(ktune_sqlite sqlite3.h sqlite3)
ktune_find_dependency(ktune_yaml yaml.h yaml)
ktune_find_dependency(ktune_jansson jansson.h jansson)
ktune_find_dependency(ktune_zlib zlib.h z)
