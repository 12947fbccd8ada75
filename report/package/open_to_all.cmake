# Whatever the umask of whoever makes a package, other users' processes must load its libraries.
execute_process(COMMAND chmod -R a+rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
