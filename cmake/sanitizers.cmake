# -DRAYKILN_SANITIZE=address,undefined or =thread. The value goes to -fsanitize.
set(RAYKILN_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize names them")
option(RAYKILN_SANITIZE_KERNEL "Instrument the CPU's path tracer and formulas too, which makes them far slower" OFF)
if(NOT RAYKILN_SANITIZE)
    return()
endif()

# The fortified functions of glibc would go round the sanitizers' own.
set(options -fsanitize=${RAYKILN_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -fno-omit-frame-pointer -U_FORTIFY_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
add_link_options(-fsanitize=${RAYKILN_SANITIZE})
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    # As a shared library beside ASan, UBSan ignores log_path.
    add_link_options(-static-libasan -static-libubsan -static-libtsan)
endif()

# Runs once every target exists.
function(sanitize_targets)
    set(reports ${PROJECT_BINARY_DIR}/reports)
    file(MAKE_DIRECTORY ${reports})
    add_library(sanitizer_options OBJECT tests/sanitizer_options.c)
    target_compile_definitions(sanitizer_options PRIVATE REPORTS_PATH="${reports}")
    target_link_libraries(kilnd PRIVATE sanitizer_options)
    target_link_libraries(kiln PRIVATE sanitizer_options)
    if(RAYKILN_SANITIZE MATCHES thread)
        target_link_options(sanitizer_options INTERFACE LINKER:--wrap=rtcNewDevice)
    endif()
    if(NOT RAYKILN_SANITIZE_KERNEL)
        set(kernel groups.c guides.c passes.c paths.c tiles_double.c tiles_single.c walk.c)
        list(TRANSFORM kernel PREPEND core/device/cpu/)
        set_property(SOURCE ${kernel} TARGET_DIRECTORY kiln_core APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all -O2 -g0)
    endif()
endfunction()
cmake_language(DEFER CALL sanitize_targets)
