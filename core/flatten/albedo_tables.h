/* The tables of core/kernel/pbr.h, as the build makes them and as they lie among a scene's texels. */
#pragma once

#include "core/kernel/pbr.h"

typedef struct {
    vec4 albedos[ALBEDO_TABLE_SIDE * ALBEDO_TABLE_SIDE];
    vec4 glass[GLASS_TABLE_SLICES * GLASS_TABLE_SIDE * GLASS_TABLE_SIDE]; /* Only in a scene that needs it. */
} albedo_tables;
