find_library(KTUNE_CMOCKA_FILE cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(ktune_test_support STATIC ${support_sources})
target_link_libraries(ktune_test_support PUBLIC ktune_everything "${KTUNE_CMOCKA_FILE}")
target_compile_definitions(ktune_test_support PUBLIC
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" "BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Each test_*.c is one program, and one test named after its path: base/test_expr.c is base.expr.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" test_*.c)
list(FILTER test_sources EXCLUDE REGEX "^on_gpu/")
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "test_([^/]*)\\.c$" "\\1" name "${source}")
  string(REPLACE "/" "." name "${name}")
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ktune_test_support)
  add_dependencies(${name} tune ktune-helper)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
