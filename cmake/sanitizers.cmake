# -DRAYKILN_SANITIZE=address,undefined or =thread. The value goes to -fsanitize, and the first fault ends the program.
set(RAYKILN_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize names them")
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
