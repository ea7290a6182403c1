# What `cmake --install` and CPack lay down. No installed file holds the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS tune ktune ktune_static ${ktune_tuning_libraries}
  EXPORT ktune INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS ktune-helper EXPORT ktune DESTINATION "${CMAKE_INSTALL_LIBEXECDIR}/ktune")
install(FILES docs/tune.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(DIRECTORY include/ktune TYPE INCLUDE)
install(DIRECTORY kernels spaces DESTINATION "${CMAKE_INSTALL_DATADIR}/ktune")
install(PROGRAMS scripts/tune.sbatch DESTINATION "${CMAKE_INSTALL_DATADIR}/ktune")

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ktune")
install(EXPORT ktune NAMESPACE ktune:: FILE ktuneConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(ktuneConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/ktuneConfigVersion.cmake" DESTINATION "${package_dir}")

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# ktune_pkg_config(NAME FLAG...): NAME.pc, whose static library needs the FLAGs.
function(ktune_pkg_config name)
  list(JOIN ARGN " " libraries)
  configure_file(cmake/ktune.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
ktune_pkg_config(ktune -lsqlite3)
ktune_pkg_config(ktune_tuning -lsqlite3 -lyaml -ljansson -lcsv -lz)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The ktune developers")
  set(CPACK_PACKAGE_FILE_NAME "ktune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_PACKAGE_DESCRIPTION
    "ktune finds the fastest correct configuration of a CUDA kernel on a GPU, keeps\n"
    "it in SQLite, and hands it to applications at launch time.")
  string(CONCAT CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libsqlite3-dev) # to link the static library
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$)" "^${PROJECT_SOURCE_DIR}/(build|install)")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
