# Every layer in one archive, for `tune`, the tests and the benchmarks.
add_library(ktune_everything STATIC)
target_link_libraries(ktune_everything PUBLIC
  ktune_base ktune_db ktune_gpu ktune_runtime ktune_tuner)

# `tune` finds installed spaces from where it stands. The build folder is laid out the same way.
file(RELATIVE_PATH spaces_from_bin
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/ktune/spaces")
target_compile_definitions(ktune_tuner PRIVATE "KT_SPACES_FROM_BIN=\"${spaces_from_bin}\"")
