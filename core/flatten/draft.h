/* A flat scene while it is being made, and the steps that make it, in their order. Arrays live in `memory`. */
#pragma once

#include "core/flatten/scene_file.h"
#include "core/import/image.h"
#include "core/import/model.h"
#include "core/scene/document.h"

/* Geometry that objects can share. Each sphere, quad and box is one unit shape under a transform. */
typedef struct {
    mesh_data mesh;     /* Empty for the sphere. */
    size_t point_count; /* Of a point cloud, whose mesh has no triangles. */
    double point_radius;
    dbox bounds;
    const dbox *cover; /* Of a loose mesh: small boxes that hold all its vertices. */
    size_t cover_count;
    size_t copies; /* In the scene. */
    world_kind world;
    /* Set by draft_place, or the last two by a supplier: */
    bool is_shared;      /* Its copies are instances, and are not written out in the world. */
    uint32_t prototype;  /* 0 if it has none. */
    affine to_prototype; /* From the mesh's space. */
} source_shape;

#define UNIT_BOUNDS ((dbox){{-1, -1, -1}, {1, 1, 1}})

typedef enum {
    SHAPE_SPHERE,
    SHAPE_QUAD,
    SHAPE_BOX,
    SHAPE_MESH,
} source_kind;

/* Each world has its own unit shapes, and they come first. */
enum {
    UNIT_SHAPE_COUNT = WORLD_COUNT * SHAPE_MESH
};

static inline source_kind kind_of_shape(size_t index) {
    return index < UNIT_SHAPE_COUNT ? (source_kind)(index % SHAPE_MESH) : SHAPE_MESH;
}

static inline world_kind world_of(const object_spec *object) {
    return object->name ? WORLD_LOOSE : WORLD_FIXED;
}

typedef struct open_file open_file;

typedef struct {
    texture placed;
    bool was_srgb; /* As in image_data. */
} placed_image;

/* Of an environment's image, at a strength of 1. */
typedef struct {
    double brightest; /* Radiance. */
    double sampled;   /* The integral over all directions of the radiance that is sampled. */
    size_t pyramid_count;
} sky_measures;

/* Where a world's objects are, in the document's space. */
typedef struct {
    bool has_copies, has_bounds;
    dbox bounds;
    dvec3 origin;        /* That would suit them alone. */
    double typical_size; /* Of the median one. */
} world_survey;

/* How many more entries draft_write_worlds adds to the arrays. */
typedef struct {
    size_t instances, run_labels, emitters;
} draft_room;

typedef struct scene_draft scene_draft;
typedef struct loaded_model loaded_model;

/* Hands a draft what was made before, in place of its slow steps. */
typedef struct draft_supplier draft_supplier;
struct draft_supplier {
    /* Fills in the model's data, its contents and its first material ID. */
    bool (*model)(draft_supplier *self, scene_draft *draft, const object_spec *object, loaded_model *model,
                  kiln_error *error);
    /* The shape of a loose object, with a prototype that the draft does not write. */
    bool (*shape)(draft_supplier *self, scene_draft *draft, const object_spec *object, source_shape *out,
                  kiln_error *error);
    /* A sky also fills in the draft's `sky`. */
    bool (*image)(draft_supplier *self, scene_draft *draft, uint32_t file, bool is_sky, placed_image *out,
                  kiln_error *error);
    /* Fills in the places of the albedo tables. */
    bool (*albedos)(draft_supplier *self, scene_draft *draft, bool with_glass, kiln_error *error);
};

struct scene_draft {
    const job_document *document; /* From draft_expand on, a plain one. */
    const job_document *written;  /* What it was before. */
    draft_supplier *supplier;     /* Or NULL. */
    bool skips[WORLD_COUNT];      /* It writes no geometry for these. */
    bool suits_any_material;      /* Triangles keep every attribute, whether or not their material reads it. */
    const char *files_folder;
    error_list *warnings;
    arena memory;
    open_file *open_files;
    uint32_t geometry_count; /* Above every mesh_spec's `geometry`. */

    source_shape *shapes;
    size_t shape_count;
    uint32_t *object_shapes; /* For each object, its index in `shapes`. */

    scene_summary summary;
    world_survey surveys[WORLD_COUNT];
    double typical_size;
    material *materials;
    material_details *details;
    size_t detail_count;
    image_map *maps;
    size_t map_count;
    placed_image *images;     /* For each of the document's files. */
    size_t albedo_tables_end; /* In `texels`. */
    vec4 *texels;
    size_t texel_count;
    vec4 *sky_pyramid;
    sky_measures sky;
    double sky_brightest, sky_sampled; /* At its strength. */

    prototype *prototypes;
    size_t prototype_count;
    primitive *primitives;
    size_t primitive_count;
    triangle_attributes *attributes;
    size_t attribute_count;
    triangle_extras *extras;
    size_t extra_count;
    instance *instances;
    copy_label *instance_labels;
    size_t instance_count;
    copy_label *run_labels;
    instance_motion *motions;
    size_t motion_count;
    emitter *emitters;
    size_t emitter_count;
    size_t largest_sampled_shapes[WORLD_COUNT]; /* In emitters. */
    light_node *light_nodes;
    size_t light_node_count;

    roster_object *roster_objects; /* For each object as it was written. */
    scene_roster roster;
};

/* Takes the next five steps, which are all that read files. */
bool draft_take_stock(scene_draft *draft, kiln_error *error);
/* Replaces the document with one that has no model files: their parts are objects of arrays, and their materials,
 * images and lights follow the document's own. Fills in the summary's camera. */
bool draft_expand(scene_draft *draft, kiln_error *error);
/* Fills in `materials` and `texels`, which takes the environment's image too. */
bool draft_load_materials(scene_draft *draft, kiln_error *error);
/* Fills in the environment and what it is sampled by. */
bool draft_add_sky(scene_draft *draft, kiln_error *error);
/* Fills in `shapes` and `object_shapes`. */
bool draft_load_shapes(scene_draft *draft, kiln_error *error);
/* Fills in the surveys of the worlds that are not skipped. */
bool draft_survey(scene_draft *draft, kiln_error *error);
/* Fills in the origin and the bounds, from both surveys. */
void draft_choose_origin(scene_draft *draft);
/* Fills in the geometry and its emitters, leaving room for the document's lights. An emitter's `trail` is the index of
 * its material until the light tree is built. */
bool draft_place(scene_draft *draft, kiln_error *error);
/* Adds the document's lights, and each light's chance of being sampled. */
void draft_add_lights(scene_draft *draft);
bool draft_build_light_tree(scene_draft *draft, kiln_error *error);
/* Leaves out the instances of skipped worlds, but counts them. */
bool draft_write_roster(scene_draft *draft, kiln_error *error);
/* All but the sRGB table. */
void draft_sections(const scene_draft *draft, byte_span out[SECTION_COUNT]);

/* Fills in the radii of `out`, which has the scene's bounds. */
void scene_measure_outline(const scene_file *scene, scene_summary *out);

/* The halves of draft_place. Between them the caller supplies `instances`, `motions`, both kinds of label and
 * `emitters`, which may already have entries. */
bool draft_plan_worlds(scene_draft *draft, draft_room *room, kiln_error *error);
void draft_write_worlds(scene_draft *draft);
/* In place of draft_place: the shape's prototype is all the geometry that the draft has. */
bool draft_place_alone(scene_draft *draft, uint32_t shape_index, kiln_error *error);

/* These read one of the document's files, and name it in an error. A model lasts until draft_close_files. */
bool draft_import_model(scene_draft *draft, uint32_t file, const char *attribute, model_data *out, kiln_error *error);
void draft_close_files(scene_draft *draft);
/* Any thread may call it. */
bool draft_import_image(const scene_draft *draft, uint32_t file, arena *memory, image_data *out, kiln_error *error);

size_t draft_copy_count(const scene_draft *draft, size_t object);
/* From the space of the object's shape to that of the flat scene. */
affine draft_placement(const scene_draft *draft, size_t object, size_t copy);
/* Exact for the sphere, and the box around the shape's transformed box for any other. */
dbox draft_shape_bounds(const scene_draft *draft, uint32_t shape_index, const affine *placement);

/* Fills in the cover of a mesh that has its bounds. */
bool shape_add_cover(source_shape *shape, arena *memory, kiln_error *error);
dbox shape_cover_bounds(const source_shape *shape, const affine *placement);

/* A triangle's vertices, counter-clockwise from its front. Where all three normals point backwards, they decide. */
void shape_front_corners(const source_shape *source, size_t triangle, bool mirrored, uint32_t corners[3]);
/* Writes the shape's triangles from `primitives[first]` on, with no lights. TAG_UVS asks for any that it has. */
void draft_write_triangles(scene_draft *draft, const source_shape *source, const affine *placement, uint32_t tags,
                           uint32_t first);

/* Writes a cloud's points as spheres. The placement must keep them round. */
void draft_write_points(scene_draft *draft, const source_shape *source, const affine *placement,
                        uint32_t material_index, uint32_t first);
/* Leaves out the points that are not finite or are past LIMIT_COORDINATE. */
bool points_clean(mesh_data *cloud, arena *memory, size_t *skipped, kiln_error *error);
/* At which the points nearly close the surface that they lie on. `bounds` are those of the points that count. */
double points_default_radius(const mesh_data *cloud, dbox bounds);

/* Chooses which of a world's glowing surfaces are sampled, and returns how many emitters they take. The light of any
 * others is found by scattered rays alone. */
size_t draft_count_emitters(scene_draft *draft, world_kind world);
/* These return the index of the first emitter that they add, or NO_INDEX. */
uint32_t draft_emit_from_mesh(scene_draft *draft, uint32_t shape_index, const affine *placement, rgb radiance);
/* `instance_index` is NO_INDEX if the placement keeps the sphere round and it is written out in the world. */
uint32_t draft_emit_from_sphere(scene_draft *draft, uint32_t shape_index, const affine *placement,
                                uint32_t instance_index, rgb radiance);
bool draft_is_textured(const scene_draft *draft, uint32_t material_index);
/* 0 if the object's light is found by scattered rays alone: it moves, or its light varies over its surface. */
rgb draft_sampled_emission(const scene_draft *draft, size_t object);

/* The parts of draft_load_materials. The tables take their room in `texels` before the images make that array. */
void draft_reserve_albedo_tables(scene_draft *draft, bool with_glass);
bool draft_load_images(scene_draft *draft, kiln_error *error);
void draft_fill_albedo_tables(scene_draft *draft);
/* Gives the sky's texels their densities, and fills in `sky` and `sky_pyramid`. */
bool draft_measure_sky(scene_draft *draft, kiln_error *error);
/* Replaces the mesh's colours with those of its `values`. */
bool mesh_color_by_attribute(mesh_data *mesh, const attribute_colors *colors, arena *memory, kiln_error *error);

/* For a copy of an object that moves. `to_world` is its instance's as the shutter opens. */
instance_motion draft_motion_of(const scene_draft *draft, size_t object, size_t copy, const affine *to_world);
dbox motion_bounds(const instance_motion *path, dbox in_prototype);
