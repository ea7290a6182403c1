# An edit to a built-in kernel or space voids its shipped winners: scripts/ship-winners remakes them.
file(GLOB exports CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/spaces/winners/*.json")
foreach(export IN LISTS exports)
  get_filename_component(name "${export}" NAME_WLE)
  get_filename_component(space "${export}" NAME_WE)
  add_test(NAME shipped.${name}
    COMMAND tune check --space "${PROJECT_SOURCE_DIR}/spaces/${space}.yaml" --against "${export}")
endforeach()
