# ktune_embed(SOURCE.c INPUT NAME): a rule that writes SOURCE.c, which defines
#   const unsigned char NAME_image[];  the bytes of INPUT, then a NUL
#   const size_t NAME_size;            their number, without the NUL
# The rule runs this same file as a script.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  file(WRITE "${OUTPUT}"
    "#include <stddef.h>\n"
    "_Alignas(8) const unsigned char ${NAME}_image[] = {\n${bytes}0};\n"
    "const size_t ${NAME}_size = sizeof ${NAME}_image - 1;\n")
  return()
endif()

function(ktune_embed source input name)
  add_custom_command(
    OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${source}" "-DNAME=${name}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS "${input}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
endfunction()

# ktune_embed_in(TARGET INPUT NAME): the same, as a source of TARGET.
function(ktune_embed_in target input name)
  cmake_path(ABSOLUTE_PATH input)
  set(source "${PROJECT_BINARY_DIR}/embedded/${name}.c")
  ktune_embed("${source}" "${input}" ${name})
  target_sources(${target} PRIVATE "${source}")
endfunction()
