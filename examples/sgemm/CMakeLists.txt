ktune_gpu_script(example_sgemm run.sh)

# The fake driver cannot run these kernels, so without a GPU they are only compiled.
add_test(NAME examples.sgemm
  COMMAND tune check --space "${CMAKE_CURRENT_SOURCE_DIR}/sgemm.yaml" --compile --budget 8)
set_tests_properties(examples.sgemm PROPERTIES TIMEOUT 600
  ENVIRONMENT "KTUNE_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
