# This program has its own build of the arena, in which every allocation is a call of malloc().
target_sources(allocation.failures PRIVATE
  failing_allocator.c "${PROJECT_SOURCE_DIR}/base/util/arena.c")
target_compile_definitions(allocation.failures PRIVATE KT_ARENA_UNPOOLED)
foreach(function malloc calloc realloc strdup strndup vasprintf __vasprintf_chk fopen free)
  target_link_options(allocation.failures PRIVATE LINKER:--wrap=${function})
endforeach()
