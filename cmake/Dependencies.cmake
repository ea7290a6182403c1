# ktune_find_header(VARIABLE HEADER): the error names the packages, since pip cannot install them.
function(ktune_find_header variable header)
  find_path(${variable} ${header})
  if(NOT ${variable})
    message(FATAL_ERROR "${header} was not found. Install the libraries that ktune needs:\n"
      "  apt-get install libsqlite3-dev libxxhash-dev libyaml-dev libjansson-dev libcsv-dev zlib1g-dev\n"
      "  dnf install sqlite-devel xxhash-devel libyaml-devel jansson-devel libcsv-devel zlib-devel")
  endif()
endfunction()

ktune_find_header(KTUNE_XXHASH_INCLUDE_DIR xxhash.h)
find_package(Threads REQUIRED)
include(cmake/Cuda.cmake)

function(ktune_find_dependency target header library)
  if(KTUNE_STATIC_DEPS)
    set(library lib${library}.a)
  endif()
  ktune_find_header(KTUNE_${header}_DIR ${header})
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
