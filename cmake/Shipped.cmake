# The object library ktune_shipped: the built-in spaces and their winners, as a database in memory.

# The runtime layer needs that database, so its maker is linked from an archive without it.
add_library(ktune_ship_parts STATIC)
target_link_libraries(ktune_ship_parts PUBLIC ktune_base ktune_db ktune_gpu ktune_tuner)
ktune_executable(ktune_ship tuner/ship/main.c ktune_ship_parts)

file(GLOB spaces CONFIGURE_DEPENDS spaces/*.yaml)
file(GLOB released CONFIGURE_DEPENDS spaces/winners/released/*.json)
file(GLOB winners CONFIGURE_DEPENDS spaces/winners/*.json)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*)
set(shipped "${PROJECT_BINARY_DIR}/embedded/shipped")
add_custom_command(
  OUTPUT "${shipped}.db"
  COMMAND "${CMAKE_COMMAND}" -E rm -f "${shipped}.draft" "${shipped}.draft-journal"
  COMMAND ktune_ship "${shipped}.draft" ${released} ${winners} ${spaces}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${shipped}.draft" "${shipped}.db"
  DEPENDS ktune_ship ${spaces} ${released} ${winners} ${kernels}
  COMMENT "Storing the built-in spaces and their winners"
  VERBATIM)

add_library(ktune_shipped OBJECT)
ktune_embed_in(ktune_shipped "${shipped}.db" kt_shipped)
set_target_properties(ktune_shipped PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
