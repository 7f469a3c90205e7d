# `cpack` in the build folder makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The cuf-llvm authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "CUDA Fortran compiler for NVIDIA GPUs and CPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It builds CUDA Fortran into programs that run on an NVIDIA GPU, or on the\nCPU where there is none.")
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};Unspecified;/") # no libdevice
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS nvidia-cuda-toolkit)

# The module files and the paths in the compiler are those of one release of gfortran.
string(REGEX MATCH "^[0-9]+" release "${GFORTRAN_VERSION}")
math(EXPR next_release "${release} + 1")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, gfortran-${release}")
if(CUF_GFORTRAN MATCHES "/gfortran$")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
         ", gfortran (>= 4:${release}), gfortran (<< 4:${next_release})")
endif()
include(CPack)
