# Writes the man page: TEMPLATE, with the options that COMPILER's --help lists from its own tables.
execute_process(COMMAND "${COMPILER}" --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\\" "\\e" help "${help}")
string(REGEX REPLACE "\n[^ \n][^\n]*" "" help "\n${help}") # all but the options
string(REGEX REPLACE "\n  (-[^ \n]*( [^ \n]+)?)  +" "\n.TP\n.B \\1\n\\\\&" help "${help}")
string(REGEX REPLACE "\n+ *" "\n" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
string(STRIP "${help}" OPTIONS)
configure_file("${TEMPLATE}" "${OUTPUT}" @ONLY)
file(TOUCH "${OUTPUT}")
