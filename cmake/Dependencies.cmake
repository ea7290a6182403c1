find_path(KTUNE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Threads REQUIRED)
include(cmake/Cuda.cmake)

function(ktune_find_dependency target header library)
  if(KTUNE_STATIC_DEPS)
    set(library lib${library}.a)
  endif()
  find_path(KTUNE_${header}_DIR ${header} REQUIRED)
  find_library(KTUNE_${library}_FILE ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${KTUNE_${library}_FILE}"
    INTERFACE_INCLUDE_DIRECTORIES "${KTUNE_${header}_DIR}")
endfunction()

ktune_find_dependency(ktune_sqlite sqlite3.h sqlite3)
ktune_find_dependency(ktune_yaml yaml.h yaml)
ktune_find_dependency(ktune_jansson jansson.h jansson)
ktune_find_dependency(ktune_csv csv.h csv)
ktune_find_dependency(ktune_zlib zlib.h z)
