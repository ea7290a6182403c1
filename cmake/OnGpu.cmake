# Examples, benchmarks and tests that need a GPU, which is often on another machine than the build.
#
# ktune_program(NAME SOURCE... [INTERNAL|TUNING] [CUDART])
#   An example or a benchmark, in bin/. It links libktune as an application does; with INTERNAL it
#   gets every layer and its headers instead, and with TUNING libktune_tuning. nvcc builds .cu
#   sources; CUDART gives cudart to a program in plain C. The target is not made if it needs nvcc
#   and KTUNE_NVCC is off, so put any further settings within if(TARGET NAME).
#
# ktune_gpu_script(NAME SCRIPT.sh [PROGRAM...])
#   The test on_gpu.NAME, if the PROGRAMs are built. It runs under `sh -eu` in an empty folder, with
#   an empty default database and cache. `tune` and the programs are on its PATH, libktune is in
#   $KTUNE_LIB_DIR, and $KTUNE_SOURCE_DIR holds spaces/, kernels/, examples/, bench/ and tests/.
#   Status 77 means skipped.
#
# Each test_NAME.c (cmocka) and test_NAME.sh in tests/on_gpu is such a test without being listed.
# In C, test_source_path() finds the project's files. Without a GPU none is started: all are skipped.
#
# `ctest -L gpu` runs them from the build. `scripts/gpu-bundle PREFIX` installs them with all that
# they need; then PREFIX/bin/ktune-gpu-tests [NAME...] runs them, wherever PREFIX has been moved.

# enable_language() would stop the whole build if nvcc rejects the host's compiler, so try it first.
function(ktune_check_nvcc nvcc)
  if(CMAKE_CUDA_HOST_COMPILER)
    set(host -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
  set(trial "${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_trial")
  file(WRITE "${trial}.cu" "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
  execute_process(COMMAND "${nvcc}" ${host} ${flags} "${trial}.cu" -o "${trial}"
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(status EQUAL 0)
    set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "nvcc" FORCE)
  else()
    message(WARNING "${nvcc} cannot build a program, so what needs it is left out:\n${log}")
  endif()
endfunction()

if(NOT CMAKE_CUDA_COMPILER AND ktune_nvcc_file AND NOT KTUNE_SANITIZE)
  ktune_check_nvcc("${ktune_nvcc_file}")
endif()
include(CMakeDependentOption)
cmake_dependent_option(KTUNE_NVCC "Build the examples and benchmarks that need nvcc" ON
  "CMAKE_CUDA_COMPILER;NOT KTUNE_SANITIZE" OFF)
if(KTUNE_NVCC)
  set(CMAKE_CUDA_ARCHITECTURES 90-real 75-virtual CACHE STRING "The GPUs that nvcc compiles for")
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  find_library(KTUNE_CUDART_FILE cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
endif()

set(ktune_gpu_test_dir "${CMAKE_INSTALL_LIBEXECDIR}/ktune")
set(ktune_gpu_component COMPONENT gpu-tests EXCLUDE_FROM_ALL)

# Build TARGET into FOLDER of the build, and install it into FOLDER of the prefix.
function(ktune_place_program target folder)
  file(RELATIVE_PATH to_lib "/${folder}" "/${CMAKE_INSTALL_LIBDIR}")
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}" INSTALL_RPATH "$ORIGIN/${to_lib}")
  install(TARGETS ${target} DESTINATION "${folder}" ${ktune_gpu_component})
endfunction()

function(ktune_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL;TUNING;CUDART" "" "")
  if(NOT KTUNE_NVCC AND (arg_CUDART OR arg_UNPARSED_ARGUMENTS MATCHES "\\.cu(;|$)"))
    return()
  endif()
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  set(library ktune::ktune)
  if(arg_TUNING)
    list(GET ktune_tuning_libraries 0 library)
  endif()
  target_link_libraries(${name} PRIVATE $<IF:$<BOOL:${arg_INTERNAL}>,ktune_everything,${library}>)
  if(arg_CUDART)
    target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_link_libraries(${name} PRIVATE "${KTUNE_CUDART_FILE}" pthread rt ${CMAKE_DL_LIBS})
  endif()
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${ktune_warnings}>")
  ktune_place_program(${name} bin)
endfunction()

function(ktune_register_gpu_test name)
  add_test(NAME on_gpu.${name} COMMAND "${PROJECT_BINARY_DIR}/bin/ktune-gpu-tests" ${name})
  set_tests_properties(on_gpu.${name} PROPERTIES
    LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 1200
    ENVIRONMENT "KTUNE_SOURCE_DIR=${PROJECT_SOURCE_DIR}")
endfunction()

function(ktune_gpu_script name script)
  foreach(program IN LISTS ARGN)
    if(NOT TARGET ${program})
      return()
    endif()
  endforeach()
  set(copy "${PROJECT_BINARY_DIR}/${ktune_gpu_test_dir}/on_gpu.${name}.sh")
  configure_file("${script}" "${copy}" COPYONLY)
  install(FILES "${copy}" DESTINATION "${ktune_gpu_test_dir}" ${ktune_gpu_component})
  ktune_register_gpu_test(${name})
endfunction()
