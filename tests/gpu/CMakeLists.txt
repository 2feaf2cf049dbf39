# kilnd with a fault on request, for test_faults.py. It is never installed.
add_executable(kilnd-faulty ${PROJECT_SOURCE_DIR}/daemon/main.c fault.cu)
target_link_libraries(kilnd-faulty PRIVATE kiln_api kiln_daemon)
target_link_options(kilnd-faulty PRIVATE LINKER:--wrap=device_render_begin)

# The pyramid and compaction against plain loops, for test_primitives.py.
add_executable(kilnd-primitives primitives.cu)
target_link_libraries(kilnd-primitives PRIVATE kiln_core)

# The formula kernels' speed beside a plain interpreter's. It is never installed.
add_executable(kilnd-formula-speed formula_speed.cu)
target_link_libraries(kilnd-formula-speed PRIVATE kiln_core)
