# The example spaces as far as the fake driver can take them. Their kernels run in the gpu tests.
foreach(name blur convolution program quantize spmv tma_gemm transpose toolkit)
  add_test(NAME examples.${name}
    COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/on_fake.sh" "${PROJECT_BINARY_DIR}" ${name})
  set_tests_properties(examples.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
