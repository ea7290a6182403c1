# The report in a browser. The test skips itself where there is no Chromium.
find_program(KTUNE_PYTHON_FILE python3)
if(KTUNE_PYTHON_FILE)
  add_test(NAME report.page
    COMMAND "${KTUNE_PYTHON_FILE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_page.py" "${PROJECT_BINARY_DIR}")
  set_tests_properties(report.page PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endif()
