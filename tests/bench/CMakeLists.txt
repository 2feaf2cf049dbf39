# kilnd with a device that only takes time, for slurm.py, which builds it. It is never installed.
add_executable(kilnd-simulated EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/daemon/main.c simulated_device.c)
target_link_libraries(kilnd-simulated PRIVATE kiln_api kiln_daemon)
target_link_options(kilnd-simulated PRIVATE LINKER:--wrap=device_render_trace)
