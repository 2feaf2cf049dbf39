/* The data passes on the CPU. */
#pragma once

#include "core/device/cpu/rays.h"
#include "core/kernel/pass_job.h"

/* It takes parallel_core_count threads. */
void passes_trace(const ray_scene *world, const pass_job *job);
