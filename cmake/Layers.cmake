# How ktune's own C is compiled, tests included.
add_library(ktune_internal INTERFACE)
target_include_directories(ktune_internal INTERFACE
  "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(ktune_internal SYSTEM INTERFACE
  ${ktune_cuda_includes} "${KTUNE_XXHASH_INCLUDE_DIR}")
target_compile_definitions(ktune_internal INTERFACE _GNU_SOURCE)
set(ktune_warnings -Wall -Wextra $<$<BOOL:${KTUNE_WERROR}>:-Werror>)
target_compile_options(ktune_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-std=c11;${ktune_warnings};-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>")
target_link_libraries(ktune_internal INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
if(KTUNE_TESTS) # keep asserts, whatever the build type
  target_compile_options(ktune_internal INTERFACE -UNDEBUG)
endif()
if(KTUNE_SANITIZE)
  set(ktune_sanitizers
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(ktune_internal INTERFACE ${ktune_sanitizers})
  target_link_options(ktune_internal INTERFACE ${ktune_sanitizers})
endif()

# The type check: it applies to the product, and not to its tests.
set(ktune_strict_warnings
  -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
  -Wformat=2 -Wundef -Wvla -Wdouble-promotion)

# ktune_layer(FOLDER [LIBRARY...]): the object library ktune_FOLDER, from the C files below FOLDER.
# Files named main.c are left to the programs that they start.
function(ktune_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.c")
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(ktune_${folder} OBJECT ${sources})
  target_link_libraries(ktune_${folder} PUBLIC ktune_internal ${ARGN})
  target_compile_options(ktune_${folder} PRIVATE ${ktune_strict_warnings})
  set_target_properties(ktune_${folder} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# ktune_executable(NAME MAIN.c ARCHIVE): a program of the product.
function(ktune_executable name main archive)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${archive})
  target_compile_options(${name} PRIVATE ${ktune_strict_warnings})
endfunction()
