# ktune as its users get it. Each test is a shell script, which starts in an empty folder.
if(KTUNE_SANITIZE OR NOT KTUNE_INSTALL)
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "^test_(.*)\\.sh$" "package.\\1" name "${script}")
  add_test(NAME ${name}
    COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${PROJECT_BINARY_DIR}"
            "${CMAKE_INSTALL_LIBDIR}" "${KTUNE_CUDA_INCLUDE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS package TIMEOUT 900)
endforeach()
