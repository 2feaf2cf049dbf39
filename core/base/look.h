/* Materials, lights and cameras, as both job documents and model files describe them.
 * Colours are linear Rec. 709, as x, y, z. */
#pragma once

#include "core/base/affine.h"
#include "core/base/surface_modes.h"
#include "core/expr/tape.h"

#include <stdint.h>

#define NO_FILE UINT32_MAX

typedef enum {
    COLOR_CONSTANT,
    COLOR_CHECKER,
    COLOR_ATTRIBUTE, /* White, on a mesh whose own colours are made by `from_attribute`. */
} color_kind;

typedef struct {
    const char *attribute; /* A PLY's property. */
    uint32_t colormap;     /* An index into COLORMAP_NAMES. */
    double range[2];       /* The values at the map's ends. If they are equal, the attribute's least and greatest. */
} attribute_colors;

typedef struct {
    color_kind kind;
    dvec3 values[2]; /* The constant in [0], or the checker's two colours. */
    double scale;    /* The checker's squares along each of u and v. */
    attribute_colors from_attribute;
} color_spec;

typedef struct {
    bool used;
    bool nearest;
    uint32_t file;    /* An index into the files of the document, or into the images of the model. */
    uint32_t channel; /* 0 to 3, for red to alpha. */
    uint32_t uv_set;  /* 0 or 1. */
    wrap_mode wrap[2];
    double uv_rows[2][3];     /* Take (u, v, 1) to the place in the image, where v = 0 is the bottom row. */
    double strength;          /* Of a normal map's tilt. */
    const expr_tape *formula; /* Unless NULL, it stands in for the image, and is clamped to `range`. */
    double range[2];
} texture_map;

#define TEXTURE_MAP_OF(index)                                                                                          \
    ((texture_map){.used = true, .file = (index), .uv_rows = {{1, 0, 0}, {0, 1, 0}}, .strength = 1})

typedef enum {
    MATERIAL_DIFFUSE,
    MATERIAL_METAL,
    MATERIAL_GLASS,
    MATERIAL_PBR,
    MATERIAL_UNLIT,
    MATERIAL_FOG,
    MATERIAL_SHADOW_CATCHER,
} material_type;

/* A mesh's own colours multiply `color`, and their alpha multiplies `alpha`. */
typedef struct {
    material_type type;
    uint32_t id;      /* In the material_id pass. */
    const char *name; /* Or NULL. */
    color_spec color;
    bool has_eta_k;
    dvec3 eta, k;
    double roughness;
    double ior;
    dvec3 emission;
    texture_map *maps; /* MAP_COUNT of them, or NULL. */

    /* These mean what they do in glTF 2.0 and its extensions. All but the first three are for MATERIAL_PBR alone. */
    alpha_mode alpha_mode;
    double alpha, alpha_cutoff;
    double metallic, transmission;
    double specular;
    dvec3 specular_color;
    double clearcoat, clearcoat_roughness;
    dvec3 sheen;
    double sheen_roughness;
    bool is_solid; /* Transmitted light refracts and is absorbed. Otherwise the surface is a thin sheet. */
    dvec3 attenuation_color;
    double attenuation_distance; /* 0 for no absorption. */
    bool glows_on_both_sides;
    bool hides_back; /* The camera sees through it from behind. */

    double density;    /* Of fog: collisions for each metre, of which `color` scatter. */
    double anisotropy; /* Henyey and Greenstein's g. */
} material_spec;

/* A white, opaque, smooth dielectric. */
#define PLAIN_PBR_MATERIAL                                                                                             \
    ((material_spec){.type = MATERIAL_PBR,                                                                             \
                     .color.values = {{1, 1, 1}},                                                                      \
                     .ior = 1.5,                                                                                       \
                     .alpha = 1,                                                                                       \
                     .alpha_cutoff = 0.5,                                                                              \
                     .specular = 1,                                                                                    \
                     .specular_color = {1, 1, 1},                                                                      \
                     .attenuation_color = {1, 1, 1}})

typedef enum {
    LIGHT_POINT,
    LIGHT_SUN,
    LIGHT_SPOT,
} light_type;

typedef struct {
    light_type type;
    dvec3 position, intensity; /* A point or a spot. */
    dvec3 direction;           /* In which a sun's or a spot's light travels. Not zero, and need not be a unit. */
    dvec3 irradiance;          /* A sun. */
    double angle;              /* A sun's angular diameter, or a spot's whole cone, in degrees. At most 180. */
    double inner_angle;        /* The whole cone within which a spot has all its intensity. */
} light_spec;

typedef struct {
    bool has_from, has_at; /* Automatic framing supplies what is missing. */
    float aspect;          /* Of a model's camera, or 0. A narrower picture sees more above and below. */
    dvec3 from, at, up;
    double fov;           /* Vertical, in degrees. */
    double aperture;      /* The lens's diameter. */
    double focus;         /* Distance to the plane in focus; 0 for the distance to `at`. */
    double orthographic;  /* Unless 0, the height of a parallel view, in place of `fov`. */
    double intrinsics[4]; /* Unless fx is 0: OpenCV's fx, fy, cx and cy, in place of `fov`. */
    double orbit[2];      /* Automatic framing's azimuth and elevation, in degrees. */
    double zoom;
    bool circles;     /* Automatic framing keeps one distance at every azimuth. */
    double turn;      /* Degrees by which `from` is carried round `at`, about `up`. */
    double near, far; /* Along the axis; 0 for no such plane. */
    bool is_given;    /* The document has a camera, so a model's own is not used. */
    bool moves;       /* To these two, as the shutter closes. */
    dvec3 end_from, end_at;
} camera_spec;
