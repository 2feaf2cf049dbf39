pkg_check_modules(KILN_LIBS REQUIRED IMPORTED_TARGET libcurl)

add_library(kiln_options OBJECT options.c terminal.c)
target_link_libraries(kiln_options PUBLIC kiln_core)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(man_page|options|terminal)\\.c$")
add_executable(kiln ${sources})
target_link_libraries(kiln PRIVATE kiln_options PkgConfig::KILN_LIBS)
# It takes only the readers of names from the core, and must not spend its start loading the renderer's libraries.
target_link_options(kiln PRIVATE LINKER:--as-needed)

add_executable(kiln_man_page man_page.c)
target_link_libraries(kiln_man_page PRIVATE kiln_options)
set_target_properties(kiln_man_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT kiln.1.gz DEPENDS kiln_man_page kiln.1.in
    COMMAND kiln_man_page < ${CMAKE_CURRENT_SOURCE_DIR}/kiln.1.in > kiln.1 COMMAND gzip -9nf kiln.1)
add_custom_target(kiln_texts ALL DEPENDS kiln.1.gz kiln.bash kiln.zsh kiln.fish)

install(TARGETS kiln DESTINATION bin)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kiln.1.gz DESTINATION share/man/man1)

function(install_completion shell folder name)
    add_custom_command(OUTPUT kiln.${shell} DEPENDS kiln COMMAND kiln completion ${shell} > kiln.${shell})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kiln.${shell} DESTINATION share/${folder} RENAME ${name})
endfunction()
install_completion(bash bash-completion/completions kiln)
install_completion(zsh zsh/vendor-completions _kiln)
install_completion(fish fish/vendor_completions.d kiln.fish)
