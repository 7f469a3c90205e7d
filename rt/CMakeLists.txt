# libcufrt.a is the C part and the Fortran modules. cuf-llvm compiles the modules and itself uses
# the C part, so that part is also a library of its own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER sources EXCLUDE REGEX "/rt/(extensions|libraries|libraries/cpu|libraries/generator)/[^/]*$")
add_library(cufrt_objects OBJECT ${sources})
target_include_directories(cufrt_objects PUBLIC include)
target_compile_options(cufrt_objects PRIVATE -O2 -fno-semantic-interposition)

add_library(cufrt_c STATIC $<TARGET_OBJECTS:cufrt_objects>)
target_link_libraries(cufrt_c PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB tables CONFIGURE_DEPENDS libraries/*.table)
add_subdirectory(libraries)
add_subdirectory(extensions)

set(module_folder "${PROJECT_BINARY_DIR}/lib/cuf-llvm/modules")
file(MAKE_DIRECTORY "${module_folder}")
configure_file(include/cuf_macros.CUF "${module_folder}" COPYONLY)
file(GLOB modules CONFIGURE_DEPENDS modules/*/*.cuf modules/*/*.CUF)
list(APPEND modules ${tables})
file(GLOB included CONFIGURE_DEPENDS modules/*/*.inc include/*.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})

# The names that follow `keyword` at the start of a line.
function(names_after keyword source result)
  set(pattern "^ *${keyword}( *, *[a-z_]+ *::| *::| ) *([A-Za-z0-9_]+).*")
  file(STRINGS "${source}" lines REGEX "${pattern}")
  list(TRANSFORM lines REPLACE "${pattern}" "\\2")
  list(TRANSFORM lines TOLOWER)
  set(${result} ${lines} PARENT_SCOPE)
endfunction()

foreach(source IN LISTS modules)
  cmake_path(GET source STEM stem)
  names_after(module "${source}" defined)
  list(REMOVE_ITEM defined procedure subroutine function)
  foreach(name IN LISTS defined)
    set(object_of_${name} "${CMAKE_CURRENT_BINARY_DIR}/${stem}.o")
  endforeach()
endforeach()

set(module_objects)
foreach(source IN LISTS modules)
  cmake_path(GET source STEM stem)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${stem}.o")
  names_after(use "${source}" used)
  set(needed ${object_of_cuf_half}) # what real(2) is lowered to
  foreach(name IN LISTS used)
    list(APPEND needed ${object_of_${name}})
  endforeach()
  list(REMOVE_ITEM needed "${object}")
  set(input "${source}")
  if(source IN_LIST tables)
    set(input "${CMAKE_CURRENT_BINARY_DIR}/libraries/${stem}.cuf")
    set_source_files_properties("${input}" PROPERTIES GENERATED ON)
    list(APPEND needed "${input}" ${object_of_cuf_types})
  endif()
  add_custom_command(
    OUTPUT "${object}"
    COMMAND cuf-llvm -c -O2 -fPIC -gpu=nobitcode
            -J "${module_folder}" "${input}" -o "${object}"
    DEPENDS cuf-llvm "${source}" ${needed} ${included}
    COMMENT "Building Fortran module ${stem}"
    VERBATIM)
  list(APPEND module_objects "${object}")
endforeach()

add_library(cufrt STATIC $<TARGET_OBJECTS:cufrt_objects> $<TARGET_OBJECTS:cufrt_libraries>
            $<TARGET_OBJECTS:cufrt_extensions> ${module_objects})
set_target_properties(cufrt PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# All the runtime's state is in the C part. Shared libraries take it from here, and programs export
# their own copy by this list, so that a process has one. Its threads would outlive a dlclose.
# What wraps another library's symbols stays out, since only the user's link has those.
add_library(cufrt_core SHARED
            "$<FILTER:$<TARGET_OBJECTS:cufrt_objects>,EXCLUDE,/mpi/[^/]*$|/wrap[^/]*$>")
add_dependencies(cufrt_core cufrt_objects)
target_link_libraries(cufrt_core PRIVATE "${GFORTRAN_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(cufrt_core PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(cufrt_core PROPERTIES SOVERSION 1 LINKER_LANGUAGE C
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
add_custom_command(
  TARGET cufrt_core POST_BUILD
  COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DARCHIVE=$<TARGET_FILE:cufrt_core>"
          "-DOUTPUT=${PROJECT_BINARY_DIR}/lib/cuf-llvm/runtime.exports"
          -P "${PROJECT_SOURCE_DIR}/cmake/list_exports.cmake"
  VERBATIM)
