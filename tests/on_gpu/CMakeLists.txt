# The tests that need a GPU, and the script that runs them. cmake/OnGpu.cmake says how to add one.

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.c test_*.sh)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "^test_(.*)\\.(c|sh)$" "\\1" name "${source}")
  if(source MATCHES "\\.sh$")
    ktune_gpu_script(${name} ${source})
  else()
    add_executable(on_gpu.${name} ${source})
    target_link_libraries(on_gpu.${name} PRIVATE ktune_test_support)
    add_dependencies(on_gpu.${name} tune ktune-helper)
    ktune_place_program(on_gpu.${name} "${ktune_gpu_test_dir}")
    ktune_register_gpu_test(${name})
  endif()
endforeach()

add_executable(find_gpu find_gpu.c)
target_link_libraries(find_gpu PRIVATE ktune_everything)
ktune_place_program(find_gpu "${ktune_gpu_test_dir}")

configure_file(ktune-gpu-tests.in "${PROJECT_BINARY_DIR}/bin/ktune-gpu-tests" @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/bin/ktune-gpu-tests" DESTINATION bin ${ktune_gpu_component})
foreach(folder bench examples tests)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/${folder}" DESTINATION "${CMAKE_INSTALL_DATADIR}/ktune"
    USE_SOURCE_PERMISSIONS OPTIONAL ${ktune_gpu_component})
endforeach()

# cmocka has no static library, so it travels along.
file(REAL_PATH "${KTUNE_CMOCKA_FILE}" cmocka)
install(FILES "${cmocka}" RENAME libcmocka.so.0 DESTINATION "${CMAKE_INSTALL_LIBDIR}"
  ${ktune_gpu_component})
