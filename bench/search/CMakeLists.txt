add_executable(ktune-bench-search main.c replay.c report.c)
target_link_libraries(ktune-bench-search PRIVATE ktune_everything)
target_compile_options(ktune-bench-search PRIVATE ${ktune_strict_warnings})
set_target_properties(ktune-bench-search PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
