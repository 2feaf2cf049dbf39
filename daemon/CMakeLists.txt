pkg_check_modules(DAEMON_LIBS REQUIRED IMPORTED_TARGET inih libsystemd sqlite3 uuid)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(kiln_daemon STATIC ${sources})
target_link_libraries(kiln_daemon PUBLIC kiln_core PRIVATE PkgConfig::DAEMON_LIBS)
target_link_options(kiln_daemon PUBLIC LINKER:--build-id) # By which a remote worker is known to be the same program.

# Debian and Ubuntu let a program lift inih's limit of 200 bytes a line.
file(STRINGS ${DAEMON_LIBS_inih_INCLUDEDIR}/ini.h has_max_line REGEX "extern int ini_max_line")
if(has_max_line)
    set_source_files_properties(config/file.c PROPERTIES COMPILE_DEFINITIONS RAYKILN_INIH_MAX_LINE)
endif()

add_executable(kilnd main.c)
target_link_libraries(kilnd PRIVATE kiln_api kiln_daemon)
