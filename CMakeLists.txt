cmake_minimum_required(VERSION 3.22)

file(STRINGS include/ktune/ktune.h version_line REGEX "define KTUNE_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(ktune VERSION ${version} DESCRIPTION "An auto-tuner for CUDA kernels" LANGUAGES C)

option(KTUNE_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KTUNE_INSTALL "Provide the install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(KTUNE_PYTHON "Build the Python package" OFF)
option(KTUNE_STATIC_DEPS "Link SQLite, libyaml, Jansson, libcsv and zlib statically" OFF)
option(KTUNE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(KTUNE_FUZZ "Build the fuzz targets for libFuzzer; needs clang and KTUNE_SANITIZE" OFF)
option(KTUNE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
  endif()
endif()

include(GNUInstallDirs)
if(KTUNE_PYTHON)
  include(cmake/Python.cmake)
endif()
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

# Each layer may include only those above it in this list.
ktune_layer(base)
ktune_layer(db ktune_sqlite)
ktune_layer(gpu)
ktune_layer(runtime)
ktune_layer(tuner ktune_yaml ktune_jansson ktune_csv ktune_zlib)
target_compile_definitions(ktune_tuner PUBLIC KT_HAS_NVML=$<BOOL:${KTUNE_NVML_INCLUDE_DIR}>)

# Files that the tuner carries as text.
ktune_embed_in(ktune_tuner base/expr/element.h kt_element_h)
ktune_embed_in(ktune_tuner base/expr/eval.h kt_eval_h)
ktune_embed_in(ktune_tuner base/match/match.h kt_match_h)
ktune_embed_in(ktune_tuner tuner/compile/host_entry.cuh kt_host_entry_cuh)
ktune_embed_in(ktune_tuner tuner/worker/support_kernels.cu kt_support_cu)
ktune_embed_in(ktune_tuner tuner/worker/support_jobs.h kt_support_jobs_h)

include(cmake/Report.cmake)
include(cmake/Shipped.cmake)
include(cmake/Products.cmake)

if(KTUNE_PYTHON)
  add_subdirectory(python)
endif()

if(KTUNE_INSTALL)
  include(cmake/Install.cmake)
endif()

if(KTUNE_TESTS)
  enable_testing()
  include(cmake/OnGpu.cmake)
  add_subdirectory(tests)
  file(GLOB parts CONFIGURE_DEPENDS
    tests/*/CMakeLists.txt bench/*/CMakeLists.txt examples/*/CMakeLists.txt)
  foreach(part IN LISTS parts)
    get_filename_component(folder "${part}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endif()
