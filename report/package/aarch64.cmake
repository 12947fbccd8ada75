# The toolchain for AArch64 on another machine: Debian's cross compiler, and the libraries in the
# folder that SEEP_SYSROOT names.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SEEP_SYSROOT)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_SYSROOT ${SEEP_SYSROOT})
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_ASM_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L ${SEEP_SYSROOT})
set(CMAKE_EXE_LINKER_FLAGS_INIT
  -Wl,-rpath-link,${SEEP_SYSROOT}/usr/lib/aarch64-linux-gnu:${SEEP_SYSROOT}/lib/aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
# CMake's own trial projects read this file without the variable, but share the environment.
if(SEEP_SYSROOT)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${SEEP_SYSROOT})
  set(ENV{PKG_CONFIG_LIBDIR} ${SEEP_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${SEEP_SYSROOT}/usr/share/pkgconfig)
endif()
