# It is built without sanitizers, so that it is quick and loads into any program.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/test_[^/]*$")
add_library(ktune_fake_cuda SHARED ${sources})
target_include_directories(ktune_fake_cuda PRIVATE
  "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(ktune_fake_cuda SYSTEM PRIVATE "${KTUNE_CUDA_INCLUDE_DIR}")
target_compile_definitions(ktune_fake_cuda PRIVATE _GNU_SOURCE)
target_compile_options(ktune_fake_cuda PRIVATE
  -std=c11 -O2 ${ktune_warnings} -fno-strict-aliasing -fno-semantic-interposition)
target_link_libraries(ktune_fake_cuda PRIVATE Threads::Threads m -l:libstdc++.so.6) # the demangler
set_target_properties(ktune_fake_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake")
add_dependencies(ktune_test_support ktune_fake_cuda)

# Its companions: NVML, compute-sanitizer, and an NVRTC that can crash or stall.
find_library(KTUNE_NVRTC_FILE nvrtc HINTS "${KTUNE_CUDA_INCLUDE_DIR}/../lib64" "${KTUNE_CUDA_INCLUDE_DIR}/../lib" REQUIRED)
add_library(ktune_fake_nvml SHARED tools/nvml.c)
add_library(ktune_fake_nvrtc SHARED tools/nvrtc.c)
target_compile_options(ktune_fake_nvml PRIVATE ${ktune_warnings})
target_compile_options(ktune_fake_nvrtc PRIVATE ${ktune_warnings})
target_compile_definitions(ktune_fake_nvrtc PRIVATE _GNU_SOURCE)
target_link_libraries(ktune_fake_nvrtc PRIVATE -Wl,--no-as-needed "${KTUNE_NVRTC_FILE}" ${CMAKE_DL_LIBS})
set_target_properties(ktune_fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
set_target_properties(ktune_fake_nvml ktune_fake_nvrtc PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake")
add_dependencies(ktune_test_support ktune_fake_nvml ktune_fake_nvrtc)

# These tests are for a real GPU, but hold on the fake one too.
foreach(name faults ops plan symbols timing)
  add_test(NAME fake.${name} COMMAND on_gpu.${name})
  set_tests_properties(fake.${name} PROPERTIES
    ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/fake")
endforeach()
