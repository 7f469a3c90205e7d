# libcufjit.so is the compiler as a library that programs load. It exports only its own functions.
set(functions "${CMAKE_CURRENT_BINARY_DIR}/device_functions.inc")
add_custom_command(
  OUTPUT "${functions}"
  COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DARCHIVE=$<TARGET_FILE:cufrt_c>"
          "-DOUTPUT=${functions}" -P "${CMAKE_CURRENT_SOURCE_DIR}/list_functions.cmake"
  DEPENDS cufrt_c list_functions.cmake
  VERBATIM)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(jit_objects OBJECT ${sources} "${functions}")
target_link_libraries(jit_objects PRIVATE pipeline cufrt_c)

function(add_jit_library name folder)
  add_library(${name} SHARED ${ARGN} $<TARGET_OBJECTS:jit_objects>)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cufjit LINK_DEPENDS "${exports}"
                        LIBRARY_OUTPUT_DIRECTORY "${folder}")
  # Its threads and signal handlers would outlive a dlclose.
  target_link_options(${name} PRIVATE LINKER:-z,nodelete)
  target_link_options(${name} PRIVATE LINKER:--entry=cufjit_serve) # see server.c
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" LINKER:--as-needed
                      LINKER:--gc-sections)
endfunction()

add_jit_library(cufjit "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(cufjit PRIVATE pipeline cufrt_c)

# The same for a machine with no LLVM. It is built only when it is asked for.
add_jit_library(cufjit_standalone "${PROJECT_BINARY_DIR}/lib/standalone" EXCLUDE_FROM_ALL)
target_link_libraries(cufjit_standalone PRIVATE $<TARGET_FILE:pipeline> $<TARGET_FILE:codegen>
                      $<TARGET_FILE:frontend> cufrt_c llvm_static ZLIB::ZLIB)
add_dependencies(cufjit_standalone pipeline)
target_link_options(cufjit_standalone PRIVATE -s)

configure_file(cufjit.pc.in cufjit.pc @ONLY)
install(TARGETS cufjit LIBRARY DESTINATION lib)
install(FILES include/cufjit.h DESTINATION include)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cufjit.pc" DESTINATION lib/pkgconfig)
