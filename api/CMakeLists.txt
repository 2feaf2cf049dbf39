pkg_check_modules(API_LIBS REQUIRED IMPORTED_TARGET libarchive libmicrohttpd gnutls)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kiln_api STATIC ${sources})
target_link_libraries(kiln_api PUBLIC kiln_daemon PRIVATE PkgConfig::API_LIBS)

set(outline ${CMAKE_CURRENT_SOURCE_DIR}/openapi.json)
set_source_files_properties(openapi.c PROPERTIES
    OBJECT_DEPENDS ${outline} COMPILE_DEFINITIONS OPENAPI_OUTLINE_PATH="${outline}")
include(${PROJECT_SOURCE_DIR}/clients/web/page.cmake)
