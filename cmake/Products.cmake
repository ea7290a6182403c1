# libktune, libktune_tuning and `tune`. The build folder is laid out like an installed prefix: bin, lib and share.

set(library_layers ktune_base ktune_db ktune_gpu ktune_runtime ktune_shipped)

# Programs and libraries find their files from where they stand, so an installation can be moved.
file(RELATIVE_PATH prefix_from_bin "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH prefix_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH lib_folder "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH data_folder "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_DATADIR}/ktune")
file(RELATIVE_PATH helper_folder "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}/ktune")
target_compile_definitions(ktune_tuner PRIVATE
  "KT_PREFIX_FROM_BIN=\"${prefix_from_bin}\"" "KT_PREFIX_FROM_LIB=\"${prefix_from_lib}\""
  "KT_SPACES_FOLDER=\"${data_folder}/spaces\"" "KT_HELPER_FILE=\"${helper_folder}/ktune-helper\"")

# Every layer in one archive, for `tune`, the tests and the benchmarks.
add_library(ktune_everything STATIC)
target_link_libraries(ktune_everything PUBLIC ${library_layers} ktune_tuner)

# ktune_library(NAME FOLDER OF_THE_BUILD LAYERS... LIBRARIES...): ktune::NAME and ktune::NAME_static.
# They show applications only the public headers.
function(ktune_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER "LAYERS;LIBRARIES")
  list(TRANSFORM arg_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${name} SHARED ${objects})
  add_library(${name}_static STATIC ${objects})
  foreach(target ${name} ${name}_static)
    add_library(ktune::${target} ALIAS ${target})
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} pthread ${CMAKE_DL_LIBS} m)
    target_link_options(${target} PUBLIC ${ktune_sanitizers})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name}
      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}"
      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${arg_FOLDER}")
  endforeach()
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
endfunction()

set(sqlite $<BUILD_INTERFACE:ktune_sqlite> $<INSTALL_INTERFACE:sqlite3>)
set(formats
  $<BUILD_INTERFACE:ktune_yaml> $<INSTALL_INTERFACE:yaml>
  $<BUILD_INTERFACE:ktune_jansson> $<INSTALL_INTERFACE:jansson>
  $<BUILD_INTERFACE:ktune_csv> $<INSTALL_INTERFACE:csv>
  $<BUILD_INTERFACE:ktune_zlib> $<INSTALL_INTERFACE:z>)
ktune_library(ktune FOLDER lib LAYERS ${library_layers} LIBRARIES ${sqlite})

# It holds libktune too: two copies of a static SQLite in one process would undo each other's locks.
ktune_library(ktune_tuning FOLDER "${lib_folder}"
  LAYERS ${library_layers} ktune_tuner LIBRARIES ${sqlite} ${formats})

ktune_executable(tune tuner/cli/main.c ktune_everything)
add_executable(ktune::tune ALIAS tune)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# The child processes of sessions that other programs run. `tune` is its own helper.
ktune_executable(ktune-helper tuner/worker/main.c ktune_everything)
add_executable(ktune::ktune-helper ALIAS ktune-helper)
add_dependencies(ktune_tuning ktune-helper)
add_dependencies(ktune_tuning_static ktune-helper)
set_target_properties(ktune-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${helper_folder}")

set(built_data "${PROJECT_BINARY_DIR}/bin/${prefix_from_bin}/${data_folder}")
file(MAKE_DIRECTORY "${built_data}")
foreach(folder spaces kernels)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${built_data}/${folder}" SYMBOLIC)
endforeach()
