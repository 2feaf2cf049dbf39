# Formulas follow IEEE, so their interpreters have options of their own. Include it once kiln_core exists.

set_source_files_properties(core/device/cpu/tiles_single.c core/device/cpu/tiles_double.c TARGET_DIRECTORY kiln_core
    PROPERTIES COMPILE_OPTIONS -fno-trapping-math) # Lets their loops vectorise.

if(RAYKILN_HAS_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS core/device/cuda/formulas/*.cu)
    add_library(kiln_formula_kernels OBJECT ${sources})
    target_compile_options(kiln_formula_kernels PRIVATE --fmad=false --jump-table-density=50
        $<$<BOOL:${RAYKILN_WERROR}>:-Werror=all-warnings>)
    target_sources(kiln_core PRIVATE $<TARGET_OBJECTS:kiln_formula_kernels>)
endif()
