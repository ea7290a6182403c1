# The Python package. In the build folder, PYTHONPATH=build/python imports it.
set(package "${CMAKE_CURRENT_BINARY_DIR}/ktune")

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(ktune_python MODULE ${sources})
add_dependencies(ktune_python tune)
target_include_directories(ktune_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(ktune_python PRIVATE Py_LIMITED_API=0x030A0000)
target_compile_options(ktune_python PRIVATE ${ktune_strict_warnings})
target_link_libraries(ktune_python PRIVATE ktune_everything)

# It exports nothing of libktune, which the process may have loaded in another version.
target_link_options(ktune_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(ktune_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/ktune" ktune/*.py)
file(MAKE_DIRECTORY "${package}/share")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}" "${package}/share/ktune" SYMBOLIC)
file(CREATE_LINK "${PROJECT_BINARY_DIR}/bin" "${package}/bin" SYMBOLIC)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/ktune/${module}" "${package}/${module}" SYMBOLIC)
endforeach()

# In a wheel, the package's folder is the prefix.
set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS ktune_python DESTINATION . ${component})
install(TARGETS tune DESTINATION bin ${component})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_SOURCE_DIR}/spaces"
  DESTINATION "${CMAKE_INSTALL_DATADIR}/ktune" ${component})
