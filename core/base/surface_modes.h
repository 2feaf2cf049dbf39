/* The choices in a material that are the same in its description and in the kernel. */
#pragma once

/* What a texture can multiply. The first four read its colour, as sRGB if it has 8 bits; the others read its numbers.
 */
typedef enum {
    MAP_COLOR,
    MAP_EMISSION,
    MAP_SPECULAR_COLOR,
    MAP_SHEEN,
    MAP_NORMAL, /* These two are in tangent space, with green towards +v. */
    MAP_CLEARCOAT_NORMAL,
    MAP_ALPHA, /* From here on, one channel. */
    MAP_METALLIC,
    MAP_ROUGHNESS,
    MAP_TRANSMISSION,
    MAP_SPECULAR,
    MAP_CLEARCOAT,
    MAP_CLEARCOAT_ROUGHNESS,
    MAP_SHEEN_ROUGHNESS,
    MAP_IOR, /* These three take only formulas, which replace the value. */
    MAP_ETA,
    MAP_K,
    MAP_COUNT,
} map_slot;

typedef enum {
    WRAP_REPEAT,
    WRAP_CLAMP,
    WRAP_MIRROR,
} wrap_mode;

typedef enum {
    ALPHA_OPAQUE,
    ALPHA_MASK,
    ALPHA_BLEND,
} alpha_mode;
