# Finds Python. It comes before the search for CUDA, since pip brings CUDA's headers for a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

if(SKBUILD AND NOT CUDAToolkit_ROOT)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import nvidia; print(nvidia.__path__[0])"
    OUTPUT_VARIABLE CUDAToolkit_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
