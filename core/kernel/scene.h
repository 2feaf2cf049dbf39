/* The flat scene: plain structs in arrays, linked by 32-bit indices, the same in a file and on every device.
 * Positions are relative to an origin inside the scene, so that single precision is enough. */
#pragma once

#include "core/base/limits.h"
#include "core/base/surface_modes.h"
#include "core/kernel/vector.h"

#define NO_INDEX UINT32_MAX

/* What a scene contains. A kernel that is compiled without a feature needs fewer registers. */
enum {
    FEATURE_SPHERES = 1,
    FEATURE_INSTANCES = 2,
    FEATURE_LIGHTS = 4,    /* Any that are sampled. */
    FEATURE_MATERIALS = 8, /* Any that needs `material_details`. Each feature below comes with it. */
    FEATURE_SEE_THROUGH = 16,
    FEATURE_MEDIA = 32,
    FEATURE_MOTION = 64,
    FEATURE_FORMULAS = 128, /* As textures. */
    FEATURE_ALL = 255,
    /* These only choose between a GPU's kernels. A scene has the first three, and a kernel any but the first. */
    HINT_TRIANGLES = 256,
    HINT_LARGE = 512,  /* Its geometry is far larger than the nearest caches. */
    HINT_MATTE = 1024, /* All its materials are diffuse, and neither they nor its sky have an image. */
    HINT_NO_TRIANGLES = 2048,
    HINT_NO_LESSONS = 4096, /* For the picture of a scene that has FEATURE_LIGHTS. */
};

/* A primitive's `tags`: its material's index in the low bits, and these above it. */
enum {
    TAG_MATERIAL_MASK = (1 << 24) - 1,
    TAG_FROM_B = 1 << 24,   /* A BVH has turned the triangle's corners, so that `a` is what was `b`, */
    TAG_FROM_C = 1 << 25,   /* or what was `c`. */
    TAG_SPHERE = 1 << 26,   /* `a` is the centre and `b.x` the radius. */
    TAG_INSTANCE = 1 << 27, /* `a` and `b` are the corners of its box, and `link` is its index in `instances`. */
    TAG_NORMALS = 1 << 28,
    TAG_UVS = 1 << 29,
    TAG_COLORS = 1 << 30, /* A sphere's colour is `c`. A triangle has `extras`. */
};

/* Unless tagged otherwise, a triangle whose corners run counter-clockwise seen from the front. */
typedef struct {
    alignas(16) vec3 a;
    uint32_t index; /* Its place in the scene file, which a BVH does not keep. Also indexes `attributes`. */
    vec3 b;
    uint32_t tags;
    vec3 c;
    uint32_t link; /* Its light, or NO_INDEX. In a prototype, counted from the instance's `first_light`. */
} primitive;
static_assert(sizeof(primitive) == 48, "three loads");

/* What a triangle has at its corners. */
typedef struct {
    alignas(16) uint32_t normals[3]; /* By direction_pack. */
    uint32_t tangents[3]; /* The same, but for the lowest bit, which turns the bitangent round. 0 for none. */
    vec2 uvs[3];
} triangle_attributes;
static_assert(sizeof(triangle_attributes) == 48, "three loads");

typedef struct {
    alignas(16) uint16_t colors[3][4]; /* 65535 is 1. */
    vec2 second_uvs[3];
} triangle_extras;
static_assert(sizeof(triangle_extras) == 48, "three loads");

/* A run of primitives: its triangles, then its spheres, then its instances. The first two prototypes are the worlds,
 * and only they have instances. */
typedef struct {
    uint32_t first, triangle_count, sphere_count, instance_count;
} prototype;

/* A ray meets both worlds. Objects that have a name, and so can differ from frame to frame, are loose. In every array
 * the fixed world's entries come first. */
typedef enum {
    WORLD_FIXED,
    WORLD_LOOSE,
    WORLD_COUNT,
} world_kind;

/* Which copy of which object an instance is, or the primitives of a world from the index `first` on. */
typedef struct {
    uint32_t first, object_id, instance_id;
} copy_label;

typedef struct {
    transform to_object, to_world;
    uint32_t prototype;
    uint32_t material;
    uint32_t first_light; /* Or NO_INDEX. */
    uint32_t motion;      /* Or NO_INDEX. */
} instance;
static_assert(sizeof(instance) == 112, "seven loads");

/* An instance's transform is a blend of two stretches, a part of a turn, `after`, and a blend of two places. */
typedef struct {
    transform after;      /* Its translation is not used. */
    vec3 stretches[2][4]; /* By columns. */
    vec3 places[2];
    vec3 axis;
    float turns;
    uint32_t unused[2];
} instance_motion;
static_assert(sizeof(instance_motion) == 192, "twelve loads");

enum {
    BSDF_DIFFUSE,
    BSDF_TINTED_METAL, /* `color` is its reflectance. */
    BSDF_METAL,        /* `color` is k, and `second` is eta. */
    BSDF_GLASS,
    BSDF_PBR,
    BSDF_UNLIT,
    BSDF_FOG,
    BSDF_SHADOW_CATCHER,
};

enum {
    TEXTURE_NONE,
    TEXTURE_CHECKER,
    TEXTURE_SRGB,    /* Four bytes for each texel. */
    TEXTURE_BYTES,   /* The same, as plain numbers. */
    TEXTURE_LINEAR,  /* A vec4 for each texel. */
    TEXTURE_FORMULA, /* A tape whose words lie in `maps` from `first` on. Its map's `u_row` has its range. */
};

typedef struct {
    uint32_t kind;
    uint32_t first;         /* Where its top row starts in `texels`. */
    uint32_t width, height; /* Of an image. */
} texture;

typedef struct {
    alignas(16) rgb color;
    uint32_t bsdf;
    rgb emission;
    float alpha; /* GGX's, or 0 if perfectly smooth. */
    rgb second;  /* A checker's other colour. */
    float ior;
    texture color_texture;
    float checker_scale;
    uint32_t id;
    uint32_t unused[2];
} material;
static_assert(sizeof(material) == 80, "five loads");

typedef struct {
    alignas(16) texture image;
    vec3 u_row, v_row; /* Take (u, v, 1) to the place in the image. */
    float strength;
    uint8_t wrap[2];
    uint8_t channel; /* 0 to 3, or more for a normal map. */
    uint8_t uv_set : 1, nearest : 1,
        encodes : 1; /* The last undoes a decoding from sRGB that numbers should not get. */
} image_map;
static_assert(sizeof(image_map) == 48, "three loads");

/* The rest of a material, at the same index. The names are those of material_spec. */
typedef struct {
    alignas(16) rgb specular_color;
    float specular;
    rgb sheen;
    float sheen_roughness;
    rgb absorption; /* For each metre. */
    float density;
    float metallic, roughness, transmission, anisotropy;
    float clearcoat, clearcoat_roughness, alpha, alpha_cutoff;
    uint32_t map_slots; /* A bit for each that has a map. Its maps follow each other from `first_map`. */
    uint32_t first_map;
    uint32_t alpha_mode;
    bool is_solid, glows_on_both_sides, hides_back, unused;
} material_details;
static_assert(sizeof(material_details) == 96, "six loads");

enum {
    EMITTER_TRIANGLE,
    EMITTER_PARALLELOGRAM,
    EMITTER_SPHERE, /* `origin` is the centre and `edge_u.x` the radius, in the space of `instance` if there is one. */
    EMITTER_POINT,  /* Dimmed by the square of edge_v.x + dot(edge_u, the light's direction), kept within 0 and 1. */
};

/* A light at a finite distance. A flat one shines towards edge_u x edge_v. */
typedef struct {
    alignas(16) vec3 origin;
    uint32_t shape;
    vec3 edge_u;
    uint32_t trail; /* The way to it from the light tree's root, lowest bit first; 1 takes the second child. */
    vec3 edge_v;
    uint32_t instance;
    rgb emission;    /* Radiance, or a point's intensity. */
    float clearance; /* A shadow ray that ends this far in front of it cannot hit it. */
} emitter;
static_assert(sizeof(emitter) == 64, "four loads");

#define LIGHT_LEAF 0x80000000u

/* Bounds on some emitters. */
typedef struct {
    alignas(16) vec3 center;
    float intensity; /* The sum of the most that each sends in any one direction. */
    vec3 half_size;
    uint32_t child; /* The first of two that follow each other, or LIGHT_LEAF plus an emitter's index. */
    vec3 normal;    /* Every normal is within `normal_spread` of this vector, which need not be a unit. */
    float normal_spread;
} light_node;
static_assert(sizeof(light_node) == 48, "three loads");

typedef struct {
    vec3 direction; /* Unit, towards the sun. */
    float versine;  /* 1 - cos of its angular radius; 0 for a point in the sky. */
    rgb emission;   /* Radiance; irradiance if it is a point. */
    float chance;   /* That a light sample goes to it. */
} sun;

typedef struct {
    rgb bottom, top; /* The gradient, used if there is no image. */
    texture image;   /* TEXTURE_NONE or TEXTURE_LINEAR, with each texel's sampling density as its `w`. */
    float strength;  /* Of the image. */
    float turn;      /* Added to a direction's u. */
    float chance;    /* That a light sample goes to the image. */
} environment;

/* What is not in an array. */
typedef struct {
    uint32_t features;
    uint32_t sun_count, run_label_count;
    float emitter_chance;               /* That a light sample goes to the light tree. */
    float film_unit;                    /* The radiance of one step of the film's sums; a power of two. */
    uint32_t albedo_table, glass_table; /* In `texels`. */
    vec3 origin;                        /* In the document's space. */
    environment sky;
    sun suns[LIMIT_SUNS];
} scene_constants;

/* A scene in one device's memory. */
typedef struct {
    const primitive *primitives;
    const triangle_attributes *attributes;
    const triangle_extras *extras;
    const instance *instances;
    const instance_motion *motions;
    const material *materials;
    const material_details *details;
    const image_map *maps;
    const vec4 *texels;
    const float *srgb_table; /* The linear value of each byte. */
    const emitter *emitters;
    const light_node *light_nodes;
    const vec4 *sky_pyramid;
    const copy_label *run_labels; /* In the order of `first`. */
    const copy_label *instance_labels;
    scene_constants constants;
} scene_view;

KERNEL_FN bool primitive_is_sphere(const primitive *shape, uint32_t features) {
    return features & HINT_NO_TRIANGLES || (features & FEATURE_SPHERES && shape->tags & TAG_SPHERE);
}

/* What a hint promises is restated, so that the compiler drops the code for all else. */
KERNEL_FN material material_at(const scene_view *scene, uint32_t features, uint32_t index) {
    material result = scene->materials[index];
    if (features & HINT_MATTE) {
        result.bsdf = BSDF_DIFFUSE;
        result.color_texture.kind = result.color_texture.kind == TEXTURE_NONE ? TEXTURE_NONE : TEXTURE_CHECKER;
    }
    return result;
}

/* `features` are those that the kernel was compiled with. */
KERNEL_FN bool has_feature(const scene_view *scene, uint32_t features, uint32_t feature) {
    uint32_t certain = features & HINT_NO_LESSONS ? FEATURE_LIGHTS : 0;
    return features & feature && (certain | scene->constants.features) & feature;
}
