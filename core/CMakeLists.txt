pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET
    libarchive libcjson libexif libpng libjpeg libisal zlib nettle OpenEXR stb uuid)
find_library(EMBREE_LIBRARY NAMES embree4 embree3 REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_library(DRACO_LIBRARY draco REQUIRED)
find_library(MESHOPT_LIBRARY meshoptimizer REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "/core/tools/[^/]*$")
if(RAYKILN_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "/no_cuda\\.c$")
    list(APPEND sources device/cuda/kernels.cu device/cuda/noise.cu device/cuda/passes.cu device/cuda/steering.cu)
else()
    list(FILTER sources EXCLUDE REGEX "/device/cuda/[^/]*$")
endif()
add_library(kiln_core STATIC ${sources})
target_link_libraries(kiln_core PUBLIC PkgConfig::CORE_LIBS ${EMBREE_LIBRARY} ${UNISTRING_LIBRARY} Threads::Threads m)
target_link_libraries(kiln_core PUBLIC ${DRACO_LIBRARY} ${MESHOPT_LIBRARY})
target_compile_options(kiln_core PUBLIC $<$<COMPILE_LANGUAGE:C>:-fno-math-errno>)
set_source_files_properties(film/tonemap.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math) # Lets its loops vectorise.

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(cpu_builds device/cpu/groups.c device/cpu/paths.c device/cpu/tree.c device/cpu/walk.c) # See device/cpu/builds.h.
    set_source_files_properties(${cpu_builds} device/cpu/guides.c device/cpu/passes.c
        PROPERTIES COMPILE_OPTIONS -msse4.2) # Inlines floorf.
    set(avx2_options -march=x86-64-v3)
    set(avx512_options -march=x86-64-v4 -mprefer-vector-width=512)
    foreach(build avx2 avx512)
        add_library(kiln_core_${build} OBJECT ${cpu_builds})
        target_compile_definitions(kiln_core_${build} PRIVATE CPU_BUILD_${build})
        target_compile_options(kiln_core_${build} PRIVATE ${${build}_options} -fno-math-errno)
        target_sources(kiln_core PRIVATE $<TARGET_OBJECTS:kiln_core_${build}>)
    endforeach()
endif()
set_property(SOURCE device/cpu/groups.c device/cpu/walk.c APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd -fno-trapping-math)
# Packing three floats into a register costs the kernel more than it saves.
set_property(SOURCE device/cpu/groups.c device/cpu/paths.c APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize -fno-trapping-math)
if(RAYKILN_HAS_CUDA)
    target_include_directories(kiln_core SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_compile_options(kiln_core PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math;-lineinfo;--threads=0>"
        "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${RAYKILN_WERROR}>>:-Werror=all-warnings>")
endif()

add_executable(make_albedo_tables tools/make_albedo_tables.c)
target_link_libraries(make_albedo_tables PRIVATE m)
set_target_properties(make_albedo_tables PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(tables ${CMAKE_CURRENT_BINARY_DIR}/albedo_tables.bin)
add_custom_command(OUTPUT ${tables} DEPENDS make_albedo_tables COMMAND make_albedo_tables > ${tables})
set_source_files_properties(flatten/albedo_tables.c PROPERTIES
    OBJECT_DEPENDS ${tables} COMPILE_DEFINITIONS ALBEDO_TABLES_PATH="${tables}")
