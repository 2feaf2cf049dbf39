/* The data passes on the CPU. */
#pragma once

#include "core/device/cpu/rays.h"
#include "core/device/device.h"
#include "core/kernel/pass_job.h"

void passes_trace(const ray_scene *world, const pass_job *job, launch_observer observe, void *context);
