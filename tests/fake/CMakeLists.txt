# It is built without sanitizers, so that it is quick and loads into any program.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/test_[^/]*$")
add_library(ktune_fake_cuda SHARED ${sources})
target_include_directories(ktune_fake_cuda PRIVATE
  "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(ktune_fake_cuda SYSTEM PRIVATE ${ktune_cuda_includes})
target_compile_definitions(ktune_fake_cuda PRIVATE _GNU_SOURCE)
target_compile_options(ktune_fake_cuda PRIVATE
  -std=c11 -O2 ${ktune_warnings} -fno-strict-aliasing -fno-semantic-interposition)
target_link_libraries(ktune_fake_cuda PRIVATE Threads::Threads m -l:libstdc++.so.6) # the demangler
set_target_properties(ktune_fake_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake")
add_dependencies(ktune_test_support ktune_fake_cuda)

# Its companions: NVML, compute-sanitizer, an NVRTC that can crash or stall, and one of any version.
if(NOT ktune_nvrtc_file)
  message(FATAL_ERROR "The tests need NVRTC, which was not found. Install it, or set KTUNE_TESTS=OFF.")
endif()
add_library(ktune_fake_nvml SHARED tools/nvml.c)
add_library(ktune_fake_nvrtc SHARED tools/nvrtc.c)
add_library(ktune_mock_nvrtc SHARED tools/mock_nvrtc.c)
target_compile_options(ktune_mock_nvrtc PRIVATE ${ktune_warnings})
target_compile_definitions(ktune_mock_nvrtc PRIVATE _GNU_SOURCE)
target_link_libraries(ktune_mock_nvrtc PRIVATE ${CMAKE_DL_LIBS})
target_link_options(ktune_mock_nvrtc PRIVATE LINKER:-soname,libnvrtc.so.12) # to be found once loaded
set_target_properties(ktune_mock_nvrtc PROPERTIES NO_SONAME ON)
target_include_directories(ktune_fake_nvml PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(ktune_fake_nvml PRIVATE ktune_fake_cuda) # which has the energy counter
target_compile_options(ktune_fake_nvml PRIVATE ${ktune_warnings})
target_compile_options(ktune_fake_nvrtc PRIVATE ${ktune_warnings})
target_compile_definitions(ktune_fake_nvrtc PRIVATE _GNU_SOURCE)
target_link_libraries(ktune_fake_nvrtc PRIVATE -Wl,--no-as-needed "${ktune_nvrtc_file}" ${CMAKE_DL_LIBS})
set_target_properties(ktune_fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
set_target_properties(ktune_fake_nvml ktune_fake_nvrtc ktune_mock_nvrtc PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake")
add_dependencies(ktune_test_support ktune_fake_nvml ktune_fake_nvrtc ktune_mock_nvrtc)

# These tests are for a real GPU, but hold on the fake one too.
foreach(name arguments faults launch_attributes nvcc ops plan symbols timing tuner)
  add_test(NAME fake.${name} COMMAND on_gpu.${name})
  set_tests_properties(fake.${name} PROPERTIES
    ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/fake")
endforeach()
