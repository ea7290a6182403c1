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

# ktune_library(NAME SHARED|STATIC FOLDER LAYERS... LIBRARIES...): ktune::NAME or ktune::NAME_static,
# in FOLDER of the build. It shows applications only the public headers.
function(ktune_library name kind folder)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "LAYERS;LIBRARIES")
  set(target ${name})
  if(kind STREQUAL STATIC)
    set(target ${name}_static)
  endif()
  list(TRANSFORM arg_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${target} ${kind} ${objects})
  add_library(ktune::${target} ALIAS ${target})
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} pthread ${CMAKE_DL_LIBS} m)
  target_link_options(${target} PUBLIC ${ktune_sanitizers})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  if(kind STREQUAL SHARED)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    target_link_options(${target} PRIVATE LINKER:--no-undefined
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  endif()
endfunction()

set(sqlite $<BUILD_INTERFACE:ktune_sqlite> $<INSTALL_INTERFACE:sqlite3>)
set(formats
  $<BUILD_INTERFACE:ktune_yaml> $<INSTALL_INTERFACE:yaml>
  $<BUILD_INTERFACE:ktune_jansson> $<INSTALL_INTERFACE:jansson>
  $<BUILD_INTERFACE:ktune_csv> $<INSTALL_INTERFACE:csv>
  $<BUILD_INTERFACE:ktune_zlib> $<INSTALL_INTERFACE:z>)
ktune_library(ktune STATIC lib LAYERS ${library_layers} LIBRARIES ${sqlite})
ktune_library(ktune SHARED lib LAYERS ${library_layers} LIBRARIES ${sqlite})

# This one holds libktune too: two copies of a static SQLite in one process undo each other's locks.
set(tuning_parts LAYERS ${library_layers} ktune_tuner LIBRARIES ${sqlite} ${formats})
ktune_library(ktune_tuning STATIC "${lib_folder}" ${tuning_parts})
set(ktune_tuning_libraries ktune_tuning_static)
if(NOT KTUNE_STATIC_DEPS) # Debian's static Jansson cannot go into a shared library
  ktune_library(ktune_tuning SHARED "${lib_folder}" ${tuning_parts})
  list(PREPEND ktune_tuning_libraries ktune_tuning)
endif()

ktune_executable(tune tuner/cli/main.c ktune_everything)
add_executable(ktune::tune ALIAS tune)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# The child processes of sessions that other programs run. `tune` is its own helper.
ktune_executable(ktune-helper tuner/worker/main.c ktune_everything)
add_executable(ktune::ktune-helper ALIAS ktune-helper)
foreach(library IN LISTS ktune_tuning_libraries)
  add_dependencies(${library} ktune-helper)
endforeach()
set_target_properties(ktune-helper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${helper_folder}")

set(built_data "${PROJECT_BINARY_DIR}/bin/${prefix_from_bin}/${data_folder}")
file(MAKE_DIRECTORY "${built_data}")
foreach(folder spaces kernels)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${built_data}/${folder}" SYMBOLIC)
endforeach()
