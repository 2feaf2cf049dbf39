# Included by api/CMakeLists.txt. Puts the page and its examples into the daemon, each under its base name.
set(web ${CMAKE_CURRENT_LIST_DIR})
set(docs ${PROJECT_SOURCE_DIR}/docs)
file(GLOB page_files CONFIGURE_DEPENDS
    ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg ${web}/examples/* ${docs}/gallery/*.jpg)
foreach(example kiln.json materials.json product.json fog.json motion.json vase.ply)
    list(APPEND page_files ${docs}/examples/${example})
endforeach()

set(page_table ${CMAKE_CURRENT_BINARY_DIR}/page/page_files.inc)
add_custom_command(OUTPUT ${page_table}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=${page_table} -P ${web}/embed.cmake
    DEPENDS ${page_files} ${web}/embed.cmake
    VERBATIM)
# With a target of its own, clang-tidy can have it before the libraries are built.
add_custom_target(page_table DEPENDS ${page_table})
add_dependencies(kiln_api page_table)
target_sources(kiln_api PRIVATE ${page_table})
target_include_directories(kiln_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page)
