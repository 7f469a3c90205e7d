# Writes the symbols of ARCHIVE to OUTPUT, as a list for the linker's --dynamic-list.
execute_process(COMMAND "${NM}" --defined-only --extern-only "${ARCHIVE}" OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [A-Z] cuf[A-Za-z0-9_]+" names "${symbols}")
list(TRANSFORM names REPLACE " [A-Z] " "")
list(JOIN names ";\n" names)
file(WRITE "${OUTPUT}" "{\n${names};\n};\n")
