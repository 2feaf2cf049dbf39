# -DRAYKILN_SANITIZE=address,undefined or =thread. The value goes to -fsanitize.
set(RAYKILN_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize names them")
set(RAYKILN_KERNEL_FROM "" CACHE PATH "A finished release build, whose CPU kernel a sanitized one takes as it is")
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
    set(reports ${PROJECT_BINARY_DIR}/sanitizer-reports)
    file(MAKE_DIRECTORY ${reports})
    add_library(sanitizer_options OBJECT tests/sanitizer_options.c)
    target_compile_definitions(sanitizer_options PRIVATE
        REPORTS_PATH="${reports}" HAS_PLAIN_KERNEL="$<BOOL:${RAYKILN_KERNEL_FROM}>")
    target_link_libraries(kilnd PRIVATE sanitizer_options)
    target_link_libraries(kiln PRIVATE sanitizer_options)
    if(RAYKILN_SANITIZE MATCHES thread)
        target_sources(kilnd PRIVATE tests/one_embree_thread.c)
        target_link_options(kilnd PRIVATE LINKER:--wrap=rtcNewDevice)
    endif()
    if(RAYKILN_KERNEL_FROM)
        foreach(name groups guides passes paths tiles_double tiles_single walk)
            set_source_files_properties(core/device/cpu/${name}.c TARGET_DIRECTORY kiln_core PROPERTIES HEADER_FILE_ONLY ON)
            file(GLOB objects ${RAYKILN_KERNEL_FROM}/core/CMakeFiles/*/device/cpu/${name}.c.o)
            target_sources(kiln_core PRIVATE ${objects})
        endforeach()
    endif()
endfunction()
cmake_language(DEFER CALL sanitize_targets)
