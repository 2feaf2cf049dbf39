cmake_minimum_required(VERSION 3.22)
project(raykiln VERSION 0.1.0 LANGUAGES C CXX)

option(RAYKILN_CUDA "Build the CUDA device if nvcc is found" ON)
option(RAYKILN_WERROR "Treat warnings as errors" OFF)
option(RAYKILN_TESTS "Build the unit tests" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17) # For the one file that calls Draco.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE RAYKILN_VERSION="${PROJECT_VERSION}")
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wformat=2;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${RAYKILN_WERROR}>>:-Werror>")
# The hardening that Ubuntu's compiler has by default and Debian's lacks.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fstack-protector-strong>"
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<NOT:$<CONFIG:Debug>>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
add_link_options(LINKER:-z,relro,-z,now)
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/cuda.cmake)
include(cmake/sanitizers.cmake)

add_subdirectory(core)
include(cmake/formulas.cmake)
add_subdirectory(daemon)
add_subdirectory(api)
add_subdirectory(clients/kiln)
add_subdirectory(systemd)

if(RAYKILN_HAS_CUDA)
    add_subdirectory(tests/gpu)
endif()
add_subdirectory(tests/bench)
if(RAYKILN_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/fuzz)
endif()
