# The gfortran that compiles host code. It is fixed when cuf-llvm is built, because the runtime's
# module files are in its format.
find_program(CUF_GFORTRAN NAMES gfortran REQUIRED DOC "The host compiler")
find_program(CUF_OBJCOPY NAMES objcopy REQUIRED)
find_program(CUF_LD NAMES ld REQUIRED)

function(ask_gfortran variable)
  execute_process(COMMAND "${CUF_GFORTRAN}" ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

ask_gfortran(GFORTRAN_MODULES -print-file-name=finclude)
ask_gfortran(GFORTRAN_LIBRARY -print-file-name=libgfortran.so)
cmake_path(GET GFORTRAN_LIBRARY PARENT_PATH GFORTRAN_LIBRARY_FOLDER)
ask_gfortran(GFORTRAN_VERSION -dumpfullversion)
if(GFORTRAN_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "cuf-llvm needs gfortran 12 or later; set CUF_GFORTRAN to one")
endif()

# Its predefined macros whose names match, as a list of C strings "NAME=VALUE".
ask_gfortran(predefined -fopenmp -ffree-form -E -dM -x f95-cpp-input /dev/null)
function(gfortran_macros variable names)
  string(REGEX MATCHALL "#define (${names}) [^\n]*" macros "${predefined}")
  list(TRANSFORM macros REPLACE "\"" "\\\\\"")
  list(TRANSFORM macros REPLACE "#define ([^ ]+) (.*)" "\"\\1=\\2\"")
  list(JOIN macros ", " macros)
  set(${variable} "${macros}" PARENT_SCOPE)
endfunction()

gfortran_macros(GFORTRAN_MACROS
  "__(GFORTRAN|GNUC|GFC|SIZEOF|ORDER|BYTE_ORDER|LP64|VERSION)_[A-Z0-9_]*|_LANGUAGE_FORTRAN|_LP64")
gfortran_macros(GFORTRAN_OPENMP_MACRO _OPENMP)
