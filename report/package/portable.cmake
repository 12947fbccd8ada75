# The toolchain of the portable build: a conda-forge environment, named by SEEP_PORTABLE, whose
# sysroot is glibc 2.12. All else is linked in.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SEEP_PORTABLE)
set(CMAKE_C_COMPILER ${SEEP_PORTABLE}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${SEEP_PORTABLE}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc")
# Before 2.17, clock_gettime is in librt.
set(CMAKE_C_STANDARD_LIBRARIES -lrt)
# The others are for libdw, which reads compressed files.
set(CMAKE_CXX_STANDARD_LIBRARIES
  "-lrt ${SEEP_PORTABLE}/lib/libbz2.a ${SEEP_PORTABLE}/lib/liblzma.a ${SEEP_PORTABLE}/lib/libzstd.a")

set(CMAKE_PREFIX_PATH ${SEEP_PORTABLE})
set(CMAKE_FIND_ROOT_PATH ${SEEP_PORTABLE})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${SEEP_PORTABLE}/lib/pkgconfig)
