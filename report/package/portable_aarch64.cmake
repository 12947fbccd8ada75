# The toolchain of the portable build for AArch64, for which conda-forge lacks libdw. The tool has
# Debian's libraries linked in. The guest needs so little of libc that it can be linked against
# glibc 2.17, whose sysroot lies beside SEEP_PORTABLE.
include(${CMAKE_CURRENT_LIST_DIR}/aarch64.cmake)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SEEP_PORTABLE)
if(NOT SEEP_PORTABLE)
  return()
endif()

set(old_glibc ${SEEP_PORTABLE}/../glibc2.17-aarch64/aarch64-conda-linux-gnu/sysroot)
set(CMAKE_SHARED_LINKER_FLAGS_INIT
  "--sysroot=${old_glibc} -L${old_glibc}/usr/lib64 -L${old_glibc}/lib64 -Wl,--no-as-needed,-lpthread")
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${CMAKE_SHARED_LINKER_FLAGS_INIT})
set(libraries ${SEEP_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_CXX_STANDARD_LIBRARIES "${libraries}/libbz2.a ${libraries}/liblzma.a ${libraries}/libzstd.a")

# Unlike Debian's, conda-forge's is only a header, and so serves any CPU.
file(COPY ${SEEP_PORTABLE}/include/httplib.h DESTINATION ${CMAKE_BINARY_DIR}/headers)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${CMAKE_BINARY_DIR}/headers")
