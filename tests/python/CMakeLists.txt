# The Python package's tests: on the fake driver, and on a GPU with PyTorch and CuPy.
ktune_gpu_script(python on_gpu.sh)
if(NOT KTUNE_PYTHON)
  return()
endif()

set(pytest "${Python_EXECUTABLE}" -B -m pytest -p no:cacheprovider -q "${CMAKE_CURRENT_SOURCE_DIR}")
set(import_path "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python")
add_test(NAME python.package COMMAND ${pytest})
set_tests_properties(python.package PROPERTIES TIMEOUT 600 ENVIRONMENT_MODIFICATION
  "${import_path};LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/fake")
