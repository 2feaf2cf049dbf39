/* A scene on the CPU. */
#pragma once

#include "core/device/cpu/rays.h"
#include "core/device/scene_backend.h"

typedef struct {
    device_scene base;
    ray_scene *world;
} cpu_scene;

extern const render_backend CPU_RENDERING;
extern const canvas_backend CPU_FORMULAS;
