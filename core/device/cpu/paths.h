/* One thread's part of a launch of the path tracer. */
#pragma once

#include "core/device/backend.h"
#include "core/device/cpu/builds.h"
#include "core/device/cpu/launches.h"

typedef struct {
    const device_render *render;
    const pixel_work *work;
} path_job;

/* The body of a cpu_work whose context is a path_job, and whose items are that work's pixels. */
cpu_work_body EVERY_BUILD(paths_trace);
