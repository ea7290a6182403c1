# libktune and `tune`. The build folder is laid out like an installed prefix: bin, lib and share.

set(library_layers ktune_base ktune_db ktune_gpu ktune_runtime ktune_shipped)

# Every layer in one archive, for `tune`, the tests and the benchmarks.
add_library(ktune_everything STATIC)
target_link_libraries(ktune_everything PUBLIC ${library_layers} ktune_tuner)

# ktune_library(NAME SHARED|STATIC): ktune::NAME. It shows applications only the public headers.
function(ktune_library name kind)
  list(TRANSFORM library_layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${name} ${kind} ${objects})
  add_library(ktune::${name} ALIAS ${name})
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${name} PRIVATE
    $<BUILD_INTERFACE:ktune_sqlite> $<INSTALL_INTERFACE:sqlite3> pthread ${CMAKE_DL_LIBS} m)
  target_link_options(${name} PUBLIC ${ktune_sanitizers})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ktune
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endfunction()

ktune_library(ktune_static STATIC)
ktune_library(ktune SHARED)
set_target_properties(ktune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(ktune PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

ktune_executable(tune tuner/cli/main.c ktune_everything)
add_executable(ktune::tune ALIAS tune)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# The child processes of sessions that other programs run. `tune` is its own helper.
ktune_executable(ktune-helper tuner/worker/main.c ktune_everything)
set_target_properties(ktune-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/ktune")

# `tune` finds the built-in spaces from where it stands, so an installation can be moved.
file(RELATIVE_PATH data_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/ktune")
target_compile_definitions(ktune_tuner PRIVATE "KT_SPACES_FROM_BIN=\"${data_from_bin}/spaces\"")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bin/${data_from_bin}")
foreach(folder spaces kernels)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}"
    "${PROJECT_BINARY_DIR}/bin/${data_from_bin}/${folder}" SYMBOLIC)
endforeach()
