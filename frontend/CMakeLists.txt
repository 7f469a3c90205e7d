file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(frontend STATIC ${sources})
target_link_libraries(frontend PUBLIC ZLIB::ZLIB Threads::Threads m)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/parse")
file(MAKE_DIRECTORY "${generated}")
bison_target(grammar parse/grammar.y "${generated}/grammar.c"
             DEFINES_FILE "${generated}/grammar.h"
             COMPILE_FLAGS "-Wall -Werror=conflicts-sr -Werror=conflicts-rr")
flex_target(lexer parse/lexer.l "${generated}/lexer.c" DEFINES_FILE "${generated}/lexer.h")
target_sources(frontend PRIVATE ${BISON_grammar_OUTPUTS} ${FLEX_lexer_OUTPUTS})

# The generators' skeletons are not ours to correct.
set_source_files_properties(
  "${generated}/lexer.c" PROPERTIES COMPILE_OPTIONS
  "-Wno-unused-parameter;-Wno-unused-function;-Wno-sign-compare;-Wno-misleading-indentation")
set_source_files_properties("${generated}/grammar.c" PROPERTIES COMPILE_OPTIONS
                            -Wno-unused-but-set-variable)
