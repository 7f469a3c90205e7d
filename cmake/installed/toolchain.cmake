# Chooses cuf-llvm as the Fortran compiler, and teaches older CMake the suffixes .cuf and .CUF.
# CMake reads this file again as the override, once it has its own list of suffixes.
get_filename_component(_cuf_llvm "${CMAKE_CURRENT_LIST_DIR}/../../../bin/cuf-llvm" ABSOLUTE)
if(NOT CMAKE_Fortran_COMPILER AND NOT DEFINED ENV{FC})
  set(CMAKE_Fortran_COMPILER "${_cuf_llvm}")
endif()
set(CMAKE_USER_MAKE_RULES_OVERRIDE_Fortran "${CMAKE_CURRENT_LIST_FILE}")
list(APPEND CMAKE_Fortran_SOURCE_FILE_EXTENSIONS cuf CUF)
